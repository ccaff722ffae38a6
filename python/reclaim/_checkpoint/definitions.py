"""Functions and classes that no module can supply, where cloudpickle's way would not do.

It gives a function a copy of its globals and of each cell, and restores a class into the live one.
Checkpoints refer to this file's public functions by name, so they are part of the format.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import importlib
import importlib.util
import marshal
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

from reclaim import _core
from reclaim._checkpoint.buffers import Loading
from reclaim._checkpoint.folder import PYTHON
from reclaim.frameworks.pickling.base import Reduced, with_state

_FUNCTION_FIELDS = (
    *("__name__", "__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__"),
    "__dict__",
    *(["__type_params__"] if sys.version_info >= (3, 12) else []),
)


def make_code(magic: bytes, version: str, data: bytes) -> Any:
    if magic != importlib.util.MAGIC_NUMBER:
        raise ValueError(f"its functions and classes need Python {version}, which saved them")
    return marshal.loads(data)


def reduce_code(code: types.CodeType) -> Reduced:
    # Later versions of marshal's format depend on reference counts, and would change chunks.
    try:
        data = marshal.dumps(code, 2)
    except ValueError:  # only they have slices, which are constants from 3.14 on
        data = marshal.dumps(marshal.loads(marshal.dumps(code)))  # a new copy's counts don't vary
    return make_code, (importlib.util.MAGIC_NUMBER, PYTHON, data)


def make_cell() -> types.CellType:
    return types.CellType()


def set_fields(target: object, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        setattr(target, name, value)


def set_class_scope(cell: types.CellType, kind: type) -> None:
    cell.cell_contents = _core.instance_dict(kind)


class ClassScopes:
    """Lazy annotations in a class look names up in its own dict, which they have in a cell."""

    @functools.cached_property
    def _classes(self) -> dict[int, type]:
        found: dict[int, type] = {}
        pending: list[type] = [object]
        while pending:
            subclasses: list[type] = type.__subclasses__(pending.pop())
            for kind in subclasses:
                scope = _core.instance_dict(kind)
                if id(scope) not in found:
                    found[id(scope) if scope else id(kind)] = kind
                    pending.append(kind)
        return found

    def owner(self, value: object) -> type | None:
        is_scope = sys.version_info >= (3, 12) and type(value) is dict and "__module__" in value
        return self._classes.get(id(value)) if is_scope else None


def reduce_cell(cell: types.CellType, scopes: ClassScopes) -> Reduced:
    try:
        value = cell.cell_contents
    except ValueError:
        return make_cell, ()
    if (kind := scopes.owner(value)) is not None:
        return with_state((make_cell, ()), set_class_scope, kind)
    return with_state((make_cell, ()), set_fields, {"cell_contents": value})


def make_function(code: types.CodeType, home: dict[str, Any] | str, closure: Any) -> Any:
    names = vars(importlib.import_module(home)) if isinstance(home, str) else home
    return types.FunctionType(code, names, None, None, closure)


def reduce_function(function: Any, namespace: dict[str, Any]) -> Reduced | None:
    """It gets the live globals of the namespace, or of the module that made it, if either did."""
    home = function.__globals__
    if home is not namespace:
        home = home.get("__name__")
        module = _core.instance_dict(sys.modules.get(home))
        if home == "__main__" or module is not function.__globals__:
            return None
    # Evaluating them would run the user's code, and fail for a name that is not bound just now.
    annotations = "__annotate__" if _core.has_lazy_annotations(function) else "__annotations__"
    fields = {name: getattr(function, name) for name in (*_FUNCTION_FIELDS, annotations)}
    arguments = function.__code__, home, function.__closure__
    return with_state((make_function, arguments), set_fields, fields)


def make_cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def reduce_cached(wrapper: Any) -> Reduced:
    fields = {name: value for name, value in vars(wrapper).items() if name != "cache_parameters"}
    arguments = wrapper.__wrapped__, wrapper.cache_parameters()
    return with_state((make_cached, arguments), set_fields, fields)


def reduce_cached_property(member: Any) -> Reduced:
    fields = {name: value for name, value in vars(member).items() if name != "lock"}
    return type(member), (member.func,), fields


def make_class(loading: Loading, meta: type, bases: Any, make: Any, arguments: Any) -> Any:
    """The user's hooks have run for this class once, and what they did is restored as well."""
    hooks = [(kind, "__init_subclass__") for base in bases for kind in base.__mro__]
    hooks += [(kind, name) for kind in meta.__mro__ for name in ("__new__", "__init__")]
    with contextlib.ExitStack() as undo:
        for kind, name in hooks:
            if id(kind) in loading.classes and name in vars(kind):
                undo.callback(type.__setattr__, kind, name, vars(kind)[name])
                type.__delattr__(kind, name)
        made = make(*arguments)
    loading.classes.add(id(made))
    return made


def fill_class(kind: Any, parts: tuple[Any, Any, dict[str, Any]]) -> None:
    fill, state, members = parts
    fill(kind, state)
    for name, fields in members.items():
        vars(kind[name]).update(fields)


def reduce_class(kind: Any, saving: object, theirs: Reduced) -> Reduced:
    """Amends cloudpickle's recipe. Its last argument but one would find the live class again."""
    make, arguments, state, _, _, fill = theirs
    arguments = [*arguments[:-2], None, arguments[-1]]
    members = {}
    if "__annotate_func__" in vars(kind):  # without it, the class would have no annotations
        state[0]["__annotate_func__"] = vars(kind)["__annotate_func__"]
    if issubclass(kind, enum.Enum):
        arguments[3] = {name: member.value for name, member in kind.__members__.items()}  # aliases
        members = {name: vars(member) for name, member in kind.__members__.items()}
        state = {name: value for name, value in state[0].items() if name not in members}, state[1]
    else:
        arguments[2] = () if typing.is_typeddict(kind) else arguments[2]  # it refuses `dict`
        arguments[3] = {**arguments[3], "__qualname__": kind.__qualname__}
        if "__slots__" in vars(kind) and not any(b is typing.NamedTuple for b in arguments[2]):
            arguments[3]["__slots__"] = kind.__slots__
    recipe = make_class, (saving, type(kind), kind.__bases__, make, arguments)
    return with_state(recipe, fill_class, (fill, state, members))
