"""What the record of cells needs to know of the libraries' types. No user code runs here."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, EllipsisType
from typing import Any

from reclaim import _core
from reclaim.frameworks import jax, polars, tensorflow

# rc_sort_name, in src/ext/timeline/sorts.h
_CONSTANT, _GENERATOR, _ARRAY, _TENSOR, _DESCRIBED, _OPAQUE = range(6)

_SORTS = {
    "numpy": {"ndarray": _ARRAY}
    | dict.fromkeys(("number", "bool_", "datetime64", "dtype"), _CONSTANT),
    "numpy.random": dict.fromkeys(("Generator", "RandomState"), _GENERATOR),
    "torch._C": {"TensorBase": _TENSOR, "Generator": _GENERATOR}
    | dict.fromkeys(("Size", "device", "dtype"), _CONSTANT),
    "torch.optim.optimizer": {"Optimizer": _DESCRIBED},
    "pandas.core.generic": {"NDFrame": _DESCRIBED},
    "polars": dict.fromkeys(("DataFrame", "Series"), _DESCRIBED),
    "jax._src.array": {"ArrayImpl": _DESCRIBED},
    "tensorflow.python.ops.resource_variable_ops": {"ResourceVariable": _DESCRIBED},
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
) | {
    "_num_yielded",  # how far a DataLoader's iterator has come
    *("_layers", "_variables", "_trainable_variables", "_non_trainable_variables"),  # Keras'
    "_state_var",  # a TensorFlow generator's
}
_DESCRIBERS = {"polars": polars.describe, "jaxlib": jax.describe, "tensorflow": tensorflow.describe}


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


@functools.cache
def _torch_changes() -> Any:
    return importlib.import_module("reclaim.frameworks.pytorch.changes")


def _frame(frame: Any) -> tuple[Any, ...]:
    fields = _core.instance_dict(frame)
    manager = fields["_mgr"]
    names = [_core.instance_dict(axis).get("_name") for axis in manager.axes]
    arrays = [block.values for block in manager.blocks]
    return (fields.get("_name"), *names, *map(id, manager.axes), *arrays)


def describe(value: Any) -> tuple[Any, ...]:
    """What differs once a tensor, an optimizer or a DataFrame has been changed in place."""
    core = sys.modules.get("torch._C")
    try:
        if core and issubclass(type(value), core.TensorBase):
            with core.DisableTorchFunction():
                return tuple(_torch_changes().of_tensor(core, value))
        for kind in type(value).__mro__:
            if describer := _DESCRIBERS.get(str(kind.__module__).partition(".")[0]):
                return describer(value)
        if not core or "_mgr" in _core.instance_dict(value):
            return _frame(value)
        with core.DisableTorchFunction():
            return tuple(_torch_changes().of_optimizer(core, value))
    except (AttributeError, KeyError, RuntimeError, TypeError):  # then only its identity is known
        return ()


def describe_once() -> Callable[[Any], tuple[Any, ...]]:
    """`describe` for one pass, in which a model and its optimizer lead to the same parameters."""
    parameter = _core.instance_dict(sys.modules.get("torch.nn")).get("Parameter")
    known: dict[int, tuple[Any, tuple[Any, ...]]] = {}  # it holds each, so that no id is reused

    def recall_or_describe(value: Any) -> tuple[Any, ...]:
        if type(value) is not parameter:
            return describe(value)
        if id(value) not in known:
            known[id(value)] = value, describe(value)
        return known[id(value)][1]

    return recall_or_describe
