"""PyTorch on Apple's GPUs, by the counters of torch.mps. The one device is GPU 0."""

from __future__ import annotations

import functools
import os
import re
import sys
from typing import Any

from reclaim import _core
from reclaim.frameworks.adapter import Adapter

DEVICE_TYPE = "mps"
ORDINAL = 0

_SMALLEST_HEAP_BYTES = 8 << 20  # an idle device holds less, and the first tensor takes this
_BUFFER_SPACING = 1 << 40
# What Metal loads when a process first opens a GPU.
_DRIVER = re.compile(rb"/(AGXMetal|AppleParavirtGPUMetal|\w+MTLDriver)\w*$")


class _Images:
    """The libraries that macOS has loaded into this process."""

    def __init__(self) -> None:
        import ctypes

        self._loader = ctypes.CDLL(None)
        self._loader._dyld_get_image_name.restype = ctypes.c_char_p
        self._seen = 0

    def gained_driver(self) -> bool:
        """Since the last call."""
        first, self._seen = self._seen, self._loader._dyld_image_count()
        names = map(self._loader._dyld_get_image_name, range(first, self._seen))
        return any(_DRIVER.search(name or b"") for name in names)


class Mps(Adapter):
    module = "torch.mps"
    title = "PyTorch's MPS backend"

    def __init__(self) -> None:
        self._opened_in: int | None = None  # the process: Metal doesn't work in a fork
        self._used = False
        self._has_stats = True

    @functools.cached_property
    def _images(self) -> _Images:
        return _Images()

    def _is_open(self) -> bool:
        """PyTorch has no call that tells, and each of its counters would open the device."""
        if self._opened_in is None and getattr(sys.modules.get("torch._C"), "_has_mps", False):
            backend = sys.modules.get("torch.backends.mps")
            ask: Any = getattr(backend, "is_available", None)
            if not ask or not hasattr(self.library, "driver_allocated_memory"):  # in mid-import
                return False
            was_asked = hasattr(ask, "cache_info") and ask.cache_info().currsize
            if (was_asked or self._images.gained_driver()) and ask():
                self._opened_in = os.getpid()
        return self._opened_in == os.getpid() and not self.library._is_in_bad_fork()

    def _capacity(self) -> int | None:
        """What Metal advises a process to stay under."""
        ask = getattr(self.library, "recommended_max_memory", None)
        return int(ask()) if ask else None

    def _in_use(self) -> bool:
        if not self._is_open():
            return False
        if not self._used and self.library.driver_allocated_memory() >= _SMALLEST_HEAP_BYTES:
            is_apples = os.uname().machine != "x86_64"  # an Intel Mac may have a card of its own
            _core.declare_gpu(ORDINAL, "Metal", self._capacity(), is_apples)
            self._used = True
        return self._used

    def _peak(self, live: int) -> int | None:
        """Only recent releases keep one, and the user may reset it."""
        read = getattr(sys.modules.get("torch.accelerator"), "memory_stats", None)
        try:
            stats = read(ORDINAL) if read and self._has_stats else {}
        except RuntimeError:
            self._has_stats, stats = False, {}
        agrees = stats.get("allocated_bytes.all.current") == live
        return stats.get("allocated_bytes.all.peak") if agrees else None

    def _counters(self, ordinal: int) -> tuple[int, int, int | None]:
        live = self.library.current_allocated_memory()
        return live, self.library.driver_allocated_memory(), self._peak(live)

    def report_counters(self) -> None:
        if self._in_use():
            _core.report_counters(ORDINAL, self._counters, "mps")

    def empty_caches(self) -> None:
        if self._in_use():
            self.library.synchronize()  # a buffer that queued work refers to is not released
            self.library.empty_cache()

    def share_of(self, ordinal: int, headroom: float) -> int | None:
        capacity = self._capacity() if ordinal == ORDINAL and self._in_use() else None
        return capacity and int(capacity * (1 - headroom))


class Buffers:
    """For one look at the heap. A storage's pointer is a handle, so each gets a made-up address."""

    def __init__(self, only_newer: bool) -> None:
        self._only_newer = only_newer
        self._addresses: dict[int, int] = {}

    def buffers(self, handle: int, size: int) -> list[tuple[int, int, int]]:
        if self._only_newer:  # the allocator lists no blocks, so which are newer is unknown
            return []
        fresh = (len(self._addresses) + 1) * _BUFFER_SPACING
        return [(ORDINAL, self._addresses.setdefault(handle, fresh), size)]
