"""Leaving this process clean after a trial, with no more collecting than that takes."""

from __future__ import annotations

import gc

from reclaim import _core, _release
from reclaim._measure import measure
from reclaim._sweep.attempt import any_is_running
from reclaim._sweep.trials import Trial
from reclaim.frameworks.pytorch import context

_LEAST_GARBAGE_BYTES = 1 << 20  # a full cleaning is slow, and for less it can wait

_clean = (0, 0)  # resident bytes after the last full cleaning, and _promotions() after any


def _promotions() -> int:
    """While this stands still, no object has reached the collector's oldest generation."""
    _, middle, oldest = gc.get_stats()
    return int(middle["collections"] + oldest["collections"])


def _resident_bytes() -> int | None:
    with measure() as now:
        pass
    return now.host.start


def _clean_young(trial: Trial) -> bool:
    """Whether collecting the young objects, which takes no time, has undone the trial."""
    used_gpu = any(gpu.peak for gpu in trial.gpus.values())
    if not trial.host.end or used_gpu or _promotions() != _clean[1]:
        return False
    gc.collect(1)
    bound = min(_clean[0], trial.host.start or 0) + _LEAST_GARBAGE_BYTES
    if trial.host.end < bound:
        return True
    if any_is_running():
        return False
    _core.trim_heap()
    return (_resident_bytes() or bound) < bound


def clean_up(trial: Trial | None = None) -> None:
    """After `trial`, or else in any case. It leaves the caches to a trial that is still running."""
    global _clean
    if trial and _clean_young(trial):
        _clean = _clean[0], _promotions()
        return
    if any_is_running() or context.is_broken():
        gc.collect()
    else:
        _release.give_back(_release.open_account(from_zero=False))
    _clean = _resident_bytes() or 0, _promotions()
