"""The places where trials run. Each gives rows as they finish, and raises KeyboardInterrupt."""

from __future__ import annotations

import concurrent.futures
from collections.abc import Callable, Mapping
from typing import Any

from reclaim._sweep.attempt import Job, attempt, failure
from reclaim._sweep.cleaning import clean_up
from reclaim._sweep.isolate import isolated
from reclaim._sweep.trials import Trial

Jobs = Mapping[int, Job]
Report = Callable[[int, Trial], None]


def _finished(trial: Trial | None) -> Trial:
    if trial is None:
        raise KeyboardInterrupt
    return trial


def run_here(jobs: Jobs, isolate: bool, report: Report) -> None:
    clean_up()
    for number, job in jobs.items():
        trial = None
        try:
            trial = _finished(isolated(job) if isolate else attempt(job))
            report(number, trial)
        finally:
            if not isolate:
                clean_up(trial)


def reclaim_trial(job: Job, isolate: bool) -> Trial | None:
    """What an executor runs, and Dask's dashboard shows."""
    if isolate:
        return isolated(job)
    trial = attempt(job)
    clean_up(trial)
    return trial


def _lost(error: BaseException) -> Trial:
    """A worker's death fails all that it had in hand, so no one trial is to blame."""
    cause = failure(error)["error"].partition("  (")[0]
    return Trial({}, {}, "crashed", error=f"the executor lost it. {cause}", settled=False)


def _outcome(future: concurrent.futures.Future[Trial | None]) -> Trial | None:
    error = concurrent.futures.CancelledError() if future.cancelled() else future.exception()
    if isinstance(error, KeyboardInterrupt):
        return None
    return _lost(error) if error else future.result()


def run_on(executor: Any, jobs: Jobs, isolate: bool, report: Report) -> None:
    pending: dict[concurrent.futures.Future[Trial | None], int] = {}
    try:
        for number, job in jobs.items():
            try:
                pending[executor.submit(reclaim_trial, job, isolate)] = number
            except concurrent.futures.BrokenExecutor as error:
                report(number, _lost(error))
        for future in concurrent.futures.as_completed(list(pending)):
            report(pending[future], _finished(_outcome(future)))
            del pending[future]
    finally:
        for future in reversed(pending):  # from the back, so that none starts meanwhile
            future.cancel()
        for future, number in pending.items():
            done = future.done() and not future.cancelled() and not future.exception()
            if done and (trial := future.result()):
                report(number, trial)
