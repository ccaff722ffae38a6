"""PyTorch's tensors, with what its own pickling drops: shared storage, gradients and hooks."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from reclaim import _core
from reclaim.frameworks.pickling.base import (
    Claim,
    Reduced,
    Reducer,
    Region,
    inherits,
    with_state,
)

if TYPE_CHECKING:
    from reclaim._checkpoint.buffers import Loading, Saving

_STAGE_BYTES = 16 << 20  # a whole number of the store's chunks
_HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")


def _torch() -> Any:
    return sys.modules.get("torch") or __import__("torch")


# Storages


def _as_bytes(storage: Any) -> Any:
    torch = _torch()
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def _stages(storage: Any) -> Iterator[tuple[Any, Any, memoryview]]:
    """Each part of a storage on a GPU, with a tensor in RAM of its size, and that one's bytes."""
    torch, whole = _torch(), _as_bytes(storage)
    stage = torch.empty(min(_STAGE_BYTES, len(whole)), dtype=torch.uint8, device="cpu")
    for start in range(0, len(whole), _STAGE_BYTES):
        part = whole[start : start + _STAGE_BYTES]
        yield part, stage[: len(part)], _core.memory_at(stage.data_ptr(), len(part))


def download(storage: Any, write: Callable[[memoryview], object]) -> None:
    for part, stage, data in _stages(storage):
        stage.copy_(part)
        write(data)


def upload(device: str, size: int, read_into: Callable[[memoryview], object]) -> Any:
    torch = _torch()
    storage = torch.empty(size, dtype=torch.uint8, device=device).untyped_storage()
    if device == "cpu":
        read_into(_core.memory_at(storage.data_ptr(), size))
        return storage
    for part, stage, data in _stages(storage):
        read_into(data)
        part.copy_(stage)
    return storage


def allocate(size: int, pinned: bool) -> Region:
    torch = _torch()
    pinned = pinned and torch.cuda.is_available()
    flat = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=pinned)
    return Region(flat.untyped_storage(), flat.data_ptr(), flat.numpy)


def make_storage(loading: Loading, number: int, size: int) -> Any:
    torch = _torch()
    region, offset, is_owner = loading.place(number)
    if is_owner:
        return region.owner
    if isinstance(region.owner, torch.UntypedStorage):
        return region.owner[offset : offset + size]
    flat = torch.frombuffer(region.lend(), dtype=torch.uint8, count=size, offset=offset)
    return flat.untyped_storage()


def device_storage(loading: Loading, number: int) -> Any:
    return loading.on_devices[number]


def _reduce_storage(storage: Any, saving: Saving) -> Any:
    torch, size = _torch(), storage.nbytes()
    if storage.device.type == "cuda":
        torch.cuda.synchronize(storage.device)  # which raises here, if the device is lost
        saving.on_devices.append(storage)
        return device_storage, (saving, len(saving.on_devices) - 1)
    if storage.device.type != "cpu":
        return NotImplemented
    if not size:
        return torch.UntypedStorage, ()
    recipe = allocate, (size, torch.cuda.is_initialized() and _as_bytes(storage).is_pinned())
    number = saving.add(storage.data_ptr(), size, Claim.STORAGE, recipe, storage)
    return make_storage, (saving, number, size)


def make_typed_storage(storage: Any, dtype: Any) -> Any:
    return _torch().storage.TypedStorage(wrap_storage=storage, dtype=dtype, _internal=True)


def _reduce_typed_storage(storage: Any, saving: Saving) -> Reduced:
    return make_typed_storage, (storage._untyped_storage, storage.dtype)


# Tensors


def make_tensor(kind: Any, storage: Any, dtype: Any, form: Any, conj: bool, neg: bool) -> Any:
    torch = _torch()
    tensor = torch.empty(0, dtype=dtype, device=storage.device).set_(storage, *form)
    tensor = tensor.conj() if conj else tensor
    tensor = torch._neg_view(tensor) if neg else tensor
    return tensor if kind is torch.Tensor else torch.Tensor._make_subclass(kind, tensor)


