"""The Experiment class: the user's handle on a run."""

from __future__ import annotations

import contextlib
import numbers
import sys
from collections.abc import Iterable, Mapping
from types import FrameType, TracebackType
from typing import Any, NoReturn

from reclaim import _bytecode, _handles, _runs, frameworks
from reclaim._errors import UsageError, contained
from reclaim._logs.record import RecordedRun
from reclaim._logs.rows import LogRows
from reclaim._logs.values import has_more_items, plain, plain_row
from reclaim._report import Report

_MOST_ITEMS = 100
_MOST_IN_ALL = 100_000
_MOST_DEPTH = 4


def _plain(value: Any, depth: int = 0) -> Any:
    """A copy that holds none of the user's objects. One that has no plain form leaves its type."""
    if not isinstance(value, Mapping | list | tuple):
        with contextlib.suppress(Exception):
            return plain(value, "")
    is_small = type(value) in (list, tuple, dict) and len(value) <= _MOST_ITEMS
    is_small = is_small and not has_more_items(value, _MOST_IN_ALL, _MOST_DEPTH, _MOST_ITEMS)
    if is_small and depth < _MOST_DEPTH:
        if isinstance(value, dict):
            return {str(key): _plain(item, depth + 1) for key, item in value.items()}
        return type(value)(_plain(item, depth + 1) for item in value)
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def begin(
    caller: FrameType, name: object, params: object, seed: object, show: bool = True
) -> RecordedRun:
    """Opens a run for `caller`. Bad arguments are refused before anything changes."""
    if name is not None and not isinstance(name, str):
        raise UsageError(f"an experiment's name is text, not {type(name).__name__}.")
    if params is not None and not isinstance(params, Mapping):
        raise UsageError(f"params is a dict such as {{'bs': 64}}, not {type(params).__name__}.")
    if seed is not None and not (isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**32):
        raise UsageError(f"the seed is a whole number from 0 to 2**32 - 1, not {seed!r}.")
    copies = {str(key): _plain(value) for key, value in (params or {}).items()}
    if not _bytecode.in_function(caller):
        _handles.before_rebinding(_bytecode.stores_result_in(caller), caller.f_globals)
    if seed is not None:
        frameworks.seed(int(seed))
    return RecordedRun(name or None, copies, None if seed is None else int(seed), caller, show)


class Experiment(_runs.Handle):
    """Scopes the names bound from now on: at the end they go, and their memory comes back.

    >>> exp = reclaim.Experiment("baseline", params={"bs": 64}, seed=0)
    >>> ...                # any number of cells
    >>> exp.keep("score")
    >>> exp.finish()       # or `del exp`, or the end of a `with` block

    Older names, imports and kept names stay. Opening it again under the same name ends the
    earlier one first; different names nest. `seed` seeds `random`, NumPy and every loaded
    framework. With ``show=False`` the report is returned but not printed.
    """

    _run: RecordedRun

    def __init__(
        self,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
        seed: int | None = None,
        *,
        show: bool = True,
    ) -> None:
        caller = vars(self).pop("_caller")
        self._run = begin(caller, name, params, seed, show)
        self._opener = caller.f_code

    @property
    def name(self) -> str | None:
        """The name that it was opened with."""
        return self._run.name

    @property
    def params(self) -> dict[str, Any]:
        """A plain copy of the parameters that it was opened with."""
        return self._run.params

    @property
    def report(self) -> Report | None:
        """How it ended, or None while it is open."""
        return self._run.report

    @property
    def rows(self) -> LogRows:
        """What `log` was given, with the time and memory of each row."""
        return LogRows(self._run.rows)

    def log(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> dict[str, Any]:
        """Adds a row as `Log.row` does, but in memory: ``exp.log(loss=loss)``.

        `reclaim.experiments()` shows the last value of each name.
        """
        return self._run.log(plain_row(values, more))

    def keep(self, *names: str | Iterable[str]) -> None:
        """Lets these names outlive the experiment: ``exp.keep("score", "model")``."""
        flat = [n for item in names for n in (item if type(item) in (list, tuple, set) else [item])]
        for name in flat:
            if not isinstance(name, str):
                raise UsageError('keep takes names, not values: exp.keep("score").')
        self._run.keep([str(name) for name in flat])

    def finish(self, *, dry_run: bool = False) -> Report:
        """Ends it: deletes its names, gives the memory back, and shows and returns the report.

        A second call returns the same report. `dry_run` only says what would go.
        """
        if dry_run:
            return self._run.preview()
        return self._run.finish(show=not _bytecode.displays_result(sys._getframe(1)))

    def cancel(self) -> None:
        """Closes it and deletes nothing."""
        self._run.cancel()

    def __enter__(self) -> Experiment:
        self._run.scoped = True
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._run.leave_block(error)

    def __repr__(self) -> str:
        state = self.report.outcome if self.report else "open"
        return f"<Experiment {self.name!r}: {state}>" if self.name else f"<Experiment: {state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Experiment can't be pickled; the report that finish() returns can.")

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if self._opener is None or is_finalizing() or self._run.report or self._run.ending:
            return
        with contained("end the experiment"):
            _handles.dropped(self._run, sys._getframe().f_back, self._opener)
