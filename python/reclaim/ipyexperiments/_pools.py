"""Where RAM and one GPU stand now. Sizes are bytes, and None where unknown."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any, NamedTuple

from reclaim import _core
from reclaim._errors import UsageError
from reclaim._measure import measure


class Level(NamedTuple):
    total: int | None
    free: int | None
    used: int | None


UNKNOWN = Level(None, None, None)


def ram() -> Level:
    """`used` is this process's, and the other two are those of its machine or container."""
    with measure() as now:
        total, free = _core.ram_limit("")
    return Level(total, free, now.host.end)


class Gpu:
    """One of PyTorch's CUDA devices: by default the current one. Making this opens no context."""

    def __init__(self, ordinal: int | None = None) -> None:
        cure = "IPyExperimentsCPU needs no GPU."
        try:
            self._torch: Any = importlib.import_module("torch")
        except ImportError as error:
            raise UsageError(f"PyTorch can't be imported ({error}). {cure}") from error
        cuda = self._torch.cuda
        if not cuda.is_available():
            raise UsageError(f"torch.cuda.is_available() returns False: no GPU is seen. {cure}")
        self.ordinal: int = cuda.current_device() if ordinal is None else ordinal
        if not 0 <= self.ordinal < cuda.device_count():
            raise UsageError(f"there is no GPU {ordinal}: PyTorch sees {cuda.device_count()}.")
        properties = cuda.get_device_properties(self.ordinal)
        self.name: str = properties.name
        self.total_bytes: int = properties.total_memory

    def open_context(self) -> None:
        """Pays for it now, so that no later figure has to."""
        self._torch.zeros(1, device=f"cuda:{self.ordinal}")

    def empty_cache(self) -> None:
        with contextlib.suppress(RuntimeError):  # after a sticky error, every call fails
            self._torch.cuda.empty_cache()

    def _used_by_cudas_count(self) -> int | None:
        """For where NVML tells nothing. Asking would open a context, so there must be one."""
        with contextlib.suppress(RuntimeError), measure() as now:
            if self.ordinal in now.gpus:
                free, total = self._torch.cuda.mem_get_info(self.ordinal)
                return int(total - free)
        return None

    def level(self) -> Level:
        """Of the whole card, with other processes. The driver's reserve is in none of the three."""
        used = _core.card_behind(self.ordinal)[1]
        if used is None:
            used = self._used_by_cudas_count()
        free = None if used is None else max(self.total_bytes - used, 0)
        return Level(self.total_bytes, free, used)
