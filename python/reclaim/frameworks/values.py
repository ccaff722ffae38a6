"""What the record of cells needs to know of the libraries' types. No user code runs here."""

from __future__ import annotations

import contextlib
import functools
import sys
from types import BuiltinFunctionType, EllipsisType
from typing import Any

from reclaim import _core

# rc_sort_name, in src/ext/timeline/sorts.h
_CONSTANT, _GENERATOR, _ARRAY, _TENSOR, _DESCRIBED, _OPAQUE = range(6)

_SORTS = {
    "numpy": {"ndarray": _ARRAY}
    | dict.fromkeys(("number", "bool_", "datetime64", "dtype"), _CONSTANT),
    "numpy.random": dict.fromkeys(("Generator", "RandomState"), _GENERATOR),
    "torch._C": {"TensorBase": _TENSOR, "Generator": _GENERATOR}
    | dict.fromkeys(("Size", "device", "dtype"), _CONSTANT),
    "pandas.core.generic": {"NDFrame": _DESCRIBED},
    "random": {"Random": _GENERATOR},
    "datetime": dict.fromkeys(("date", "time", "timedelta"), _CONSTANT),
    "decimal": {"Decimal": _CONSTANT},
    "fractions": {"Fraction": _CONSTANT},
    "pathlib": dict.fromkeys(("PosixPath", "PurePosixPath"), _CONSTANT),
    # These lead to much that changes and is not the user's.
    "logging": {"Logger": _OPAQUE},
    "IPython.core.interactiveshell": {"InteractiveShell": _OPAQUE},
    "enum": {"Enum": _OPAQUE},
}
_BUILT_IN = (
    *((kind, _CONSTANT) for kind in (complex, range, EllipsisType)),
    (BuiltinFunctionType, _OPAQUE),
)

# Other private attributes of a library's objects are passed over, as reading fills their caches.
TELLING_ATTRIBUTES = frozenset(
    ("_modules", "_parameters", "_buffers", "_data", "_mask", "_ndarray", "_pa_array", "_value")
)


@functools.lru_cache(maxsize=1)
def _sorts(module_count: int) -> tuple[tuple[type, int], ...]:
    pairs = (
        (_core.instance_dict(sys.modules.get(module)).get(name), sort)
        for module, names in _SORTS.items()
        for name, sort in names.items()
    )
    return (*((kind, sort) for kind, sort in pairs if isinstance(kind, type)), *_BUILT_IN)


def sorts() -> tuple[tuple[type, int], ...]:
    return _sorts(len(sys.modules))


def _backward_is_running() -> bool:
    from reclaim.frameworks.pytorch import heap

    return heap._backward_is_running()


def _tensor(core: Any, tensor: Any) -> tuple[Any, ...]:
    """Its version counts changes in place. Giving it other data, as `.to()` does, leaves that."""
    base = core.TensorBase
    facts = [base.requires_grad.__get__(tensor), id(base.dtype.__get__(tensor))]
    with contextlib.suppress(RuntimeError):  # a tensor from inference mode has no version
        facts.append(base._version.__get__(tensor))
    if not core._dispatch_keys(tensor).has(core.DispatchKey.Python):  # it could run its own code
        with contextlib.suppress(RuntimeError, AttributeError):  # it is sparse, or nested
            facts += [core._data_address(tensor), *base.size(tensor)]
    if facts[0] and base.is_leaf.__get__(tensor) and not _backward_is_running():
        gradient = base.grad.__get__(tensor)
        facts += () if gradient is None else _tensor(core, gradient)
    return tuple(facts)


def _frame(frame: Any) -> tuple[Any, ...]:
    fields = _core.instance_dict(frame)
    manager = fields["_mgr"]
    names = [_core.instance_dict(axis).get("_name") for axis in manager.axes]
    arrays = [block.values for block in manager.blocks]
    return (fields.get("_name"), *names, *map(id, manager.axes), *arrays)


def describe(value: Any) -> tuple[Any, ...]:
    """What differs once a tensor or a DataFrame has been changed in place."""
    core = sys.modules.get("torch._C")
    try:
        if core and issubclass(type(value), core.TensorBase):
            with core.DisableTorchFunction():
                return _tensor(core, value)
        return _frame(value)
    except (AttributeError, KeyError, RuntimeError, TypeError):  # then only its identity is known
        return ()
