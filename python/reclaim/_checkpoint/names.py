"""Which names a checkpoint covers, in what order, and why one was left out."""

from __future__ import annotations

import collections
import re
import types
from collections.abc import Iterator
from typing import Any

from reclaim import _bytecode, _core, _frontend
from reclaim._checkpoint.files import Refused
from reclaim._checkpoint.instances import ATOMS
from reclaim._checkpoint.pickler import Unsavable
from reclaim._names import is_tools

# What Python and IPython bind.
_NOT_THE_USERS = re.compile(
    r"_exit_code|__(name|doc|package|loader|spec|builtins?|file|cached|path|session|annotate"
    r"|(conditional_)?annotations|warningregistry)__"
)
_RUN_AT_LOAD = (
    *("__setstate__", "__new__", "__hash__", "__eq__", "__getattr__", "__setattr__"),
    *("__setitem__", "__reduce__", "__reduce_ex__"),
)
_MOST_SEARCHED = 20_000


def users(namespace: dict[str, Any]) -> list[str]:
    managed = _frontend.current().stash(namespace).names
    return [
        name
        for name in list(namespace)
        if type(name) is str
        and not (name in managed or _NOT_THE_USERS.fullmatch(name) or is_tools(name))
    ]


def _needed_at_load(values: dict[str, Any]) -> set[str]:
    """The globals that classes with a hand in their own unpickling refer to."""
    needed: set[str] = set()
    for kind in values.values():
        members = _core.instance_dict(kind) if issubclass(type(kind), type) else {}
        if not members.keys().isdisjoint(_RUN_AT_LOAD):
            methods = (m.__func__ if type(m) is staticmethod else m for m in members.values())
            for method in methods:
                if type(method) is types.FunctionType:
                    needed.update(_bytecode.globals_used(method.__code__))
    return needed


def in_loading_order(values: dict[str, Any]) -> list[str]:
    """Names are bound as they load, so what a `__setstate__` may need comes first."""
    needed = _needed_at_load(values)

    def rank(name: str) -> int:
        kind = type(values[name])
        if kind in ATOMS or issubclass(kind, types.ModuleType):
            return 0
        if issubclass(kind, (type, types.FunctionType, types.BuiltinFunctionType)):
            return 1
        return 2 if name in needed else 3

    return sorted(values, key=rank)


def _steps(value: Any) -> Iterator[tuple[str, Any]]:
    if issubclass(type(value), dict):
        yield from ((f"[{key!r}]", item) for key, item in dict.items(value) if type(key) in ATOMS)
    elif type(value) in (list, tuple):
        yield from ((f"[{at}]", item) for at, item in enumerate(value[:_MOST_SEARCHED]))
    elif not issubclass(type(value), types.ModuleType):
        yield from ((f".{key}", item) for key, item in _core.instance_dict(value).items())


def _path_to(culprit: object, name: str, value: object) -> str | None:
    pending, seen = collections.deque([(name, value)]), {id(value)}
    while pending and len(seen) < _MOST_SEARCHED:
        path, holder = pending.popleft()
        for step, item in _steps(holder):
            if item is culprit:
                return path + step
            if type(item) not in ATOMS and id(item) not in seen:
                seen.add(id(item))
                pending.append((path + step, item))
    return None


def cause(error: BaseException) -> str:
    try:
        text = str(error).strip().partition("\n")[0][:300]
    except Exception:
        text = ""
    return text if isinstance(error, Refused) else f"{type(error).__name__}: {text}".rstrip(": ")


def why_skipped(name: str, value: object, error: Exception, culprit: object) -> str:
    if isinstance(error, RecursionError) or isinstance(error.__cause__, RecursionError):
        return "it is nested too deeply for pickle"
    text = cause(error)
    native = re.fullmatch(r"TypeError: cannot pickle '(.+)' object", text)
    if not native and not isinstance(error, Unsavable):
        return text
    what = f"a {native[1]}, which can't be pickled" if native else str(error)
    path = "it" if culprit is value else _path_to(culprit, name, value)
    return f"{path} is {what}" if path else f"it holds {what}"
