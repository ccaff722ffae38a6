"""Errors that the user can mend, and failures of ours, which must never reach the user's code."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Any, TypeVar

from reclaim import _core

_Method = TypeVar("_Method", bound=Callable[..., object])


class UsageError(ValueError):
    """reclaim was asked for something that it can't do. The message gives the cure."""

    __module__ = "reclaim"

    def _render_traceback_(self) -> list[str]:  # IPython shows this in place of a traceback
        return [f"reclaim: {self}"]


def suggest(word: str, choices: Iterable[str]) -> str:
    """A question that offers the nearest choice, with a blank before it, or nothing."""
    import difflib

    nearest = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def clear_frames(error: BaseException) -> None:
    """Drops the locals of the calls that `error` has ended. Its traceback still prints."""
    pending: list[BaseException | None] = [error]
    seen: set[int] = set()
    while pending:
        current = pending.pop()
        if current is None or id(current) in seen:
            continue
        seen.add(id(current))
        traceback = current.__traceback__
        while traceback:
            _core.clear_finished_frame(traceback.tb_frame)
            traceback = traceback.tb_next
        pending += [current.__cause__, current.__context__]
        if isinstance(current, BaseExceptionGroup):
            pending += current.exceptions


def mended_by(mend: Callable[[Any], None]) -> Callable[[_Method], _Method]:
    """Calls `mend(self)` if the method raises, even for a Ctrl-C before its first line."""
    return lambda method: _core.mended(mend, method)


def whole_number(name: str, value: object) -> None:
    """Refuses the argument `name` unless its value is 1, 2, 3 and so on."""
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise UsageError(f"{name} is a whole number from 1 on, not {value!r}.")


_announced: set[str] = set()


class contained:
    """Stops an exception in its block, and says once that `task` failed. Ctrl-C passes.

    So do those of `passing`.
    """

    def __init__(self, task: str, *passing: type[Exception]) -> None:
        self._task, self._passing = task, passing

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception) or isinstance(error, self._passing):
            return False
        if self._task not in _announced:
            _announced.add(self._task)
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            try:
                print(f"reclaim: could not {self._task} ({cause}).", file=sys.stderr)
            except (OSError, ValueError):  # the stream is closed
                return True
        return True
