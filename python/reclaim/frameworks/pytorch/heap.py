"""What tensors and autograd nodes hold in C++, where Python's collector doesn't look."""

from __future__ import annotations

import bisect
import contextlib
import sys
from collections.abc import Iterator
from types import FunctionType, GetSetDescriptorType
from typing import TYPE_CHECKING, Any

from reclaim import _core
from reclaim._explain.spelling import is_identifier, overrides
from reclaim.frameworks.adapter import HOST, Inspector
from reclaim.frameworks.pytorch import mps, older

if TYPE_CHECKING:
    from reclaim._explain.findings import Finding
    from reclaim._explain.survey import Survey
    from reclaim.frameworks.pytorch import PyTorch

_BLOCK_BYTES = 512
_PAGE_BYTES = 4096
_LARGE_BYTES = 64 << 10
_SPARSE_PARTS = (
    "_indices",
    "_values",
    "crow_indices",
    "col_indices",
    "ccol_indices",
    "row_indices",
)
_CHECKPOINT_PACK_HOOK = "_checkpoint_hook.__init__.<locals>.pack_hook"
_MODULE_PARTS = ("_modules", "_parameters", "_buffers")


def get_unless_racing(getter: object, owner: object) -> Any:
    """None while a thread is in a backward pass, which frees saved tensors and sets gradients
    without the interpreter lock.
    """
    return _core.get_unless_in(("_engine_run_backward", "backward", "grad"), getter, owner)


