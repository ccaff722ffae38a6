"""CuPy: its pools of device memory and of pinned memory, and its cache of FFT plans."""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Iterator
from typing import Any

from reclaim import _core
from reclaim.frameworks.adapter import HOST, Inspector, Keeper
from reclaim.frameworks.pooled import Block, Pooled, PooledInspector
from reclaim.frameworks.variables import VariableKeeper


def _totals(pools: list[Any], ordinal: int) -> tuple[int, int]:
    return sum(pool.used_bytes() for pool in pools), sum(pool.total_bytes() for pool in pools)


class CuPy(Pooled):
    module = "cupy"
    title = "CuPy"

    def __init__(self) -> None:
        self._used: set[int] = set()

    def _pools(self) -> list[Any]:
        """The default one, and one that the user has put in its place."""
        cupy = self.library
        if not hasattr(cupy, "get_default_memory_pool"):  # it is being imported
            return []
        default, chosen = cupy.get_default_memory_pool(), cupy.cuda.get_allocator()
        own = getattr(chosen, "__self__", default)
        is_another = own is not default and issubclass(type(own), cupy.cuda.MemoryPool)
        return [default, own] if is_another else [default]

    def _parts(self, pool: Any) -> dict[int, Any]:
        """By device. A pool's own methods answer for the current one, and start CUDA to ask."""
        kind = getattr(self.library.cuda.memory, "SingleDeviceMemoryPool", None)
        if kind is None:
            return self._current_part(pool)
        held = gc.get_referents(pool)
        for parts in held:
            if type(parts) is tuple and parts and all(type(part) is kind for part in parts):
                return dict(enumerate(parts))
        is_unused = any(each is None for each in held)
        return {} if is_unused else self._current_part(pool)

    def _current_part(self, pool: Any) -> dict[int, Any]:
        cuda = self.library.cuda
        try:
            has_context = cuda.driver.ctxGetCurrent()
        except RuntimeError:  # there is no driver, or it has not been started
            return {}
        return {cuda.runtime.getDevice(): pool} if has_context else {}

    def _by_device(self) -> dict[int, list[Any]]:
        found: dict[int, list[Any]] = {}
        for pool in self._pools():
            for ordinal, part in self._parts(pool).items():
                if ordinal in self._used or part.total_bytes():
                    self._used.add(ordinal)
                    found.setdefault(ordinal, []).append(part)
        return found

    def devices(self) -> list[int]:
        return sorted(self._by_device())

    def report_counters(self) -> None:
        for ordinal, parts in self._by_device().items():
            _core.report_counters(ordinal, functools.partial(_totals, parts), self.module)

    def empty_caches(self) -> None:
        for ordinal, parts in self._by_device().items():
            if any(part.used_bytes() for part in parts):  # each plan has a work area in the pool
                with self.library.cuda.Device(ordinal):
                    self.library.fft.config.get_plan_cache().clear()
            for part in parts:
                part.free_all_blocks()
        self.empty_host_caches()

    def empty_host_caches(self) -> None:
        self.library.get_default_pinned_memory_pool().free_all_blocks()

    def _generators(self) -> dict[int, Any] | None:
        """Each device's, once it has been used. None if that can't be told."""
        return getattr(sys.modules.get("cupy.random._generator"), "_random_states", None)

    def seed(self, seed: int) -> None:
        for generator in (self._generators() or {}).values():
            generator.seed(seed)
        if self.library.is_available():
            self.library.random.seed(seed)

    def loses_random_state(self) -> bool:
        return self._generators() != {}  # cuRAND doesn't tell how far it has come

    def unseen_changes(self) -> str | None:
        return "CuPy's arrays" if self.devices() else None

    def array_type(self) -> type:
        return self.library.cuda.MemoryPointer  # type: ignore[no-any-return]

    def gpu_arrays(self) -> list[Any]:
        return _core.instances(self.array_type()) if self.devices() else []

    def blocks_of(self, array: Any) -> Iterator[Block]:
        memory = array.mem
        if memory.ptr and memory.size and memory.device_id >= 0:
            yield memory.device_id, memory.ptr, memory.size

    def inspector(self, baseline: Any) -> Inspector:
        return _Inspector(self, baseline)

    def tensor_keeper(self) -> Keeper:
        return _Keeper(self.library)


class _Keeper(VariableKeeper):
    def handles(self, value: Any) -> bool:
        return isinstance(value, self.library.ndarray)

    def bytes_of(self, variable: Any) -> int:
        return int(variable.nbytes)

    def read(self, variable: Any) -> Any:
        return variable.get(order="A")

    def write(self, variable: Any, content: Any) -> None:
        with variable.device:
            if variable.flags.forc:
                variable.set(content)
            else:
                variable[...] = self.library.asarray(content)


class _Inspector(PooledInspector):
    """Arrays and their views show the collector their pointers, and those their whole block."""

    copy = ".copy()"

    def types(self) -> list[type]:
        return [self.array, self.library.cuda.PinnedMemoryPointer]

    def parts(self) -> list[type]:
        return [self.array]

    def buffers(self, value: Any) -> Iterator[Block]:
        if issubclass(type(value), self.library.cuda.PinnedMemoryPointer) and value.mem.ptr:
            yield HOST, value.mem.ptr, value.mem.size
        yield from super().buffers(value)
