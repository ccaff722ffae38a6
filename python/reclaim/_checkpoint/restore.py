"""Restoring a checkpoint."""

from __future__ import annotations

import sys
import time
import types
from dataclasses import dataclass, field, replace
from typing import Any

from reclaim import _bytecode, _core, _frontend, _gone, _release, _runs
from reclaim._checkpoint import folder, names, room, ties
from reclaim._checkpoint.files import Protection
from reclaim._checkpoint.folder import About, CheckpointError
from reclaim._checkpoint.load import Load, Unloadable
from reclaim._checkpoint.save import note_reasons
from reclaim._oom import is_oom
from reclaim._results import Result, note_names

_FREE_FIRST = (
    "To free the present state before loading, which can't be undone, use free_first=True "
    "(--free-first)."
)
_MOST_CAUSES = 5


@dataclass(frozen=True, slots=True, repr=False)
class Restored(Result):
    """What `restore()` did, or in a dry run would do."""

    name: str
    restored: list[str]
    deleted: list[str]
    skipped: dict[str, str]  # each name's reason; these are left as they were
    moved: dict[str, str]  # the device that tensors were saved on, and the one they are on now
    dry_run: bool
    short: list[str]  # in a dry run, where the old and new states would not fit together
    dropped: list[str] = field(default_factory=list)  # the outputs that went, as "Out[7]"
    caveats: dict[str, str] = field(default_factory=dict)  # skipped names tied to the old state
    seconds: float = 0.0

    def _fill(self, sheet: _core.Sheet) -> None:
        dry = self.dry_run
        done = f"restored checkpoint {self.name} in {_core.duration_text(self.seconds)}"
        sheet.title(f"checkpoint {self.name} was not restored (dry run)" if dry else done)
        note_names(sheet, "would restore" if dry else "restored", self.restored)
        note_names(sheet, "would delete" if dry else "deleted", self.deleted)
        note_reasons(sheet, "skipped", self.skipped)
        note_reasons(sheet, "careful", self.caveats)
        moves = [f"{old} to {new}" for old, new in self.moved.items()]
        note_names(sheet, "would move" if dry else "moved", moves)
        note_names(sheet, "dropped", self.dropped)
        for shortage in self.short:
            sheet.note("no room", shortage)


def _is_ours(value: Any) -> bool:
    """`import reclaim` was needed to get here, and will be again."""
    if type(value) is types.FunctionType:
        return str(value.__module__).startswith("reclaim.")
    return value is sys.modules["reclaim"]


def _later_names(namespace: dict[str, Any], about: About) -> list[str]:
    handles = (name for run in _runs.open_runs for name in run.handle_names())
    stay = {*about.saved, *about.skipped, *handles}
    return [n for n in names.users(namespace) if n not in stay and not _is_ours(namespace.get(n))]


def _let_go(namespace: dict[str, Any], later: list[str], former: dict[str, Any]) -> list[str]:
    """Deletes the later names, frees the former values, and returns the outputs that held some."""
    if not later and all(namespace.get(name) is value for name, value in former.items()):
        return []  # as in a new kernel
    annotations = namespace.get("__annotations__")
    for name in reversed(later):  # so that a finalizer still finds what it was built on
        former.pop(name, None)
        namespace.pop(name, None)
        if type(annotations) is dict:
            annotations.pop(name, None)

    def free() -> list[str]:
        former.clear()
        return _release.free().dropped

    # An object may write its last data as it goes, but not take a file from its restored copy.
    return Protection(may_overwrite=True).call(free)


def _refuse_if_short(name: str, short: list[room.Shortage], free_first: bool) -> None:
    for shortage in short:
        if shortage.is_hopeless:
            cure = "" if shortage.pool == "RAM" else " device='cpu' (--device cpu) loads it in RAM."
            raise CheckpointError(
                f"can't restore {name!r}: {shortage}. Freeing the present state would not make "
                f"it fit in memory. Nothing was changed.{cure}"
            )
    if short and not free_first:
        raise CheckpointError(
            f"can't restore {name!r}: it would not fit in memory beside the present state: "
            f"{short[0]}. Nothing was changed. {_FREE_FIRST}"
        )


