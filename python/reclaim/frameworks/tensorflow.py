"""TensorFlow. Its pools never shrink: one for each GPU and, with oneDNN, one for RAM."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

from reclaim import _core
from reclaim._core import size_text
from reclaim.frameworks.adapter import HOST, Keeper
from reclaim.frameworks.pooled import ISOLATE, SAMPLE_BYTES, Block, Pooled
from reclaim.frameworks.variables import VariableKeeper

_MIB = 1 << 20
_CPU = "CPU:0"
_MOST_PIECES = 1024
_PID = os.getpid()


def _private(module: str, name: str) -> Any:
    return getattr(sys.modules.get(f"tensorflow.python.{module}"), name, None)


def _unrecorded() -> contextlib.AbstractContextManager[Any]:
    """So that no open GradientTape hears of what we run."""
    return (_private("eager.record", "stop_recording") or contextlib.nullcontext)()


def runs_operations(tf: Any) -> bool:
    """At once, and not into a graph. A fork lacks the threads that one might wait for."""
    return os.getpid() == _PID and bool(tf.executing_eagerly())


def is_in_ram(tensor: Any) -> bool:
    return bool(tensor.device.endswith(f"/device:{_CPU}"))


def _content(tf: Any, tensor: Any) -> Any:
    """A tensor itself, or the one that a variable's handle stands for. None if it is no numbers."""
    dtype = tensor.dtype
    if dtype == tf.resource:
        facts = getattr(getattr(tensor, "_handle_data", None), "shape_and_type", [])
        if len(facts) != 1 or not runs_operations(tf):
            return None
        dtype = tf.as_dtype(facts[0].dtype)
    if not (dtype.is_floating or dtype.is_integer or dtype.is_complex or dtype.is_bool):
        return None  # DLPack would abort the process
    if tensor.dtype != tf.resource:
        return tensor
    try:
        with _unrecorded(), tf.device(tensor.device):
            # Or reading an embedding would copy it. Its next sparse update undoes this.
            tf.raw_ops.DisableCopyOnRead(resource=tensor)
            return tf.raw_ops.ReadVariableOp(resource=tensor, dtype=dtype)
    except tf.errors.OpError:  # it has no value yet, or is another kind of resource
        return None


def _extent(tf: Any, tensor: Any) -> tuple[int, int]:
    size = tensor.shape.num_elements() * tensor.dtype.size
    try:
        return _core.dlpack_address(tf.experimental.dlpack.to_dlpack(tensor)) if size else 0, size
    except (tf.errors.OpError, ValueError):  # a type that DLPack lacks, or a remote tensor
        return 0, 0


def describe(variable: Any) -> tuple[Any, ...]:
    """Variables count no updates. So those in RAM are sampled, and those on a GPU not known."""
    tf, handle = sys.modules["tensorflow"], _core.instance_dict(variable)["_handle"]
    eager = type(handle) is tf.__internal__.EagerTensor
    content = _content(tf, handle) if eager and is_in_ram(handle) else None
    address, size = (0, 0) if content is None else _extent(tf, content)
    if not address:
        return ()
    data = _core.memory_at(address, size)
    return size, bytes(data[:SAMPLE_BYTES]), bytes(data[-SAMPLE_BYTES:])


