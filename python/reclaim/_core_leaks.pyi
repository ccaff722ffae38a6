from collections.abc import Callable
from typing import Any

from reclaim._core import Heap

class Rounds:
    """Calls a function in rounds until it is known to leak or not. See src/leak/rounds.h."""

    def __init__(
        self, calls: int, seconds: float, free_host: int | None, free_gpu: int | None, /
    ) -> None: ...
    def repeat(self, function: Callable[[], object], /) -> None:
        """Makes the next round's calls."""

    def read(self, objects: int, gpu_bytes: int, /) -> None:
        """Reads the other gauges. That ends a round, if there were calls, and starts the next."""

    def is_open(self) -> bool: ...
    def is_closing(self) -> bool: ...
    def calls(self) -> int: ...
    def leaks(self) -> list[float]:
        """What a call adds to each rc_gauge, or 0 unless that is a leak."""

    def describe(self) -> str: ...

class Holdings:
    """See src/ext/heap/holdings.h. `labels` name the roots that are no namespace's entries."""

    def __init__(self, heap: Heap, labels: list[str], /) -> None: ...
    def gains(
        self, heap: Heap, labels: list[str], excused: list[Any], least: int, /
    ) -> tuple[
        list[tuple[tuple[int, list[Any]], int, int]],  # each holder's path, RAM and GPU bytes
        list[tuple[type, int]],  # how many more instances each type has
        tuple[int, int],  # the bytes that `excused` gained, which count for no holder
    ]: ...

def gain_text(size: int, /) -> str: ...
