"""Polars. It has an allocator of its own, and no call to empty it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from reclaim import _core
from reclaim.frameworks.adapter import HOST, Adapter, Inspector
from reclaim.frameworks.pooled import ISOLATE, SAMPLE_BYTES, jemalloc_in

_Buffer = tuple[int, int, int | None]  # as from column_buffers()
_WHOLE_BYTES = 4 << 20  # a larger frame is only sampled


def _jemalloc() -> object | None:
    """None where the build has another allocator, or has had its symbols stripped."""
    runtime = sys.modules.get("polars._plr") or sys.modules.get("polars.polars")
    path = getattr(runtime, "__file__", None)
    return jemalloc_in(path, "_rjem_mallctl") if path else None


def _plain(polars: Any, value: Any) -> Any:
    """A subclass may override anything, so its content is put in an object of the base class."""
    kind = polars.Series if issubclass(type(value), polars.Series) else polars.DataFrame
    if type(value) is kind:
        return value
    plain = object.__new__(kind)
    vars(plain).update(_core.instance_dict(value))
    return plain


def _stored_columns(polars: Any, frame: Any) -> list[Any] | None:
    """A constant column is stored as one value, and taking it out would make all of its rows."""
    try:
        facts = polars.DataFrame._from_pydf(frame._df._to_metadata())
        kinds = facts.get_column("repr").to_list()
    except (AttributeError, polars.exceptions.PolarsError):
        return None
    return [frame.to_series(at) for at, kind in enumerate(kinds) if kind == "series"]


def _buffers(polars: Any, columns: list[Any]) -> list[_Buffer]:
    found = []
    for column in columns:
        if "Object" not in str(column.dtype):  # Python's objects, which have no export
            numbers = column.to_physical()  # the export of categories would copy them
            found += _core.column_buffers(numbers.__arrow_c_stream__(), _jemalloc())
    return found


def _buffers_of(polars: Any, value: Any) -> list[_Buffer]:
    if not vars(value):  # its making has failed
        return []
    columns = [value] if type(value) is polars.Series else _stored_columns(polars, value)
    if columns is not None:
        return _buffers(polars, columns)
    first, second = value.get_columns(), value.get_columns()  # what differs was made just now
    lasting = set(_buffers(polars, first))
    return [each for each in _buffers(polars, second) if each in lasting]


def describe(value: Any) -> tuple[Any, ...]:
    """What differs once it has been changed in place. Memory that it has borrowed is not read:
    that may be a mapped file's.
    """
    polars = sys.modules["polars"]
    value = _plain(polars, value)
    columns = [value] if type(value) is polars.Series else _stored_columns(polars, value) or []
    numbers = [column for column in columns if column.dtype.to_python() not in (list, dict)]
    whole = sum(column.estimated_size() for column in numbers) < _WHOLE_BYTES
    facts = [*value.shape, *(value.columns if type(value) is polars.DataFrame else [value.name])]
    for column in numbers:
        facts.append(column.null_count())
        if column.dtype != polars.Boolean:  # whose export may be a copy, as validity bits' may
            facts += (_digest(each, whole) for each in _buffers(polars, [column])[-1:])
    return tuple(facts)


def _digest(buffer: _Buffer, whole: bool) -> int:
    import xxhash

    address, used, block = buffer
    if block is None:
        return address
    data = _core.memory_at(address, used)
    return address ^ xxhash.xxh3_64_intdigest(data if whole else data[-SAMPLE_BYTES:])


class Polars(Adapter):
    module = "polars"
    title = "Polars"

    def empty_caches(self) -> None:
        if jemalloc := _jemalloc():
            _core.purge_jemalloc(jemalloc)

    empty_host_caches = empty_caches

    def kept_memory(self, host_is_short: bool) -> Iterator[str]:
        if host_is_short and not _jemalloc():
            yield (
                "This build of Polars can't be told to give back the RAM that it has freed, and "
                f"does so in its own time. {ISOLATE}."
            )

    def seed(self, seed: int) -> None:
        self.library.set_random_seed(seed)

    def loses_random_state(self) -> bool:
        return True  # it can be seeded, but not read

    def inspector(self, baseline: Any) -> Inspector:
        return _Inspector(self.library)


class _Inspector(Inspector):
    """Frames share columns in Rust, and the buffers' addresses show which."""

    def types(self) -> list[type]:
        return [self.library.DataFrame, self.library.Series]

    def buffers(self, value: Any) -> list[tuple[int, int, int]]:
        if not issubclass(type(value), tuple(self.types())):
            return []
        found = _buffers_of(self.library, _plain(self.library, value))
        return [(HOST, address, max(used, block or 0)) for address, used, block in found]
