"""What a diagnosis is made of."""

from __future__ import annotations

from dataclasses import dataclass

from reclaim._core import Sheet, size_text
from reclaim._results import Rows


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    path: str  # empty where no object is the cause
    host: int | None
    gpu: int | None
    advice: str


class Diagnosis(Rows[Finding]):
    def _fill(self, sheet: Sheet) -> None:
        if not self:
            sheet.title("Nothing looks wrong. `%reclaim top` shows what holds the memory.")
        for row in self:
            sizes = [f"RAM {size_text(row.host)}"] if row.host else []
            sizes += [f"GPU {size_text(row.gpu)}"] if row.gpu else []
            heading = ": ".join(filter(None, [" and ".join(sizes), row.path]))
            if heading:
                sheet.note(row.kind, heading)
            sheet.note("" if heading else row.kind, row.advice)
