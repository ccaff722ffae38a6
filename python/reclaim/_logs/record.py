"""What is remembered of each experiment: plain data, which outlives it."""

from __future__ import annotations

import dataclasses
import inspect
import platform
import sys
import time
from types import FrameType
from typing import Any

from reclaim import _cells, _core, _release, _runs, frameworks
from reclaim._errors import UsageError, contained
from reclaim._logs.idle import say_idle
from reclaim._logs.rows import LogRows
from reclaim._oom import is_oom
from reclaim._release import Balance
from reclaim._report import Report


@dataclasses.dataclass(frozen=True, slots=True)
class Record:
    """One experiment. Its peaks are above its start, as in the report of its end."""

    name: str | None
    params: dict[str, Any]
    metrics: dict[str, Any]  # the last value that was logged under each name
    outcome: str  # "open", "ended", "cancelled"; for a `with` block "oom", "error", "interrupted"
    error: str | None  # the exception that ended it, or else the last that one of its cells raised
    time: float  # its start, in seconds since 1970
    seconds: float
    host: Balance
    gpus: dict[int, Balance]
    seed: int | None
    versions: dict[str, str]  # of Python, and of each library that was loaded
    rows: LogRows = dataclasses.field(repr=False)


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name, module in sorted(sys.modules.copy().items()):
        if "." in name or name[:1] == "_" or name in sys.stdlib_module_names:
            continue
        # Not by getattr, at which a lazy module would start to load. Transformers' is one.
        version = inspect.getattr_static(module, "__version__", None)
        if (
            version is None
            and type(extras := inspect.getattr_static(module, "_objects", 0)) is dict
        ):
            version = extras.get("__version__")
        if isinstance(version, str):
            found[name] = str.__str__(version)
    return found


def _outcome(error: BaseException) -> str:
    return "oom" if is_oom(error) else "error" if isinstance(error, Exception) else "interrupted"


class RecordedRun(_runs.Run):
    """A run that takes rows, and leaves a Record in the history."""

    def __init__(
        self,
        name: str | None,
        params: dict[str, Any],
        seed: int | None,
        caller: FrameType,
        show: bool,
    ) -> None:
        self.seed, self.rows = seed, LogRows()
        self._metrics: dict[str, Any] = {}
        self._failure: tuple[str, str] | None = None  # an outcome, and the exception's name
        self._laps = _core.Laps()  # first, so that what it loads is not charged to the run
        super().__init__(name, params, caller, show)

    def _open(self) -> None:
        self._laps.take()
        self._time, self._first_cell, self._place = time.time(), len(_cells.history), len(history)
        # In one step, which an interrupt can't divide.
        history[self._place :], _runs.open_runs[:] = [self], [*_runs.open_runs, self]

    def log(self, values: dict[str, Any]) -> dict[str, Any]:
        if self.report:
            raise UsageError(f"{self.label} has ended. Call log before the end.")
        try:
            _core.check_names(values)
        except ValueError as error:
            raise UsageError(str(error)) from None
        frameworks.report_counters()
        figures, idle = self._laps.take()
        self.rows.append(values | figures)
        say_idle(idle)
        self._metrics |= values
        return dict(self.rows[-1])

    def note_error(self, error: BaseException | None) -> None:
        """`error` is on its way out of the experiment's block."""
        if error is not None and not (isinstance(error, SystemExit) and not error.code):
            self._failure = _outcome(error), type(error).__name__

    def leave_block(self, error: BaseException | None) -> None:
        """Its `with` block has ended, by `error` if there is one."""
        if self.report:
            return
        if isinstance(error, UsageError):  # a misspelt keep() must not cost the value
            self.frontend.show(self.cancel())
            return
        with contained("end the experiment"):
            self.note_error(error)
            self.finish(error=error)

    def record(self, report: Report | None = None) -> Record:
        outcome, error = report.outcome if report else "open", None
        for cell in _cells.history[self._first_cell :]:
            error = cell.error or error
        outcome, error = self._failure or (outcome, error)
        now = _release.settle(self._account) if report is None else {}
        figures = {key: getattr(report, key, now.get(key)) for key in ("seconds", "host", "gpus")}
        return Record(
            name=self.name,
            params=dict(self.params),
            metrics=dict(self._metrics),
            outcome=outcome,
            error=error,
            time=self._time,
            seed=self.seed,
            versions=_versions(),
            rows=self.rows,
            **figures,  # type: ignore[arg-type]
        )

    def _close(self, report: Report) -> Report:
        with contained("record the experiment"):
            report = dataclasses.replace(report, metrics=dict(self._metrics))
            history[self._place] = self.record(report)
        report = super()._close(report)
        del self._laps
        return report


history: list[Record | RecordedRun] = []  # oldest first; a run stands in until it ends
