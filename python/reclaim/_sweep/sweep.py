"""sweep(): what is to run, and what becomes of each row."""

from __future__ import annotations

import collections
import concurrent.futures
import contextlib
import dataclasses
import os
import pickle
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from reclaim._errors import UsageError, clear_frames, suggest
from reclaim._logs.errors import say
from reclaim._sweep import grid, identity, runners
from reclaim._sweep.attempt import Job
from reclaim._sweep.isolate import load_loky
from reclaim._sweep.journal import Journal
from reclaim._sweep.progress import progress_bar
from reclaim._sweep.trials import OUTCOMES, Trial, Trials, as_data, summary

_LONGEST_PARAM = 1000  # more items or characters are a data set, which each row need not repeat


def _outcomes(retry: bool | str | Collection[str]) -> Collection[str]:
    if isinstance(retry, bool):
        return OUTCOMES[1:] if retry else ()
    named = [retry] if isinstance(retry, str) or not isinstance(retry, Collection) else retry
    for name in (name for name in named if name not in OUTCOMES):
        hint = suggest(str(name), OUTCOMES)
        raise UsageError(f"retry is True, or some of {', '.join(OUTCOMES)}, not {name!r}.{hint}")
    return named


def _check_sending(function: Callable[..., Any], trials: list[dict[str, Any]]) -> None:
    values = {id(value): (repr(name), value) for each in trials for name, value in each.items()}
    for name, value in [(f"{identity.title_of(function)}()", function), *values.values()]:
        try:
            pickle.dumps(Job((print, value)))
        except Exception as problem:
            cure = "Make what can't be pickled inside the function"
            raise UsageError(f"can't send {name} to another process: {problem}. {cure}.") from None


class _Sweep:
    def __init__(self, function: Callable[..., Any], trials: list[dict[str, Any]]) -> None:
        self._function, self._trials = function, trials
        self._title = identity.title_of(function)
        copies = {id(value): value for params in trials for value in params.values()}
        copies = {address: as_data(value, _LONGEST_PARAM) for address, value in copies.items()}
        self._params = [{name: copies[id(v)] for name, v in each.items()} for each in trials]
        self._rows: dict[int, Trial] = {}
        self._journal: Journal | None = None
        self._keys: list[str | None] = []
        self._unwritten: list[int] = []

    def resume(self, log: str | os.PathLike[str], retry: Collection[str]) -> None:
        journal = self._journal = Journal(log, self._title, identity.version_of(self._function))
        self._keys = identity.keys(self._function, self._trials)
        found = enumerate(map(journal.find, self._keys, self._params))
        rows = self._rows = {n: row for n, row in found if row and row.outcome not in retry}
        notes = [f"{len(rows)} of {len(self._trials)} trials are in {log} already."] * bool(rows)
        if any(row.outcome != "ok" for row in rows.values()):
            notes.append("retry=True runs those that failed again.")
        if any(journal.is_of_other_code(self._keys[number]) for number in rows):
            notes.append(f"{self._title}() has changed since; a new log runs them all again.")
        if None in self._keys:
            notes.append("Trials with a value that can't be pickled run again at every call.")
        if notes:
            say(" ".join(notes))

    def _write(self) -> None:
        """An interrupt may make it write a row twice, but never leave one out."""
        while self._journal and self._unwritten:
            number = self._unwritten[0]
            self._journal.add(self._keys[number], self._rows[number])
            del self._unwritten[0]

    def _run(self, isolate: bool, executor: Any, progress: bool) -> None:
        todo = (pair for pair in enumerate(self._trials) if pair[0] not in self._rows)
        jobs = {number: Job((self._function, params)) for number, params in todo}
        counts = collections.Counter(row.outcome for row in self._rows.values())
        bar = progress_bar(self._title, len(self._rows), len(self._trials))

        def report(number: int, trial: Trial) -> None:
            self._rows[number] = dataclasses.replace(trial, params=self._params[number])
            self._unwritten.append(number)
            self._write()
            counts[trial.outcome] += 1
            if show:
                show(len(self._rows), summary(counts))

        with bar if progress and jobs else contextlib.nullcontext() as show:
            if executor is not None:
                runners.run_on(executor, jobs, isolate, report)
            elif jobs:
                runners.run_here(jobs, isolate, report)

    def run(self, isolate: bool, executor: Any, progress: bool) -> Trials:
        try:
            self._run(isolate, executor, progress)
        except (KeyboardInterrupt, MemoryError) as stop:
            clear_frames(stop)
            cause = f"stopped ({stop})" if isinstance(stop, MemoryError) else "interrupted"
            cure = "The same call runs the rest" if self._journal else "With log=, it could resume"
            say(f"{cause} after {len(self._rows)} of {len(self._trials)} trials. {cure}.")
        finally:
            self._write()
            if self._journal:
                self._journal.close()
        result = Trials(self._rows[number] for number in sorted(self._rows))
        result.missing = len(self._trials) - len(result)
        return result


def sweep(
    function: Callable[..., Any],
    params: Mapping[str, Any] | Iterable[Mapping[str, Any]],
    log: str | os.PathLike[str] | None = None,
    isolate: bool = False,
    executor: Any = None,
    *,
    retry: bool | str | Collection[str] = False,
    progress: bool = True,
) -> Trials:
    """Calls ``function(**params)`` for each combination, or each dict of a list, and measures it.

    >>> trials = reclaim.sweep(train, {"lr": [1e-3, 1e-2], "bs": [32, 64]}, log="sweep.jsonl")
    >>> trials.best("loss").params

    The dict that a trial returns is its metrics. One that raises or runs out of memory is recorded,
    and the next starts clean. Ctrl-C returns the rows so far. With the same `log`, trials that
    finished are not run again, unless `retry` is True and they failed, or it names their outcome.
    `isolate` gives each trial a process. `executor` is any of `concurrent.futures`' kind.
    """
    if not callable(function):
        raise UsageError(
            f"give the function to call, as in sweep(train, ...), not {function!r:.60}."
        )
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if executor is not None and (isinstance(executor, type) or not hasattr(executor, "submit")):
        raise UsageError(f"executor is a concurrent.futures executor, not {executor!r:.60}.")
    trials, outcomes = grid.expand(params), _outcomes(retry)
    grid.check(function, identity.title_of(function), trials)
    if isolate:
        load_loky()
    if isolate or not isinstance(executor, concurrent.futures.ThreadPoolExecutor | None):
        _check_sending(function, trials)
    whole = _Sweep(function, trials)
    if log is not None:
        whole.resume(log, outcomes)
    return whole.run(bool(isolate), executor, progress)
