"""What older releases of PyTorch, such as 2.9, don't tell of the tensors that C++ holds."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any


@functools.cache
def hides_holders(torch: Any) -> bool:
    """Later releases add one to a tensor's reference count for as long as C++ holds it too."""
    tensor = torch.empty(1, device="cpu")
    before = sys.getrefcount(tensor)
    capsule = torch._C._to_dlpack(tensor)
    after = sys.getrefcount(tensor)
    del capsule
    return after == before


def _tensor_address(saved: object) -> int | None:
    """The wrapper begins with a pointer to its C++ object, and that begins with its tensor."""
    variable = ctypes.c_void_p.from_address(id(saved) + object.__basicsize__).value
    return ctypes.c_void_p.from_address(variable).value if variable else None


@functools.cache
def _no_tensor(torch: Any) -> int | None:
    """What is there once a hook has packed the tensor away. None if the layout is another."""
    with torch.inference_mode(False), torch.enable_grad():
        with torch.autograd.graph.saved_tensors_hooks(id, id):
            inputs = [torch.ones(1, device="cpu", requires_grad=True) for _ in range(2)]
            node = (inputs[0] * inputs[1]).grad_fn
        found = {_tensor_address(node._raw_saved_self), _tensor_address(node._raw_saved_other)}
    return found.pop() if len(found) == 1 else None


def saved_tensors(torch: Any, node: Any, field: str, saved: Any) -> list[tuple[str, Any]]:
    """Where `_raw_saved_x` has no `.data`, `_saved_x` does as well, unless it would run a hook."""
    items = saved if type(saved) is tuple else (saved,)
    is_function = issubclass(type(node), torch._C._FunctionBase)
    name = "saved_tensors" if is_function else field.removeprefix("_raw")
    try:
        packed = _no_tensor(torch)
        if not packed or any(item is None or _tensor_address(item) == packed for item in items):
            return []
        found = getattr(torch._C._FunctionBase if is_function else type(node), name).__get__(node)
    except RuntimeError:  # freed, or changed in place since
        return []
    if type(found) is tuple:
        return [(f".{name}[{index}]", tensor) for index, tensor in enumerate(found)]
    return [(f".{name}", found)]
