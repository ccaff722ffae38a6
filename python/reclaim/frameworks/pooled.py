"""What the libraries that keep pools of memory, and list no blocks of them, have in common."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import Any

from reclaim import _core
from reclaim.frameworks.adapter import HOST, Adapter, Inspector

Block = tuple[int, int, int]  # a pool, an address and a size

SAMPLE_BYTES = 256  # of an array that may be changed in place, for the record of cells
ISOLATE = "`sweep(isolate=True)` gives it back with each trial's process"


jemalloc_in = functools.cache(_core.find_jemalloc)  # it reads the library's file


class Pooled(Adapter):
    def array_type(self) -> type:
        """That of the objects which stand for its buffers."""
        raise NotImplementedError

    def blocks_of(self, array: Any) -> Iterable[Block]:
        raise NotImplementedError

    def gpu_arrays(self) -> Iterable[Any]:
        """Instances of array_type(), among them all that are on a GPU. None if no GPU is used."""
        raise NotImplementedError

    def take_baseline(self) -> frozenset[Block]:
        blocks = (block for array in self.gpu_arrays() for block in self.blocks_of(array))
        return frozenset(block for block in blocks if block[0] != HOST)

    def has_newer_buffers(self, baseline: Any) -> bool:
        return not self.take_baseline() <= (baseline or frozenset())

    def inspector(self, baseline: Any) -> Inspector:
        return PooledInspector(self, baseline)


class PooledInspector(Inspector):
    def __init__(self, adapter: Pooled, baseline: frozenset[Block] | None) -> None:
        super().__init__(adapter.library)
        self.adapter = adapter
        self.array = adapter.array_type()
        self._older = baseline or frozenset()

    def types(self) -> list[type]:
        return [self.array]

    def buffers(self, value: Any) -> Iterator[Block]:
        if issubclass(type(value), self.array):
            yield from (each for each in self.adapter.blocks_of(value) if each not in self._older)

    def wants_gpu(self) -> bool:
        return bool(self.adapter.devices())
