"""An experiment that follows ipyexperiments' rules for names, and reports in its layout."""

from __future__ import annotations

import gc
import sys
from collections.abc import Collection
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from reclaim import _core, _release
from reclaim._logs.record import RecordedRun
from reclaim._release import Balance
from reclaim._report import Report
from reclaim._runs import Handle, Run
from reclaim.ipyexperiments import _layout, _pools
from reclaim.ipyexperiments.cell_logger import CellLogger

if TYPE_CHECKING:
    from typing_extensions import override
else:  # typing has it from Python 3.12 on

    def override(method):
        return method


class IPyExperimentMemory(NamedTuple):
    """In bytes."""

    consumed: int | None
    reclaimed: int | None
    available: int | None


class IPyExperimentData(NamedTuple):
    cpu: IPyExperimentMemory
    gpu: IPyExperimentMemory


def levels(gpu: _pools.Gpu | None) -> dict[str, _pools.Level]:
    if gpu is None:
        return {"CPU": _pools.ram()}
    gpu.empty_cache()
    return {"CPU": _pools.ram(), "GPU": gpu.level()}


def _memory(balance: Balance | None, level: _pools.Level, ended: bool) -> IPyExperimentMemory:
    if balance is None:
        return IPyExperimentMemory(None, None, level.free)
    return IPyExperimentMemory(balance.consumed, balance.reclaimed if ended else 0, level.free)


class OldStyleRun(RecordedRun):
    """However it comes to end, its cell logger stops first."""

    def __init__(
        self, name: str | None, caller: FrameType, kind: str, gpu: _pools.Gpu | None
    ) -> None:
        self.logger: CellLogger | None = None
        self._kind, self._gpu = kind, gpu
        self._collected = 0
        self._last_levels: dict[str, _pools.Level] = {}
        super().__init__(name, {}, None, caller, show=False)
        self.scoped = True  # any number may be open, and each ends by itself

    @override
    def _end_earlier_self(self) -> None:
        """Only the loss of its handle ends an earlier one."""

    @override
    def _doomed(self, spared: Collection[str], staying_open: list[Run]) -> list[str]:
        handles = _core.instances_among(self.namespace, Handle)
        names = super()._doomed({*spared, *handles}, staying_open)
        return [name for name in names if not name.startswith("_")]

    @override
    def _let_go(self, spared: Collection[str]) -> None:
        super()._let_go(spared)
        self._collected += gc.collect()

    def _prepare_end(self) -> None:
        if self.logger:
            self.logger.stop()
        if self._gpu:
            self._gpu.empty_cache()

    @override
    def finish(self, *, show: bool = True, **how: Any) -> Report:
        if self.report or self.ending:
            return super().finish(**how)
        self._prepare_end()
        report = super().finish(**how)
        if show:
            self.print_ending(report)
        return report

    @override
    def cancel(self) -> Report:
        if not self.report:
            self._prepare_end()
            _release.mark(self._account)
        return super().cancel()

    @override
    def _close(self, report: Report) -> Report:
        self._last_levels = levels(self._gpu)
        return super()._close(report)

    def _table(self) -> dict[str, IPyExperimentMemory]:
        if self.report:
            now, host, gpus = self._last_levels, self.report.host, self.report.gpus
        else:
            now, figures = levels(self._gpu), _release.settle(self._account)
            host, gpus = figures["host"], figures["gpus"]
        balances = {"CPU": host, "GPU": gpus.get(self._gpu.ordinal) if self._gpu else None}
        return {pool: _memory(balances[pool], now[pool], bool(self.report)) for pool in now}

    def data(self) -> IPyExperimentData:
        table = self._table()
        return IPyExperimentData(table["CPU"], table.get("GPU", IPyExperimentMemory(0, 0, 0)))

    def print_ending(self, report: Report) -> None:
        _layout.say(
            *_layout.ending(self._kind, report, self._collected, len(gc.garbage)),
            *_layout.balance({pool: memory[:2] for pool, memory in self._table().items()}),
            *_layout.state(self._last_levels),
            "\n",
        )
        if missing := ", ".join(sorted(self.kept.difference(report.kept))):
            print(f"reclaim: not kept, as there is no such name: {missing}.", file=sys.stderr)
