"""The record of measured cells. notebook/ fills it."""

from __future__ import annotations

import dataclasses
from typing import Any

from reclaim._core import Sheet, change_text, duration_text
from reclaim._measure import GpuUsage, HostUsage, Measurement
from reclaim._results import Rows

_MOST_PRINTED = 50


@dataclasses.dataclass(frozen=True, slots=True, repr=False)
class Cell(Measurement):
    """One cell's measurement."""

    number: int  # as in In[number]
    error: str | None  # the name of the exception that ended it


def _figures(usage: HostUsage | GpuUsage | None) -> tuple[str, str]:
    if usage is None:
        return "", ""
    bound = "" if usage.exact or usage.peak is None else " or more"
    return change_text(usage.delta), change_text(usage.peak) + bound


class Cells(Rows[Cell]):
    def _record(self, row: Cell) -> dict[str, Any]:
        record = {
            name: getattr(row, name) for name in ("number", "error", "seconds", "cpu_seconds")
        }
        parts: dict[str, Any] = {
            "host": row.host,
            **{f"gpu{i}": gpu for i, gpu in row.gpus.items()},
        }
        for prefix, part in parts.items():
            record |= {f"{prefix}_{key}": value for key, value in dataclasses.asdict(part).items()}
        return record

    def _fill(self, sheet: Sheet) -> None:
        if not self:
            sheet.title("No cell was measured yet. `%load_ext reclaim` measures each one after it.")
            return
        shown = self[-_MOST_PRINTED:]
        ordinals = sorted({ordinal for cell in shown for ordinal in cell.gpus})[:6]
        pools = ["RAM", *(f"GPU {ordinal}" for ordinal in ordinals)]
        names = ("cell", "time", *(name for pool in pools for name in (pool, "peak")), "")
        sheet.header("r" * (len(names) - 1) + "l", names)
        for cell in shown:
            gpus = (text for ordinal in ordinals for text in _figures(cell.gpus.get(ordinal)))
            time = duration_text(cell.seconds)
            sheet.row(str(cell.number), time, *_figures(cell.host), *gpus, cell.error or "")
        if len(shown) < len(self):
            sheet.note("", f"The last {len(shown)} of {len(self)} cells; to_pandas() has them all.")


history: list[Cell] = []


def cells() -> Cells:
    """The measurement of every cell since ``%load_ext reclaim``, oldest first."""
    return Cells(history)
