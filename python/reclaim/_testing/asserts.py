"""Assertions about memory, for any test runner."""

from __future__ import annotations

import contextlib
import gc
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType
from typing import Any

from reclaim._errors import UsageError
from reclaim._explain.cycles import cycles_for
from reclaim._explain.survey import callers_namespace
from reclaim._testing.leaks import Patience, find_leak


def _name(fn: object) -> str:
    name = getattr(fn, "__name__", "<lambda>")
    return "the function" if name == "<lambda>" else f"{name}()"


def _own_names(fn: object) -> dict[str, Any]:
    """What `fn` can reach without a global, by the names that it has for them."""
    names = {"fn": fn}
    if isinstance(fn, MethodType):
        names["self"], fn = fn.__self__, fn.__func__
    if isinstance(fn, FunctionType):
        for name, cell in zip(fn.__code__.co_freevars, fn.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it is not bound
                names[name] = cell.cell_contents
    return names


def _new_loop(coroutine: Any) -> Any:
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.Runner(loop_factory=asyncio.new_event_loop)  # it leaves the thread's own
    coroutine.close()
    raise UsageError(
        "a coroutine can't be run while an event loop is running. "
        "Call this from a plain test, or mark the async test with @pytest.mark.no_leaks."
    )


@contextlib.contextmanager
def _to_the_end(fn: Callable[[], object]) -> Iterator[Callable[[], tuple[()]]]:
    """Gives a function that calls `fn` and drops the result, after running it if it is lazy."""
    if not callable(fn):
        raise UsageError(f"give the function to call, such as `lambda: step(batch)`, not {fn!r}.")
    loops: list[Any] = []

    def call() -> tuple[()]:
        __tracebackhide__ = True
        result = fn()
        if inspect.iscoroutine(result):
            loops[:] = loops or [_new_loop(result)]
            loops[0].run(result)
        elif inspect.isgenerator(result) or inspect.isasyncgen(result):
            raise UsageError(f"{_name(fn)} only makes a generator. Give a function that uses it.")
        return ()

    try:
        yield call
    finally:
        for loop in loops:
            loop.close()


def assert_no_leaks(
    fn: Callable[[], object],
    *,
    warmup: int = Patience.warmup,
    max_calls: int = Patience.max_calls,
    max_seconds: float = Patience.max_seconds,
) -> None:
    """Calls `fn` over and over, and fails if RAM or GPU memory grows steadily. It names the holder.

    The first `warmup` calls don't count. It passes as soon as memory stands still, and fails only
    if that still grows after about `max_calls` calls, `max_seconds` of CPU time, or 512 MiB.
    """
    __tracebackhide__ = True
    patience, caller = Patience(warmup, max_calls, max_seconds), sys._getframe(1)
    with _to_the_end(fn) as call:
        for _ in range(warmup):
            call()
        leak = find_leak(call, patience, lambda: callers_namespace(caller) | _own_names(fn), caller)
    if leak:
        raise AssertionError(f"{_name(fn)} {leak}")


def assert_no_cycles(fn: Callable[[], object]) -> None:
    """Fails if only the collector would free what `fn` made. It names the cycle and its weak point.

    Cycles that only the first call makes, as an import does, don't count.
    """
    __tracebackhide__ = True
    with _to_the_end(fn) as call:
        found = cycles_for(sys._getframe(1), call) and cycles_for(sys._getframe(1), call)
    if found:
        gc.collect()
        shapes = ", ".join(cycle.path for cycle in found[:3])
        raise AssertionError(f"{_name(fn)} leaves a reference cycle: {shapes}\n{found!r}")
