"""`exp.cl`, which prints a report after each cell."""

from __future__ import annotations

import gc
import sys
import threading
import weakref
from typing import Any, NamedTuple

from reclaim import _core, _frontend, frameworks
from reclaim._errors import contained
from reclaim._measure import GpuUsage, HostUsage, Meter, measure
from reclaim._runs import Handle
from reclaim.ipyexperiments import _layout
from reclaim.ipyexperiments._pools import Gpu
from reclaim.notebook import events, outputs


class CellLoggerMemory(NamedTuple):
    """In bytes. The cell needed `peaked_delta` more at its height than it left in use."""

    used_delta: int | None
    peaked_delta: int | None
    used_total: int | None


class CellLoggerTime(NamedTuple):
    time_delta: float  # in seconds


class CellLoggerData(NamedTuple):
    cpu: CellLoggerMemory
    gpu: CellLoggerMemory
    time: CellLoggerTime


_NOT_WATCHED = CellLoggerMemory(0, 0, 0)


def _memory(usage: HostUsage | GpuUsage | None, total: int | None) -> CellLoggerMemory:
    if usage is None or usage.delta is None or usage.peak is None:
        return CellLoggerMemory(None, None, total)
    return CellLoggerMemory(usage.delta, usage.peak - max(usage.delta, 0), total)


def _seed(value: int) -> None:
    frameworks.seed(value)
    if torch := sys.modules.get("torch"):  # or a seed would not make convolutions repeat
        torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = True, False


class CellLogger(events.CellListener):
    """Reports each cell from `start()` to `stop()`, and leaves the last one's figures in `data`.

    A cell inside another gets a report too: that is how one comes to be in `%%capture`'s text.
    """

    task = "report a cell"

    def __init__(self, gpu: Gpu | None, compact: bool, gc_collect: bool, set_seed: int) -> None:
        super().__init__(getattr(_frontend.current(), "shell", None))
        self.compact, self.gc_collect, self.set_seed = compact, gc_collect, set_seed
        self.running = False
        self.data = CellLoggerData(_NOT_WATCHED, _NOT_WATCHED, CellLoggerTime(0))
        self._gpu = gpu
        self._meters: dict[int, list[Meter]] = {}  # by thread, from the outermost cell inwards
        self._owner: weakref.ref[Handle] | None = None
        self._owner_had_name = False

    def start(self) -> CellLogger:
        """Begins with the rest of the current cell. Does nothing if it is running."""
        if not self.running:
            if self.gc_collect:
                gc.collect()
            self.running = True
            if self.shell:
                self.listen(True)
            self._begin(max(events.cells_running(), 1))
        return self

    def stop(self) -> None:
        """Reports the current cell so far, and none after it."""
        if not self.running:
            return
        with contained(self.task):
            self._end(len(self._open()))
        self.running = False
        self._meters.clear()
        if self.shell:
            self.listen(False)

    def stop_with(self, owner: Handle) -> None:
        """Stops it after the cell in which `owner` loses its last name, whatever else holds it."""
        self._owner = weakref.ref(owner)

    def _open(self) -> list[Meter]:
        return self._meters.setdefault(threading.get_ident(), [])

    def _begin(self, depth: int) -> None:
        """Measures from now the cell at `depth`, and those around it that are not measured yet."""
        if self.shell and (extension := sys.modules.get("reclaim.notebook.extension")):
            extension.hush_cell_line(self.shell)
        if self.set_seed:
            _seed(self.set_seed)
        meters = self._open()
        del meters[depth - 1 :]  # an interrupt may have left some
        meters += (measure().__enter__() for _ in range(len(meters), depth))

    def _end(self, depth: int) -> None:
        meters = self._open()
        if not 1 <= depth <= len(meters):
            return
        meter = meters[depth - 1]
        del meters[depth - 1 :]
        seconds = meter.seconds  # less the collection
        if self.gc_collect:
            gc.collect()
        meter.__exit__()
        table = {"CPU": _memory(meter.host, meter.host.end)}
        if self._gpu:
            self._gpu.empty_cache()
            table["GPU"] = _memory(meter.gpus.get(self._gpu.ordinal), self._gpu.level().used)
        gpu = table.get("GPU", _NOT_WATCHED)
        self.data = CellLoggerData(table["CPU"], gpu, CellLoggerTime(seconds))
        _layout.say(*_layout.cell(table, seconds, self.compact))

    def _owner_lost_its_name(self) -> bool:
        owner = self._owner() if self._owner else None
        handles = _core.instances_among(self.shell.user_ns, Handle) if owner else {}
        names = (name for name, handle in handles.items() if handle is owner)
        had = self._owner_had_name
        self._owner_had_name = any(not outputs.is_ipythons(self.shell, name) for name in names)
        return had and not self._owner_had_name

    def _pre_run_cell(self, info: Any) -> None:
        depth = max(events.cells_running(), 1)
        # Editors send requests of their own, which are not silent, and parse what those print.
        if depth == 1 and not info.store_history:
            self._open().clear()
        elif self.running and (depth == 1 or self._open()):
            with contained(self.task):
                self._begin(depth)

    def _post_run_cell(self, result: Any) -> None:
        with contained(self.task):
            self._end(events.cells_running() + 1)
            if self._owner_lost_its_name():
                self.stop()
