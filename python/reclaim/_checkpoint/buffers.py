"""Large data, which bypasses pickle: it is streamed from where it lies, and into where it belongs.

A pickle has only a buffer's number. Buffers in RAM that overlap are stored as one region.
"""

from __future__ import annotations

import collections
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from reclaim import _core
from reclaim.frameworks.pickling import numpy, pytorch
from reclaim.frameworks.pickling.base import Claim, Recipe, Region


class Layout(NamedTuple):
    """As stored."""

    places: list[tuple[int, int]]  # each buffer's region and offset
    regions: list[tuple[int, int, Recipe]]  # the size, the buffer that owns it or -1, the recipe
    on_devices: list[tuple[int, int]]  # the ordinal and size of each storage on a GPU


def allocate_bytes(kind: Callable[[int], Any], size: int) -> Region:
    owner = kind(size)
    return Region(owner, _core.address_of(owner), lambda: owner)


def _spare_recipe(address: int, size: int) -> Recipe:
    """For a region that none of its buffers can own."""
    if "numpy" in sys.modules:
        return numpy.allocate_spare, (size, address % 64)
    return allocate_bytes, (bytearray, size)


class Saving:
    """The buffers that a pickler has met. It keeps them alive until they are written."""

    def __init__(self) -> None:
        self._extents: list[tuple[int, int, int, Recipe | None, object]] = []
        self.on_devices: list[Any] = []
        self.frames: list[Any] = []  # of pandas
        self.caveat: str | None = None  # about something that a reducer had to leave out

    def add(self, address: int, size: int, claim: int, recipe: Recipe | None, holder: Any) -> int:
        self._extents.append((address, size, claim, recipe, holder))
        return len(self._extents) - 1

    def add_bytes(self, data: bytes | bytearray) -> int:
        recipe = allocate_bytes, (type(data), len(data))
        view = memoryview(data)  # which also stops another thread from resizing it
        return self.add(_core.address_of(view), len(view), Claim.OWNER, recipe, view)

    def lay_out(self) -> Layout:
        places, self._regions = _core.find_regions(self._extents)
        regions = [
            (size, owner, (owner >= 0 and self._extents[owner][3]) or _spare_recipe(address, size))
            for address, size, owner in self._regions
        ]
        on_devices = [(each.device.index, each.nbytes()) for each in self.on_devices]
        return Layout(places, regions, on_devices)

    def write(self, store: _core.Store) -> None:
        for address, size, _ in self._regions:
            store.write(_core.memory_at(address, size))
        for storage in self.on_devices:
            pytorch.download(storage, store.write)


def bytes_by_device(layout: Layout) -> list[tuple[int, int]]:
    totals = collections.Counter[int]()
    for ordinal, size in layout.on_devices:
        totals[ordinal] += size
    return sorted(totals.items())


class Loading:
    """The buffers, read back. `moved` gives the new device of those that can't have their own."""

    def __init__(self, store: _core.Store, layout: Layout, moved: dict[int, str]) -> None:
        self._layout = layout
        self.moved = moved
        self.classes: set[int] = set()  # those that were rebuilt, by id
        self._regions = []
        for size, _, (allocate, arguments) in layout.regions:
            self._regions.append(allocate(*arguments))
            store.readinto(_core.memory_at(self._regions[-1].address, size))
        self.on_devices = [
            pytorch.upload(moved.get(ordinal, f"cuda:{ordinal}"), size, store.readinto)
            for ordinal, size in layout.on_devices
        ]

    def place(self, number: int) -> tuple[Region, int, bool]:
        """A buffer's region, its offset there, and whether it is the region's owner."""
        region, offset = self._layout.places[number]
        return self._regions[region], offset, self._layout.regions[region][1] == number