def _failure(name: str, error: Exception, freed: bool) -> CheckpointError:
    cause, cure = names.cause(error), ""
    if isinstance(error, Unloadable):
        reasons = [f"{each} ({reason})" for each, reason in error.args[0].items()]
        more = f" and {len(reasons) - _MOST_CAUSES} more" if len(reasons) > _MOST_CAUSES else ""
        cause = f"these can't be rebuilt: {', '.join(reasons[:_MOST_CAUSES])}{more}"
        cure = " partial=True (--partial) restores the rest."
    elif is_oom(error):
        cause, cure = f"it ran out of memory ({cause})", "" if freed else f" {_FREE_FIRST}"
    state = "The old state was freed; the checkpoint is whole." if freed else "Nothing was changed."
    return CheckpointError(f"can't restore {name!r}: {cause}. {state}{cure}")


@dataclass
class Restore:
    """One call of `restore()`."""

    namespace: dict[str, Any]
    name: str
    dry_run: bool
    free_first: bool
    partial: bool
    device: object

    def _plan(self, about: About, moved: dict[int, str]) -> Restored:
        if self.free_first and not self.partial and about.python != folder.PYTHON:
            raise CheckpointError(
                f"can't restore {self.name!r} after freeing the present state: Python "
                f"{about.python} saved it, so any functions and classes in it won't load under "
                f"{folder.PYTHON}. Nothing was changed. partial=True (--partial) restores the rest."
            )
        short = room.shortages(about, moved, only_look=self.dry_run)
        if not self.dry_run:
            _refuse_if_short(self.name, short, self.free_first)
        changes = sorted(about.saved), sorted(_later_names(self.namespace, about)), about.skipped
        moves = {f"cuda:{ordinal}": new for ordinal, new in moved.items()}
        notes = [str(shortage) for shortage in short if self.dry_run]
        caveats = ties.to_old_state(list(about.skipped), about.saved, self.namespace)
        return Restored(self.name, *changes, moves, self.dry_run, notes, caveats=caveats)

    def _swap(self, load: Load, about: About, moved: dict[int, str], plan: Restored) -> Restored:
        namespace, later, dropped = self.namespace, _later_names(self.namespace, about), []
        if self.free_first:
            former = {name: namespace.pop(name) for name in about.saved if name in namespace}
            dropped = _let_go(namespace, later, former)
        former = namespace.copy()
        try:
            failed = load.run(moved, self.partial or self.free_first, former)
        except BaseException as error:
            former.clear()  # or the traceback would hold every value
            if isinstance(error, _core.StoreError) or not isinstance(error, Exception):
                raise
            raise _failure(self.name, error, self.free_first) from None
        dropped += _let_go(namespace, later, former)
        restored = [name for name in plan.restored if name not in failed]
        skipped = dict(sorted((about.skipped | failed).items()))
        return replace(plan, restored=restored, skipped=skipped, dropped=dropped)

    def run(self) -> Restored:
        start, progress = time.monotonic(), folder.Progress()
        with folder.opened(f"restore {self.name!r}", progress) as store:
            with folder.expecting(store, self.name):
                about, size = folder.read_about(store, self.name)
            moved = room.moves(about, self.device)
            plan = self._plan(about, moved)
            if self.dry_run:
                return plan
            # Otherwise the buffers are checked as they are read, still before any name changes.
            checked = size if self.free_first else about.buffers_at
            progress.begin(f"checking {self.name}", checked)
            store.verify(checked)
            progress.begin(f"restoring {self.name}", size)
            try:
                load = Load(store, about, self.namespace)
            except ImportError as error:
                raise _failure(self.name, error, freed=False) from None
            with _runs.restoring(self.namespace):
                done = self._swap(load, about, moved, plan)
        _gone.record(self.namespace, done.deleted, f"checkpoint {self.name} was restored")
        return replace(done, seconds=time.monotonic() - start)


def restore(
    name: str,
    *,
    dry_run: bool = False,
    free_first: bool = False,
    partial: bool = False,
    device: object = None,
) -> Restored:
    """Brings back the state that `checkpoint(name)` saved, in this kernel or a new one.

    Later names go, and a name that was skipped stays as it is. A restore that fails changes
    nothing. Like any pickle, a checkpoint runs code as it loads: restore only those you trust.

    `dry_run` only says what would go. `free_first` frees the present state before loading, for
    when both don't fit; that can't be undone. `partial` leaves out the names that can't be
    rebuilt here. `device` takes the tensors of every GPU; those of a missing one go to the CPU.
    """
    caller = sys._getframe(1)
    namespace = _frontend.current().namespace(caller)
    result = Restore(namespace, name, dry_run, free_first, partial, device).run()
    if result.caveats and not dry_run and not _bytecode.displays_result(caller):
        for each, caveat in result.caveats.items():
            folder.say(f"checkpoint {name!r} skipped {each}: {caveat}")
    return result