class TorchInspector(Inspector):
    copy = ".clone()"

    def __init__(self, adapter: PyTorch, baseline: dict[int, int] | None) -> None:
        super().__init__(adapter.library)
        self.adapter = adapter
        self.tensor = self.library._C.TensorBase  # a subclass may override anything
        self._storage = self.library._C.StorageBase
        frame = getattr(sys.modules.get("torch.utils.checkpoint"), "_CheckpointFrame", None)
        self._frames = [frame] if frame else []
        self._older = baseline or {}
        self._metal = mps.Buffers(only_newer=baseline is not None)
        self._blocks = adapter.live_blocks()
        self._pinned = adapter.pinned_bytes()
        self._shared: dict[int, int] = {}  # the address of each copy-on-write storage
        self._borrowed: list[tuple[int, int]] = []  # where storages in others' RAM start and end
        self._fields: dict[int, dict[str, Any]] = {}

    @contextlib.contextmanager
    def looking(self) -> Iterator[None]:
        with self.library._C.DisableTorchFunction(), self.library._C._DisableTorchDispatch():
            yield

    def types(self) -> list[type]:
        nodes = [kind for kind in vars(self.library._C._functions).values() if type(kind) is type]
        core = self.library._C
        return [
            self.tensor,
            self._storage,
            core._FunctionBase,
            core.ScriptModule,
            *nodes,
            *self._frames,
        ]

    def parts(self) -> list[type]:
        return [self.library.UntypedStorage]

    def wants_gpu(self) -> bool:
        return self.adapter.cuda_is_initialised()

    def is_tensor(self, value: Any) -> bool:
        return issubclass(type(value), self.tensor)

    def _dispatches(self, tensor: Any) -> bool:
        """Such a subclass may run its own code even to tell its size."""
        return overrides(type(tensor), self.library.Tensor, "__torch_dispatch__")

    def tensors(self, survey: Survey) -> Iterator[tuple[Any, int, Any]]:
        """As Heap.instances, for the tensors that are safe to ask."""
        return (row for row in survey.heap.instances(self.tensor) if not self._dispatches(row[0]))

    def get(self, tensor: Any, name: str) -> Any:
        return getattr(self.tensor, name).__get__(tensor)

    def bytes_of(self, tensor: Any) -> int:
        """Of its own elements, whatever its storage has."""
        return int(self.tensor.numel(tensor) * self.tensor.element_size(tensor))

    def storage_of(self, tensor: Any) -> Any:
        try:
            return self.tensor.untyped_storage(tensor)
        except (NotImplementedError, RuntimeError):  # sparse, or opaque
            return None

    def grad_fn_of(self, tensor: Any) -> Any:
        try:
            return self.get(tensor, "grad_fn")
        except RuntimeError:  # a view whose base was changed in a way that autograd forbids
            return None

    def _sparse_parts(self, tensor: Any) -> Iterator[tuple[str, Any]]:
        if self._dispatches(tensor):
            return
        for name in (*_SPARSE_PARTS, "values"):
            with contextlib.suppress(NotImplementedError, RuntimeError):  # not of this layout
                part = getattr(self.tensor, name)(tensor)
                yield f".{name}().untyped_storage()", self.storage_of(part)

    def _tensor_links(self, tensor: Any) -> Iterator[tuple[str, Any]]:
        storage = self.storage_of(tensor)
        is_shared = getattr(self.library._C, "_is_cow_tensor", None)
        if storage is not None and is_shared and not self._dispatches(tensor) and is_shared(tensor):
            self._shared[id(storage)] = self.library._C._data_address(tensor)  # data_ptr() copies
        yield from (
            self._sparse_parts(tensor) if storage is None else [(".untyped_storage()", storage)]
        )
        yield "._base", self.get(tensor, "_base")
        yield ".grad_fn", self.grad_fn_of(tensor)
        if self.get(tensor, "is_leaf") or self.get(tensor, "retains_grad"):  # else it warns
            learns, grad = self.get(tensor, "requires_grad"), self.tensor.grad
            yield ".grad", get_unless_racing(grad, tensor) if learns else grad.__get__(tensor)

    def _node_fields(self, kind: type) -> dict[str, Any]:
        """The C++ getters of an autograd node's type; none for any other type."""
        if id(kind) not in self._fields:
            function = self.library._C._FunctionBase
            own = _core.instance_dict(function if issubclass(kind, function) else kind)
            getters = {k: v for k, v in own.items() if type(v) is GetSetDescriptorType}
            wanted = ("_raw_saved_", "next_functions", "variable", "_wrapped_node")
            is_node = "next_functions" in getters
            self._fields[id(kind)] = {
                k: v for k, v in getters.items() if is_node and k.startswith(wanted)
            }
        return self._fields[id(kind)]

    def inputs_of(self, node: Any) -> list[Any]:
        """The nodes that feed it, with None for an input that needs no gradient."""
        try:
            return [
                edge[0] for edge in self._node_fields(type(node))["next_functions"].__get__(node)
            ]
        except (KeyError, RuntimeError):
            return []

    def saved_by(self, node: Any) -> Iterator[tuple[str, Any]]:
        """Through _raw_saved_*: reading _saved_* would run a checkpointed forward pass again."""
        for name, getter in self._node_fields(type(node)).items():
            if not name.startswith("_raw_saved_"):
                continue
            try:
                saved = get_unless_racing(getter, node)
            except RuntimeError:  # freed by a backward pass
                continue
            if saved is None:
                continue
            if not hasattr(self.library._C._autograd.SavedTensor, "data"):
                yield from older.saved_tensors(self.library, node, name, saved)
                continue
            items = enumerate(saved) if type(saved) is tuple else [(None, saved)]
            for index, item in items:
                step = f".{name}" if index is None else f".{name}[{index}]"
                data = get_unless_racing(getattr(type(item), "data", None), item)
                if data is not None:
                    yield f"{step}.data", data
                    yield f"{step}.unpack_hook", getattr(item, "unpack_hook", None)

    def _node_links(self, node: Any) -> Iterator[tuple[str, Any]]:
        for index, target in enumerate(self.inputs_of(node)):
            yield f".next_functions[{index}][0]", target
        yield from self.saved_by(node)
        for name in ("variable", "_wrapped_node"):
            getter = self._node_fields(type(node)).get(name)
            yield f".{name}", getter.__get__(node) if getter else None

    def _checkpoint_links(self, frame: Any) -> Iterator[tuple[str, Any]]:
        """The inputs that a checkpoint keeps to run its forward pass again."""
        for index, item in enumerate(getattr(frame, "saved_args", ())):
            if type(item) is self.library._C._autograd.SavedTensor:
                yield f".saved_args[{index}].data", item.data

    def _script_links(self, module: Any) -> Iterator[tuple[str, Any]]:
        core = self.library._C
        for members in (core.ParameterDict, core.BufferDict, core.ModuleDict):
            yield from ((f".getattr({name!r})", item) for name, item in members(module).items())

    def links(self, value: Any) -> list[tuple[str, Any]]:
        if self.is_tensor(value):
            found = self._tensor_links(value)
        elif type(value) is self.library._C.ScriptModule:
            found = self._script_links(value)
        elif any(type(value) is frame for frame in self._frames):
            found = self._checkpoint_links(value)
        else:
            found = self._node_links(value) if self._node_fields(type(value)) else iter(())
        return [link for link in found if link[1] is not None]

    def _block_in_ram(self, storage: Any, address: int, size: int) -> int:
        """Memory that was pinned by the user, and not by PyTorch, is not rounded up."""
        block = 1 << (size - 1).bit_length()
        if not _LARGE_BYTES <= block <= self._pinned or address % _PAGE_BYTES:
            return size
        plain = self.library.UntypedStorage
        return block if plain.is_pinned(storage) and not plain.is_shared(storage) else size

    def buffers(self, value: Any) -> list[tuple[int, int, int]]:
        if not issubclass(type(value), self._storage):
            return []
        found = self._own_buffers(value)
        if found and found[0][0] == HOST and not self._storage.resizable(value):
            bisect.insort(self._borrowed, (found[0][1], found[0][1] + found[0][2]))
        return found

    def _own_buffers(self, value: Any) -> list[tuple[int, int, int]]:
        device, size = self._storage.device.__get__(value), self._storage.nbytes(value)
        try:
            known = device.type in ("cpu", "cuda", mps.DEVICE_TYPE)
            address = known and (self._shared.get(id(value)) or self._storage.data_ptr(value))
        except RuntimeError:  # a subclass that only wraps other tensors
            return []
        if not address or not size:
            return []
        if device.type == mps.DEVICE_TYPE:
            return self._metal.buffers(address, size)
        if device.type == "cpu":
            return [(HOST, address, self._block_in_ram(value, address, size))]
        size = self._blocks.get(address, -(-size // _BLOCK_BYTES) * _BLOCK_BYTES)
        return [] if self._older.get(address) == size else [(device.index, address, size)]

    def _is_sliced(self, storage: Any) -> bool:
        """Whether a storage that was met earlier is a part of this one, and so holds it in C++."""
        if not self._borrowed or self._storage.resizable(storage):
            return False
        for pool, start, size in self._own_buffers(storage):
            whole = start, start + size
            first = bisect.bisect_left(self._borrowed, (start, 0))
            after = bisect.bisect_right(self._borrowed, whole)
            near = self._borrowed[first : first + 1] + self._borrowed[after : after + 1]
            if pool == HOST and any(part != whole and part[1] <= whole[1] for part in near):
                return True
        return False

    def excuses(self, value: Any) -> bool:
        """A mapped file of weights, as safetensors loads one, goes with the last of its tensors.

        A checkpoint's saved tensors show their unpack hook, but not a twin of it.
        """
        if issubclass(type(value), self._storage):
            return self._is_sliced(value)
        return type(value) is FunctionType and value.__qualname__ == _CHECKPOINT_PACK_HOOK

    def is_held_unseen(self, value: Any) -> bool:
        hidden = self.is_tensor(value) and older.hides_holders(self.library)
        return hidden and self.tensor._use_count(value) > 1

    def parts_of(self, module: Any, part: str) -> dict[str, Any]:
        """A module's "_modules", "_parameters" or "_buffers"."""
        found: Any = _core.instance_dict(module).get(part)
        return dict(dict.items(found)) if issubclass(type(found), dict) else {}

    def shortcuts(self, value: Any) -> Iterator[tuple[str, Any]]:
        nn = getattr(self.library, "nn", None)
        if nn is None or not issubclass(type(value), nn.Module):
            return
        indexed = issubclass(type(value), (nn.Sequential, nn.ModuleList))
        for part in _MODULE_PARTS:
            yield f".{part}", _core.instance_dict(value).get(part)
            for index, (name, target) in enumerate(self.parts_of(value, part).items()):
                if is_identifier(name):
                    yield f".{name}", target
                elif indexed and part == "_modules":
                    yield f"[{index}]", target

    def small_views(self, survey: Survey, share: int) -> Iterator[tuple[int, Any, int]]:
        for tensor, root, holder in self.tensors(survey):
            in_graph = self._node_fields(type(holder)) or self.grad_fn_of(tensor) is not None
            if 0 <= root < survey.roots.named and not in_graph:
                storage, used = self.storage_of(tensor), self.bytes_of(tensor)
                size = 0 if storage is None else self._storage.nbytes(storage)
                if size >= max(1 << 20, share * used):
                    yield root, tensor, used

    def findings(self, survey: Survey) -> Iterator[Finding]:
        from reclaim.frameworks.pytorch import autograd, device, weights

        yield from autograd.findings(self, survey)
        yield from weights.findings(self, survey)
        yield from device.findings(self.adapter, weights.is_training(self, survey))
