"""The standard library's objects that pickle refuses, or that it would copy though they are one
of a kind. Checkpoints refer to this file's public functions by name.
"""

from __future__ import annotations

import gc
import importlib
import pickle
import sys
import types
import weakref
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import cloudpickle

from reclaim import _core
from reclaim._checkpoint.buffers import Loading, Saving
from reclaim.frameworks.pickling.base import Claim, Reduced

# A copy would be cut off from its library: `from random import shuffle` is a method of the first.
SINGLETONS = (
    *(("random", "_inst"), ("numpy.random.mtrand", "_rand"), ("torch", "default_generator")),
    *(("sys", "stdin"), ("sys", "stdout"), ("sys", "stderr"), ("os", "environ")),
    ("matplotlib", "rcParams"),
)

# A copy of these would read, write, close or remove what belongs to the original.
HANDLES = {
    ("_io", "_IOBase"): "a file handle",
    ("shelve", "Shelf"): "a shelf, which is a file",
    ("dbm.dumb", "_Database"): "a database file",
    ("weakref", "finalize"): "a finalizer, such as a temporary folder's",
    ("multiprocessing.connection", "_ConnectionBase"): "a connection",
    ("multiprocessing.shared_memory", "SharedMemory"): "shared memory",
    ("ipywidgets", "Widget"): "a widget",
    ("IPython", "InteractiveShell"): "the IPython shell",
    ("reclaim._runs", "Handle"): "an experiment's handle",
}

# Each kind of view, and what makes one of a dict.
DICT_VIEWS: dict[type, Any] = {
    type(make(kind())): make
    for kind in (dict, OrderedDict)
    for make in (kind.keys, kind.values, kind.items)
} | {types.MappingProxyType: types.MappingProxyType}

_NO_HOMES = ("__main__", "__mp_main__", "builtins")


def global_of(module: str, name: str) -> Any:
    return _core.instance_dict(sys.modules.get(module)).get(name)


def imported(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


class Import:
    """Stands in for a value that is to be imported again."""

    def __init__(self, module: str, name: str) -> None:
        self._arguments = module, name

    def __reduce__(self) -> Reduced:
        return imported, self._arguments


def homes(namespace: dict[str, Any], modules: Iterable[str]) -> Iterable[tuple[str, Any]]:
    """The globals of those modules that a new process could import."""
    for module in modules:
        names = _core.instance_dict(sys.modules.get(module))
        if names is not namespace and names.get("__spec__") and module not in _NO_HOMES:
            yield module, names


def rehearse(name: str, value: object) -> None:
    """Raises for an installed package's own object that pickles, and then doesn't load.

    `import *` brings many objects that nobody meant to be pickled.
    """
    package = _core.instance_dict(sys.modules.get(str(type(value).__module__).partition(".")[0]))
    is_installed = "-packages" in str(package.get("__file__"))
    if is_installed and package.get(name) is value and not isinstance(value, type):
        pickle.loads(cloudpickle.dumps(value))


def sentinel(kind: type, module: str, name: str) -> Any:
    """An object that is nothing but its identity, such as dataclasses.MISSING."""
    try:
        return imported(module, name)
    except (ImportError, AttributeError):
        return object.__new__(kind)


class _Gone:
    pass


def make_weak(is_proxy: bool, *target: object) -> Any:
    value = target[0] if target else _Gone()
    return weakref.proxy(value) if is_proxy else weakref.ref(value)


def reduce_weak(weak: Any) -> Reduced:
    is_proxy, target = type(weak) is not weakref.ref, _core.referent(weak)
    if not is_proxy and weak.__callback__ is not None:
        return NotImplemented  # type: ignore[no-any-return]
    return make_weak, (is_proxy,) if target is None else (is_proxy, target)


def reduce_weak_dict(mapping: Any) -> Reduced:
    return type(mapping), (), None, None, iter(list(mapping.items()))


def reduce_dict_view(view: object) -> Reduced:
    return DICT_VIEWS[type(view)], tuple(gc.get_referents(view))


def make_view(loading: Loading, number: int, size: int, form: Any, readonly: bool) -> memoryview:
    region, offset, _ = loading.place(number)
    view: memoryview = memoryview(region.lend())[offset : offset + size].cast(*form)
    return view.toreadonly() if readonly else view


def reduce_view(view: Any, saving: Saving) -> Reduced:
    if not view.nbytes:
        return memoryview, (b"",)
    view = view if view.c_contiguous else memoryview(view.tobytes()).cast(view.format, view.shape)
    view.cast("B").cast(view.format, view.shape)  # raises now, if it would at the restore
    number = saving.add(_core.address_of(view), view.nbytes, Claim.NONE, None, view)
    return make_view, (saving, number, view.nbytes, (view.format, view.shape), view.readonly)
