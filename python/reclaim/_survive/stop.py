"""Answering the watch's signal: making sure, and then raising in the running code."""

from __future__ import annotations

import contextlib
import functools
import gc
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType, FunctionType, MethodType
from typing import Any

from reclaim import _core, _frontend, frameworks
from reclaim._explain.calls import in_post_mortem
from reclaim._explain.roots import is_library
from reclaim._oom import is_gpu_oom, is_oom, requested_bytes
from reclaim._survive import wording
from reclaim._survive.holders import spare_bytes

_MOST_STOPS = 2  # in a row, before one that `except Exception` doesn't catch
_CLEAN_UP_BYTES = 32 << 20

# These have to run in a notebook that is over its limit, unless the machine is really full.
_CURES = ("reclaim._explain.", "reclaim._release", "reclaim._runs", "reclaim._back.")


class MemoryLimitError(MemoryError):
    """The guard stopped this code. `.limit` and `.use` are bytes of RAM."""

    __module__ = "reclaim"
    limit: int | None = None
    use: int | None = None


class MemoryLimitInterrupt(KeyboardInterrupt):
    """For a loop that catches MemoryLimitError and goes on growing."""

    __module__ = "reclaim"


@dataclass
class _Progress:
    stops: int = 0  # in a row
    echoes: int = 0  # how many more times the last stop is raised, each as soon as code runs on
    text: str = ""  # for an interrupt: that of the first stop, which alone looks for holders
    interrupts: int = 0  # the last counts that were told of
    refusals: int = 0
    answering: bool = False
    brief: bool = False
    dropped_traceback: bool = False
    own_bytes: int = 0  # this process's part of the use, at the last stop
    older_handler: Any = signal.SIG_DFL


_progress = _Progress()


def listen(wanted: bool) -> bool:
    """Installs or removes the handler, as only the main thread can. Says whether it is in place."""
    current = signal.getsignal(_core.NUDGE_SIGNAL)
    if threading.current_thread() is threading.main_thread() and wanted != (current is _handler):
        if wanted:
            _progress.older_handler = current or signal.SIG_DFL
            _core.gate_relief(_make_room_for_array)
        current = _handler if wanted else _progress.older_handler
        signal.signal(_core.NUDGE_SIGNAL, current)
    return current is _handler


def start_afresh() -> str | None:
    """Forgets what the guard has done so far. Returns a note if a child's stop went untold."""
    state = _core.guard_look(False)
    told, _progress.interrupts = _progress.interrupts, state["interrupts"] if state else 0
    _progress.refusals, _progress.echoes, _progress.text = _core.guard_refusal()[0], 0, ""
    return wording.child_was_stopped(state) if state and state["interrupts"] > told else None


@contextlib.contextmanager
def briefly() -> Iterator[None]:
    """For callers that expect to be stopped, and show no message: holders are not looked for."""
    before, _progress.brief = _progress.brief, True
    try:
        yield
    finally:
        _progress.brief = before


def _error(text: str, state: dict[str, Any]) -> MemoryLimitError:
    error = MemoryLimitError(text)
    error.limit, error.use = state["limit"], state["use"]
    return error


def refusal_behind(error: BaseException | None) -> MemoryLimitError | None:
    """Our own words for `error`, if it is how a library reported that the guard refused it."""
    count, request, unfilled, state = _core.guard_refusal()
    if error is None or count == _progress.refusals or isinstance(error, MemoryLimitError):
        return None
    if not is_oom(error) or is_gpu_oom(error):
        return None
    _progress.refusals = count
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][::-1]
    text = wording.refused(state, [] if _progress.brief else frames, request, unfilled)
    return _error(text, state)


def failed_request(error: BaseException) -> int | None:
    """The size of the one request behind `error`, for a caller that deals with it."""
    refused = refusal_behind(error) and _core.guard_refusal()[1]
    return refused or (None if isinstance(error, MemoryLimitError) else requested_bytes(error))


def _is_safe(frames: list[FrameType]) -> bool:
    """Whether an exception here would stop the user's work, and damage nothing."""
    shell = getattr(_frontend.current(), "shell", None)
    if shell is not None and not any(f.f_globals is shell.user_global_ns for f in frames):
        return False
    for frame in frames:
        module = str(frame.f_globals.get("__name__"))
        if frame.f_code.co_name == "<module>" and module != "__main__" and is_library(module):
            return False  # a library that is half imported may never import again
        if module == "reclaim._survive.state":
            return False  # nor may weights be half put back
        if module.startswith(_CURES) and module != "reclaim._explain.cycles":
            return not spare_bytes()
    return True


