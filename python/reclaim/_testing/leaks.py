"""Repeating a call until it is known whether it leaks. src/leak/rounds.h has the rules."""

from __future__ import annotations

import gc
import numbers
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from reclaim import _core
from reclaim._errors import UsageError, whole_number
from reclaim._measure import Measurement, measure
from reclaim._survive import guard
from reclaim._testing.capture import unrecorded
from reclaim._testing.holders import Suspects


@dataclass(frozen=True)
class Patience:
    """How long a cache may take to fill."""

    warmup: int = 1
    max_calls: int = 10_000
    max_seconds: float = 5.0

    def __post_init__(self) -> None:
        whole_number("warmup", self.warmup)
        whole_number("max_calls", self.max_calls)
        if not isinstance(self.max_seconds, numbers.Real) or not float(self.max_seconds) > 0:
            raise UsageError(f"max_seconds is a number above 0, not {self.max_seconds!r}.")


def standing() -> Measurement:
    with measure() as now:
        pass
    return now.result


def _small_objects() -> int:
    # Python 3.12 never frees an interned string, and pathlib interns each part of a path.
    immortal = vars(sys)["getunicodeinternedsize"]() if sys.version_info[:2] == (3, 12) else 0
    return sys.getallocatedblocks() - int(immortal)


def _read(rounds: _core.Rounds) -> None:
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    # What a finalizer or native code lets go of can leave more garbage.
    if gc.collect():
        gc.collect()
    gpu = sum(gpu.end for gpu in standing().gpus.values())
    rounds.read(_small_objects(), gpu)


def _start(patience: Patience) -> _core.Rounds:
    gpus = standing().gpus.values()
    free = [gpu.capacity - gpu.end - (gpu.other or 0) for gpu in gpus if gpu.capacity]
    free_gpu = max(0, min(free)) if free else None
    return _core.Rounds(patience.max_calls, patience.max_seconds, guard.free_bytes(), free_gpu)


def find_leak(
    call: Callable[[], object],
    patience: Patience,
    names: Callable[[], dict[str, Any]],
    caller: FrameType | None = None,
) -> str | None:
    """Says what a warmed-up `call` leaks, if anything. A holder's path starts at one of `names`."""
    __tracebackhide__ = True
    rounds, suspects = _start(patience), None
    with unrecorded(call) as quiet_call:
        _read(rounds)
        while rounds.is_open():
            if suspects is None and rounds.is_closing():
                suspects = Suspects(names, caller, rounds.calls())
                _read(rounds)  # looking takes memory too
            try:
                rounds.repeat(quiet_call)
            except Exception as error:
                number = patience.warmup + rounds.calls()
                error.add_note(f"reclaim: this was call {number:,} of a check for leaks.")
                raise
            _read(rounds)
        return suspects.accuse(rounds) if suspects and any(rounds.leaks()) else None
