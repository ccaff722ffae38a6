"""Sizes as users give them: bytes, or text such as "8G"."""

from __future__ import annotations

import numbers

from reclaim import _core
from reclaim._errors import UsageError


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError("give a number of bytes, or text such as '8G'")
    return f"{float(value):f}"


def size(what: str, value: object) -> int:
    """`what` names the argument in an error."""
    try:
        return _core.parse_size(_text(value))
    except (ValueError, OverflowError) as problem:
        raise UsageError(f"{what} can't be {value!r}: {problem}.") from None


def limit(what: str, value: object, whole: int | None) -> int:
    """As size(), but it may be a percentage of `whole`, and a bare `8` is refused."""
    try:
        return _core.parse_limit(_text(value), whole or 0)
    except (ValueError, OverflowError) as problem:
        raise UsageError(f"{what} can't be {value!r}: {problem}.") from None
