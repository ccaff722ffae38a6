"""Going back to just after an earlier cell."""

from __future__ import annotations

import ast
import numbers
import shlex
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reclaim import _bytecode, _frontend, _release, _runs, frameworks
from reclaim._back import journal as _journal
from reclaim._back.journal import Journal, State, Step
from reclaim._core import Sheet
from reclaim._errors import UsageError, contained
from reclaim._names import delete, is_tools
from reclaim._release import Balance
from reclaim._results import Result, note_names, note_unreset
from reclaim.frameworks import generators

_LATER, _FOUND, _CHANGED, _FREED, _UNKNOWN = range(5)  # as in src/ext/timeline/recall.c
_REASONS = {
    _CHANGED: "changed in place",
    _FREED: "freed",
    _UNKNOWN: "changed at an unknown cell",
}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)
_ABSENT = object()


@dataclass(frozen=True, slots=True, repr=False)
class Rollback(Result):
    """What a rollback did, or in a dry run would do. `host` and `gpus` are as for `free()`."""

    cell: int
    dry_run: bool
    deleted: list[str]
    restored: list[str]
    stale: list[str]  # names that are not as they were after that cell, and were left alone
    reasons: dict[str, str]  # why each is stale
    cancelled: list[str]  # experiments that were opened since
    ended: list[str]  # experiments that were open then; they stay closed
    unreset: list[str]  # libraries whose global generator can't be put back
    unseen: list[str]  # kinds of object whose changes in place can't be told
    seconds: float
    host: Balance
    gpus: dict[int, Balance]

    def _fill(self, sheet: Sheet) -> None:
        dry = self.dry_run
        done = f"back to just after cell {self.cell}"
        sheet.title(f"going {done} (dry run)" if dry else done)
        if not dry:
            sheet.add_statement(self)
        note_names(sheet, "would delete" if dry else "deleted", self.deleted)
        note_names(sheet, "would restore" if dry else "restored", self.restored)
        note_names(sheet, "stale", [f"{name} ({self.reasons[name]})" for name in self.stale])
        if self.stale:
            sheet.note("", "Stale names stay as they are now: run the cells that made them again.")
        note_names(sheet, "would cancel" if dry else "cancelled", self.cancelled)
        note_names(sheet, "not reopened", self.ended)
        note_unreset(sheet, self.unreset)
        for kind in self.unseen:
            sheet.note("careful", f"{kind} that were changed in place stay so, and are not listed")
        if dry and not (self.deleted or self.restored or self.stale):
            sheet.note("", "No name would change.")


def _assigned(node: ast.AST | None) -> Iterator[str]:
    """The names that a cell binds to a new value. `x += y` often leaves it the same object."""
    pending = [node] if node else []
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, (ast.AugAssign, *_SCOPES)):
            pending += ast.iter_child_nodes(node)


def closing_step(journal: Journal, command: str, runs: list[_runs.Run]) -> Step:
    """What an export must run for experiments that were closed by no cell in it."""
    names = (shlex.quote(run.name) if run.name else "" for run in runs)
    source = "\n".join(f"%reclaim {command} {name}".rstrip() for name in names)
    return Step(None, source, journal.translate(source))


