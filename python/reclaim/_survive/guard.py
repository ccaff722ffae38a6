"""The guard's setting. src/guard/ watches, and stop.py answers it."""

from __future__ import annotations

import atexit
import sys
import threading
from types import TracebackType
from typing import Literal

from reclaim import _core, _sizes, frameworks
from reclaim._errors import UsageError, mended_by
from reclaim._oom import last_error
from reclaim._results import Result
from reclaim._survive import stop, wording
from reclaim._survive.stop import MemoryLimitError

__all__ = ["Guard", "MemoryLimitError", "guard"]

Setting = int | Literal["auto", "off"]

root = ""  # put before the paths of /proc and /sys, by tests
_setting: Setting | None = None  # None until one is chosen
_thread = 0


def _parse(limit: object) -> Setting:
    word = limit.strip().lower() if isinstance(limit, str) else None
    if word == "off" or limit is None or limit is False:
        return "off"
    if word == "auto" or limit is True:
        return "auto"
    try:
        return _sizes.limit("the guard's limit", limit, _core.ram_limit(root)[0])
    except UsageError as problem:
        raise UsageError(f"{problem} It takes a size, a percentage, 'auto' or 'off'.") from None


def apply(setting: Setting | None, thread: int | None = None) -> None:
    """`thread` is the one to raise in, or 0 for none. Only the main one can take a signal."""
    global _setting, _thread
    if thread is None:
        is_main = threading.current_thread() is threading.main_thread()
        thread = threading.get_native_id() if is_main else 0
    if setting is None or setting == "off":
        _core.guard_stop()
        frameworks.gate_allocators(False)
        stop.listen(False)
    else:
        try:
            nudged = thread if stop.listen(True) else 0
            _core.guard_start(0 if setting == "auto" else setting, root, nudged)
        except OSError:
            raise UsageError("there can be no guard here: RAM in use can't be read.") from None
        stop.start_afresh()
        frameworks.gate_allocators(True)
    _setting, _thread = setting, thread


def setting() -> Setting | None:
    return _setting


def limit_bytes() -> int | None:
    """The limit as it stands now, or None if the guard is off."""
    state = _core.guard_look(False)
    return None if state is None else int(state["limit"])


def room_bytes() -> int | None:
    """How much more may be taken, or None if the guard is off."""
    state = _core.guard_look(True)
    return None if state is None else max(0, int(state["limit"] - state["use"]))


def free_bytes() -> int | None:
    """How much more RAM can be taken before the guard or the system objects."""
    rooms = room_bytes(), _core.ram_limit(root)[1]
    return min((room for room in rooms if room is not None), default=None)


class Guard(Result):
    """What `guard()` returns. `.limit` and `.use` are bytes as of then, or None if it is off."""

    def __init__(self, previous: tuple[Setting | None, int] | None = None) -> None:
        self._previous, self._setting = previous or (_setting, _thread), _setting
        self._state = _core.guard_look(True)
        self.limit: int | None = self._state["limit"] if self._state else None
        self.use: int | None = self._state["use"] if self._state else None

    def _undo(self) -> None:
        if _setting in (self._setting, self._previous[0]):  # either, if apply() was cut short
            apply(*self._previous)

    @mended_by(_undo)
    def __enter__(self) -> Guard:
        if _setting != self._setting:  # it is being used again
            self._previous = _setting, _thread
            apply(self._setting)
        return self

    @mended_by(_undo)
    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        refusal = None
        try:
            refusal = stop.refusal_behind(error)
        finally:
            apply(*self._previous)
        if refusal:
            raise refusal from error

    def _fill(self, sheet: _core.Sheet) -> None:
        sheet.title(wording.standing(self._state))


def guard(limit: int | str | None = "auto") -> Guard:
    """Raises MemoryLimitError in code that takes this process and its children past `limit` of RAM.

    `limit` is a size such as "8G", a percentage, "off", or "auto": all that the machine or the
    container has free, less a margin. It holds from now on, or in a `with` block until that ends.
    """
    previous, chosen = (_setting, _thread), _parse(limit)
    try:
        apply(chosen)
        return Guard(previous)
    except KeyboardInterrupt:  # no `with` block will put it back
        apply(*previous)
        raise


@atexit.register
def _at_exit() -> None:
    """A script that has died of a refusal has shown only its library's words."""
    error = last_error()
    refusal = stop.refusal_behind(error)
    apply("off")
    if refusal:
        print(f"reclaim: {refusal}", file=sys.stderr)
