"""PyTorch: its CUDA allocator's counters and caches. Each private call has a public fallback."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
from typing import Any

from reclaim import _core
from reclaim.frameworks.adapter import HOST, Adapter, Inspector, Keeper
from reclaim.frameworks.pytorch import compiled

_PURGING_BYTES = 40 << 20  # more than one of mimalloc's segments; it is never touched
_PURGE_DELAY_SECONDS = 0.13  # its own is 0.1, by a clock that ticks every 0.016


def bytes_of(tensor: Any) -> bytes:
    """Without NumPy, which may not be installed."""
    return _core.memory_at(tensor.data_ptr(), tensor.numel()).tobytes()


class PyTorch(Adapter):
    module = "torch"
    title = "PyTorch"

    def __init__(self) -> None:
        self._tried_hook = False
        self._used: set[int] = set()

    def cuda_is_initialised(self) -> bool:
        """Nearly every other call would initialise it. False in a fork, and in mid-import."""
        ask = getattr(sys.modules.get("torch.cuda"), "is_initialized", None)
        return bool(ask and ask())

    def _private(self, name: str) -> Any:
        return getattr(self.library._C, name, None)

    def hook(self) -> None:
        if self._tried_hook or "torch._C" not in sys.modules:  # that loads the CUDA libraries
            return
        self._tried_hook = True
        if os.environ.get("RECLAIM_GPU_PEAK") != "counters":
            _core.hook_torch(not self.cuda_is_initialised())

    def unhook(self) -> None:
        _core.unhook_torch()
        self._tried_hook = False

    @functools.cached_property
    def _counts_traffic(self) -> bool:
        return bool(self.library.cuda.get_allocator_backend() == "native")

    def host_allocator(self) -> str | None:
        name = "libc10.dylib" if sys.platform == "darwin" else "libc10.so"
        return name if "torch._C" in sys.modules else None

    def stats(self, ordinal: int) -> Any:
        read = self._private("_cuda_memoryStats") or self.library.cuda.memory_stats_as_nested_dict
        return read(ordinal)

    def _counters(self, ordinal: int) -> tuple[int, int, int, int, int | None]:
        stats = self.stats(ordinal)
        live, held = stats["allocated_bytes"]["all"], stats["reserved_bytes"]["all"]
        traffic = live["allocated"] + live["freed"] if self._counts_traffic else None
        return live["current"], held["current"], live["peak"], held["peak"], traffic

    def _is_used(self, ordinal: int) -> bool:
        has_context = self._private("_cuda_hasPrimaryContext")
        if has_context:
            return bool(has_context(ordinal))
        return bool(self.stats(ordinal)["reserved_bytes"]["all"]["peak"])

    def devices(self) -> list[int]:
        """The ordinals that this process has a context on."""
        if not self.cuda_is_initialised():
            return []
        for ordinal in range(self.library.cuda.device_count()):
            if ordinal not in self._used and self._is_used(ordinal):
                self._used.add(ordinal)
        return sorted(self._used)

    def report_counters(self) -> None:
        for ordinal in self.devices():
            _core.report_counters(ordinal, self._counters)

    def _clear_workspaces(self) -> None:
        clear = self._private("_cuda_clearCublasWorkspaces")
        # A CUDA graph replays fixed addresses, and would write to a workspace that was freed.
        graph = self.library.cuda.CUDAGraph
        if clear and not _core.instances(graph):
            clear()

    def _empty_pinned_cache(self) -> None:
        public = getattr(getattr(self.library, "accelerator", None), "empty_host_cache", None)
        empty = public or self._private("_host_emptyCache")
        if empty:
            empty()

    def _purge_cpu_allocator(self) -> None:
        """On Windows it is a private mimalloc, which gives freed pages back only when a large block
        is freed some time later. The first one here gathers what small blocks have left."""
        if sys.platform == "win32" and "torch._C" in sys.modules:
            self.library.UntypedStorage(_PURGING_BYTES, device="cpu")
            time.sleep(_PURGE_DELAY_SECONDS)
            self.library.UntypedStorage(_PURGING_BYTES, device="cpu")

    def empty_caches(self) -> None:
        _core.free_mkl_buffers("libtorch_cpu.so")
        with contextlib.suppress(RuntimeError):  # there is no room even for that
            self._purge_cpu_allocator()
        devices = self.devices()
        if not devices:
            return
        torch = self.library
        for ordinal in devices:
            torch.backends.cuda.cufft_plan_cache[ordinal].clear()
        if any(self._counters(ordinal)[0] for ordinal in devices):
            self._clear_workspaces()
        torch.cuda.empty_cache()
        self._empty_pinned_cache()

    def empty_host_caches(self) -> None:
        if self.devices():
            self._empty_pinned_cache()

    def mark_compilations(self) -> set[int]:
        return compiled.mark()

    def drop_compilations(self, mark: Any, namespace: dict[str, Any]) -> None:
        compiled.drop_since(mark, namespace)

    def pinned_bytes(self) -> int:
        """In blocks that are in use. Each is a power of two, and all of it is resident."""
        read = getattr(self.library.cuda, "host_memory_stats", None)
        return int(read().get("active_bytes.current", 0)) if read and self.devices() else 0

    def seed(self, seed: int) -> None:
        self.library.manual_seed(seed)  # it reaches a GPU only once that is initialised

    def _generators(self) -> dict[int, Any]:
        """By device. Reading or setting one creates no context."""
        cuda = self.library.cuda.default_generators if self.cuda_is_initialised() else ()
        return {HOST: self.library.default_generator, **dict(enumerate(cuda))}

    def random_state(self) -> dict[int, bytes]:
        states = {device: each.get_state() for device, each in self._generators().items()}
        return {device: bytes_of(state) for device, state in states.items()}

    def set_random_state(self, state: dict[int, bytes]) -> None:
        torch = self.library
        for device, generator in self._generators().items():
            if device not in state:  # CUDA was not initialised then
                generator.manual_seed(generator.initial_seed())
        for device, data in state.items():
            tensor = torch.frombuffer(bytearray(data), dtype=torch.uint8)
            if device == HOST:
                torch.set_rng_state(tensor)
            elif device < torch.cuda.device_count():
                torch.cuda.set_rng_state(tensor, device)  # it waits until CUDA is initialised

    def _fraction(self, ordinal: int) -> float:
        ask = getattr(self.library.cuda, "get_per_process_memory_fraction", None)
        return float(ask(ordinal)) if ask else 1.0

    def cap_of(self, ordinal: int) -> tuple[int, str] | None:
        if ordinal not in self.devices() or (fraction := self._fraction(ordinal)) >= 1:
            return None
        total = self.library.cuda.get_device_properties(ordinal).total_memory
        return int(total * fraction), "set_per_process_memory_fraction"

    def room_bytes(self, ordinal: int) -> int:
        """The most that tensors could take on a device that is in use, were it ours alone."""
        cuda = self.library.cuda
        total = int(cuda.get_device_properties(ordinal).total_memory)
        context = _core.Scope().end()["gpus"].get(ordinal, {}).get("other")
        return min(int(total * self._fraction(ordinal)), total - (context or 0))

    def share_of(self, ordinal: int, headroom: float) -> int | None:
        """The most that tensors may take on a device if `headroom` of its limit is to stay free."""
        if ordinal not in self.devices():  # asking would create a context
            return None
        cuda = self.library.cuda
        free, total = cuda.mem_get_info(ordinal)
        reachable = free + self._counters(ordinal)[1]
        return int(
            min(reachable - headroom * total, self._fraction(ordinal) * total * (1 - headroom))
        )

    def traffic(self) -> dict[int, int]:
        return {i: self.stats(i)["allocated_bytes"]["all"]["allocated"] for i in self.devices()}

    def tensor_keeper(self) -> Keeper:
        from reclaim.frameworks.pytorch.keeper import TorchKeeper

        return TorchKeeper(self.library)

    def live_blocks(self) -> dict[int, int]:
        """The size that the allocator gave each live allocation, by address."""
        if not self.devices() or not self._counts_traffic:
            return {}
        blocks = {}
        for segment in self.library.cuda.memory_snapshot():
            address = segment["address"]
            for block in segment["blocks"]:
                if block["state"] == "active_allocated":
                    blocks[address] = block["size"]
                address += block["size"]
        return blocks

    def take_baseline(self) -> dict[int, int]:
        return self.live_blocks()

    def has_newer_buffers(self, baseline: Any) -> bool:
        return not self.live_blocks().items() <= (baseline or {}).items()

    def inspector(self, baseline: Any) -> Inspector:
        from reclaim.frameworks.pytorch.heap import TorchInspector

        return TorchInspector(self, baseline)
