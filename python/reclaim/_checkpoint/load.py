"""Loading a checkpoint's names into a namespace: all of them, or nothing changes."""

from __future__ import annotations

import functools
import gc
import pickle
import sys
from typing import Any

from reclaim import _core
from reclaim._checkpoint import buffers, names, setting
from reclaim._checkpoint.files import Protection, Refused
from reclaim._checkpoint.folder import PYTHON, About
from reclaim._checkpoint.pickler import known_objects
from reclaim._checkpoint.salvage import Salvager
from reclaim._errors import clear_frames
from reclaim._oom import is_oom

_Outcome = tuple[dict[str, Any], dict[str, str]]  # the values, and why the others are missing


class Unloadable(Exception):
    """Its argument has the reason for each name that could not be rebuilt."""


class _Unpickler(pickle.Unpickler):
    """A subclass, so that it can be given a persistent_load."""


class Load:
    def __init__(self, store: _core.Store, about: About, namespace: dict[str, Any]) -> None:
        self._store, self._about, self._namespace = store, about, namespace
        store.seek(about.table_at)
        self._layout: buffers.Layout = pickle.load(store)
        self._setting: setting.Setting = pickle.load(store)

    def _attempt(self, unpickler: Any, moved: dict[int, str]) -> dict[str, Any]:
        """Binds each name as it loads, since a `__setstate__` from a cell may use those before."""
        store, namespace = self._store, self._namespace
        store.seek(self._about.buffers_at)
        loading = buffers.Loading(store, self._layout, moved)
        known = known_objects(namespace, loading)
        unpickler.persistent_load = lambda n: known[-1 - n] if n < 0 else loading.place(n)[0].owner
        if namespace.get("__name__") == "__main__":  # in a module, its classes are looked up
            for name in self._about.saved:
                namespace.pop(name, None)  # so that no code can change the old value
        store.seek(0)
        values = {}
        for _ in self._about.saved:
            name, value = unpickler.load()
            namespace[name] = values[name] = value
        unpickler.load()
        return values

    def _salvage(self, moved: dict[int, str], partial: bool) -> _Outcome:
        salvager = Salvager(self._store)
        values = self._attempt(salvager, moved)
        spoiled = salvager.spoiled()
        errors = {name: spoiled[id(each)] for name, each in values.items() if id(each) in spoiled}
        if salvager.failures and not errors:
            raise salvager.failures[0][1]
        reasons = {name: names.cause(error) for name, error in errors.items()}
        if not partial and not all(isinstance(error, Refused) for error in errors.values()):
            raise Unloadable(reasons)
        return {name: value for name, value in values.items() if name not in errors}, reasons

    def _values(self, moved: dict[int, str], partial: bool, before: dict[str, Any]) -> _Outcome:
        try:
            return self._attempt(_Unpickler(self._store), moved), {}
        except Exception as error:
            if isinstance(error, _core.StoreError) or is_oom(error):
                raise
            self._undo(before, error)
        return self._salvage(moved, partial)

    def _put_back(self, before: dict[str, Any]) -> None:
        if before:  # or else it was moved there already, for lack of memory
            _core.replace_items(self._namespace, before)

    def _undo(self, before: dict[str, Any], error: BaseException) -> None:
        """Also frees what was loaded, while its finalizers are still kept from the files."""
        self._put_back(before)
        clear_frames(error)
        gc.collect()

    def run(self, moved: dict[int, str], partial: bool, before: dict[str, Any]) -> dict[str, str]:
        """Binds the saved names, and returns why any was not. `before` is the namespace now."""
        path, state, protection = list(sys.path), setting.read_state(), Protection()
        try:
            setting.prepare(self._setting, self._about.python == PYTHON)
            values, failed = protection.call(lambda: self._values(moved, partial, before))
            setting.set_state(self._setting.state)
            ordered = {name: values[name] for name in self._about.saved if name in values}
            _core.replace_items(self._namespace, before | ordered)
        except BaseException as error:
            try:
                protection.call(functools.partial(self._undo, before, error))
            except MemoryError:
                self._put_back(before)  # which needs none
                raise
            sys.path[:] = path
            setting.set_state(state)
            raise
        return failed
