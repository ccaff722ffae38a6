"""The trials that a call asks for. All are checked before the first one runs."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Set
from typing import Any

from reclaim._errors import UsageError, suggest

_MOST_TRIALS = 100_000
_SHAPES = "a dict of lists such as {'lr': [0.1, 0.01]}, or a list of dicts"


def _some(values: Iterable[Any]) -> list[Any]:
    return list(itertools.islice(values, _MOST_TRIALS + 1))


def _choices(name: str, values: Any) -> list[Any]:
    """What is not plainly a list of values, such as text or a data set, is one value."""
    is_array = hasattr(values, "__array__") and not hasattr(values, "columns")
    dimensions = getattr(values, "ndim", 0) if is_array else 0
    if dimensions > 1:
        raise UsageError(
            f"{name!r} has {dimensions} dimensions. Put it in a list to pass it whole."
        )
    if not dimensions and not isinstance(
        values, list | tuple | range | Set | MappingView | Iterator
    ):
        return [values]
    choices = _some(values)
    if not choices:
        raise UsageError(f"{name!r} has no values to try.")
    return choices


def expand(grid: object) -> list[dict[str, Any]]:
    if isinstance(grid, Mapping):
        choices = [_choices(name, values) for name, values in grid.items()]
        count = math.prod(map(len, choices))
        trials: Iterable[Any] = (
            dict(zip(grid, values, strict=True)) for values in itertools.product(*choices)
        )
    elif isinstance(grid, Iterable) and not isinstance(grid, str):
        trials = _some(grid)
        count = len(trials)
    else:
        raise UsageError(f"the parameters are {_SHAPES}, not {grid!r:.60}.")
    if count > _MOST_TRIALS:
        raise UsageError(f"a sweep has at most {_MOST_TRIALS:,} trials. Give a sample, as a list.")
    trials = list(trials)
    for params in trials:
        if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
            raise UsageError(f"the parameters are {_SHAPES}, but one trial is {params!r:.60}.")
    return [dict(params) for params in trials]


def _accepted(signature: inspect.Signature) -> tuple[list[str], bool]:
    """The names that it takes, and whether it takes any other."""
    every = signature.parameters.values()
    names = [
        each.name for each in every if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    ]
    return names, any(each.kind is each.VAR_KEYWORD for each in every)


def check(function: Callable[..., Any], title: str, trials: list[dict[str, Any]]) -> None:
    """A decorator that passes everything on may supply arguments too, so the function inside it
    can only tell which names are unknown.
    """
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise UsageError(f"{title}() is async or a generator. Give a plain function.")
    try:
        outer, inner = (inspect.signature(function, follow_wrapped=way) for way in (False, True))
    except (TypeError, ValueError):  # it is native
        return
    known, is_open = _accepted(outer)
    if is_open:
        more, is_open = _accepted(inner)
        known += more
    for names in dict.fromkeys(map(tuple, trials)):
        for name in () if is_open else (name for name in names if name not in known):
            hint = suggest(name, known) or f" It takes: {', '.join(known) or 'none by name'}."
            raise UsageError(f"{title}() has no parameter {name!r}.{hint}")
        try:
            outer.bind(**dict.fromkeys(names))
        except TypeError as problem:
            raise UsageError(f"can't call {title}({', '.join(names)}): {problem}.") from None
