"""What makes a trial the same as one in a log: a digest of the function's name and the values.

The log's own copy of the values won't do: a tuple comes back as a list, and a class as its name.
In any doubt two digests differ, which costs a trial but skips none.
"""

from __future__ import annotations

import collections
import contextlib
import dis
import enum
import functools
import hashlib
import inspect
import os
import pickle
from collections.abc import Callable
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from reclaim import _core

_AS_THEY_ARE = frozenset({str, int, float, tuple, list})  # nearly all that is met
_CONSTANTS = (type(None), bool, int, float, str, bytes, enum.Enum, os.PathLike, type, FunctionType)


def _members(kind: type) -> dict[str, Any]:
    """What a class's body has set, with the function behind each kind of method."""
    found = {}
    for name, value in vars(kind).items():
        if isinstance(value, staticmethod | classmethod):
            value = value.__func__
        elif isinstance(value, property | functools.cached_property):
            value = value.fget if isinstance(value, property) else value.func
        pythons = name.startswith(("__", "_abc_")) or inspect.ismemberdescriptor(value)
        is_annotations = name == "__annotate_func__"  # from 3.14 on; it holds the class's dict
        if (type(value) is FunctionType and not is_annotations) or not pythons:
            found[name] = value
    return found


class _Digester(pickle.Pickler):
    """Pickles into a hash, less all that differs from one process to the next."""

    def __init__(self) -> None:
        self.hash = hashlib.blake2b(digest_size=10)
        super().__init__(SimpleNamespace(write=self.hash.update), protocol=4)
        self.fast = True  # no memo, which would tell equal objects from identical ones
        self._seen: dict[int, int] = {}

    def _definition(self, value: Any) -> tuple[Any, ...]:
        if id(value) in self._seen:
            return (self._seen[id(value)],)
        self._seen[id(value)] = len(self._seen)
        if isinstance(value, type):
            return value.__qualname__, value.__bases__, _members(value)
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__qualname__, value.__code__, value.__defaults__, value.__kwdefaults__, cells

    def persistent_id(self, value: Any) -> Any:
        kind = type(value)
        if type(kind) is type and kind in _AS_THEY_ARE:  # a metaclass may make it unhashable
            return None
        if kind in (set, frozenset):
            return "set", sorted(map(_digest, value))
        if kind is dict and all(type(key) is str for key in value):
            return "dict", [(key, value[key]) for key in sorted(value)]
        if kind is CodeType:
            return "code", value.co_code, value.co_consts, value.co_names
        if kind is ModuleType:
            return "module", value.__name__
        if kind is FunctionType or isinstance(value, type):  # a name may not say which it is
            unnamed = value.__module__ == "__main__" or "<" in value.__qualname__
            return self._definition(value) if unnamed else None
        if hasattr(kind, "__dlpack__") and hasattr(kind, "detach"):  # its pickle has an address
            return "tensor", value.detach().cpu().numpy()
        return None


def _digest(value: Any) -> str:
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        value = value.item()
    digester = _Digester()
    digester.dump(value)
    return digester.hash.hexdigest()


def _digest_or_none(value: Any) -> str | None:
    try:
        return _digest(value)
    except Exception:  # it can't be pickled, or holds itself
        return None


def title_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def version_of(function: Any) -> str:
    """Changes when the function's own code is edited."""
    while isinstance(function, functools.partial):
        function = function.func
    parts = [getattr(inspect.unwrap(function), name, None) for name in ("__code__", "__defaults__")]
    return "v" + (_digest_or_none(parts) or _digest(parts[0]))[:8]


def _is_constant(value: Any) -> bool:
    return all(map(_is_constant, value)) if type(value) is tuple else isinstance(value, _CONSTANTS)


def _settings(function: Any) -> dict[str, Any]:
    """What tells `make_train("vit")` from `make_train("resnet")`: the constants in a closure, or
    in a method's object. One that the code assigns to is its state, and no setting.
    """
    owner = function.__self__ if isinstance(function, MethodType) else function
    if type(owner) is FunctionType:
        writers, values = [owner], {}
        for name, cell in zip(owner.__code__.co_freevars, owner.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it is not bound
                values[name] = cell.cell_contents
    else:
        members = (pair for kind in type(owner).__mro__ for pair in _members(kind).items())
        writers = [f for name, f in members if type(f) is FunctionType and "init__" not in name]
        values = _core.instance_dict(owner)
    steps = (step for writer in writers for step in dis.get_instructions(writer))
    state = {step.argval for step in steps if step.opname in ("STORE_DEREF", "STORE_ATTR")}
    constants = {k: v for k, v in values.items() if k not in state and _is_constant(v)}
    return {name: getattr(value, "__qualname__", value) for name, value in constants.items()}


def _named(function: Any) -> Any:
    if isinstance(function, functools.partial):
        return _named(function.func), function.args, function.keywords
    name = getattr(function, "__qualname__", type(function).__qualname__)
    code = function.__code__ if name.endswith("<lambda>") else None
    return name, code, _settings(inspect.unwrap(function))


def keys(function: Callable[..., Any], trials: list[dict[str, Any]]) -> list[str | None]:
    """One for each trial, and None where there is no telling. A repeat has its own."""
    values = {id(value): value for params in trials for value in params.values()}
    digests = {address: _digest_or_none(value) for address, value in values.items()}
    named = _digest_or_none(_named(function))
    seen = collections.Counter[str]()
    found: list[str | None] = []
    for params in trials:
        parts = {name: digests[id(value)] for name, value in params.items()}
        key = _digest((named, parts))
        seen[key] += 1
        # The letter keeps a spreadsheet from taking it for a number.
        found.append(f"t{key}-{seen[key]}" if named and all(parts.values()) else None)
    return found
