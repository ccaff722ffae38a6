"""A sweep's result."""

from __future__ import annotations

import collections
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reclaim._core import Sheet, duration_text
from reclaim._errors import UsageError, suggest
from reclaim._logs import rows
from reclaim._logs.values import has_more_items, plain
from reclaim._measure import GpuUsage, HostUsage
from reclaim._results import Rows, note_names

OUTCOMES = ("ok", "oom", "error", "crashed")

_SCALARS = frozenset({type(None), bool, int, float})
_MOST_ITEMS = 10_000  # of an array that is kept as a list
_MOST_IN_ALL = 10_000_000
_MOST_DEPTH = 8
_MOST_ROWS = 50
_MOST_VALUES = 12  # columns
_MOST_ERRORS = 5


def _label(value: Any) -> str:
    name = getattr(value, "__name__", None)
    if isinstance(name, str):
        return name
    text = "<" if hasattr(value, "shape") else repr(value)
    short = len(text) <= 100 and "<" not in text and "\n" not in text
    return text if short else f"<{type(value).__name__}>"


def as_data(value: Any, longest: float = math.inf, depth: int = 0) -> Any:
    """A copy that holds none of the user's objects. What has no plain form leaves a label."""
    if type(value) in _SCALARS and depth < _MOST_DEPTH:
        return value
    is_long = isinstance(value, (dict, list, tuple, str, Mapping)) and len(value) > longest
    if not is_long and (depth == 1 or (depth == 0 and not isinstance(value, Mapping))):
        is_long = has_more_items(value, _MOST_IN_ALL, _MOST_DEPTH, longest)
    if is_long or depth == _MOST_DEPTH:
        return f"<{type(value).__name__}>"
    if isinstance(value, Mapping):
        return {str(key): as_data(item, longest, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [as_data(item, longest, depth + 1) for item in value]
        return items if isinstance(value, list) else tuple(items)
    try:
        if hasattr(value, "tolist") and 1 < math.prod(value.shape) <= min(longest, _MOST_ITEMS):
            value = value.tolist()
        return plain(value, "")
    except (ValueError, TypeError, AttributeError):
        return _label(value)


@dataclass(frozen=True, slots=True)
class Trial:
    """One call of the function. Time and memory are as in `measure()`, taken where it ran."""

    params: dict[str, Any]
    metrics: dict[str, Any]
    outcome: str  # one of OUTCOMES
    seconds: float | None = None
    cpu_seconds: float | None = None
    host: HostUsage = field(default=HostUsage(None, None, None, None, False, None))
    gpus: dict[int, GpuUsage] = field(default_factory=dict)
    error: str | None = None
    traceback: str | None = field(default=None, repr=False)  # a log doesn't keep it
    shared: bool = False  # other trials ran in its process meanwhile, and are in its figures
    settled: bool = True  # False if the failure may not be its own, so that it is to run again
    resumed: bool = False  # it was read from the log


def summary(counts: collections.Counter[str]) -> str:
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if counts[outcome])


class Trials(Rows[Trial]):
    """The trials that finished, in the order that they were asked for."""

    missing: int = 0  # how many did not, because of an interrupt

    def best(self, metric: str, *, highest: bool = False) -> Trial:
        """The trial with the lowest value of a metric, or the `highest`. NaN never wins."""
        values = ((trial, trial.metrics.get(metric)) for trial in self)
        scored = [(t, v) for t, v in values if isinstance(v, int | float) and not math.isnan(v)]
        if not scored:
            hint = suggest(metric, rows.names_in(trial.metrics for trial in self))
            raise UsageError(f"no trial has a number for {metric!r}.{hint}")
        return (max if highest else min)(scored, key=lambda pair: pair[1])[0]

    def _record(self, row: Trial) -> dict[str, Any]:
        from reclaim._sweep.journal import columns

        return columns(row)[0]

    def _fill(self, sheet: Sheet) -> None:
        rest = f"; {self.missing} did not run" if self.missing else ""
        outcomes = summary(collections.Counter(trial.outcome for trial in self)) or "none"
        sheet.title(f"{len(self)} trial{'s' * (len(self) != 1)}: {outcomes}{rest}")
        shown = self[:_MOST_ROWS]
        if shown:
            _add_table(sheet, shown)
        if len(shown) < len(self):
            sheet.note("", f"These are the first {len(shown)}; to_pandas() has them all.")
        failed = [(n, trial) for n, trial in enumerate(self) if trial.error]
        for number, trial in failed[:_MOST_ERRORS]:
            sheet.note(f"{number}: {trial.outcome}", f"{trial.error}")
        if len(failed) > _MOST_ERRORS:
            sheet.note("", f"and {len(failed) - _MOST_ERRORS} more, each in its row's .error")
        if any(trial.shared for trial in self):
            sheet.note("shared", "it overlapped others in one process, and they are in its figures")


def _add_table(sheet: Sheet, trials: list[Trial]) -> None:
    params, metrics = [trial.params for trial in trials], [trial.metrics for trial in trials]
    values = [
        each for part in (params, metrics) for each in rows.value_columns(part, rows.names_in(part))
    ]

    def peak(trial: Trial, usage: HostUsage | GpuUsage | None) -> str:
        text = rows.peak_text(usage.peak, usage.exact or trial.shared) if usage else ""
        return f"{text} shared" if trial.shared and usage else text

    times = ["n/a" if t.seconds is None else duration_text(t.seconds) for t in trials]
    table = [
        ("", "r", [str(number) for number in range(len(trials))]),
        *values[: _MOST_VALUES - 1],
        ("outcome", "l", [trial.outcome for trial in trials]),
        ("took", "r", times),
        ("RAM peak", "r", [peak(trial, trial.host) for trial in trials]),
    ]
    if any(trial.gpus for trial in trials):
        highest = [max(t.gpus.values(), key=lambda gpu: gpu.peak, default=None) for t in trials]
        table.append(("GPU peak", "r", list(map(peak, trials, highest))))
    rows.add_table(sheet, table)
    note_names(sheet, "not shown", [heading for heading, _, _ in values[_MOST_VALUES - 1 :]])
