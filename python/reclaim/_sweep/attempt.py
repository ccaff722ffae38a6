"""Running one trial in this process, wherever that is."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from reclaim._errors import clear_frames
from reclaim._measure import Measurement, measure
from reclaim._oom import is_oom
from reclaim._sweep.trials import Trial, as_data
from reclaim.frameworks.pytorch import context

_MOST_CHARACTERS = 500


class Job:
    """A function and its arguments. Any pickler can send it, even if a cell defined them."""

    def __init__(self, content: tuple[Callable[..., Any], Any] | bytes, name: str = "") -> None:
        self._content = content
        self._name = name or os.urandom(16).hex()  # or Dask would take two alike for one

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        content = self._content
        return Job, (content if type(content) is bytes else cloudpickle.dumps(content), self._name)

    def __dask_tokenize__(self) -> str:
        return self._name

    def open(self) -> Any:
        return pickle.loads(self._content) if isinstance(self._content, bytes) else self._content


def _is_guards_interrupt(error: BaseException) -> bool:
    """By its name, so that a trial's own process need not load the guard."""
    return type(error).__name__ == "MemoryLimitInterrupt"


def _ran_out(error: BaseException | None) -> bool:
    for _ in range(10):  # a library may raise its own error from it
        if error is None or is_oom(error):
            return error is not None
        error = error.__cause__
    return False


def failure(error: BaseException) -> dict[str, Any]:
    """A Trial's fields for an exception, whose frames it empties."""
    clear_frames(error)
    told = traceback.TracebackException.from_exception(error)
    told.stack[:] = [each for each in told.stack if each.filename != __file__]
    line = f"{type(error).__name__}: {told}".splitlines()[0].removesuffix(": ")[:_MOST_CHARACTERS]
    place = told.stack[0] if told.stack else None
    return {
        "metrics": {},
        "outcome": "oom" if _ran_out(error) or _is_guards_interrupt(error) else "error",
        "error": f"{line}  ({place.name}, line {place.lineno})" if place else line,
        "traceback": "".join(told.format()),
    }


def _named(result: Any) -> Mapping[Any, Any]:
    if dataclasses.is_dataclass(result):
        return {each.name: getattr(result, each.name) for each in dataclasses.fields(result)}
    if isinstance(result, tuple) and hasattr(result, "_asdict"):
        return dict(result._asdict())
    return result if isinstance(result, Mapping) else {} if result is None else {"value": result}


def _call(function: Callable[..., Any], params: dict[str, Any]) -> dict[str, Any] | None:
    try:
        return {"metrics": as_data(_named(function(**params))), "outcome": "ok"}
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        if isinstance(error, KeyboardInterrupt) and not _is_guards_interrupt(error):
            clear_frames(error)
            return None
        return failure(error)


# For each trial that is running here, whether another has overlapped it. A fork starts with none.
_running: dict[object, list[bool]] = {}
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_running.clear)


def any_is_running() -> bool:
    return bool(_running)


@contextlib.contextmanager
def _counted() -> Iterator[list[bool]]:
    token = object()
    try:
        own = _running[token] = [False]
        everyone = list(_running.values())
        for flag in everyone if len(everyone) > 1 else ():
            flag[0] = True
        yield own
    finally:
        _running.pop(token, None)


def _inexact(used: Measurement) -> dict[str, Any]:
    gpus = {n: dataclasses.replace(gpu, exact=False) for n, gpu in used.gpus.items()}
    return {"host": dataclasses.replace(used.host, exact=False), "gpus": gpus, "shared": True}


def attempt(job: Job) -> Trial | None:
    """The row, less its params. None if it was interrupted."""
    try:
        function, params = job.open()
    except Exception as error:  # such as a module that this machine lacks
        return Trial({}, **failure(error), settled=False)
    was_broken = context.is_broken()
    with _counted() as shared, measure() as meter:
        fields = _call(function, params)
    if fields is None:
        return None
    if was_broken and fields["outcome"] != "ok":
        cause = "an earlier error broke this process's GPU context, which isolate=True avoids"
        fields.update(error=f"{cause}. {fields['error']}", settled=False)
    used = meter.result
    figures = _inexact(used) if shared[0] else {"host": used.host, "gpus": used.gpus}
    return Trial({}, seconds=used.seconds, cpu_seconds=used.cpu_seconds, **fields, **figures)
