"""Apache Arrow, which also holds pandas' strings. It has an allocator of its own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from reclaim.frameworks.adapter import HOST, Adapter, Inspector


class Arrow(Adapter):
    module = "pyarrow"
    title = "Arrow"

    def empty_caches(self) -> None:
        self.library.default_memory_pool().release_unused()

    empty_host_caches = empty_caches

    def inspector(self, baseline: Any) -> Inspector:
        return _Inspector(self.library)


class _Inspector(Inspector):
    """Arrow's objects hold each other in C++, and each look gives new wrappers. So only the
    buffers are told, and their addresses show which are shared.
    """

    def types(self) -> list[type]:
        arrow = self.library
        return [arrow.Table, arrow.RecordBatch, arrow.ChunkedArray, arrow.Array, arrow.Buffer]

    def _parts(self, value: Any) -> list[Any]:
        arrow, kind = self.library, type(value)
        if issubclass(kind, (arrow.Table, arrow.RecordBatch)):
            return list(value.columns)
        if issubclass(kind, arrow.ChunkedArray):
            return list(value.chunks)
        if issubclass(kind, arrow.DictionaryArray):
            return [value.indices, value.dictionary]
        if not issubclass(kind, arrow.Array):
            return []
        inner = []  # buffers() has those of its children, but not their dictionaries
        if issubclass(kind, arrow.StructArray):
            inner = [value.field(index) for index in range(value.type.num_fields)]
        elif issubclass(kind, (arrow.ListArray, arrow.LargeListArray)):
            inner = [value.values]
        return [*arrow.Array.buffers(value), *inner]

    def buffers(self, value: Any) -> Iterator[tuple[int, int, int]]:
        pending = [value]
        while pending:
            part = pending.pop()
            if not issubclass(type(part), self.library.Buffer):
                pending += self._parts(part)
            elif part.parent is not None:  # a slice keeps the whole
                pending.append(part.parent)
            elif part.is_cpu and part.size:
                yield HOST, part.address, part.size
