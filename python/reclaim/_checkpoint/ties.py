"""Ties that a restore cuts, since only one of their ends comes back as a copy."""

from __future__ import annotations

import collections
import enum
import gc
import sys
import types
from collections.abc import Iterator
from typing import Any

from reclaim._checkpoint import objects
from reclaim._checkpoint.instances import ATOMS

_MOST_SEARCHED = 100_000
_NOT_THE_USERS = {*sys.stdlib_module_names, "reclaim"}
_NO_STATE = (
    *(*ATOMS, type, enum.Enum, types.ModuleType, types.FunctionType, types.BuiltinFunctionType),
    types.CodeType,
)
# These lead to everything, or are the same ones after a restore.
_HUBS = ("traitlets.config", "Configurable"), ("ipywidgets", "Widget"), ("logging", "Logger")


def _has_state(value: object) -> bool:
    """A copy of a path or a dtype is as good as the original."""
    hashing: object = type(value).__hash__
    is_mutable = hashing is None or (hashing is object.__hash__ and gc.is_tracked(value))
    return is_mutable and not issubclass(type(value), _NO_STATE)


def to_modules(values: dict[str, Any], namespace: dict[str, Any]) -> dict[str, str]:
    """A caveat for each name that one of the user's own modules has too."""
    found = {}
    for module, members in objects.homes(namespace, list(sys.modules)):
        is_installed = "-packages" in str(members.get("__file__") or "-packages")
        if is_installed or module.partition(".")[0] in _NOT_THE_USERS:
            continue
        for name in members.keys() & values.keys():
            if members.get(name) is values[name] and _has_state(values[name]):
                found[name] = f"it will come back as a copy, which module {module} doesn't see"
    return found


def _within(roots: dict[str, Any], namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The objects that these names lead to, the nearest first, each with one such name."""
    pending, seen = collections.deque(roots.items()), {id(namespace)}
    seen.update(
        id(objects.global_of(*home)) for home in objects.SINGLETONS
    )  # they stay as they are
    ends: Any = _NO_STATE, *(objects.global_of(*home) or () for home in _HUBS)
    while pending:
        name, value = pending.popleft()
        if id(value) not in seen and not issubclass(type(value), ends):
            seen.add(id(value))
            yield name, value
            room = _MOST_SEARCHED - len(seen) - len(pending)
            if room > 0 and not (type(value) in (list, dict) and len(value) > room):
                pending += ((name, part) for part in gc.get_referents(value))


def to_old_state(skipped: list[str], saved: list[str], namespace: dict[str, Any]) -> dict[str, str]:
    """A caveat for each skipped name that holds the value of a saved one, or a tensor of it."""
    left = {name: namespace[name] for name in skipped if name in namespace}
    if not left:
        return {}
    replaced = {name: namespace[name] for name in saved if name in namespace}
    owners = {id(value): name for name, value in replaced.items() if _has_state(value)}
    if tensor := objects.global_of("torch", "Tensor"):
        held = _within(replaced, namespace)
        owners = {id(each): name for name, each in held if issubclass(type(each), tensor)} | owners
    found = {}
    for name, value in left.items():
        parts = (id(each) for _, each in _within({name: value}, namespace))
        if owner := next((owners[part] for part in parts if part in owners), None):
            found[name] = f"it is still tied to the old {owner}, and not to the restored one"
    return found
