"""Running a function again with a smaller batch, after it has run out of memory."""

from __future__ import annotations

import functools
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from reclaim import _core
from reclaim._errors import UsageError, clear_frames, whole_number
from reclaim._measure import Measurement, measure
from reclaim._oom import is_gpu_oom, is_oom
from reclaim._survive import stop
from reclaim._survive.state import Snapshot, as_list

_Return = TypeVar("_Return")
_ALIKE = 0.02


@dataclass(frozen=True, slots=True)
class _Failure:
    place: list[tuple[str, int]]
    request: int | None
    taken: int  # by the try, when the request failed
    where: str

    def repeats(self, other: _Failure) -> bool:
        """Whether the batch size has changed nothing up to the failure."""
        close = abs(self.taken - other.taken) <= max(_ALIKE * other.taken, 4 << 20)
        return (
            bool(self.request)
            and (self.place, self.request) == (other.place, other.request)
            and close
        )


def _examine(error: BaseException, measured: Measurement) -> _Failure:
    """It also lets go of the error's frames: even a cleared one holds its function's closure."""
    frames = list(traceback.walk_tb(error.__traceback__))
    place = [(frame.f_code.co_name, line) for frame, line in frames]
    on_gpu = is_gpu_oom(error)
    taken = sum(gpu.peak for gpu in measured.gpus.values()) if on_gpu else measured.host.peak or 0
    request = stop.failed_request(error)
    clear_frames(error)
    error.add_note(
        "It was raised in:\n" + "".join(traceback.format_tb(error.__traceback__)[1:][-3:]).rstrip()
    )
    link: BaseException | None = error
    for _ in range(100):
        if link is None or link is sys.exception():
            break
        link.__traceback__, link = None, link.__cause__ or link.__context__
    return _Failure(place, request, taken, "GPU memory" if on_gpu else "RAM")


def _next_size(size: int, failure: _Failure, earlier: _Failure | None, minimum: int) -> int | None:
    """Half; or None, if a smaller batch is not helping."""
    if earlier is None or not failure.repeats(earlier):
        return max(minimum, size // 2)
    # The one way that it could still help is a loop that makes this request for each sample.
    samples = failure.taken // (failure.request or 1)
    if size <= samples or samples < max(minimum, 2):
        return None
    while size > samples:
        size //= 2
    return max(minimum, size)


def _giving_up(first: BaseException, text: str) -> BaseException:
    """Of the first error's class where it can be, for handlers that expect that."""
    same = type(first).__name__ in ("OutOfMemoryError", "MemoryLimitError")
    try:
        return type(first)(text) if same else MemoryError(text)
    except TypeError:
        return MemoryError(text)


def _binder(function: Callable[..., Any]) -> Callable[..., Any]:
    """Calls it with the size as its `batch_size` argument, or else as its first."""
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters:
        raise UsageError("retry_on_oom needs a function that takes a `batch_size` argument.")
    at = next((i for i, p in enumerate(parameters) if p.name == "batch_size"), 0)
    named = parameters[at].kind not in (
        inspect.Parameter.POSITIONAL_ONLY,
        inspect.Parameter.VAR_POSITIONAL,
    )
    keyword_only = parameters[at].kind in (
        inspect.Parameter.KEYWORD_ONLY,
        inspect.Parameter.VAR_KEYWORD,
    )
    name = "batch_size" if keyword_only else parameters[at].name

    def call(size: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if named and (keyword_only or len(args) <= at):
            return function(*args, **kwargs, **{name: size})
        return function(*args[:at], size, *args[at:], **kwargs)

    return call


def _retry(
    attempt: Callable[[int], Any], size: int, minimum: int, snapshot: Snapshot
) -> tuple[Any, int]:
    first: BaseException | None = None
    earlier, start = None, size
    while True:
        try:
            with measure() as m:
                return attempt(size), size
        except Exception as error:
            if not is_oom(error):
                raise
            caught = error
        with stop.briefly():
            failure = _examine(caught, m.result)
        first = first or caught
        snapshot.restore()
        _core.guard_begin()
        smaller = _next_size(size, failure, earlier, minimum) if size > minimum else None
        if smaller is None:
            raise _giving_up(first, _why_not(failure, start, size, minimum)) from first
        print(
            f"reclaim: out of {failure.where} at batch size {size}. Freed that try, put the state "
            f"back, and retrying with {smaller}.",
            file=sys.stderr,
        )
        size, earlier = smaller, failure


def _why_not(failure: _Failure, start: int, size: int, minimum: int) -> str:
    if size <= minimum:
        return f"out of {failure.where} at every batch size from {start} down to {size}."
    return (
        f"out of {failure.where}, and a smaller batch is not helping: at {size}, as before, "
        f"a request for {_core.size_text(failure.request)} failed at the same line, with "
        f"{_core.size_text(failure.taken)} taken. `reclaim.diagnose()` may tell what needs it."
    )


def retry_on_oom(
    batch_size: int, state: object = None, minimum: int = 1
) -> Callable[[Callable[..., _Return]], Callable[..., _Return]]:
    """Decorates a function that takes a `batch_size`, to be called without one.

    If it runs out of memory, that try is freed, `state` and the random generators are put back,
    and it runs again with half the size. ``function.batch_size`` is then the size that worked.
    Once a smaller batch is seen not to help, the error has the first one as its cause.
    """
    if callable(batch_size):
        raise UsageError("give the size to start from: @reclaim.retry_on_oom(batch_size=256)")
    whole_number("batch_size", batch_size)
    whole_number("minimum", minimum)
    items = as_list(state)

    def decorate(function: Callable[..., _Return]) -> Callable[..., _Return]:
        deferred = (
            inspect.isgeneratorfunction,
            inspect.iscoroutinefunction,
            inspect.isasyncgenfunction,
        )
        if not callable(function) or any(test(function) for test in deferred):
            raise UsageError("retry_on_oom needs a plain function, which works when it is called.")
        call = _binder(function)

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            start = kwargs.pop("batch_size", batch_size)
            whole_number("batch_size", start)
            snapshot = Snapshot(items)
            try:
                result, size = _retry(
                    lambda size: call(size, args, kwargs), int(start), int(minimum), snapshot
                )
            finally:
                snapshot.close()
            vars(wrapper)["batch_size"] = size
            return result

        vars(wrapper)["batch_size"] = None
        return wrapper

    return decorate