def fill_tensor(tensor: Any, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    with _torch()._C.DisableTorchFunctionSubclass():
        for name, value in state[0].items():
            setattr(tensor, name, value)
    if state[1]:
        vars(tensor).update(state[1])


def _is_dense(tensor: Any) -> bool:
    """Whether it is only a storage and strides, in a class with no pickling of its own."""
    torch, kind = _torch(), type(tensor)
    base = torch.nn.Parameter if issubclass(kind, torch.nn.Parameter) else torch.Tensor
    methods = "__reduce_ex__", "__getstate__", "__setstate__", "__torch_dispatch__", "__slots__"
    if kind is not base and not inherits(kind, base, *methods):
        return False
    is_special = tensor.is_quantized or tensor.is_nested or tensor.layout != torch.strided
    return not is_special and tensor.device.type in ("cpu", "cuda")


def _autograd_fields(tensor: Any, saving: Saving) -> dict[str, Any]:
    """A graph can't be saved. As a leaf that wants gradients, a loss would train nothing."""
    if not tensor.is_leaf:
        saving.caveat = "saved without its autograd graph"
        return {"requires_grad": False, "grad": tensor.grad if tensor.retains_grad else None}
    hooks = {name: getattr(tensor, name, None) for name in _HOOKS}
    fields = {"requires_grad": tensor.requires_grad, "grad": tensor.grad, **hooks}
    return {
        name: value for name, value in fields.items() if value is not None and value is not False
    }


def _reduce_tensor(tensor: Any, saving: Saving) -> Any:
    torch = _torch()
    with torch._C.DisableTorchFunctionSubclass():
        fields = _autograd_fields(tensor, saving)
        if _is_dense(tensor):
            form = tensor.storage_offset(), tuple(tensor.shape), tensor.stride()
            storage, flags = tensor.untyped_storage(), (tensor.is_conj(), tensor.is_neg())
            if tensor.numel() and not storage.nbytes():
                raise ValueError("a tensor's storage has been freed")
            recipe = make_tensor, (type(tensor), storage, tensor.dtype, form, *flags)
            state = fields, vars(tensor)
            return with_state(recipe, fill_tensor, state) if any(state) else recipe
    theirs = tensor.__reduce_ex__(5)
    return with_state(theirs, fill_tensor, (fields, {})) if fields and len(theirs) == 2 else theirs


# What goes with tensors


def make_device(loading: Loading, kind: str, ordinal: int | None) -> Any:
    moved = loading.moved.get(ordinal or 0) if kind == "cuda" else None
    return _torch().device(moved) if moved else _torch().device(kind, ordinal)


def _reduce_device(device: Any, saving: Saving) -> Reduced:
    return make_device, (saving, device.type, device.index)


def make_generator(device: Any, seed: int, state: Any, kind: str) -> Any:
    """One whose GPU is gone starts again from its seed."""
    torch = _torch()
    if device.type == "cuda" and (device.index or 0) >= device_count():
        device = torch.device("cpu")
    generator = torch.Generator(device).manual_seed(seed)
    return generator.set_state(state) if device.type == kind else generator


def _reduce_generator(generator: Any, saving: Saving) -> Reduced:
    device = generator.device
    return make_generator, (device, generator.initial_seed(), generator.get_state(), device.type)


def _reduce_optimizer(optimizer: Any, saving: Saving) -> Reduced:
    """Its own state has neither its hooks nor a subclass's attributes."""
    return object.__new__, (type(optimizer),), vars(optimizer)


def fill_parametrized(module: Any, state: tuple[dict[str, Any], list[str]]) -> None:
    parametrize = _torch().nn.utils.parametrize
    module.__setstate__(state[0])
    parametrize._inject_new_class(module)
    for name in state[1]:
        parametrize._inject_property(module, name)


def _reduce_parametrized(module: Any, saving: Saving) -> Reduced:
    """As after weight_norm. PyTorch gives each a class of its own, which refuses to be pickled."""
    plain: Any = type(module).__base__
    state = plain.__getstate__(module), list(module.parametrizations)
    return with_state((object.__new__, (plain,)), fill_parametrized, state)


def reducer_for(kind: type) -> Reducer | None:
    torch = _torch()
    if getattr(vars(kind).get("__getstate__"), "__module__", "") == "torch.nn.utils.parametrize":
        return _reduce_parametrized
    if issubclass(kind, torch.optim.Optimizer):
        methods = "__getstate__", "__reduce__", "__reduce_ex__"
        return _reduce_optimizer if inherits(kind, torch.optim.Optimizer, *methods) else None
    if issubclass(kind, torch.Tensor):
        return _reduce_tensor
    exact: dict[type, Reducer] = {
        torch.UntypedStorage: _reduce_storage,
        torch.storage.TypedStorage: _reduce_typed_storage,
        torch.device: _reduce_device,
        torch.Generator: _reduce_generator,
    }
    return exact.get(kind)


def _precision() -> tuple[str, bool] | None:
    torch = _torch()
    with contextlib.suppress(RuntimeError):  # it was set by operation, and has no one value
        return torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32
    return None


def settings() -> dict[str, Any]:
    """The global ones that change results."""
    torch = _torch()
    return {
        "dtype": str(torch.get_default_dtype()).removeprefix("torch."),
        "threads": (os.cpu_count(), torch.get_num_threads()),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "warn_only": torch.is_deterministic_algorithms_warn_only_enabled(),
        "cudnn": (torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark),
        "cudnn_enabled": torch.backends.cudnn.enabled,
        "precision": _precision(),
        "cuda_seed": None if torch.cuda.is_initialized() else torch.initial_seed(),
        "next_hook": torch.utils.hooks.RemovableHandle.next_id,
    }


def apply_settings(saved: dict[str, Any]) -> None:
    torch, now = _torch(), settings()
    torch.set_default_dtype(getattr(torch, saved["dtype"]))
    if saved["threads"] != now["threads"] and saved["threads"][0] == os.cpu_count():
        torch.set_num_threads(saved["threads"][1])
    if any(saved[name] != now[name] for name in ("deterministic", "warn_only")):
        torch.use_deterministic_algorithms(saved["deterministic"], warn_only=saved["warn_only"])
    torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = saved["cudnn"]
    torch.backends.cudnn.enabled = saved.get("cudnn_enabled", now["cudnn_enabled"])
    if saved.get("precision") not in (None, now["precision"]):
        torch.set_float32_matmul_precision(saved["precision"][0])
        torch.backends.cudnn.allow_tf32 = saved["precision"][1]
    # Or a new hook could take the number of a restored one, and replace it.
    torch.utils.hooks.RemovableHandle.next_id = max(saved["next_hook"], now["next_hook"])
    if saved["cuda_seed"] is not None:  # CUDA had not started, and would have with this seed
        torch.cuda.manual_seed_all(saved["cuda_seed"])
    elif device_count():
        torch.cuda.init()  # or a seed that waits for this would undo the restored state


def device_count() -> int:
    with contextlib.suppress(ImportError):
        return int(_torch().cuda.device_count()) if _torch().cuda.is_available() else 0
    return 0


def room(ordinal: int, only_look: bool) -> tuple[int | None, int]:
    """How much more tensors could take on a GPU, and how much they take now."""
    cuda = _torch().cuda
    if only_look and not cuda.memory_reserved(ordinal):
        return None, 0
    free, total = cuda.mem_get_info(ordinal)
    fraction = getattr(cuda, "get_per_process_memory_fraction", lambda ordinal: 1.0)(ordinal)
    live = cuda.memory_allocated(ordinal)
    return max(min(free + cuda.memory_reserved(ordinal), int(total * fraction)) - live, 0), live
