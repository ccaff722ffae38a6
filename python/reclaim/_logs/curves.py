"""Which curves a log's rows give, and on which panel each goes."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reclaim._core import is_measured_column
from reclaim._logs.rows import names_in

Row = Mapping[str, Any]

_COUNTERS = ("cell", "epoch", "step", "iteration")
# `reclaim run`'s
_BOOKKEEPING = {"time", "rank", "processes", "virtual_bytes", "limit_bytes", "run_exact"}
_SPLIT = re.compile(r"(train|val|valid|eval|test)[_/](.+)")
_GPU = re.compile(r"gpu(\d+)_(.*?)_?(bytes|percent)")
_HOST = {
    "host_bytes": ("RAM", "at the end"),
    "host_peak_bytes": ("RAM", "peak"),
    "cpu_percent": ("busy, %", "CPU"),
    "seconds": ("seconds", ""),
}
SIZE_PANELS = ("RAM", "GPU memory")
MEASURED_PANELS = (*SIZE_PANELS, "busy, %", "seconds")


@dataclass(frozen=True)
class Curve:
    panel: str
    label: str
    x: list[float]
    y: list[float]
    texts: int  # how many of its values are text, and so are left out


def _is_number(value: Any) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) < 1e300)


def _rises(rows: Sequence[Row], name: str) -> bool:
    values: list[Any] = [row.get(name) for row in rows]
    return all(map(_is_number, values)) and all(a < b for a, b in itertools.pairwise(values))


def choose_axis(logs: Sequence[Sequence[Row]]) -> str:
    """A counter that rises all through every log; or else "time" or "row"."""
    if any("scope" in rows[0] and "processes" in rows[0] for rows in logs):
        return "time"
    spelt = {name.lower(): name for name in logs[0][0]}
    names = (spelt.get(name, name) for name in _COUNTERS)
    return next((name for name in names if all(_rises(rows, name) for rows in logs)), "row")


def _place(name: str) -> tuple[str, str]:
    if name in _HOST:
        return _HOST[name]
    if is_measured_column(name) and (gpu := _GPU.fullmatch(name)):
        label = f"GPU {gpu[1]} {gpu[2].replace('_', ' ')}".strip()
        return "GPU memory" if gpu[3] == "bytes" else "busy, %", label
    split = _SPLIT.fullmatch(name)
    return (split[2], split[1]) if split else (name, "")


def _positions(rows: Sequence[Row], axis: str) -> list[Any]:
    if axis == "row" and not any(axis in row for row in rows):
        return list(range(1, len(rows) + 1))
    values: list[Any] = [row.get(axis) for row in rows]
    start = min(filter(_is_number, values), default=0) if axis == "time" else 0
    return [value - start if _is_number(value) else None for value in values]


def curves(rows: Sequence[Row], axis: str, columns: Sequence[str] | None) -> Iterator[Curve]:
    """A row that lacks a value is passed over, and one that is not finite leaves a gap."""
    positions = _positions(rows, axis)
    unwanted = {axis, "time"}
    if axis.lower() in (*_COUNTERS, "row"):
        unwanted |= {name for name in names_in(rows) if str(name).lower() in _COUNTERS}
    if "processes" in rows[0] and "scope" in rows[0]:
        unwanted |= {*_BOOKKEEPING, "seconds"}
    for name in columns or (name for name in names_in(rows) if name not in unwanted):
        pairs = zip(positions, (row.get(name) for row in rows), strict=True)
        points: list[Any] = [(x, y) for x, y in pairs if x is not None and _is_number(y)]
        if points:
            ys = [y if math.isfinite(y) else math.nan for _, y in points]
            texts = sum(isinstance(row.get(name), str) for row in rows)
            yield Curve(*_place(name), [x for x, _ in points], ys, texts)
