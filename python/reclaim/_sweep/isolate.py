"""Running one trial in a process of its own."""

from __future__ import annotations

import contextlib
import dataclasses
import multiprocessing
import os
import signal
import time
from typing import Any

from reclaim import _core
from reclaim._errors import UsageError
from reclaim._survive import guard
from reclaim._sweep import child
from reclaim._sweep.attempt import Job, failure
from reclaim._sweep.trials import Trial

_POLL_SECONDS = 0.1
_EXIT_SECONDS = 10  # for a finished trial's threads and exit handlers
_LEAST_LIMIT = 1 << 20
_LEAST_EXCEPTION = 0xC0000000  # on Windows, one that nobody handles becomes the exit status


def load_loky() -> Any:
    try:
        import loky.backend
    except ImportError:
        raise UsageError("isolate=True needs loky: pip install loky") from None
    return loky.backend


def _death(code: int | None) -> str:
    if code is not None and code >= _LEAST_EXCEPTION:
        return f"its process crashed with status 0x{code:X}"
    if code is None or code >= 0:
        return f"its process exited with status {code}"
    names = {number.value: number.name for number in signal.Signals}
    hint = ", as happens when the system runs out of memory" * (names.get(-code) == "SIGKILL")
    return f"its process was ended by {names.get(-code, f'signal {-code}')}{hint}"


def _start(process: Any) -> None:
    """multiprocessing denies a daemon, such as Dask's worker, children that would outlive it."""
    current = multiprocessing.current_process()
    was_daemon, current._config["daemon"] = current.daemon, False  # type: ignore[attr-defined]
    try:
        process.start()
    finally:
        current._config["daemon"] = was_daemon  # type: ignore[attr-defined]


def _end(process: Any) -> None:
    if process.is_alive():  # it may not lead its group yet
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    _core.end_group(process.pid)
    process.join()


def _wait(process: Any, pipe: Any, job: Job) -> Trial | None:
    """It polls, as the trial's own children may keep the pipe open after its death."""
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send(job)
        while not pipe.poll(_POLL_SECONDS) and process.is_alive():
            pass
        if pipe.poll():
            row: Trial | None = pipe.recv()
            return row
    process.join()
    return Trial({}, {}, "crashed", error=_death(process.exitcode))


def isolated(job: Job) -> Trial | None:
    """As `attempt`. The process has gone, and its memory with it, when this returns."""
    loky, start = load_loky(), time.monotonic()
    room = guard.room_bytes()
    ours, theirs = multiprocessing.Pipe()
    limit = None if room is None else max(room, _LEAST_LIMIT)
    process = loky.get_context("loky").Process(target=child.main, args=(theirs, limit))
    row = None
    try:
        _start(process)
        theirs.close()
        row = _wait(process, ours, job)
        process.join(_EXIT_SECONDS if row else 0)
    except MemoryError as error:  # our own guard counts the child, and may see it first
        row = row or Trial({}, **failure(error))
    finally:
        if process.pid:
            _end(process)
        ours.close()
    if row and row.seconds is None:
        return dataclasses.replace(row, seconds=time.monotonic() - start)
    return row
