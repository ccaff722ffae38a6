"""What an experiment's end returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from reclaim._core import Sheet, duration_text
from reclaim._explain.survivors import Survivors
from reclaim._logs.rows import value_text
from reclaim._release import Balance, note_advice
from reclaim._results import Result, names_text, note_names

_MOST_IMPORTS = 5


@dataclass(frozen=True, slots=True, repr=False)
class Report(Result):
    """How an experiment ended: what it consumed, what came back, and what became of its names."""

    name: str | None
    params: dict[str, Any]
    outcome: str  # "ended", "cancelled", or "dry run"
    seconds: float
    host: Balance
    gpus: dict[int, Balance]
    deleted: list[str]
    kept: list[str]
    rebound: list[str]
    needed: list[str]  # deleted names that the code of a kept object refers to
    survivors: Survivors
    imported: list[str]  # packages, or parts of them, loaded meanwhile; their RAM can't come back
    metrics: dict[str, Any] = field(default_factory=dict)  # the last of each that was logged
    advice: list[str] = field(default_factory=list)  # what a library can't give back, and the cure
    restored: list[str] = field(default_factory=list)  # those of `rebound` that a restore bound

    def _fill(self, sheet: Sheet) -> None:
        label, time = self.name or "experiment", duration_text(self.seconds)
        if self.outcome == "cancelled":
            sheet.title(f"{label} was cancelled after {time}; nothing was deleted")
            return
        dry = self.outcome == "dry run"
        sheet.title(f"{label} is still open (dry run)" if dry else f"{label} ended after {time}")
        note_names(sheet, "params", [f"{key}={value!r}" for key, value in self.params.items()])
        note_names(sheet, "metrics", [f"{key}={value_text(v)}" for key, v in self.metrics.items()])
        note_names(sheet, "would delete" if dry else "deleted", self.deleted)
        note_names(sheet, "would keep" if dry else "kept", self.kept)
        note_names(sheet, "rebound", [name for name in self.rebound if name not in self.restored])
        note_names(sheet, "restored", self.restored)
        if self.needed:
            cure = "keep them too" if dry else "define them again to call or pickle it"
            sheet.note("careful", f"what is kept uses {', '.join(self.needed)}: {cure}")
        sheet.add_statement(self)
        if not dry:
            gpus = {ordinal: gpu.outstanding for ordinal, gpu in self.gpus.items()}
            self.survivors._add_notes(sheet, self.host.outstanding, gpus, bool(self.imported))
            if self.imported and self.host.outstanding:
                names = names_text(self.imported, _MOST_IMPORTS)
                sheet.note("imported", f"{names}. Code stays loaded, so this is paid only once.")
            note_advice(sheet, self.advice)
