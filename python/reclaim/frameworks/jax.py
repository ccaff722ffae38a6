"""JAX. Its arrays in RAM come from the C heap; on a GPU they are in a pool that never shrinks."""

from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import sys
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from reclaim import _core
from reclaim._core import size_text
from reclaim.frameworks.adapter import HOST, Inspector
from reclaim.frameworks.pooled import ISOLATE, Block, Pooled, PooledInspector

if TYPE_CHECKING:
    from reclaim._explain.survey import Path, Survey

_MIB = 1 << 20
_IN_CACHE = " … JAX's cache … "
_GPUS = ("gpu", "cuda", "rocm")
_COUNTERS = ("bytes_in_use", "pool_bytes", "peak_bytes_in_use", "peak_pool_bytes", "", "num_allocs")

_counter = itertools.count()
_serials: dict[int, tuple[int, object]] = {}  # by id: a number, and the link that forgets it


def _counters(device: Any, ordinal: int = 0) -> tuple[int | None, ...]:
    """Which of them there are depends on the allocator, and -1 means unknown."""
    stats = device.memory_stats() or {}
    return tuple(None if stats.get(name, -1) < 0 else stats[name] for name in _COUNTERS)


def _shards(array: Any) -> list[Any]:
    """Arrays on one device each. The public way keeps what it has made, in the array."""
    if array.is_deleted():
        return []
    return getattr(array, "_arrays", None) or [shard.data for shard in array.addressable_shards]


def pool_of(shard: Any) -> int | None:
    """None for a device that is not measured, such as a TPU."""
    (device,) = shard.devices()
    if device.platform == "cpu" or "host" in (shard.sharding.memory_kind or ""):
        return HOST
    return device.local_hardware_id if device.platform in _GPUS else None


def describe(array: Any) -> tuple[Any, ...]:
    """An array never changes, but it can be donated, and a later one can get its address."""
    key = id(array)
    if key not in _serials:
        _serials[key] = next(_counter), weakref.ref(array, lambda link: _serials.pop(key, None))
    return _serials[key][0], array.is_deleted()


def _is_through_cache(survey: Survey, path: Path) -> bool:
    root = survey.roots[path[0]]
    return root.kind == "native" or root.label.startswith("jax.") or _IN_CACHE in survey.spell(path)


class Jax(Pooled):
    module = "jax"
    title = "JAX"

    def __init__(self) -> None:
        self._has_had_arrays = False

    def _is_started(self) -> bool:
        """Every public call that tells of devices would start them, and take most of each GPU."""
        ask = getattr(sys.modules.get("jax._src.xla_bridge"), "backends_are_initialized", None)
        if ask:
            return bool(ask())
        if not self._has_had_arrays and hasattr(self.library, "Array"):
            self._has_had_arrays = bool(_core.instances(self.array_type()))
        return self._has_had_arrays

    def _gpus(self) -> dict[int, Any]:
        """Those whose allocator has counters, and has been used."""
        devices = self.library.local_devices() if self._is_started() else ()
        used = (each for each in devices if each.platform in _GPUS and any(_counters(each)))
        return {each.local_hardware_id: each for each in used if _counters(each)[0] is not None}

    def devices(self) -> list[int]:
        return sorted(self._gpus())

    def report_counters(self) -> None:
        for ordinal, device in self._gpus().items():
            _core.report_counters(ordinal, functools.partial(_counters, device), self.module, True)

    def kept_memory(self, host_is_short: bool) -> Iterator[str]:
        for ordinal, device in self._gpus().items():
            live, held, *_ = _counters(device)
            if held is not None and held - (live or 0) >= _MIB:
                yield (
                    f"JAX keeps {size_text(held - (live or 0))} of GPU {ordinal} for its later "
                    f"arrays, and can't give it back. {ISOLATE}; so does "
                    "XLA_PYTHON_CLIENT_ALLOCATOR=platform at start-up, which is slower."
                )

    def mark_compilations(self) -> set[int]:
        return {id(array) for array in self._large_arrays()}

    def _large_arrays(self) -> list[Any]:
        arrays = self.library.live_arrays() if self._is_started() else ()
        return [each for each in arrays if each.size * each.dtype.itemsize >= _MIB]

    def drop_compilations(self, mark: Any, namespace: dict[str, Any]) -> None:
        """A function's own go with it. All can be dropped only at once, so that takes a new array
        that only JAX's caches hold, as a static argument's is.
        """
        from reclaim._explain.survey import FOLD_LEAVES, Survey

        if self.mark_compilations() <= (mark or set()):
            return
        gc.collect()
        newer = self.mark_compilations() - (mark or set())
        if not newer:
            return
        with Survey(namespace, FOLD_LEAVES) as survey:
            paths = [survey.heap.shortest_path(a) for a in self._large_arrays() if id(a) in newer]
            cached = any(_is_through_cache(survey, path) for path in paths if path)
            del paths
        if cached:
            self.library.clear_caches()

    def array_type(self) -> type:
        return self.library.Array  # type: ignore[no-any-return]

    def gpu_arrays(self) -> list[Any]:
        return self.library.live_arrays() if self._gpus() else []

    def blocks_of(self, array: Any) -> Iterator[Block]:
        """Tracers and keys are arrays too, but have no buffer of their own."""
        if type(array).__name__ != "ArrayImpl":
            return
        for shard in _shards(array):
            try:
                pool, size = pool_of(shard), shard.on_device_size_in_bytes()
                address = shard.unsafe_buffer_pointer()
            except RuntimeError:  # the work that was to make it has failed
                continue
            if pool is not None and size:
                yield pool, address, size

    def inspector(self, baseline: Any) -> Inspector:
        return _Inspector(self, baseline)


class _Inspector(PooledInspector):
    """JAX caches what it has traced and compiled, for as long as the function lives."""

    def __init__(self, adapter: Pooled, baseline: Any) -> None:
        super().__init__(adapter, baseline)
        self._caches: list[Any] = []
        self._entries: dict[int, list[Any]] = {}  # by the id of their key
        self._keys: set[type] = set()

    def _read_caches(self) -> None:
        """A cache shows the collector each entry as a weak reference, and then what it holds."""
        kind = getattr(sys.modules.get("jaxlib.weakref_lru_cache"), "WeakrefLRUCache", None)
        self._caches = _core.instances(kind) if isinstance(kind, type) else []
        for cache in self._caches:
            self._keys.add(type(self.library))
            entry = self._entries.setdefault(id(self.library), [])
            for item in gc.get_referents(cache):
                if type(item) is weakref.ref and (key := item()) is not None:
                    self._keys.add(type(key))
                    entry = self._entries.setdefault(id(key), [])
                entry.append(item)

    @contextlib.contextmanager
    def looking(self) -> Iterator[None]:
        try:
            self._read_caches()
            yield
        finally:
            self._caches, self._entries, self._keys = [], {}, set()

    def types(self) -> list[type]:
        return [self.array, *self._keys]

    def weak_tables(self) -> list[Any]:
        return [*self._caches, *self._entries.values()]

    def links(self, value: Any) -> Iterator[tuple[str, Any]]:
        yield from ((_IN_CACHE, item) for item in self._entries.get(id(value), ()))
        if type(value).__name__ == "ArrayImpl" and issubclass(type(value), self.array):
            copy = getattr(value, "_npy_value", None)  # once one on a GPU has been printed
            if copy is not None:
                yield "._npy_value", copy

    def excuses(self, value: Any) -> bool:
        """What a jitted function has captured is in its executables too, which go with it."""
        return issubclass(type(value), self.array)
