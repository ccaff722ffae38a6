"""A sweep's log: a row for each trial, from which a later call learns what is done.

docs/formats.md describes the columns.
"""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Container
from typing import Any

from reclaim._errors import UsageError
from reclaim._logs.errors import say
from reclaim._logs.log import Writer
from reclaim._logs.read import read
from reclaim._measure import GpuUsage, HostUsage
from reclaim._sweep.trials import OUTCOMES, Trial

_FORMAT, _VERSION = "sweep_format", 1
_NONSENSE = KeyError, TypeError, ValueError, AttributeError, OverflowError
_OURS = re.compile(
    r"|outcome|error|shared|function|code|trial|metrics|time|seconds|cpu_(seconds|percent)|exact"
    r"|(sweep|reclaim)_format|(host|gpu\d+)_(\w*bytes|\w*percent|exact)|(param|metric):.*",
    re.DOTALL,
)


def _column(kind: str, name: str, taken: Container[str] = ()) -> str:
    return f"{kind}:{name}" if name in taken or _OURS.fullmatch(name) else name


def _levels(pool: str, usage: HostUsage | GpuUsage, **more: int | None) -> dict[str, Any]:
    peak = None if usage.start is None or usage.peak is None else usage.start + usage.peak
    sizes = {"start": usage.start, "peak": peak, **more}
    return {f"{pool}_bytes": usage.end} | {f"{pool}_{name}_bytes": n for name, n in sizes.items()}


def columns(trial: Trial) -> tuple[dict[str, Any], list[str]]:
    """A trial as one flat row, and which of its columns are metrics."""
    params = {_column("param", name): value for name, value in trial.params.items()}
    metrics = {_column("metric", name, params): value for name, value in trial.metrics.items()}
    row = params | metrics | {"outcome": trial.outcome, "error": trial.error}
    row |= {"seconds": trial.seconds, "cpu_seconds": trial.cpu_seconds, "shared": trial.shared}
    row |= _levels("host", trial.host, tolerance=trial.host.tolerance)
    for ordinal, gpu in trial.gpus.items():
        row |= _levels(
            f"gpu{ordinal}", gpu, cached=gpu.cached, other=gpu.other, capacity=gpu.capacity
        )
        row[f"gpu{ordinal}_exact"] = gpu.exact
    return row | {"exact": trial.host.exact}, list(metrics)


def _usage(row: dict[str, Any], pool: str, exact: str, *more: str) -> list[Any]:
    """The fields of a HostUsage or GpuUsage."""
    cells = [row[f"{pool}_{name}bytes"] for name in ("start_", "", "peak_", *more)]
    start, end, peak, *rest = (None if cell is None else int(cell) for cell in cells)
    above = (None if start is None or level is None else level - start for level in (end, peak))
    return [start, end, *above, bool(row[exact]), *rest]


def _trial(row: dict[str, Any], params: dict[str, Any]) -> Trial:
    used = (re.fullmatch(r"gpu(\d+)_bytes", name) for name in row if row[name] is not None)
    gpus = {int(found[1]): f"gpu{found[1]}" for found in used if found}
    times = row["seconds"], row["cpu_seconds"]
    seconds, cpu_seconds = (None if cell is None else float(cell) for cell in times)
    return Trial(
        params,
        {column.removeprefix("metric:"): row[column] for column in row["metrics"]},
        OUTCOMES[OUTCOMES.index(row["outcome"])],
        seconds,
        cpu_seconds,
        host=HostUsage(*_usage(row, "host", "exact", "tolerance_")),
        gpus={
            n: GpuUsage(*_usage(row, pool, f"{pool}_exact", "cached_", "other_", "capacity_"))
            for n, pool in gpus.items()
        },
        error=row["error"],
        shared=bool(row["shared"]),
        resumed=True,
    )


class Journal:
    def __init__(self, path: str | os.PathLike[str], title: str, version: str) -> None:
        self._about = {"function": title, "code": version}
        self._writer = Writer(path, _FORMAT)
        self.path = self._writer.path
        rows = read(self.path) if os.path.isfile(self.path) and os.path.getsize(self.path) else []
        if any(row.get(_FORMAT) not in (_VERSION, None) for row in rows):
            raise UsageError(f"a later release of reclaim wrote {self.path}. Upgrade reclaim.")
        self._rows = {str(row["trial"]): row for row in rows if row.get("trial")}

    def find(self, key: str | None, params: dict[str, Any]) -> Trial | None:
        """A row that was edited until it makes no sense is as good as none."""
        if row := self._rows.get(key or ""):
            with contextlib.suppress(*_NONSENSE):
                return _trial(row, params)
        return None

    def is_of_other_code(self, key: str | None) -> bool:
        return self._rows[key or ""].get("code") != self._about["code"]

    def add(self, key: str | None, trial: Trial) -> None:
        row, metrics = columns(trial)
        exact = row.pop("exact")  # last, where a reader can tell whether it was cut short
        row |= {
            "time": round(time.time(), 3),
            **self._about,
            "trial": key if trial.settled else None,
        }
        try:
            self._writer.row(row | {"metrics": metrics, _FORMAT: _VERSION, "exact": exact})
        except UsageError as problem:
            say(f"a trial is in the result, but not in {self.path}: {problem}")

    def close(self) -> None:
        self._writer.close()
