"""Open experiments: their state, how they nest, and how they end."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Collection, Iterator
from types import CodeType, FrameType
from typing import Any, Self

from reclaim import _bytecode, _core, _frontend, _gone, _release, frameworks
from reclaim._errors import UsageError, clear_frames, contained, suggest
from reclaim._explain import survivors
from reclaim._explain.survey import MIB, take_baseline
from reclaim._names import Names
from reclaim._report import Report
from reclaim.frameworks.matplotlib import Figures


class Handle:
    """The user's reference to a run. Nothing of ours holds one, so `del` can end the run."""

    _run: Run
    _caller: FrameType  # until __init__ takes it
    _opener: CodeType | None = None  # None in a handle whose loss ends nothing

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        self._caller = sys._getframe(1)  # here, as a subclass puts its own __init__ in between
        return self

    def __copy__(self) -> Self:
        """Another handle on the same experiment, whose loss ends nothing."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _opener=None)
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()


class Run:
    """One experiment. A `scoped` one belongs to a block or function, and leaves others alone."""

    def __init__(
        self, name: str | None, params: dict[str, Any], caller: FrameType, show: bool
    ) -> None:
        self.name, self.params, self.show = name, params, show
        self.is_block = _bytecode.opens_with_block(caller)
        self.scoped = self.is_block or _bytecode.in_function(caller)
        self.frontend = _frontend.current()
        self.namespace = self.frontend.namespace(caller)
        if not self.scoped:
            self._end_earlier_self()
        self.kept: set[str] = set()
        self.report: Report | None = None
        self.handle_name: str | None = None  # as the last cell ended
        self.anonymous = False  # a cell has ended with no name for it: only an explicit end counts
        self._deleted: set[str] = set()
        self.ending = False
        self.mark = self.frontend.mark(self.namespace, caller)
        self._names = Names(self.namespace, caller, self.mark)
        self._figures = Figures()
        self._baseline = take_baseline()
        self._compilations = frameworks.mark_compilations()
        self._account = _release.open_account(from_zero=False)
        self._open()

    def _open(self) -> None:
        open_runs.append(self)

    def _end_earlier_self(self) -> None:
        for run in open_runs[::-1]:
            if not run.scoped and run.name == self.name and run.namespace is self.namespace:
                run.finish(spared=run.mark.bound_in_cell())

    @property
    def label(self) -> str:
        return self.name or "the experiment"

    def _later(self) -> list[Run]:
        later = open_runs[open_runs.index(self) + 1 :]
        return [run for run in later if run.namespace is self.namespace]

    def handle_names(self) -> list[str]:
        found = _core.instances_among(self.namespace, Handle)
        names = (name for name, handle in found.items() if getattr(handle, "_run", None) is self)
        return [name for name in names if not self.mark.manages(name)]

    def keep(self, names: Collection[str]) -> None:
        if self.report:
            raise UsageError(f"{self.label} has ended. Call keep before the end.")
        self.kept.update(name for name in names if name in self.namespace)
        for name in names:
            if name not in self.namespace:
                hint = suggest(name, self._names.added()) or " Assign it first, then keep it."
                raise UsageError(f"can't keep {name!r}: there is no such name.{hint}")

    def _doomed(self, spared: Collection[str], staying_open: list[Run]) -> list[str]:
        stay = {*self.kept, *spared}
        later = self._later()
        for run in open_runs:
            if run not in later:
                stay.update(run.handle_names())
        for run in staying_open:
            stay.update(run.handle_names(), run._names.added())
        return [name for name in self._names.added() if name not in stay]

    def _make_report(self, outcome: str, deleted: Collection[str]) -> Report:
        figures = _release.settle(self._account)
        found = survivors.Survivors()
        rebound = self._names.rebound()
        restored = self._names.restored(rebound)
        advice = []
        if outcome == "ended":
            consumed = figures["host"].consumed or 0
            with contained("find what holds the memory that did not come back"):
                fates = dict.fromkeys(rebound, "was rebound")
                fates |= dict.fromkeys(restored, "is a restored copy")
                fates |= dict.fromkeys(self.kept, "is kept")
                found = survivors.find(self.namespace, self._baseline, consumed, fates)
            unexplained = figures["host"].outstanding - sum(row.host for row in found)
            advice = frameworks.kept_memory(unexplained > max(MIB, consumed // 30))
        handles = self.handle_names()
        return Report(
            **figures,
            survivors=found,
            name=self.name,
            params=self.params,
            outcome=outcome,
            deleted=sorted(deleted),
            kept=sorted(name for name in self.kept if name in self.namespace),
            rebound=[name for name in rebound if name not in handles],
            needed=sorted(self._names.used_by(self.kept) & set(deleted)),
            imported=self._names.packages_loaded(),
            advice=advice,
            restored=restored,
        )

    def _nested(self) -> list[Run]:
        """The runs that end along with this one."""
        return [] if self.scoped else [run for run in self._later() if not run.scoped]

    def doomed_now(self) -> list[str]:
        """The names that would go if it ended now."""
        nested = self._nested()
        spared = {name for run in nested for name in run.kept}
        staying_open = [run for run in self._later() if run not in nested]
        return self._doomed(spared, staying_open)

    def preview(self) -> Report:
        return self.report or self._make_report("dry run", self.doomed_now())

    def finish(
        self,
        *,
        alone: bool = False,
        spared: Collection[str] = (),
        error: BaseException | None = None,
        show: bool = True,
    ) -> Report:
        """Ends it, and unless `alone`, those nested in it. If interrupted, it can be run again.

        `error` is an exception on its way out of the experiment.
        """
        if self.report:
            return self.report
        if self.ending:
            raise UsageError(f"{self.label} is ending already. Let that finish.")
        try:
            self.ending = True
            _release.mark(self._account)
            for run in [] if alone else self._nested()[::-1]:
                self.kept |= run.kept  # the user has had no chance to keep them here
                run.finish(spared=spared)
            # Tracebacks go first: one may hold the handle of a run that a helper left open.
            self.frontend.drop_traceback()
            if error is not None:
                clear_frames(error)
            with self._unseen_by_later_runs():
                self._let_go(spared)
                frameworks.drop_compilations(self._compilations, self.namespace)
                _release.give_back(self._account)
            report = self._close(self._make_report("ended", self._deleted))
        finally:
            self.ending = False
        if show and self.show:
            self.frontend.show(report)
        return report

    @contextlib.contextmanager
    def _unseen_by_later_runs(self) -> Iterator[None]:
        later = self._later()
        for run in later:
            run._account.suspend()
        try:
            yield
        finally:
            frameworks.report_counters()
            for run in later:
                if not run.report:
                    run._account.resume()

    def _let_go(self, spared: Collection[str]) -> None:
        doomed = self._doomed(spared, self._later())
        staying = self.namespace.keys() - doomed
        self._figures.close_since({id(self.namespace.get(name)) for name in staying})
        self.mark.drop_since({*self.kept, *self._names.imported(["_"])})  # as gettext's is
        ended = f"experiment {self.name} ended" if self.name else "an experiment ended"
        _gone.record(self.namespace, doomed, ended)
        for name in reversed(doomed):  # so that a finalizer still finds what it was built on
            self._deleted.add(name)
            for run in self._later():
                run._names.forget(name)
            self._names.delete(name)

    def cancel(self) -> Report:
        return self.report or self._close(self._make_report("cancelled", self._deleted))

    def _close(self, report: Report) -> Report:
        # In one step, which an interrupt can't divide.
        self.report, open_runs[:] = report, [run for run in open_runs if run is not self]
        del self._account, self._names, self._figures, self._baseline, self._compilations
        del self.mark
        return report


open_runs: list[Run] = []  # oldest first


@contextlib.contextmanager
def restoring(namespace: dict[str, Any]) -> Iterator[None]:
    """Tells the open experiments that it is not the user's code that binds names meanwhile."""
    watching = [run._names for run in open_runs if run.namespace is namespace]
    for each in watching:
        each.before_restore()
    yield
    for each in watching:
        each.after_restore()


def find(name: str | None, verb: str) -> Run:
    """The open run of that name, or else the one that the user is working in."""
    runs = [run for run in open_runs if not run.report and name in (None, run.name)]
    # A helper's run that no name refers to is the helper's business.
    runs = [run for run in runs if not (run.scoped and run.anonymous)] or runs
    if runs:
        return runs[-1]
    if not open_runs:
        raise UsageError(f"no experiment is open to {verb}. Open one with `%reclaim begin NAME`.")
    names = ", ".join(run.name or "one with no name" for run in open_runs)
    raise UsageError(f"no experiment called {name!r} is open. These are: {names}.")
