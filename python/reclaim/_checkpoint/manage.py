"""Listing and deleting checkpoints."""

from __future__ import annotations

import datetime
from dataclasses import dataclass

from reclaim._checkpoint import folder
from reclaim._core import Sheet, Store, StoreError, size_text
from reclaim._results import Result, Rows


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """One checkpoint on disk. If it can't be read, `problem` says why and the rest is None."""

    name: str
    time: datetime.datetime | None = None
    size: int | None = None  # in bytes, with what it shares with other checkpoints
    saved: list[str] | None = None
    skipped: dict[str, str] | None = None
    problem: str | None = None


class Checkpoints(Rows[Checkpoint]):
    def _fill(self, sheet: Sheet) -> None:
        if not self:
            sheet.title("There is no checkpoint yet. `%reclaim checkpoint NAME` saves one.")
            return
        sheet.header("clrrr", ("checkpoint", "saved at", "size", "names", "skipped"))
        for row in self:
            time = f"{row.time:%Y-%m-%d %H:%M:%S}" if row.time else "n/a"
            counts = ("n/a" if row.problem else str(len(n or ())) for n in (row.saved, row.skipped))
            sheet.row(row.name, time, size_text(row.size), *counts)
            if row.problem:
                sheet.note(row.name, row.problem)


@dataclass(frozen=True, slots=True, repr=False)
class Deleted(Result):
    """What `delete_checkpoint()` freed. Data that another checkpoint shares stays."""

    name: str
    bytes_freed: int
    postponed: str | None  # why the space comes back only at a later save or delete

    def _fill(self, sheet: Sheet) -> None:
        sheet.title(f"deleted checkpoint {self.name}, which freed {size_text(self.bytes_freed)}")
        if self.postponed:
            sheet.note("not yet", f"{self.postponed}. A later save or delete frees the space.")


def _describe(store: Store, name: str) -> Checkpoint:
    try:
        about, size = folder.read_about(store, name)
    except StoreError as failure:
        return Checkpoint(name, problem=failure.args[0])
    finally:
        store.end()
    time = datetime.datetime.fromtimestamp(about.time).astimezone()
    return Checkpoint(name, time, size, about.saved, about.skipped)


def checkpoints() -> Checkpoints:
    """The checkpoints under `.reclaim/` or `$RECLAIM_DIR`, oldest first. It runs none of them."""
    with folder.opened("list the checkpoints") as store:
        rows = [_describe(store, name) for name in sorted(store.names())]
    return Checkpoints(sorted(rows, key=lambda row: row.time.timestamp() if row.time else 0))


def delete_checkpoint(name: str) -> Deleted:
    """Deletes a checkpoint, even a damaged one, and frees the space that no other one needs."""
    with folder.opened(f"delete {name!r}") as store:
        with folder.expecting(store, name):
            store.remove(folder.encoded(name))
        try:
            return Deleted(name, store.sweep(True), None)
        except StoreError as failure:
            return Deleted(name, 0, failure.args[0])
