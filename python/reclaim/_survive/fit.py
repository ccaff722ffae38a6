"""Finding the largest batch size that fits. The search itself is src/guard/batch.c."""

from __future__ import annotations

import contextlib
import inspect
import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from reclaim import _core, frameworks
from reclaim._core import size_text
from reclaim._errors import UsageError, clear_frames, whole_number
from reclaim._measure import Meter, measure
from reclaim._oom import is_gpu_oom, is_oom
from reclaim._release import tidy
from reclaim._results import Result, Rows
from reclaim._survive import guard, stop
from reclaim._survive.state import Snapshot, as_list

# A step that takes time but no memory for each sample would take hours to reach a million.
_PATIENT_SECONDS = 8
_LEAST_FLAT_SIZE = 256


@dataclass(frozen=True, slots=True)
class Probe:
    """Two steps at one size. Bytes count from what was in use when the search began."""

    batch_size: int
    peak: int | None  # None: it ran out of memory
    fits: bool
    room: int  # the highest peak that fits
    device: str  # "RAM" or "GPU 0": the one that was fullest
    seconds: float


class Probes(Rows[Probe]):
    def _fill(self, sheet: _core.Sheet) -> None:
        sheet.header("rrrll", ("batch size", "peak", "room", "in", "fits"))
        for p in self:
            peak = "out of memory" if p.peak is None else size_text(p.peak)
            sheet.row(
                f"{p.batch_size:,}", peak, size_text(p.room), p.device, "yes" if p.fits else "no"
            )


@dataclass(frozen=True, slots=True, repr=False)
class Fit(Result):
    """The size to use, and the probes that found it, in their order."""

    batch_size: int
    probes: Probes
    headroom: float
    at_maximum: bool  # a larger size may fit too

    def _fill(self, sheet: _core.Sheet) -> None:
        rest = "is the maximum" if self.at_maximum else f"leaves {self.headroom:.0%} free"
        sheet.title(f"batch size {self.batch_size:,} fits, and {rest}")
        self.probes._fill(sheet)


class _Demand(NamedTuple):
    device: str
    peak: int
    room: int
    traffic: int = 0


def _traffic() -> dict[int, int]:
    return {i: size for adapter in frameworks.awake() for i, size in adapter.traffic().items()}


