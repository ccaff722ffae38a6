"""The Python expression that leads from one object to the next. No code of the user's is run."""

from __future__ import annotations

import collections
import gc
import itertools
import keyword
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from reclaim import _core
from reclaim._explain.calls import locals_of
from reclaim.frameworks.adapter import Inspector

LENT = " → "  # a step that has no expression
_LOOK_AHEAD = 3  # an attribute can skip objects: an instance's dict, a memoryview's buffer
_MOST_KEY_LENGTH = 200

# Computed attributes of built-in types that only read a field.
_SAFE_GETTERS = {
    *("__cause__", "__context__", "__traceback__", "args", "tb_next", "f_back", "f_trace"),
    *("__defaults__", "__kwdefaults__", "__self__", "cell_contents", "base", "obj"),
    *("blocks", "values", "_ndarray"),  # pandas'
}
_FRAME_OF = {
    types.GeneratorType: "gi_frame",
    types.CoroutineType: "cr_frame",
    types.AsyncGeneratorType: "ag_frame",
}
_IMMUTABLE_TYPE = 1 << 8


class Step(NamedTuple):
    """The next object is `prefix + expression + suffix`."""

    suffix: str
    prefix: str = ""
    inner: bool = False  # it leads into what a user thinks of as one thing


def join(base: str, steps: list[Step]) -> str:
    for step in steps:
        base = step.prefix + base + step.suffix
    return base


def _of_type(kind: type, name: str) -> Any:
    return vars(type)[name].__get__(kind)  # past any metaclass


def type_name(kind: type) -> str:
    return str(_of_type(kind, "__name__"))


def _class_attributes(kind: type) -> Iterator[tuple[type, dict[str, Any]]]:
    for base in _of_type(kind, "__mro__"):
        yield base, _of_type(base, "__dict__")


def _lookup(kind: type, name: str) -> Any:
    return next((own[name] for _, own in _class_attributes(kind) if name in own), None)


def is_identifier(name: object) -> bool:
    return type(name) is str and name.isidentifier() and not keyword.iskeyword(name)


def _literal(key: Any, depth: int = 0) -> str | None:
    kind = type(key)
    if kind is tuple and len(key) <= 8 and depth < 3:
        parts = [_literal(item, depth + 1) for item in key]
        if not all(parts):
            return None
        return "(" + ", ".join(map(str, parts)) + ("," if len(key) == 1 else "") + ")"
    short = (kind is str or kind is bytes) and len(key) <= _MOST_KEY_LENGTH
    finite = (kind is int or kind is float) and abs(key) < 1e30
    return repr(key) if short or finite or key is None or kind is bool else None


def overrides(kind: type, base: type, name: str) -> bool:
    return _lookup(kind, name) is not _lookup(base, name)


def _instance_attributes(parent: Any) -> Iterator[tuple[Step, Any]]:
    kind = type(parent)
    own = _core.instance_dict(parent)
    hooked = type(_lookup(kind, "__getattribute__")) is types.FunctionType
    whole = Step(', "__dict__")', "object.__getattribute__(") if hooked else Step(".__dict__")
    is_class = issubclass(kind, type)
    for key, value in list(dict.items(own)):
        literal = _literal(key)
        if literal is None:
            continue
        shadowed = type(key) is str and _lookup(type(_lookup(kind, key)), "__set__") is not None
        binds = is_class and _lookup(type(value), "__get__") is not None
        if is_identifier(key) and not (hooked or shadowed or binds):
            yield Step(f".{key}", inner=key == "_mgr"), value  # pandas' block manager
        else:
            yield Step(f"{whole.suffix}[{literal}]", whole.prefix), value
    if not is_class:
        yield whole, own


def _fields(parent: Any) -> Iterator[tuple[Step, Any]]:
    """Slots, and the fields of built-in types."""
    kind = type(parent)
    for base, own in _class_attributes(kind):
        built_in = _of_type(base, "__flags__") & _IMMUTABLE_TYPE
        for name, field in list(own.items()):
            getter = (
                built_in and type(field) is types.GetSetDescriptorType and name in _SAFE_GETTERS
            )
            if (getter or type(field) is types.MemberDescriptorType) and _lookup(
                kind, name
            ) is field:
                try:
                    yield Step(f".{name}", inner=name == "base"), field.__get__(parent)
                except (AttributeError, ValueError, TypeError):  # it is empty
                    continue
    yield Step(".__class__"), kind


def _variables(parent: Any) -> Iterator[tuple[Step, Any]]:
    attribute = next((name for kind, name in _FRAME_OF.items() if type(parent) is kind), "")
    frame = getattr(parent, attribute) if attribute else parent
    if type(frame) is types.FrameType:
        for name, value in locals_of(frame).items():
            yield Step(f"{attribute and '.'}{attribute}.f_locals[{name!r}]"), value


def _listed(parent: Any, view: str, at: int) -> Step:
    if type(parent) is dict or type(parent) is collections.defaultdict:
        return Step(f".{view}())[{at}]", "list(")
    return Step(f"))[{at}]", f"list(dict.{view}(")  # a subclass may have an order of its own


def _in_dict(parent: Any, child: Any) -> Step | None:
    at = _core.position_of(dict.values(parent), child)
    if at is None:
        at = _core.position_of(dict.keys(parent), child)
        return None if at is None else _listed(parent, "keys", at)
    literal = _literal(next(itertools.islice(dict.keys(parent), at, None)))
    if literal is None:
        return _listed(parent, "values", at)
    if overrides(type(parent), dict, "__getitem__"):
        return Step(f", {literal})", "dict.__getitem__(")
    return Step(f"[{literal}]")


def _in_container(parent: Any, child: Any) -> Step | None:
    kind = type(parent)
    if issubclass(kind, dict):
        return _in_dict(parent, child)
    base: Any
    for base in (list, tuple, collections.deque, set, frozenset):
        at = _core.position_of(base.__iter__(parent), child) if issubclass(kind, base) else None
        if at is None:
            continue
        if base in (set, frozenset):
            return Step(f")[{at}]", "list(")
        if overrides(kind, base, "__getitem__") and base is not collections.deque:
            return Step(f", {at})", f"{base.__name__}.__getitem__(")
        return Step(f"[{at}]")
    return None


def _among_referents(parent: Any, child: Any) -> Step:
    is_module = issubclass(type(parent), types.ModuleType)  # asyncio's may list freed objects
    at = None if is_module else _core.position_of(gc.get_referents(parent), child)
    if at is None:  # a buffer that was lent, for one
        return Step(LENT + type_name(type(child)), inner=True)
    return Step(f")[{at}]", "__import__('gc').get_referents(", inner=True)


def next_step(objects: list[Any], at: int, inspectors: list[Inspector]) -> tuple[Step, int]:
    """The step from objects[at], and the index of the object that it leads to."""
    parent = objects[at]
    ahead = {id(objects[i]): i for i in range(at + 1, min(len(objects), at + 1 + _LOOK_AHEAD))}
    links = (link for i in inspectors for link in (*i.shortcuts(parent), *i.links(parent)))
    candidates = itertools.chain(
        ((Step(suffix, inner=True), value) for suffix, value in links),
        _variables(parent),
        _instance_attributes(parent),
        _fields(parent),
    )
    found = [(step, ahead[id(value)]) for step, value in candidates if id(value) in ahead]
    if found:
        return max(found, key=lambda candidate: candidate[1])
    child = objects[at + 1]
    for suffix in filter(None, (inspector.item_step(parent, child) for inspector in inspectors)):
        return Step(suffix), at + 1
    return _in_container(parent, child) or _among_referents(parent, child), at + 1
