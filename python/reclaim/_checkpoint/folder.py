"""Where checkpoints are kept: the store of src/store/, with its errors and its progress."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import xxhash

from reclaim import _core
from reclaim._errors import UsageError, clear_frames, suggest

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
QUIET_SECONDS = 1.0  # before progress is shown
_REFRESH_SECONDS = 0.25


class CheckpointError(UsageError, OSError):
    """A checkpoint could not be saved, restored or deleted. `errno` is the system's, or None."""

    __module__ = "reclaim"


@dataclass(frozen=True)
class About:
    """What the index says of a checkpoint. Reading it runs no code."""

    time: float
    saved: list[str]
    skipped: dict[str, str]
    host: int  # the bytes of its pickles and its buffers in RAM
    gpus: list[tuple[int, int]]  # each device's ordinal and bytes
    buffers_at: int  # positions in the stream
    table_at: int
    python: str = PYTHON  # the one that saved it


def location() -> str:
    root = os.path.expanduser(os.environ.get("RECLAIM_DIR") or ".reclaim")
    return os.path.abspath(os.path.join(root, "checkpoints"))


def encoded(name: object) -> bytes:
    """The store checks the rest."""
    if not isinstance(name, str):
        raise UsageError(f"a checkpoint's name is text, not {type(name).__name__}.")
    return name.replace("\0", "\1").encode(errors="backslashreplace")


def say(text: str, end: str = "\n") -> None:
    with contextlib.suppress(OSError, ValueError):  # there is nowhere to show it
        print(text, end=end, file=sys.stderr, flush=True)


class Progress:
    """One line that rewrites itself, once the work has proved long."""

    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS
        self._width = 0
        self.begin("", None)

    def begin(self, task: str, total: int | None) -> None:
        self._task, self._done, self.total = task, 0, total

    def advance(self, count: int) -> None:
        self._done += count
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _REFRESH_SECONDS
            done = min(self._done, self.total or self._done)
            text = f"{self._task}: {_core.size_text(done)}"
            if self.total:
                text += f" of {_core.size_text(self.total)}, {100 * done // self.total}%"
            self._width = max(self._width, len(text))
            say("\r" + text.ljust(self._width), end="")

    def erase(self) -> None:
        if self._width:
            say("\r" + " " * self._width + "\r", end="")


@contextlib.contextmanager
def opened(task: str, progress: Progress | None = None) -> Iterator[_core.Store]:
    """The store. Its failures become errors that begin with "can't" and the task."""
    advance: Any = progress.advance if progress else int
    try:
        store = _core.Store(
            os.fsencode(location()), xxhash.xxh3_128_digest, advance, lambda: time.sleep(0.02)
        )
        try:
            yield store
        finally:
            store.end()
    except _core.StoreError as failure:
        clear_frames(failure)
        error = CheckpointError(f"can't {task}: {failure.args[0]}.")
        error.errno = failure.args[1] or None
        raise error from None
    finally:
        if progress:
            progress.erase()


@contextlib.contextmanager
def expecting(store: _core.Store, name: str) -> Iterator[None]:
    """Says which checkpoints there are, if the block finds that this is not one."""
    try:
        yield
    except _core.StoreError as failure:
        if failure.args[1] != errno.ENOENT:
            raise
        names = sorted(store.names())
        known = suggest(name, names) or (f" These are: {', '.join(names)}." if names else "")
        raise UsageError(f"there is no checkpoint {name!r} in {location()}.{known}") from None


def read_about(store: _core.Store, name: str) -> tuple[About, int]:
    """Opens a checkpoint. The number is the length of its stream."""
    line, size = store.open(encoded(name))
    fields = json.loads(line)
    return About(**{key: fields[key] for key in About.__annotations__ if key in fields}), size
