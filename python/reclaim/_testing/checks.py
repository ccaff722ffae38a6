"""The plugin's checks on each test: limits, baselines and leaks."""

from __future__ import annotations

import contextlib
import gc
import inspect
import sys
from collections.abc import Callable, Generator, Iterator
from typing import Any, NoReturn

import pytest

from reclaim import _core, _frontend, _sizes
from reclaim._errors import UsageError
from reclaim._measure import Measurement, Meter, measure
from reclaim._testing import repeat
from reclaim._testing.baseline import Baseline
from reclaim._testing.leaks import Patience, find_leak, standing
from reclaim._testing.peaks import Peaks

# Less garbage than this can't hide much of a peak, and a full collection is slow.
_GARBAGE_BYTES = 1 << 20


def _fail(text: str) -> NoReturn:
    raise pytest.fail.Exception(text, pytrace=False) from None


def _limits(host: object = None, gpu: object = None) -> tuple[int | None, object]:
    """The GPU's limit stays as it was given, as it may be a share of a device."""
    if host is None and gpu is None:
        raise UsageError('give a limit, such as host="200M" or gpu="1G".')
    if gpu is not None:
        _sizes.limit("gpu", gpu, 1 << 40)
    return None if host is None else _sizes.limit("host", host, _core.ram_limit("")[0]), gpu


def _arguments(item: pytest.Item, name: str, take: Callable[..., Any]) -> list[Any]:
    """Those of each marker, from the test's own to its module's."""
    try:
        return [take(*mark.args, **mark.kwargs) for mark in item.iter_markers(name)]
    except TypeError:
        known = ", ".join(inspect.signature(take).parameters)
        _fail(f"reclaim: @pytest.mark.{name} takes only {known}.")
    except UsageError as problem:
        _fail(f"reclaim: in @pytest.mark.{name}, {problem}")


def _over_limits(used: Measurement, limits: list[tuple[Any, Any]]) -> Iterator[str]:
    """Each pool has the closest limit that is given for it."""
    pools = zip(*limits, strict=True)
    host, gpu = (next((each for each in pool if each is not None), None) for pool in pools)
    peaks = [("RAM", used.host.peak, host)] if host else []
    for ordinal, each in used.gpus.items() if gpu is not None else ():
        peaks.append((f"GPU {ordinal}", each.peak, _sizes.limit("gpu", gpu, each.capacity)))
    for pool, peak, limit in peaks:
        if peak is None:
            yield f"{pool} can't be measured here; `reclaim doctor` says why"
        elif limit and peak > limit:
            high, most, over = map(_core.size_text, (peak, limit, peak - limit))
            yield f"{pool} peaked at +{high}, which is {over} over the limit of {most}"


class Checks:
    def __init__(self, config: pytest.Config) -> None:
        self._least: tuple[int, int] | None = None  # RAM and GPU, since the last full collection
        try:
            self._baseline = Baseline.wanted_by(config)
        except UsageError as problem:
            raise pytest.UsageError(f"reclaim: {problem}") from None
        if self._baseline:
            config.pluginmanager.register(self._baseline)

    def _levels(self) -> tuple[int, int]:
        _core.trim_heap()
        now = standing()
        return now.host.end or 0, sum(gpu.end for gpu in now.gpus.values())

    @contextlib.contextmanager
    def _measured(self) -> Iterator[Meter]:
        """What earlier tests left goes first. Freed or reused meanwhile, it would hide the peak."""
        if "last_value" in vars(sys):
            self._least = None
        for name in _frontend.LAST_ERROR:
            vars(sys).pop(name, None)
        gc.collect(1)
        host, gpu = self._levels()
        if not self._least or host >= self._least[0] + _GARBAGE_BYTES or gpu > self._least[1]:
            gc.collect()
            self._least = self._levels()
        else:
            self._least = min(host, self._least[0]), gpu
        with measure() as meter:
            yield meter

    def _grown(self, item: pytest.Item, baseline: Baseline, used: Measurement) -> list[str]:
        """The first test to use a library pays for its imports and workspaces, and which is first
        changes. So one whose growth may be of that kind has a second run.
        """
        __tracebackhide__ = True
        grown = baseline.judge(item, Peaks.of(used))
        if grown and not baseline.judge(item, Peaks.of(used, less_kept=True)):
            with contextlib.suppress(Exception, pytest.fail.Exception):  # it can't run twice
                with repeat.repeating(item, self._measured) as run:
                    again = run()
                if not baseline.judge(item, Peaks.of(again.result)):
                    baseline.excuse(item)
                    return []
        return grown

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        limits = _arguments(item, "memory_limit", _limits)
        patience = next(iter(_arguments(item, "no_leaks", Patience)), None)
        with self._measured() if limits or self._baseline else contextlib.nullcontext() as meter:
            yield
        if repeat.unittest_error(item):
            return
        problems = list(_over_limits(meter.result, limits)) if meter and limits else []
        if meter and self._baseline:
            self._baseline.note(item, Peaks.of(meter.result))
            problems += self._grown(item, self._baseline, meter.result)
        if patience and not problems:
            names = repeat.names_of(item)
            with repeat.repeating(item) as run:
                for _ in range(patience.warmup - 1):
                    run()
                leak = find_leak(run, patience, names)
            problems += [f"the test {leak}"] if leak else []
        if problems:
            _fail("\n".join(problems))
