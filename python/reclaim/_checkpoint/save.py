"""Saving a checkpoint."""

from __future__ import annotations

import contextlib
import json
import pickle
import sys
import time
import types
from dataclasses import dataclass, field
from typing import Any

from reclaim import _bytecode, _frontend, frameworks
from reclaim._checkpoint import buffers, folder, names, objects, setting, ties
from reclaim._checkpoint.files import Protection
from reclaim._checkpoint.pickler import PROTOCOL, Pickler
from reclaim._core import Sheet, Store, StoreError, duration_text, size_text
from reclaim._errors import clear_frames
from reclaim._results import Result, note_names, note_unreset
from reclaim.frameworks.pickling import pandas

_MOST_REASONS = 20
_NOWHERE = types.SimpleNamespace(write=id)


def note_reasons(sheet: Sheet, label: str, reasons: dict[str, str]) -> None:
    for name, reason in list(reasons.items())[:_MOST_REASONS]:
        sheet.note(label, f"{name}: {reason}")
    note_names(sheet, label, list(reasons)[_MOST_REASONS:])


@dataclass(frozen=True, slots=True, repr=False)
class Saved(Result):
    """What `checkpoint()` wrote."""

    name: str
    folder: str
    saved: list[str]
    skipped: dict[str, str]  # each name's reason
    caveats: dict[str, str]  # what a saved name lacks, such as its autograd graph
    size: int  # of the whole checkpoint
    bytes_written: int  # less what was on disk already
    seconds: float
    unreset: list[str] = field(default_factory=frameworks.lost_random_states)  # libraries

    def _fill(self, sheet: Sheet) -> None:
        sizes = f"{size_text(self.size)}, {size_text(self.bytes_written)} written"
        sheet.title(f"saved checkpoint {self.name}: {sizes} in {duration_text(self.seconds)}")
        note_names(sheet, "saved", self.saved)
        note_reasons(sheet, "skipped", self.skipped)
        note_reasons(sheet, "careful", self.caveats)
        note_unreset(sheet, self.unreset)
        sheet.note("folder", self.folder)


class _Save:
    def __init__(
        self, name: str, store: Store, namespace: dict[str, Any], progress: folder.Progress
    ) -> None:
        self.name = name
        self.store, self.namespace, self.progress = store, namespace, progress
        present = namespace.copy()
        self.values = {each: present[each] for each in names.users(namespace) if each in present}
        self.skipped: dict[str, str] = {}
        self.caveats: dict[str, str] = {}

    def _leave_out(self, name: str, error: Exception, culprit: object) -> None:
        """Unless a module has it under the same name, as after `from loguru import logger`."""
        value = self.values[name]
        for module, members in objects.homes(self.namespace, sorted(sys.modules, key=len)):
            if members.get(name) is value:
                self.values[name] = objects.Import(module, name)
                return
        self.skipped[name] = names.why_skipped(name, value, error, culprit)
        del self.values[name]

    def _try_pickling(self) -> Pickler | None:
        """A failure spoils the stream, so the names after it are only tried, to find the rest."""
        self.store.rewind()
        self.progress.begin(f"saving {self.name}", None)
        self.caveats = {}
        first = pickler = Pickler(self.store, self.namespace)
        for name in names.in_loading_order(self.values):
            try:
                pickler.buffers.caveat = None
                if id(self.values[name]) not in pickler.singletons:
                    objects.rehearse(name, self.values[name])
                pickler.dump((name, self.values[name]))
                if type(self.values[name]) is objects.Import:
                    self.caveats[name] = "it can't be saved, and will be imported again"
                elif pickler.buffers.caveat:
                    self.caveats[name] = pickler.buffers.caveat
            except (StoreError, MemoryError):
                raise
            except Exception as error:
                if first is pickler:
                    self.store.cut()  # raises if the store is what failed
                self._leave_out(name, error, pickler.latest)
                pickler = Pickler(_NOWHERE, self.namespace)
        return first if first is pickler else None

    def _write_stream(self) -> folder.About:
        store, state, pickler = self.store, setting.read_state(), None
        while pickler is None:
            pickler = Protection().call(self._try_pickling)
        pickler.dump(pandas.Sharing(pickler.buffers.frames))
        layout, buffers_at = pickler.buffers.lay_out(), store.cut()
        host = buffers_at + sum(size for size, _, _ in layout.regions)
        gpus = buffers.bytes_by_device(layout)
        self.progress.total = host + sum(size for _, size in gpus)
        pickler.buffers.write(store)
        table_at = store.cut()
        pickle.dump(layout, store, PROTOCOL)
        store.cut()
        pickle.dump(setting.capture(self.values.values(), pickler.sources, state), store, PROTOCOL)
        saved, skipped = list(self.values), dict(sorted(self.skipped.items()))
        return folder.About(time.time(), saved, skipped, host, gpus, buffers_at, table_at)

    def write(self) -> Saved:
        start, about = time.monotonic(), self._write_stream()
        size, written = self.store.cut(), self.store.commit(json.dumps(vars(about)))
        caveats = ties.to_modules(self.values, self.namespace) | self.caveats
        outcome = sorted(about.saved), about.skipped, dict(sorted(caveats.items()))
        return Saved(
            self.name, folder.location(), *outcome, size, written, time.monotonic() - start
        )


def save(name: str, namespace: dict[str, Any]) -> Saved:
    progress = folder.Progress()
    with folder.opened(f"save {name!r}", progress) as store:
        store.create(folder.encoded(name))
        try:
            return _Save(name, store, namespace, progress).write()
        except BaseException as error:
            clear_frames(error)  # or the traceback would hold every value
            raise
        finally:
            store.end()
            with contextlib.suppress(StoreError):  # another kernel is at work, and sweeps after
                store.sweep(False)


_mentioned: set[str] = set()


def checkpoint(name: str) -> Saved:
    """Saves the namespace to disk, under `.reclaim/` or `$RECLAIM_DIR`, for `restore(name)`.

    A name that can't be saved is listed in `.skipped` with the reason, and the rest is saved.
    Data that is on disk already is not written again. An earlier checkpoint of that name is
    replaced only once the new one is whole. Outside IPython it saves the caller's globals.
    """
    caller = sys._getframe(1)
    result = save(name, _frontend.current().namespace(caller))
    unseen = [each for each in result.skipped if each not in _mentioned]
    _mentioned.update(unseen)
    if unseen and not _bytecode.displays_result(caller):  # once, as it may be called in a loop
        folder.say(f"checkpoint {name!r} skipped {', '.join(unseen)}; its .skipped says why")
    return result
