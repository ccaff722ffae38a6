"""The calls that are in progress on each thread, and what a debugger among them holds."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

from reclaim import _bytecode, _core

_DEBUGGERS_COPIES = ("curframe_locals", "_chained_exceptions")
_POST_MORTEMS = (("IPython", "debugger"), ("pdb", "post_mortem"))


@dataclass(frozen=True, slots=True)
class Stack:
    """One thread's calls, but for ours, from the innermost outwards."""

    label: str
    frames: list[FrameType]


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _others_frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        if _package(frame) != "reclaim":
            yield frame
        frame = frame.f_back


def stacks() -> dict[int, Stack]:
    """By thread, since two threads may have one name."""
    labels = {thread.ident: f"thread {thread.name}:" for thread in threading.enumerate()}
    labels[threading.get_ident()] = "running"
    tops = sys._current_frames()
    tops[threading.get_ident()] = sys._getframe(1)  # this frame would hold itself
    return {
        ident: Stack(labels.get(ident, f"thread {ident}:"), list(_others_frames(top)))
        for ident, top in tops.items()
    }


def locals_of(frame: FrameType) -> dict[str, Any]:
    """A copy that the frame doesn't keep, unlike f_locals."""
    if not _bytecode.in_function(frame):
        return {}
    code = frame.f_code
    return _core.frame_locals(frame, code.co_varnames + code.co_cellvars + code.co_freevars)


def in_post_mortem(frames: list[FrameType]) -> int:
    """How many of the innermost frames are those of a debugger on the last traceback."""
    openers = (
        depth
        for depth, frame in enumerate(frames, 1)
        if (_package(frame), frame.f_code.co_name) in _POST_MORTEMS
    )
    return max(openers, default=0)


def passing_holders(frame: FrameType, variables: dict[str, Any]) -> list[object]:
    """What holds a frame's `variables` only until its call, or the debugger's stop, is over."""
    if not _bytecode.in_function(frame):
        typed_into_debugger = type(frame.f_locals).__name__ == "FrameLocalsProxy"
        return [frame.f_locals] if typed_into_debugger else []
    holders: list[object] = [_core.frame_snapshot(frame)]  # the copy that locals() leaves
    owner = variables.get("self")
    if issubclass(type(owner), _core.instance_dict(sys.modules.get("bdb")).get("Bdb", ())):
        state = _core.instance_dict(owner)
        holders += [owner, state, *map(state.get, _DEBUGGERS_COPIES)]
    return holders
