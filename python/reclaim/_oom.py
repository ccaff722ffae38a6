"""Recognising an out-of-memory error, and reading what it says."""

from __future__ import annotations

import errno
import re
import sys

from reclaim import _core

# How libraries say it where their error is no MemoryError. These hold without the library, too:
# the error may have come from another process.
_GPU_TEXTS = (
    *("CUDA out of memory", "CUDA error: out of memory", "CUDA_ERROR_OUT_OF_MEMORY"),
    *("CUDA driver error: out of memory", "cudaErrorMemoryAllocation", "[CUDA]: out of memory"),
    *("CUBLAS_STATUS_ALLOC_FAILED", "CUDNN_STATUS_ALLOC_FAILED", "CUFFT_ALLOC_FAILED"),
    *("CUSOLVER_STATUS_ALLOC_FAILED", "CUSPARSE_STATUS_ALLOC_FAILED"),
    "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
    *("HIP out of memory", "HIP error: out of memory", "XPU out of memory"),
    "MPS backend out of memory",
    *("hipErrorOutOfMemory", "HIPBLAS_STATUS_ALLOC_FAILED", "miopenStatusAllocFailed"),
    *("Dst tensor is not initialized", "Out of memory while trying to allocate"),  # TensorFlow, JAX
    "CURAND_STATUS_ALLOCATION_FAILED",
)
_TEXTS = (
    *_GPU_TEXTS,
    *("DefaultCPUAllocator: can't allocate memory", "DefaultCPUAllocator: not enough memory"),
    *("std::bad_alloc", "RESOURCE_EXHAUSTED: Out of memory", "RESOURCE_EXHAUSTED: Failed to alloc"),
    "Out of memory allocating",
)
# TensorFlow has the same class for a full disk, and for too many open files.
_EXHAUSTED = re.compile(r"^$|OOM|[Oo]ut of memory|alloc")
_ON_GPU = re.compile(r"by allocator GPU|\(allocated so far")  # TensorFlow, CuPy
_MOST_LINKS = 10
_REQUEST = re.compile(  # MPS's "MB" is a MiB, and Arrow gives no unit
    r"(?:to allocate|memory allocating|alloc of size) ([\d.,]+) ?(bytes|[KMGTP]i?B|(?=failed))"
)


def message_of(error: BaseException) -> str:
    """Without calling a __str__ that the user may have written."""
    arguments = vars(BaseException)["args"].__get__(error)
    text = arguments[0] if arguments else _core.instance_dict(error).get("_message")  # TensorFlow
    return text if type(text) is str else ""


def is_oom(error: BaseException) -> bool:
    """Whether `error` says that RAM or GPU memory ran out, in any library's spelling.

    It is false for CUDA's other errors, which no smaller batch cures.
    """
    classes = {kind.__name__ for kind in type(error).__mro__}
    if isinstance(error, MemoryError) or "OutOfMemoryError" in classes:
        return True
    if "ResourceExhaustedError" in classes:
        return bool(_EXHAUSTED.search(message_of(error)))
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    is_native = isinstance(error, RuntimeError) or "OpError" in classes
    return is_native and any(text in message_of(error) for text in _TEXTS)


def is_gpu_oom(error: BaseException) -> bool:
    message = message_of(error)
    return is_oom(error) and (
        any(t in message for t in _GPU_TEXTS) or bool(_ON_GPU.search(message))
    )


def gpu_oom_behind(error: BaseException) -> BaseException | None:
    """`error` if a GPU ran out of memory, or else the one that a library has wrapped in it."""
    link: BaseException | None = error
    for _ in range(_MOST_LINKS):
        if link is None or is_gpu_oom(link):
            return link
        if is_oom(link):  # it has said all that in its own words, as retry_on_oom's does
            break
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return None


def requested_bytes(error: BaseException) -> int | None:
    """The size of the request that failed, as precisely as the error tells it."""
    found = _REQUEST.search(str(error) if isinstance(error, MemoryError) else message_of(error))
    if not found:
        return None
    return int(float(found[1].replace(",", "")) * 1024 ** "bKMGTP".index(found[2][:1]))


def last_error() -> BaseException | None:
    """The exception that is being handled, or else the one that was last shown."""
    error = sys.exception() or vars(sys).get("last_value")
    return error if isinstance(error, BaseException) else None
