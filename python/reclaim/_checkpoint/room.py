"""Whether a checkpoint fits in memory, and on which devices its tensors go."""

from __future__ import annotations

import collections
import re
from typing import NamedTuple

from reclaim import _core
from reclaim._checkpoint.folder import About
from reclaim._errors import UsageError
from reclaim._survive import guard
from reclaim.frameworks.pickling import pytorch


class Shortage(NamedTuple):
    pool: str
    needed: int
    free: int
    held: int  # by this process: the most that freeing the old state could add

    @property
    def is_hopeless(self) -> bool:
        return self.needed > self.free + self.held

    def __str__(self) -> str:
        needed, free = _core.size_text(self.needed), _core.size_text(self.free)
        return f"it needs at least {needed} of {self.pool}, and {free} is free"


def moves(about: About, device: object) -> dict[int, str]:
    """Where each saved GPU's tensors go, if it is missing here or `device` is given."""
    if device is None:
        count = pytorch.device_count() if about.gpus else 0
        return {ordinal: "cpu" for ordinal, _ in about.gpus if ordinal >= count}
    asked = re.fullmatch(r"cpu|cuda(?::(\d+))?", str(device))
    if not asked:
        raise UsageError(f"device is 'cpu' or a GPU such as 'cuda:1', not {device!r}.")
    target = "cpu" if asked[0] == "cpu" else f"cuda:{int(asked[1] or 0)}"
    if target != "cpu" and about.gpus and int(asked[1] or 0) >= pytorch.device_count():
        raise UsageError(f"there is no device {target} here.")
    return {ordinal: target for ordinal, _ in about.gpus if target != f"cuda:{ordinal}"}


def _ram() -> tuple[int | None, int]:
    return guard.free_bytes(), _core.Scope().end()["host"]["end"] or 0


def shortages(about: About, moved: dict[int, str], only_look: bool) -> list[Shortage]:
    """`only_look` leaves out a GPU that this process doesn't use, as asking would open it."""
    needs = collections.Counter({"cpu": about.host})
    for ordinal, size in about.gpus:
        needs[moved.get(ordinal, f"cuda:{ordinal}")] += size
    found = []
    for device, needed in needs.items():
        gpu = device.partition(":")[2]
        free, held = pytorch.room(int(gpu), only_look) if gpu else _ram()
        if free is not None and needed > free:
            found.append(Shortage(f"GPU {gpu}" if gpu else "RAM", needed, free, held))
    return found