class _Plan:
    """It holds the values of that time, so it must be gone before memory is given back."""

    def __init__(self, journal: Journal, target: Step, state: State) -> None:
        self.journal, self.target, self.state = journal, target, state
        self.since = journal.steps[journal.steps.index(target) + 1 :]
        self.deleted: list[str] = []
        self.values: dict[str, Any] = {}
        self.reasons: dict[str, str] = {}
        self.generators: dict[str, list[tuple[Any, int]]] = {}
        self.cancelled = [run for run in _runs.open_runs if run not in state.runs]
        self.ended = [run for run in state.runs if run.report]
        revived: dict[int, Any] = {}
        for name, verdict, value, states in self._recall():
            packed = journal.timeline.state(states[0][1]) if verdict == _FREED and states else b""
            if packed:  # a generator, which its state is enough to make
                value = revived.setdefault(value, generators.put_back(None, packed))
                verdict, states = _FOUND, []
            self._add(name, verdict, value, states)

    def _recall(self) -> list[tuple[str, int, Any, list[tuple[Any, int]]]]:
        journal = self.journal
        maybe, sure = set[str](), set[str]()
        for source, finished in {
            *((step.source, not step.error) for step in self.since),
            *((step.source, False) for step in journal.running.values()),
        }:
            names = set(_assigned(_journal.parse(journal.bare_python(source))))
            maybe |= names
            sure |= names if finished else set()
        found = journal.timeline.recall(journal.view(), self.state.moment, maybe, sure)
        return [row for row in found if not is_tools(row[0])]

    def _add(self, name: str, verdict: int, value: Any, states: list[tuple[Any, int]]) -> None:
        bound = self.journal.namespace.get(name, _ABSENT)
        if verdict == _LATER:
            if bound is not sys.modules["reclaim"]:  # it is how the user goes on
                self.deleted.append(name)
        elif verdict != _FOUND:
            self.reasons[name] = _REASONS[verdict]
        elif value is not bound or self._have_moved(states):
            self.values[name], self.generators[name] = value, states

    def _have_moved(self, states: list[tuple[Any, int]]) -> bool:
        state_of = self.journal.timeline.state
        return any(generators.read(each) != state_of(number) for each, number in states)

    def summary(self) -> dict[str, Any]:
        return {
            "deleted": sorted(self.deleted),
            "restored": sorted(self.values),
            "stale": sorted(self.reasons),
            "reasons": self.reasons,
            "cancelled": [run.label for run in self.cancelled],
            "ended": [run.label for run in self.ended],
            "unreset": frameworks.lost_random_states(),
            "unseen": frameworks.unseen_changes(),
        }

    def carry_out(self) -> None:
        """If it is interrupted, no value of that time is lost, and it can be done again."""
        journal, namespace = self.journal, self.journal.namespace
        for run in self.cancelled[::-1]:  # first: the loss of its handle would end it
            run.cancel()
        for run in _runs.open_runs:
            if run.handle_name in self.deleted:
                run.handle_name = None
        replaced = [namespace.get(name) for name in self.values]  # no finalizer may run yet
        namespace.update(self.values)
        self._note_in_journal()
        _frontend.current().drop_traceback()
        journal.drop_outputs(but={step.number for step in journal.path(self.target)})
        self.state.figures.close_since({id(namespace.get(name)) for name in self.reasons})
        replaced.clear()
        for name in reversed(self.deleted):  # so that a finalizer still finds what it was built on
            delete(namespace, name)
            if name in journal.hidden and name.strip("_"):  # it had taken one of IPython's names
                namespace[name] = journal.hidden[name]

    def _note_in_journal(self) -> None:
        journal = self.journal
        step = closing_step(journal, "cancel", self.ended[::-1])
        step.parent, step.stale = self.target, tuple(sorted(self.reasons))
        journal.add(step)
        if here := journal.current_cell():
            here[0].start = here[1]

    def reset_generators(self) -> None:
        state_of = self.journal.timeline.state
        for states in self.generators.values():
            for generator, number in states:
                with contained("reset a random generator", MemoryError):
                    generators.put_back(generator, state_of(number))
        earliest: dict[generators.Key, int] = {}
        for step in [self.target, *self.since]:
            earliest = step.state.random | earliest if step.state else earliest
        generators.set_globals({key: state_of(number) for key, number in earliest.items()})
        for key in generators.read_globals().keys() - self.state.random.keys():
            with contained("rewind a random generator", MemoryError):
                generators.rewind_global(key)


def go_back(number: object, dry_run: bool) -> Rollback:
    if isinstance(number, bool) or not isinstance(number, numbers.Integral):
        raise UsageError(f"give a cell's number, as in In[7], not {number!r}.")
    journal = _journal.require("go back to")
    with journal.lock:
        target = journal.recorded().get(int(number))
        if not (target and target.state):
            raise UsageError(f"there is no record of cell {number}. {journal.known_cells()}.")
        if not dry_run and journal.running.keys() - {threading.get_ident()}:
            raise UsageError("a cell is running. Let it finish, or interrupt it, and then go back.")
        account = _release.open_account(from_zero=True)
        plan = _Plan(journal, target, target.state)
        try:
            summary = plan.summary()
            if not dry_run:
                _release.mark(account)
                plan.carry_out()
                plan.reset_generators()
        finally:
            vars(plan).clear()  # or an interrupt's traceback would hold the user's objects
        if not dry_run:
            _release.give_back(account)
            journal.take_state([], 0)  # so that what was bound again is known by its new address
    return Rollback(int(number), dry_run, **summary, **_release.settle(account))


def rollback(cell: int, *, dry_run: bool = False) -> Rollback:
    """Goes back to just after the cell with that number. It needs no preparation.

    Later names go and their memory comes back. Small values, and objects that still live, are
    bound again, and random generators are reset. What was freed, or is known to have been changed
    in place, is listed in `.stale` and left as it is. `dry_run` only says what would happen.
    """
    result = go_back(cell, bool(dry_run))
    if not dry_run and not _bytecode.displays_result(sys._getframe(1)):
        _frontend.current().show(result)
    return result
