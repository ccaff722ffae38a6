"""Findings about a CUDA or HIP device and its allocator, where no object is the cause."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reclaim._core import size_text
from reclaim._explain.findings import Finding
from reclaim._oom import is_oom, last_error, message_of

if TYPE_CHECKING:
    from reclaim.frameworks.pytorch import PyTorch

_MIB = 1 << 20

# Errors after which every call on the device fails, for as long as the process lives.
_STICKY = (
    *("illegal memory access", "illegal instruction", "misaligned address", "device-side assert"),
    *("unspecified launch failure", "uncorrectable ECC", "hardware stack error", "timed out"),
)


def _is_rocm(torch: PyTorch) -> bool:
    return bool(torch.library.version.hip)


def broken_context(torch: PyTorch, ordinal: int) -> Iterator[Finding]:
    try:
        torch.library.cuda.default_stream(ordinal).query()  # it neither waits nor allocates
    except RuntimeError as error:
        cause = message_of(error).partition("\n")[0]
        if any(text in cause for text in _STICKY):
            switch = "AMD_SERIALIZE_KERNEL=3" if _is_rocm(torch) else "CUDA_LAUNCH_BLOCKING=1"
            advice = (
                f"GPU {ordinal} is lost to this process ({cause}), and nothing can mend that. Save "
                "what is in RAM, and restart the kernel. "
                f"{switch} shows the line at fault."
            )
            yield Finding("broken-context", "", None, None, advice)


def _cache(torch: PyTorch, ordinal: int, training: bool) -> Iterator[Finding]:
    """Between two steps of training, both kinds of cache are about to be used again."""
    stats = torch.stats(ordinal)
    live, held, stuck = (
        stats[name]["all"]["current"]
        for name in ("allocated_bytes", "reserved_bytes", "inactive_split_bytes")
    )
    room, error = torch.room_bytes(ordinal), last_error()
    failed = error is not None and is_oom(error)
    if training and not failed:
        return
    if (
        stuck >= room // 20
        if failed
        else stuck >= max(room // 10, live // 2) and stuck >= held // 3
    ):
        advice = (
            f"This much of GPU {ordinal} is free, but in gaps between live tensors, where no large "
            "tensor fits and `%reclaim` can't release it. Delete the small tensors that were made "
            "between large ones, or start with PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
        )
        yield Finding("fragmentation", "", 0, stuck, advice)
    idle = held - live - stuck
    if idle >= min(1024 * _MIB, room // 4) and live <= held // 10:
        tool = "rocm-smi" if _is_rocm(torch) else "nvidia-smi"
        advice = (
            f"{tool} counts {size_text(held)} of PyTorch's on GPU {ordinal}, but tensors hold "
            f"only {size_text(live)}. The rest is cache, which PyTorch reuses. `%reclaim` gives it "
            "back for other processes."
        )
        yield Finding("fragmentation", "", 0, idle, advice)


def findings(torch: PyTorch, training: bool) -> Iterator[Finding]:
    for ordinal in torch.devices():
        yield from list(broken_context(torch, ordinal)) or _cache(torch, ordinal, training)
