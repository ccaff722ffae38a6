"""Giving back the memory that no name holds."""

from __future__ import annotations

import gc
import sys
import typing
from dataclasses import dataclass
from typing import Any

from reclaim import _core, _frontend, frameworks
from reclaim._errors import contained
from reclaim._results import Result, note_names, with_parts

# What one collection frees can release references that the collector doesn't see, in C++ or in
# an array of objects, and so leave more garbage.
_MOST_COLLECTIONS = 4


@dataclass(frozen=True, slots=True)
class Balance:
    """Bytes of RAM, or of one GPU's live and cached memory together. None means unknown."""

    consumed: int | None
    reclaimed: int | None
    peak: int | None  # the highest point above the start
    exact: bool  # False where the peak is a lower bound
    one_off: int | None  # RAM: mapped files, part of `consumed`. GPU: the context, apart from it
    outstanding: int  # not back, one-off costs and the noise of the measurement aside


@dataclass(frozen=True, slots=True, repr=False)
class Freed(Result):
    """What `free()` gave back. `consumed` is all that the process held before."""

    seconds: float
    host: Balance
    gpus: dict[int, Balance]
    dropped: list[str]  # the outputs that went, as "Out[7]"
    advice: list[str]  # what a library can't give back, and the cure

    def _fill(self, sheet: _core.Sheet) -> None:
        sheet.add_statement(self)
        note_names(sheet, "dropped", self.dropped)
        note_advice(sheet, self.advice)


def note_advice(sheet: _core.Sheet, advice: list[str]) -> None:
    for text in advice:
        sheet.note("pool", text)


def open_account(from_zero: bool) -> _core.Account:
    frameworks.report_counters()
    return _core.Account(from_zero)


def mark(account: _core.Account) -> None:
    frameworks.report_counters()
    account.mark()


def settle(account: _core.Account) -> dict[str, Any]:
    frameworks.report_counters()
    return with_parts(account.settle(), Balance, Balance)


def give_back(account: _core.Account) -> None:
    """Collects garbage, empties the libraries' caches and trims the heap."""
    with contained("clear Python's own caches"):
        for clear in getattr(typing, "_cleanups", ()):
            clear()
        # Its strings are small, but each keeps a whole MiB of the small-object heap in place.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    for _ in range(_MOST_COLLECTIONS):
        found = gc.collect()
        frameworks.empty_caches()
        _core.trim_heap()
        figures = settle(account)
        if not found or not any(
            b.outstanding for b in (figures["host"], *figures["gpus"].values())
        ):
            break


def free() -> Freed:
    """Gives back all memory that no name holds: the thing to type after running out of it.

    It drops the last traceback and those outputs that alone hold 1 MiB or any GPU memory,
    collects garbage, and empties the libraries' caches. It deletes no name and closes no figure.
    """
    frontend = _frontend.current()
    account = open_account(from_zero=True)
    mark(account)
    frontend.drop_traceback()
    dropped = frontend.drop_large_outputs()
    give_back(account)
    return Freed(**settle(account), dropped=dropped, advice=frameworks.kept_memory(False))


def tidy() -> None:
    """Gives back what no object holds, and drops nothing."""
    gc.collect()
    frameworks.empty_caches()
    _core.trim_heap()
