"""Measuring a block or a function, and the present state."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast, overload

from reclaim import _core, frameworks
from reclaim._errors import UsageError
from reclaim._results import Printout, Result, with_parts

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class HostUsage:
    """This process's resident bytes. Each is None where the system tells nothing."""

    start: int | None
    end: int | None
    delta: int | None
    peak: int | None  # the highest point above the start
    exact: bool  # False where the peak had to be sampled
    tolerance: int | None  # how far the system's own counter may be off


@dataclass(frozen=True, slots=True)
class GpuUsage:
    """This process's bytes in live allocations on one device."""

    start: int
    end: int
    delta: int
    peak: int  # the highest point above the start
    exact: bool  # False where the peak is a lower bound
    cached: int | None  # at the end: held by the frameworks' allocators and not in use
    other: int | None  # at the end: the driver's figure for us, less `end` and `cached`
    capacity: int | None  # the size of the device
    shares_ram: bool = False  # it has no memory of its own, so these bytes are RAM's too


@dataclass(frozen=True, slots=True, repr=False)
class Measurement(Result):
    """Time and memory over a stretch of the program. `gpus` is keyed by CUDA ordinal."""

    seconds: float
    cpu_seconds: float
    host: HostUsage
    gpus: dict[int, GpuUsage]

    def _fill(self, sheet: _core.Sheet) -> None:
        sheet.add_measurement(self)


def begin_scope() -> _core.Scope:
    frameworks.report_counters()
    return _core.Scope()


def read_scope(read: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The fields of a Measurement, from a scope's `read` or `end`."""
    frameworks.report_counters()
    return with_parts(read(), HostUsage, GpuUsage)


class Meter(Result):
    """What `measure()` returns. It has the fields of a `Measurement`.

    Inside the block they are the figures so far. As a decorator it has those of the latest call.
    """

    def __init__(self) -> None:
        self._scope: _core.Scope | None = None
        self._result: Measurement | _core.Scope | None = None  # a scope until it is asked for

    def __enter__(self) -> Meter:
        if self._scope is not None:
            raise UsageError("this measure() is open already. Call measure() again to nest.")
        self._scope = begin_scope()
        return self

    def __exit__(self, *error: object) -> None:
        scope, self._scope = self._scope, None
        if scope is not None:
            self._record(scope)

    def __getstate__(self) -> dict[str, Any]:
        """A copy holds the figures so far, and measures nothing."""
        measured = self._scope is not None or self._result is not None
        return {"_scope": None, "_result": self.result if measured else None}

    def _record(self, scope: _core.Scope) -> None:
        frameworks.report_counters()
        scope.stop()
        self._result = scope

    def __call__(self, function: _Function) -> _Function:
        def plain(*args: Any, **kwargs: Any) -> Any:
            scope = begin_scope()
            try:
                return function(*args, **kwargs)
            finally:
                self._record(scope)

        def generator(*args: Any, **kwargs: Any) -> Any:
            scope = begin_scope()
            try:
                return (yield from function(*args, **kwargs))
            finally:
                self._record(scope)

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            scope = begin_scope()
            try:
                return await function(*args, **kwargs)
            finally:
                self._record(scope)

        if isinstance(function, staticmethod | classmethod):
            return cast(_Function, type(function)(self(function.__func__)))
        if not callable(function) or inspect.isasyncgenfunction(function):
            raise UsageError("measure() can't decorate this. Use `with reclaim.measure() as m:`.")
        wrapper: Any = generator if inspect.isgeneratorfunction(function) else plain
        wrapper = coroutine if inspect.iscoroutinefunction(function) else wrapper
        functools.update_wrapper(wrapper, function)
        wrapper.measurement = self
        return cast(_Function, wrapper)

    @property
    def result(self) -> Measurement:
        """The figures as plain data."""
        if self._scope is not None:
            return Measurement(**read_scope(self._scope.read))
        result = self._result
        if result is None:
            raise UsageError("nothing was measured yet. Use `with reclaim.measure() as m:`.")
        if isinstance(result, _core.Scope):
            result = self._result = Measurement(**with_parts(result.read(), HostUsage, GpuUsage))
        return result

    @property
    def seconds(self) -> float:
        return self.result.seconds

    @property
    def cpu_seconds(self) -> float:
        return self.result.cpu_seconds

    @property
    def host(self) -> HostUsage:
        return self.result.host

    @property
    def gpus(self) -> dict[int, GpuUsage]:
        return self.result.gpus

    def _fill(self, sheet: _core.Sheet) -> None:
        if self._scope is None and self._result is None:
            sheet.title("nothing was measured yet")
        else:
            sheet.add_measurement(self.result)


@overload
def measure() -> Meter: ...
@overload
def measure(function: _Function, /) -> _Function: ...
def measure(function: Any = None, /) -> Any:
    """Measures time, RAM and GPU memory, with exact peaks. It nests, and works on any thread.

    >>> with reclaim.measure() as m:
    ...     train()
    >>> m.seconds, m.host.peak, m.gpus[0].peak

    As a decorator, it leaves the latest call's figures in ``function.measurement``.
    Measuring only looks: it never collects garbage, empties a cache or touches a device.
    """
    return Meter() if function is None else Meter()(function)


def status() -> Printout:
    """Where RAM and GPU memory stand against their limits, with nvidia-smi's figure explained."""
    frameworks.report_counters()
    sheet = _core.Sheet()
    sheet.add_standing()
    return Printout(sheet)