class _Prober:
    def __init__(self, step: Callable[[int], object], headroom: float) -> None:
        self._step, self._headroom = step, headroom
        with measure() as now:
            pass
        self._gpu_starts = {ordinal: gpu.end for ordinal, gpu in now.gpus.items()}
        self._ram_start = self._ram()["use"]
        self._failed_on_gpu = False
        self.request: int | None = None  # the last one that failed

    @staticmethod
    def _ram() -> dict[str, Any]:
        state = _core.guard_look(True)
        if state is None:
            raise UsageError("the step turned the guard off, which the search depends on.")
        return state

    def _run_twice(self, size: int) -> bool:
        """As in a loop, what the first step returned is alive during the second."""
        kept, self._failed_on_gpu = None, False
        try:
            for _ in range(2):
                kept = self._step(size)
        except BaseException as error:
            kept = None
            clear_frames(error)
            if not is_oom(error):
                raise
            self.request = stop.failed_request(error)
            self._failed_on_gpu = is_gpu_oom(error)
            return False
        if inspect.iscoroutine(kept) or inspect.isgenerator(kept):
            kept.close()
            raise UsageError("`step` has to run its step when it is called, and not only later.")
        return True

    def _ram_demand(self, before: dict[str, Any], after: dict[str, Any], m: Meter) -> _Demand:
        # The resident peak includes library code and mapped files, which are no use of RAM.
        own_growth = after["use"] - after["children"] - before["use"] + before["children"]
        files = max(0, (m.host.delta or 0) - own_growth)
        peak = max(before["use"] + (m.host.peak or 0) - files, after["use"])
        share = int(before["limit"] * (1 - self._headroom))
        return _Demand("RAM", peak - self._ram_start, share - self._ram_start)

    def _gpu_demands(self, m: Meter, traffic_before: dict[int, int]) -> Iterator[_Demand]:
        traffic = _traffic()
        for ordinal, gpu in m.gpus.items():
            start = self._gpu_starts.get(ordinal, 0)
            allocated = traffic.get(ordinal, 0) - traffic_before.get(ordinal, 0)
            for adapter in frameworks.awake() if gpu.peak or self._failed_on_gpu else ():
                if (share := adapter.share_of(ordinal, self._headroom)) is not None:
                    peak = gpu.start + gpu.peak - start
                    yield _Demand(f"GPU {ordinal}", peak, share - start, allocated // 2)

    def probe(self, size: int, search: _core.BatchSearch) -> Probe:
        before, traffic = self._ram(), _traffic()
        _core.guard_begin()
        with measure() as m:
            completed = self._run_twice(size)
            after = self._ram()
        demands, ram = list(self._gpu_demands(m, traffic)), self._ram_demand(before, after, m)
        # For GPU work, what little RAM it takes would only hide how the device fills.
        if not demands or ram.peak > ram.room // 2 or not (completed or self._failed_on_gpu):
            demands.append(ram)
        worst = max(demands, key=lambda each: each.peak / max(1, each.room))
        peak, room = max(0, worst.peak) if completed else None, max(0, worst.room)
        search.report(size, peak, room, worst.traffic)
        return Probe(size, peak, peak is not None and peak <= room, room, worst.device, m.seconds)


@contextlib.contextmanager
def _guarded() -> Iterator[None]:
    """Without a guard, a probe that is too large for RAM would end the process."""
    off = guard.limit_bytes() is None
    with guard.guard("auto") if off else contextlib.nullcontext(), stop.briefly():
        yield


def _check(step: object, headroom: object, maximum: int | None, multiple_of: int) -> None:
    if not callable(step):
        raise UsageError(f"`step` is a function that runs one step at a batch size, not {step!r}.")
    if not isinstance(headroom, numbers.Real) or not 0 <= float(headroom) < 1:
        raise UsageError(f"headroom is the share to leave free, such as 0.1, not {headroom!r}.")
    whole_number("multiple_of", multiple_of)
    if maximum is not None:
        whole_number("maximum", maximum)
    if multiple_of > min(maximum or 1 << 40, 1 << 40):
        raise UsageError(f"no multiple of {multiple_of} is within the maximum.")


def _nothing_fits(probe: Probe, headroom: float, request: int | None) -> MemoryError:
    failure = f"failed to get {size_text(request)} more" if request else "ran out of memory"
    need = failure if probe.peak is None else f"needs {size_text(probe.peak)}"
    return MemoryError(
        f"even a batch of {probe.batch_size} doesn't fit: it {need} in {probe.device}, where "
        f"{size_text(probe.room)} can be had with {headroom:.0%} left free. `reclaim.top()` shows "
        "what holds the rest; a smaller model, or shorter inputs, would need less."
    )


def _search(
    prober: _Prober, search: _core.BatchSearch, snapshot: Snapshot, bounded: bool
) -> Probes:
    probes = Probes()
    while size := search.next():
        try:
            probe = prober.probe(size, search)
        finally:
            snapshot.restore()
        probes.append(probe)
        slow = probe.seconds > max(_PATIENT_SECONDS, 4 * probes[0].seconds)
        stalled = search.is_flat() and slow and size >= _LEAST_FLAT_SIZE and not bounded
        if stalled or search.outcome() == "ignored":
            raise UsageError(
                f"the step's memory does not grow with the batch size: its peak was "
                f"{size_text(probes[-2].peak)} at {probes[-2].batch_size:,}, and "
                f"{size_text(probe.peak)} at {size:,}. Make the batch from the argument; if the "
                "data runs out before memory does, pass its length as `maximum`."
            )
    return probes


def fit_batch_size(
    step: Callable[[int], object],
    state: object = None,
    headroom: float = 0.1,
    maximum: int | None = None,
    multiple_of: int = 1,
) -> Fit:
    """Finds a batch size within 5% of the largest that fits, in a handful of probes.

    `step(batch_size)` runs one training step, and returns what your loop would still hold during
    the next, such as its loss and outputs. A size fits if two steps in a row leave `headroom` of
    the limit free: the device's for GPU work, the guard's for RAM. All that is in `state`, such
    as ``[model, optimizer]``, and the random generators end as they began.
    """
    _check(step, headroom, maximum, multiple_of)
    search = _core.BatchSearch(min(int(maximum or 0), 1 << 40), int(multiple_of))
    with _guarded():
        snapshot = Snapshot(as_list(state))
        try:
            tidy()
            prober = _Prober(step, float(headroom))
            probes = _search(prober, search, snapshot, maximum is not None)
        finally:
            snapshot.close()
    if search.outcome() == "nothing":
        raise _nothing_fits(probes[-1], headroom, prober.request)
    best = max(probe.batch_size for probe in probes if probe.fits)
    return Fit(best, probes, float(headroom), search.outcome() == "maximum")
