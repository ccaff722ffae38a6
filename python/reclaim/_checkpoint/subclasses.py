"""Subclasses of built-in types, which pickle rebuilds through methods that they may have changed.

Their `__new__`, `__init__`, `__setitem__` or `append` would fail, or do its work a second time.
Checkpoints refer to this file's public functions by name.
"""

from __future__ import annotations

import collections
import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from reclaim import _core
from reclaim._checkpoint import instances
from reclaim._checkpoint.instances import member
from reclaim.frameworks.pickling.base import Reduced, with_state

_MAPPINGS = (dict, collections.OrderedDict, collections.defaultdict)
_CONTAINERS = (*_MAPPINGS, list, set, collections.deque)
_VALUES = (str, bytes, int, float, tuple)
_PICKLING = (
    *("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"),
    *("__getnewargs__", "__getnewargs_ex__"),
)
_BUILDING = ("__init__", "__setitem__", "__iter__", "items", "append", "extend")


def make_bare(native: Any, kind: type, *arguments: object) -> Any:
    return native.__new__(kind, *arguments)


def fill_container(target: Any, parts: tuple[Any, Any, list[Any], Any]) -> None:
    native, setting, items, state = parts
    (instances.set_state if type(state) is tuple else instances.adopt_state)(target, state)
    if native is collections.deque:
        native.__init__(target, items, setting)
    elif native in _MAPPINGS:
        if native is collections.defaultdict:
            native.__init__(target, setting)
        for key, item in items:
            native.__setitem__(target, key, item)
    else:
        native.__init__(target, items)


def _reduce_container(native: Any, value: Any) -> Reduced:
    items = list(native.items(value) if native in _MAPPINGS else native.__iter__(value))
    field = vars(native).get("default_factory") or vars(native).get("maxlen")
    state = object.__getstate__(value) or _core.instance_dict(value)  # which may be `value` itself
    parts = native, field and field.__get__(value), items, state
    return with_state((make_bare, (native, type(value))), fill_container, parts)


def _reduce_value(native: Any, value: Any) -> Reduced:
    arguments = () if native is object else native.__getnewargs__(value)
    recipe, state = (make_bare, (native, type(value), *arguments)), object.__getstate__(value)
    return with_state(recipe, instances.set_state, state) if state else recipe


def _needs_arguments(new: Callable[..., Any]) -> bool:
    try:
        inspect.signature(new).bind(object)
    except TypeError:
        return True
    return False


def reducer_for(kind: type) -> Callable[[Any], Reduced] | None:
    """None for a class that sees to its own pickling, or that pickle's way suits."""
    native = next(base for base in kind.__mro__ if base in (*_CONTAINERS, *_VALUES, object))
    model = collections.Counter if collections.Counter in kind.__mro__ else native
    if kind is model or any(member(kind, name) is not member(model, name) for name in _PICKLING):
        return None
    news = [vars(base)["__new__"] for base in kind.__mro__ if "__new__" in vars(base)]
    own = [new.__func__ for new in news if type(new) is staticmethod]
    if news[len(own)] is not member(native, "__new__"):  # it has another native part
        return None
    if native in _VALUES or (own and _needs_arguments(own[0])):
        reduce = _reduce_container if native in _CONTAINERS else _reduce_value
        return functools.partial(reduce, native) if own else None
    is_changed = any(type(member(kind, name)) is FunctionType for name in _BUILDING)
    if native in _CONTAINERS and is_changed and not own:
        return functools.partial(_reduce_container, native)
    return None
