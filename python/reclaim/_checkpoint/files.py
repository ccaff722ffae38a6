"""Keeps users' files from the code pickling runs: `__getstate__`, `__setstate__`, `__del__`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

from reclaim import _core

_Value = TypeVar("_Value")


class Refused(PermissionError):
    """Raised in the code that was about to empty, replace or remove a file."""


def _target(event: str, arguments: tuple[Any, ...]) -> object:
    """The path, unless it is relative to an open folder, as within rmtree."""
    if event == "os.rename":
        return arguments[1]
    return None if event == "os.remove" and arguments[1] != -1 else arguments[0]


def _overwrites(event: str, arguments: tuple[Any, ...]) -> bool:
    return bool(arguments[2] & os.O_TRUNC) if event == "open" else event != "os.mkdir"


def _is_importing() -> bool:
    """Modules write their caches as they load, with or without us."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code is not Protection.call.__code__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


class Protection:
    """Files that the code has made itself, such as temporary ones, are its own to change."""

    def __init__(self, may_overwrite: bool = False) -> None:
        self._may_overwrite = may_overwrite
        self._made: set[str] = set()

    def call(self, function: Callable[[], _Value]) -> _Value:
        return _core.call_watched(self._hear, function)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & (os.O_CREAT | os.O_TRUNC):
            return
        if event == "os.rename":
            self._hear("os.remove", (arguments[0], arguments[2]))
        target = _target(event, arguments)
        if not isinstance(target, str | bytes | os.PathLike):
            return
        path = os.path.realpath(os.fsdecode(target))
        if not os.path.exists(path):
            self._made.add(path)
        elif event in ("os.remove", "shutil.rmtree"):
            self._check("remove", path)
        elif _overwrites(event, arguments) and not self._may_overwrite:
            self._check("overwrite", path)

    def _check(self, verb: str, path: str) -> None:
        is_data = os.path.isfile(path) or os.path.isdir(path)  # and not /dev/null
        if is_data and not self._is_made(path) and not _is_importing():
            raise Refused(f"its code would {verb} {path}")

    def _is_made(self, path: str) -> bool:
        parent = os.path.dirname(path)
        return path in self._made or (parent != path and self._is_made(parent))
