"""Instances that pickle saves without complaint, and then can't load, or loads wrongly.

Checkpoints refer to this file's public functions by name.
"""

from __future__ import annotations

import copyreg
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from reclaim import _core
from reclaim.frameworks.pickling.base import Reduced

ATOMS = (type(None), bool, int, float, str, bytes)
NEW_OBJECT = vars(copyreg)["__newobj__"]


def member(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)


def is_bare(reduced: Reduced) -> bool:
    """Whether the object is made with no arguments."""
    return reduced[0] is NEW_OBJECT and len(reduced[1]) == 1


def make_exception(kind: Any, arguments: tuple[Any, ...]) -> Any:
    native: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    error = native.__new__(kind, *arguments)
    native.__init__(error, *arguments)
    return error


def _exception(reduced: Reduced) -> Reduced:
    """Its __init__ need not take what it passed on as `args`."""
    return make_exception, reduced[:2], *reduced[2:]


def set_state(target: object, state: Any) -> None:
    attributes, slots = state if type(state) is tuple else (state, {})
    if attributes:
        object.__getattribute__(target, "__dict__").update(attributes)
    for name, value in slots.items():
        object.__setattr__(target, name, value)


def _wrapper(reduced: Reduced) -> Reduced:
    """While it is still empty, its __getattr__ may recurse for ever, and its __setattr__ refuse."""
    return (*reduced, set_state) if len(reduced) == 5 else reduced


def make_seeded(kind: Any, attributes: dict[str, Any]) -> Any:
    value = kind.__new__(kind)
    set_state(value, attributes)
    return value


def _hashed(reduced: Reduced) -> Reduced:
    """In a cycle, it joins a set before it has its state. What it hashes is usually plain."""
    if not is_bare(reduced) or len(reduced) < 3 or type(reduced[2]) is not dict:
        return reduced
    plain = {name: value for name, value in reduced[2].items() if _is_plain(value)}
    return make_seeded, (reduced[1][0], plain), *reduced[2:]


def _is_plain(value: Any) -> bool:
    return all(type(item) in ATOMS for item in (value if type(value) is tuple else [value]))


def adopt_state(target: object, attributes: dict[str, Any]) -> None:
    try:
        object.__setattr__(target, "__dict__", attributes)
    except (AttributeError, TypeError):  # a native class that keeps its own
        set_state(target, attributes)


def _references(reduced: Reduced) -> int:
    return sys.getrefcount(reduced[2])


class _Private:
    def __init__(self) -> None:
        self.attribute = None


_PRIVATE = _Private()
_UNSHARED = _references(_PRIVATE.__reduce_ex__(2))  # type: ignore[arg-type]


def shares_its_dict(value: object, reduced: Reduced) -> bool:
    """As after `config = vars(args)`, or `self.__dict__ = self`. Pickle would fill a new one."""
    if len(reduced) != 5 or reduced[2] is None or _references(reduced) <= _UNSHARED:
        return False
    return reduced[2] is _core.instance_dict(value) and not member(type(value), "__setstate__")


def amendments(kind: type) -> list[Callable[[Reduced], Reduced]]:
    """Those that its instances need. A class that sees to its own pickling needs none."""
    own = {
        name
        for name in ("__reduce__", "__reduce_ex__", "__init__", "__hash__", "__setattr__")
        if type(member(kind, name)) is FunctionType
    }
    if own & {"__reduce__", "__reduce_ex__"}:
        return []
    if issubclass(kind, BaseException):
        return [_exception] if "__init__" in own else []
    if member(kind, "__setstate__"):
        return []
    intercepts = member(kind, "__getattr__") or "__setattr__" in own
    needs = (_hashed, "__hash__" in own), (_wrapper, intercepts)
    return [amend for amend, is_needed in needs if is_needed]
