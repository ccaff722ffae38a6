"""Users' values as the plain data that a log holds."""

from __future__ import annotations

import datetime
import enum
import math
import numbers
import os
from collections.abc import Mapping
from typing import Any

from reclaim._errors import UsageError

_PLAIN = frozenset({type(None), bool, int, float, str})
_MISSING = ("MaskedConstant", "NAType", "NaTType")  # NumPy's and pandas's
_NESTED = (list, tuple, Mapping)
_MOST_DEPTH = 16
_MOST_ITEMS = 1 << 19  # more can't fit in a row


def _of_array(value: Any, name: str) -> Any:
    count = math.prod(value.shape)
    if count != 1:
        cure = "Log one number, such as its .mean(), or its .tolist()"
        raise UsageError(f"{name!r} has {count} elements. {cure}.")
    if type(value).__name__ in ("ndarray", "MaskedArray") and hasattr(value, "flat"):
        return value.flat[0]  # as `item()` ignores a mask, and the unit of a time
    return (value if hasattr(value, "item") else value.numpy()).item()


def _of_numpy_time(value: Any) -> Any:
    """Its `item()` may be a bare count of nanoseconds."""
    if str(value) == "NaT":
        return None
    return str(value) if value.dtype.kind == "M" else float(value / type(value)(1, "s"))


def has_more_items(value: Any, most: int, levels: int, longest: float = math.inf) -> bool:
    """Whether a copy of so many levels would, less the containers that are longer than `longest`.

    A list that is held twice counts twice.
    """
    level = [value]
    for _ in range(levels):
        nested = [each for each in level if isinstance(each, _NESTED) and len(each) <= longest]
        most -= sum(map(len, nested))
        if most < 0 or not nested:
            break
        parts = (each.values() if isinstance(each, Mapping) else each for each in nested)
        level = [item for part in parts for item in part if type(item) not in _PLAIN]
    return most < 0


def plain(value: Any, name: str, depth: int = 0) -> Any:
    """A copy that holds none of the user's objects. A tensor of one element becomes its number."""
    if type(value) in _PLAIN:
        return value
    if depth == _MOST_DEPTH:
        raise UsageError(f"{name!r} is nested too deeply for a log, or holds itself.")
    is_short_list = depth == 0 and type(value) is list and len(value) <= _MOST_ITEMS
    if is_short_list and _PLAIN.issuperset(map(type, value)):
        return value.copy()
    if depth == 0 and has_more_items(value, _MOST_ITEMS, _MOST_DEPTH):
        cure = "Save it to a file of its own, and log the file's name"
        raise UsageError(f"{name!r} has more than {_MOST_ITEMS:,} items, or holds itself. {cure}.")
    kind = type(value).__name__
    if kind in _MISSING:
        return None
    if kind in ("datetime64", "timedelta64"):
        return _of_numpy_time(value)
    if isinstance(value, enum.Enum):
        return plain(value.value, name, depth + 1)
    if isinstance(value, str | os.PathLike):
        return str.__str__(os.fsdecode(value))
    if isinstance(value, numbers.Real) or kind == "Decimal":
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return {str(key): plain(item, name, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, name, depth + 1) for item in value]
    if hasattr(value, "shape") and (hasattr(value, "item") or hasattr(value, "numpy")):
        return plain(_of_array(value, name), name, depth + 1)
    cure = "A log holds numbers, text, and small lists and dicts of those"
    raise UsageError(f"can't log {name!r}, which is a {kind}. {cure}.")


def plain_row(values: Mapping[str, Any] | None, more: Mapping[str, Any]) -> dict[str, Any]:
    """The values of a call such as ``row({"val/loss": x}, epoch=1)``."""
    if values is not None:
        if not isinstance(values, Mapping):
            raise UsageError("give each value a name, as in row(loss=loss), or pass a dict.")
        if twice := values.keys() & more.keys():
            raise UsageError(f"the row has two values called {min(twice)!r}.")
        more = {**values, **more}
    return {name: v if type(v) in _PLAIN else plain(v, name) for name, v in more.items()}
