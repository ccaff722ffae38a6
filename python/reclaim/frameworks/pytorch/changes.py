"""What differs once a tensor has been changed in place. It never waits for a device."""

from __future__ import annotations

import sys
from typing import Any

from reclaim import _core
from reclaim.frameworks.pytorch.heap import get_unless_racing

_SAMPLE_BYTES = 256

# A fused optimizer, and an update through `.data`, leave a parameter's version as it is.
_steps: dict[int, int] = {}  # by parameter: the version of its optimizer's count of steps
_allocated: set[int] = set()  # addresses that are no mapped file's; `.numpy()` hides that later
_has_met_inference = False


def _first_bytes(core: Any, parameter: Any, address: int) -> bytes:
    storage = core.TensorBase.untyped_storage(parameter)
    if storage.resizable():
        _allocated.add(address)
    if not address or address not in _allocated:
        return b""
    return _core.memory_at(address, min(storage.nbytes(), _SAMPLE_BYTES)).tobytes()


def _data(core: Any, tensor: Any, learns: bool) -> list[Any]:
    torch = sys.modules["torch"]
    usual = type(tensor) is torch.Tensor or type(tensor) is torch.nn.Parameter
    if not usual and core._dispatch_keys(tensor).has(core.DispatchKey.Python):
        return []  # it could run its own code even to tell its size
    try:
        address, base = core._data_address(tensor), core.TensorBase
        sample = learns and base.is_cpu.__get__(tensor) and _first_bytes(core, tensor, address)
        return [address, sample, *base.shape.__get__(tensor)]
    except (RuntimeError, AttributeError):  # it is sparse, or nested
        return []


def _version(base: Any, tensor: Any) -> int | None:
    """An inference tensor has none. Asking first is slow, but the error is slower still."""
    global _has_met_inference
    try:
        if not (_has_met_inference and base.is_inference(tensor)):
            return int(base._version.__get__(tensor))
    except RuntimeError:
        _has_met_inference = True
    return None


def of_tensor(core: Any, tensor: Any) -> list[Any]:
    """`core` is torch._C, whose own methods a subclass can't override."""
    base = core.TensorBase
    learns = base.requires_grad.__get__(tensor) and base.is_leaf.__get__(tensor)
    version = _version(base, tensor)
    facts = [learns, version, id(base.dtype.__get__(tensor)), *_data(core, tensor, learns)]
    if learns:
        gradient = get_unless_racing(base.grad, tensor)
        facts += [_steps.get(id(tensor)), *(() if gradient is None else of_tensor(core, gradient))]
    return facts


def of_optimizer(core: Any, optimizer: Any) -> list[Any]:
    fields = _core.instance_dict(optimizer)
    for parameter, state in list(dict.items(fields["state"])):
        count = state.get("step") if type(state) is dict else None
        if issubclass(type(count), core.TensorBase) and core.TensorBase.is_cuda.__get__(count):
            _steps[id(parameter)] = core.TensorBase._version.__get__(count)
    return [fields["state"], fields["param_groups"]]
