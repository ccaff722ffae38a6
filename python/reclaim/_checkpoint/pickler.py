"""The pickler: cloudpickle's, with a better way for each kind of object that needs one."""

from __future__ import annotations

import functools
import importlib
import io
import pickle
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

import cloudpickle

from reclaim import _core
from reclaim._checkpoint import definitions, generics, instances, objects, subclasses
from reclaim._checkpoint.buffers import Saving
from reclaim.frameworks import pickling
from reclaim.frameworks.pickling.base import Reduced

PROTOCOL = 5
_CACHED = type(functools.cache(id))
_EXACT: dict[Any, Callable[[Any], Reduced]] = {
    functools.cached_property: definitions.reduce_cached_property,
    **dict.fromkeys((weakref.ref, *weakref.ProxyTypes), objects.reduce_weak),
    **dict.fromkeys(objects.DICT_VIEWS, objects.reduce_dict_view),
    weakref.WeakKeyDictionary: objects.reduce_weak_dict,
    weakref.WeakValueDictionary: objects.reduce_weak_dict,
    **generics.REDUCERS,
}


class Unsavable(pickle.PicklingError):
    """Its text says what the object is."""


def known_objects(namespace: dict[str, Any], buffers: object) -> tuple[Any, ...]:
    """Those that a pickle refers to by position, from -1 down."""
    return buffers, namespace, sys.path, sys.modules


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Each dump() is one name. Later ones refer to the objects of earlier ones."""

    def __init__(self, file: object, namespace: dict[str, Any]) -> None:
        super().__init__(file, PROTOCOL)
        self.namespace = namespace
        self.buffers = Saving()
        self.sources: set[str] = set()  # the files of the code that was saved
        self.latest: object = None  # after a failure, most likely its cause
        known = known_objects(namespace, self.buffers)
        self.persistent_id = _core.persistent_id(known, self.buffers.add_bytes)
        self._ways: dict[int, tuple[type, Callable[[Pickler, Any], Any]]] = {}
        self.singletons = {id(objects.global_of(*home)): home for home in objects.SINGLETONS}
        self._scopes = definitions.ClassScopes()
        self._globals: dict[type, dict[int, tuple[str, str]]] = {}

    def reducer_override(self, value: Any) -> Any:
        self.latest, kind = value, type(value)
        if id(value) in self.singletons:
            return objects.imported, self.singletons[id(value)]
        if id(kind) not in self._ways:
            self._ways[id(kind)] = kind, self._choose(kind)
        return self._ways[id(kind)][1](self, value)

    def _choose(self, kind: type) -> Callable[[Pickler, Any], Any]:
        if issubclass(kind, type):
            return Pickler._class
        if kind is types.FunctionType:
            return Pickler._function
        if kind is types.CellType:
            return lambda self, value: definitions.reduce_cell(value, self._scopes)
        if kind is types.CodeType:
            return Pickler._code
        if kind in _EXACT:
            return lambda self, value: _EXACT[kind](value)
        reduce = objects.reduce_view if kind is memoryview else pickling.reducer_for(kind)
        if reduce:
            return lambda self, value: reduce(value, self.buffers)
        for home, what in objects.HANDLES.items():
            handle = objects.global_of(*home)
            if handle and issubclass(kind, handle) and kind not in (io.BytesIO, io.StringIO):
                return functools.partial(Pickler._refuse, what=what)
        if kind in self.dispatch_table:
            return Pickler._pass
        if rebuild := subclasses.reducer_for(kind):
            return lambda self, value: rebuild(value)
        amendments = instances.amendments(kind)
        return lambda self, value: self._instance(value, amendments)

    def _pass(self, value: object) -> Any:
        return NotImplemented

    def _refuse(self, value: object, what: str) -> Any:
        raise Unsavable(what)

    def _code(self, code: types.CodeType) -> Reduced:
        self.sources.add(code.co_filename)
        return definitions.reduce_code(code)

    def _function(self, function: types.FunctionType) -> Any:
        return super().reducer_override(function)

    def _dynamic_function_reduce(self, function: types.FunctionType) -> Any:
        """cloudpickle calls it for a function that can't be imported."""
        ours = definitions.reduce_function(function, self.namespace)
        return ours or super()._dynamic_function_reduce(function)

    def _class(self, kind: type) -> Any:
        theirs = super().reducer_override(kind)
        if theirs is NotImplemented or len(theirs) == 2:
            return theirs
        return definitions.reduce_class(kind, self.buffers, theirs)

    def _instance(self, value: Any, amendments: list[Callable[[Reduced], Reduced]]) -> Any:
        if issubclass(type(value), types.ModuleType):  # a lazy one, as many large libraries have
            name = _core.instance_dict(value).get("__name__", "")
            if sys.modules.get(name) is value:
                return importlib.import_module, (name,)
        reduced = value.__reduce_ex__(PROTOCOL)
        if isinstance(reduced, str):
            return self._global(value, reduced)
        if instances.is_bare(reduced) and all(part is None for part in reduced[2:]):
            home = self._home(value)
            return (objects.sentinel, (type(value), *home)) if home else reduced
        is_shared = instances.shares_its_dict(value, reduced)
        for amend in amendments:
            reduced = amend(reduced)
        return (*reduced[:5], instances.adopt_state) if is_shared else reduced

    def _global(self, value: Any, name: str) -> Any:
        """It asks to be looked up by name, but a new kernel won't have that name."""
        module = getattr(value, "__module__", "")
        if module != "__main__" and "<locals>" not in name:
            return name
        if type(value) is _CACHED:
            return definitions.reduce_cached(value)
        if not _core.instance_dict(value) and type(value).__module__ != module:
            raise Unsavable(f"a {type(value).__name__} that was defined here")
        return instances.NEW_OBJECT, (type(value),), vars(value)

    def _home(self, value: object) -> tuple[str, str] | None:
        """The module and name of a global that is this very object."""
        kind = type(value)
        if kind not in self._globals:
            modules = list(sys.modules) if kind is object else [kind.__module__]
            self._globals[kind] = {
                id(each): (module, name)
                for module, names in objects.homes(self.namespace, modules)
                for name, each in list(names.items())
                if type(each) is kind
            }
        return self._globals[kind].get(id(value))
