"""Reads and fills a GPU's memory, in whole MiB. A figure that can't be read is None.

`torch_gpu_id` is PyTorch's number for a device, and by default the current one.
"""

from __future__ import annotations

import gc
import numbers
from typing import NamedTuple

import torch

from reclaim import _core
from reclaim._errors import UsageError
from reclaim._oom import is_oom
from reclaim.ipyexperiments._layout import b2mb
from reclaim.ipyexperiments._pools import UNKNOWN, Gpu

__all__ = [
    "GPUMemory",
    "b2mb",
    "gc",  # old notebooks may have this and torch only from their `import *`
    "get_nvml_gpu_id",
    "gpu_mem_allocate_mbs",
    "gpu_mem_get_free_mbs",
    "gpu_mem_get_free_no_cache_mbs",
    "gpu_mem_get_mbs",
    "gpu_mem_get_total_mbs",
    "gpu_mem_get_used_mbs",
    "gpu_mem_get_used_no_cache_mbs",
    "gpu_mem_leave_free_mbs",
    "preload_pytorch",
    "torch",
]

_FLOATS_IN_A_MIB = 1 << 18


class GPUMemory(NamedTuple):
    total: int | None
    free: int | None
    used: int | None


def preload_pytorch(device_id: int = 0) -> None:
    """Opens the device's context, so that its cost is not in a later difference."""
    Gpu(device_id).open_context()


def get_nvml_gpu_id(torch_gpu_id: int) -> int | None:
    """nvidia-smi's number for the device."""
    return _core.card_behind(Gpu(torch_gpu_id).ordinal)[0]


def gpu_mem_get_mbs(torch_gpu_id: int | None = None) -> GPUMemory:
    """The whole card, with PyTorch's cache and other processes. It opens no context."""
    try:
        level = Gpu(torch_gpu_id).level()
    except UsageError:  # there is no such device
        level = UNKNOWN
    return GPUMemory(*(None if size is None else b2mb(size) for size in level))


def _without_cache(torch_gpu_id: int | None) -> GPUMemory:
    gc.collect()
    torch.cuda.empty_cache()
    return gpu_mem_get_mbs(torch_gpu_id)


def gpu_mem_get_total_mbs(torch_gpu_id: int | None = None) -> int | None:
    return gpu_mem_get_mbs(torch_gpu_id).total


def gpu_mem_get_free_mbs(torch_gpu_id: int | None = None) -> int | None:
    return gpu_mem_get_mbs(torch_gpu_id).free


def gpu_mem_get_used_mbs(torch_gpu_id: int | None = None) -> int | None:
    return gpu_mem_get_mbs(torch_gpu_id).used


def gpu_mem_get_free_no_cache_mbs(torch_gpu_id: int | None = None) -> int | None:
    """What is free once garbage is collected and PyTorch's cache is emptied."""
    return _without_cache(torch_gpu_id).free


def gpu_mem_get_used_no_cache_mbs(torch_gpu_id: int | None = None) -> int | None:
    """What is in use once garbage is collected and PyTorch's cache is emptied."""
    return _without_cache(torch_gpu_id).used


def _check_mib(n: object) -> None:
    if not (isinstance(n, numbers.Real) and 0 <= float(n) < float("inf")):
        raise UsageError(f"n is a number of MiB from 0 on, not {n!r}.")


def gpu_mem_allocate_mbs(n: float, fatal: bool = False) -> torch.Tensor | None:
    """A tensor of `n` MiB on the current device. Without room, None, or if `fatal` the error."""
    _check_mib(n)
    try:
        device = torch.device("cuda", Gpu().ordinal)
        return torch.ones(int(n * _FLOATS_IN_A_MIB), dtype=torch.float32, device=device)
    except (RuntimeError, UsageError) as error:
        if fatal or not (is_oom(error) or isinstance(error, UsageError)):
            raise
        return None


def gpu_mem_leave_free_mbs(n: float) -> torch.Tensor:
    """A tensor that fills the current device until about `n` MiB are free, while it lives."""
    _check_mib(n)
    gpu = Gpu()
    gpu.open_context()
    gpu.empty_cache()  # a tensor that came out of the cache would take nothing from what is free
    free = gpu_mem_get_free_mbs()
    # Old tests expect this class of error.
    if free is None or free <= n:
        raise AssertionError(f"can't leave {n} MiB of GPU {gpu.ordinal} free: {free} are free now.")
    filler = gpu_mem_allocate_mbs(free - n)
    if filler is None:
        raise AssertionError(f"GPU {gpu.ordinal} refused {free - n} of its {free} free MiB.")
    return filler
