"""Recognising an out-of-memory error."""

from __future__ import annotations

import sys

from reclaim import frameworks


def is_oom(error: BaseException) -> bool:
    """Whether `error` says that RAM or GPU memory ran out, in any library's spelling."""
    return isinstance(error, MemoryError) or any(a.is_oom(error) for a in frameworks.awake())


def last_error() -> BaseException | None:
    """The exception that is being handled, or else the one that was last shown."""
    error = sys.exception() or vars(sys).get("last_value")
    return error if isinstance(error, BaseException) else None