class TensorFlow(Pooled):
    module = "tensorflow"
    title = "TensorFlow"

    def __init__(self) -> None:
        self._has_had_tensors = False
        self._names: dict[int, list[str]] | None = None

    def _context(self) -> Any:
        ask = _private("eager.context", "context_safe")
        return ask() if ask else None

    def _is_started(self) -> bool:
        """Every public call that tells of devices would start them, and take all of each GPU."""
        context = self._context()
        if _private("eager.context", "context_safe") and (
            context is None or hasattr(context, "_initialized")
        ):
            return bool(context and context._initialized)
        if not self._has_had_tensors and hasattr(self.library, "__internal__"):
            self._has_had_tensors = bool(_core.instances(self.array_type()))
        return self._has_had_tensors

    def _gpus(self) -> dict[int, list[str]]:
        """Its names for each CUDA ordinal. A card may be hidden, or be divided into several."""
        if self._names is None and self._is_started():
            config, names, count = self.library.config, {}, 0
            for card in config.get_visible_devices("GPU"):
                parts = len(config.get_logical_device_configuration(card) or [card])
                ordinal = int(card.name.rpartition(":")[2])
                names[ordinal] = [f"GPU:{count + part}" for part in range(parts)]
                count += parts
            self._names = names
        return self._names or {}

    def _use(self, name: str) -> tuple[int, int]:
        """The bytes in use now, and the most so far."""
        try:
            info = self.library.config.experimental.get_memory_info(name)
        except ValueError:  # its allocator keeps no count
            return 0, 0
        return info["current"], info["peak"]

    def _counters(self, names: list[str], ordinal: int) -> tuple[int, None, int | None]:
        uses = [self._use(name) for name in names]
        return sum(use[0] for use in uses), None, uses[0][1] if len(uses) == 1 else None

    def devices(self) -> list[int]:
        return [i for i, names in self._gpus().items() if any(self._use(n)[1] for n in names)]

    def report_counters(self) -> None:
        for ordinal in self.devices():
            read = functools.partial(self._counters, self._gpus()[ordinal])
            _core.report_counters(ordinal, read, self.module)

    def empty_caches(self) -> None:
        """The pool in RAM has no call for this. So its free blocks are taken as tensors, whose
        pages are given back. It is at least as large as its peak, which this never passes.
        """
        tf = self.library
        if not self._is_started() or not runs_operations(tf):
            return
        used, peak = self._use(_CPU)
        size = max(1, (peak - used) // _MOST_PIECES // _MIB) * _MIB
        taken = []
        with _unrecorded(), tf.device(_CPU):
            while used + 2 * size <= peak:  # a block that is under twice the size is not split
                taken.append(tf.raw_ops.Empty(shape=[size // 4], dtype=tf.float32, init=False))
                before, used = used, self._use(_CPU)[0]
                piece = _core.memory_at(*_extent(tf, taken[-1]))
                if used <= before or not _core.discard_pages(piece):
                    break

    def kept_memory(self, host_is_short: bool) -> Iterator[str]:
        for ordinal in self.devices():
            yield (
                f"TensorFlow keeps its pool on GPU {ordinal} for later tensors, and can't give it "
                f"back. {ISOLATE}. TF_FORCE_GPU_ALLOW_GROWTH=true at start-up makes it take only "
                "what it needs."
            )
        used, peak = self._use(_CPU) if host_is_short and self._is_started() else (0, 0)
        if peak - used >= _MIB:
            yield (
                f"TensorFlow's pool in RAM has held {size_text(peak)}, and may keep a part of it. "
                f"{ISOLATE}; with TF_ENABLE_ONEDNN_OPTS=0 at start-up there is no such pool."
            )

    def _global_generator(self) -> Any:
        return _private("ops.stateful_random_ops", "global_generator")  # asking would make one

    def seed(self, seed: int) -> None:
        self.library.random.set_seed(seed)
        if self._global_generator() is not None:
            self._global_generator().reset_from_seed(seed)

    def _seeds(self) -> Any:
        """Once there is a global seed, each operation draws its own from this `Random`."""
        context = self._context()
        seeded = getattr(context, "_seed", None) is not None
        return getattr(context, "_rng", None) if seeded else None

    def _readable_generator(self) -> Any:
        generator = self._global_generator()
        readable = generator is not None and runs_operations(self.library)
        return generator if readable and is_in_ram(generator.state) else None

    def random_state(self) -> dict[str, Any] | None:
        seeds, generator = self._seeds(), self._readable_generator()
        state: dict[str, Any] = {}
        if seeds is not None:
            state.update(seed=int(self._context()._seed), seeds=seeds.getstate())
        if generator is not None:
            state.update(generator=generator.state.numpy().tolist())
        return state or None

    def set_random_state(self, state: dict[str, Any]) -> None:
        now = self.random_state() or {}
        if "seeds" in state and state["seeds"] != now.get("seeds"):
            self.library.random.set_seed(state["seed"])  # it drops kernels, which count draws too
            if seeds := self._seeds():
                seeds.setstate(state["seeds"])
        if "generator" in state and state["generator"] != now.get("generator"):
            self.library.random.get_global_generator().reset(state["generator"])

    def loses_random_state(self) -> bool:
        unread = self._global_generator() is not None and self._readable_generator() is None
        return self._is_started() and (self._seeds() is None or unread)

    def unseen_changes(self) -> str | None:
        return "TensorFlow's variables on a GPU" if self.devices() else None

    def array_type(self) -> type:
        return self.library.__internal__.EagerTensor  # type: ignore[no-any-return]

    def gpu_arrays(self) -> list[Any]:
        tensors = _core.instances(self.array_type()) if self.devices() else ()
        return [tensor for tensor in tensors if not is_in_ram(tensor)]

    def blocks_of(self, array: Any) -> Iterator[Block]:
        content = _content(self.library, array)
        if content is None:
            return
        name = content.backing_device.rpartition("device:")[2]
        pools = (i for i, names in self._gpus().items() if name in names)
        pool = HOST if name.startswith("CPU:") else next(pools, None)
        address, size = (0, 0) if pool is None else _extent(self.library, content)
        if pool is not None and address:
            yield pool, address, size

    def tensor_keeper(self) -> Keeper:
        return _Keeper(self.library)


class _Keeper(VariableKeeper):
    def handles(self, value: Any) -> bool:
        tf = self.library
        return isinstance(value, (tf.Variable, tf.Module, tf.random.Generator))

    def variables_of(self, value: Any) -> list[Any]:
        tf = self.library
        if isinstance(value, tf.Module):
            return list(value.variables)
        return [value.state if isinstance(value, tf.random.Generator) else value]

    def bytes_of(self, variable: Any) -> int:
        return int(
            (variable.shape.num_elements() or 0) * self.library.as_dtype(variable.dtype).size
        )
