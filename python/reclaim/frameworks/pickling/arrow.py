"""Arrow's buffers, which pandas' strings are in. Tables that share one still do."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

from reclaim.frameworks.pickling.base import Claim, Reducer, Region

if TYPE_CHECKING:
    from reclaim._checkpoint.buffers import Loading, Saving


def allocate(size: int) -> Region:
    pyarrow = importlib.import_module("pyarrow")
    buffer = pyarrow.allocate_buffer(size)
    return Region(buffer, buffer.address, lambda: memoryview(buffer).cast("B"))


def make_buffer(loading: Loading, number: int, size: int) -> Any:
    pyarrow = importlib.import_module("pyarrow")
    region, offset, is_owner = loading.place(number)
    return region.owner if is_owner else pyarrow.py_buffer(region.lend()).slice(offset, size)


def _reduce(buffer: Any, saving: Saving) -> Any:
    if not buffer.is_cpu or not buffer.size:
        return NotImplemented
    recipe = allocate, (buffer.size,)
    number = saving.add(buffer.address, buffer.size, Claim.VIEW, recipe, buffer)
    return make_buffer, (saving, number, buffer.size)


def reducer_for(kind: type) -> Reducer | None:
    return _reduce if issubclass(kind, sys.modules["pyarrow"].Buffer) else None
