"""Type parameters and `type` aliases. From Python 3.12 on, pickle can only look them up by name.

Those of the newer syntax may refer to themselves, or to the class that they belong to. Only that
syntax puts off evaluating them, so they are made by running it, over a list that is filled later.
Checkpoints refer to this file's public functions by name.
"""

from __future__ import annotations

import sys
import typing
from collections.abc import Callable
from typing import Any

from reclaim._checkpoint.objects import global_of
from reclaim.frameworks.pickling.base import Reduced, with_state

_STARS = {"TypeVar": "", "TypeVarTuple": "*", "ParamSpec": "**"}
_VARIANCES = ("covariant", "contravariant", "infer_variance")


def evaluated(module: str, statement: str, expression: str, parts: list[Any]) -> Any:
    scope = {"__name__": module, "__parts": parts, "__typing": typing}
    exec(statement, scope)
    return eval(expression, scope)


def fill(target: object, lists: tuple[list[Any], list[Any]]) -> None:
    lists[0].extend(lists[1])


def _lazily(value: Any, statement: str, expression: str, parts: list[Any]) -> Reduced:
    later: list[Any] = []
    recipe = evaluated, (value.__module__, statement, expression, later)
    return with_state(recipe, fill, (later, parts))


def _call(value: Any, *arguments: object, **options: object) -> Reduced:
    """Made as if in its own module, which it takes from its caller."""
    call = f"__typing.{type(value).__name__}(*__parts[0], **__parts[1])"
    return evaluated, (value.__module__, "", call, [(value.__name__, *arguments), options])


def _parameter(value: Any) -> Reduced:
    bound, constraints = getattr(value, "__bound__", None), getattr(value, "__constraints__", ())
    default = [value.__default__] if getattr(value, "has_default", bool)() else []
    if value.__module__ != "typing":  # a call made it
        options: dict[str, Any] = {v: True for v in _VARIANCES if getattr(value, f"__{v}__", False)}
        options |= {"bound": bound} if type(value) is typing.TypeVar else {}
        options |= {"default": default[0]} if default else {}
        return _call(value, *constraints, **options)
    text = _STARS[type(value).__name__] + value.__name__
    if constraints:
        text += ": (*__parts[0],)"
    elif bound is not None:
        text += ": __parts[0]"
    text += " = __parts[1]" if default else ""
    parts = [constraints or bound, *default]
    return _lazily(value, f"def holder[{text}](): pass", "holder.__type_params__[0]", parts)


def _alias(value: Any) -> Reduced:
    if value.__type_params__ or not value.__name__.isidentifier():
        return _call(value, value.__value__, type_params=value.__type_params__)
    name = value.__name__
    return _lazily(value, f"type {name} = __parts[0]", name, [value.__value__])


def _unless_imported(reduce: Callable[[Any], Reduced]) -> Callable[[Any], Any]:
    def choose(value: Any) -> Any:
        module, name = value.__module__, value.__name__
        return name if module != "__main__" and global_of(module, name) is value else reduce(value)

    return choose


REDUCERS: dict[Any, Callable[[Any], Any]] = {}
if sys.version_info >= (3, 12):
    REDUCERS = {vars(typing)[kind]: _unless_imported(_parameter) for kind in _STARS} | {
        typing.TypeAliasType: _unless_imported(_alias),
        typing.ParamSpecArgs: lambda value: (getattr, (value.__origin__, "args")),
        typing.ParamSpecKwargs: lambda value: (getattr, (value.__origin__, "kwargs")),
    }
