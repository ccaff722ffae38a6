"""Apache Arrow, which also holds pandas' strings. It has an allocator of its own."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from reclaim import _core
from reclaim.frameworks.adapter import HOST, Adapter, Inspector
from reclaim.frameworks.pooled import jemalloc_in


class Arrow(Adapter):
    module = "pyarrow"
    title = "Arrow"

    def host_mapper(self) -> str | None:
        info = _core.instance_dict(sys.modules.get("pyarrow.lib")).get("cpp_build_info")
        return f"libarrow.so.{info.so_version}" if info else None

    def empty_caches(self) -> None:
        """The default pool, and any other that was passed to a call."""
        arrow = self.library
        arrow.default_memory_pool().release_unused()
        for backend in arrow.supported_memory_backends():
            pool = getattr(arrow, f"{backend}_memory_pool")()
            if pool.max_memory():
                pool.release_unused()
                if backend == "jemalloc":
                    self._purge_jemalloc()

    def _purge_jemalloc(self) -> None:
        """Arrow's own call passes over the arenas that a background thread is busy with."""
        from pathlib import Path

        for path in Path(self.library.__file__).parent.glob("libarrow.so.*"):
            if jemalloc := jemalloc_in(str(path), "je_arrow_mallctl"):
                _core.purge_jemalloc(jemalloc)

    empty_host_caches = empty_caches

    def inspector(self, baseline: Any) -> Inspector:
        return _Inspector(self.library)


class _Inspector(Inspector):
    """Arrow's objects hold each other in C++, and each look gives new wrappers. So only the
    buffers are told, and their addresses show which are shared.
    """

    def types(self) -> list[type]:
        arrow = self.library
        columns = arrow.Table, arrow.RecordBatch, arrow.ChunkedArray, arrow.Array
        return [*columns, arrow.Buffer, arrow.Tensor, arrow.ListScalar, arrow.BinaryScalar]

    def _parts(self, value: Any) -> list[Any]:
        arrow, kind = self.library, type(value)
        if issubclass(kind, (arrow.Table, arrow.RecordBatch)):
            return list(value.columns)
        if issubclass(kind, arrow.ChunkedArray):
            return list(value.chunks)
        if issubclass(kind, arrow.DictionaryArray):
            return [value.indices, value.dictionary]
        if issubclass(kind, arrow.ExtensionArray):
            return [value.storage]
        if issubclass(kind, arrow.Tensor):
            return [arrow.py_buffer(value)] if value.is_contiguous else []
        if issubclass(kind, arrow.ListScalar):  # one row keeps the whole column
            return [value.values]
        if issubclass(kind, arrow.BinaryScalar):
            return [value.as_buffer()]
        if not issubclass(kind, arrow.Array):
            return []
        inner = []  # buffers() has those of its children, but not their dictionaries
        if issubclass(kind, (arrow.StructArray, arrow.UnionArray)):
            inner = [value.field(index) for index in range(value.type.num_fields)]
        elif hasattr(kind, "values"):  # every kind of list, and runs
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