def _would_be_ignored(frames: list[FrameType]) -> bool:
    """Python drops an error in a finalizer, or in a collector's callback such as ipykernel 6's."""
    functions = (each.__func__ if type(each) is MethodType else each for each in gc.callbacks)
    callbacks = [function.__code__ for function in functions if type(function) is FunctionType]
    return any(f.f_code.co_name == "__del__" or f.f_code in callbacks for f in frames)


def _is_over(state: dict[str, Any] | None) -> bool:
    return state is not None and bool(
        state["use"] > state["ceiling"] or state["interrupts"] != _progress.interrupts
    )


def _drop_earlier_failure(frames: list[FrameType]) -> None:
    """A second try would fail for the memory of the first, whose traceback its error replaces."""
    error = vars(sys).get("last_value")
    ran_out = isinstance(error, MemoryLimitInterrupt) or (
        isinstance(error, Exception) and is_oom(error)
    )
    if ran_out and not in_post_mortem(frames):
        _frontend.current().drop_traceback()
        _progress.dropped_traceback = True


def has_dropped_traceback() -> bool:
    """Whether one was dropped to make room, since this was last asked."""
    dropped, _progress.dropped_traceback = _progress.dropped_traceback, False
    return dropped


def _make_room_for_array() -> None:
    answering, _progress.answering = _progress.answering, True  # an allocator can't raise a stop
    try:
        frames = [each for each, _ in traceback.walk_stack(sys._getframe())]
        if _is_safe(frames):
            _drop_earlier_failure(frames)
    finally:
        _progress.answering = answering


def _after_relief() -> dict[str, Any] | None:
    """Garbage and free heap can be given back, so they are no reason to stop."""
    if gc.isenabled():
        gc.collect()
    frameworks.empty_host_caches()
    _core.trim_heap()
    return _core.guard_look(True)


def _is_cleaning_up(state: dict[str, Any]) -> bool:
    """Code that handles a stop needs time to end the children, which grow until then."""
    is_stopped = isinstance(sys.exception(), (MemoryLimitError, MemoryLimitInterrupt))
    for_children = state["children"] > 0 or state["interrupts"] != _progress.interrupts
    grown = state["use"] - state["children"] - _progress.own_bytes
    return is_stopped and for_children and grown < _CLEAN_UP_BYTES


def _stop_if_over(frame: FrameType | None) -> None:
    state = _core.guard_look(False)
    if state is None or not _is_over(state):
        if callable(_progress.older_handler):
            _progress.older_handler(_core.NUDGE_SIGNAL, frame)
        return
    frames = [each for each, _ in traceback.walk_stack(frame)]
    if _would_be_ignored(frames):
        return  # the watch asks again, and meanwhile the gate holds
    if not _is_safe(frames):
        _core.guard_forgive()
        return
    if _is_cleaning_up(state):
        _progress.interrupts = state["interrupts"]
        _core.guard_forgive()
        return
    _drop_earlier_failure(frames)
    state = _after_relief()
    if state is None or not _is_over(state):
        return
    interrupted = state["interrupts"] != _progress.interrupts
    _progress.interrupts = state["interrupts"]
    _progress.own_bytes = state["use"] - state["children"]
    _progress.stops = _progress.stops + 1 if state["ceiling"] > state["first_ceiling"] else 1
    explain = _progress.stops == 1 and not _progress.brief
    text = wording.stopped(state, frames if explain else [], interrupted)
    _core.guard_forgive()
    if _progress.stops == 1 or not _progress.text:
        _progress.text = f"the code caught this MemoryLimitError and went on: {text}"
    if _progress.stops > _MOST_STOPS:
        _progress.echoes = _progress.stops - _MOST_STOPS - 1
        raise MemoryLimitInterrupt(_progress.text)
    raise _error(text, state)


def _echo(frame: FrameType | None) -> None:
    """A bare `except` catches even an interrupt. Raised again at once, it is past that `try`."""
    _progress.echoes -= 1
    if _is_safe([each for each, _ in traceback.walk_stack(frame)]):
        raise MemoryLimitInterrupt(_progress.text)
    _progress.echoes = 0


def _answer(number: int, frame: FrameType | None) -> tuple[BaseException, bool] | None:
    """The error to raise in `frame`, if any, and whether to be asked again at once."""
    if _progress.answering:
        return None
    _progress.answering = True
    try:
        (_echo if _progress.echoes else _stop_if_over)(frame)
    except (MemoryLimitError, MemoryLimitInterrupt) as error:
        return error.with_traceback(None), _progress.echoes > 0
    finally:
        _progress.answering = False
    return None


_handler = functools.partial(_core.guard_answer, _answer)
