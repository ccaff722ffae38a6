"""CuPy's arrays. Their own way to be pickled would part a view from its base."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

from reclaim.frameworks.pickling.base import Reducer

if TYPE_CHECKING:
    from reclaim._checkpoint.buffers import Saving


def make_memory(ordinal: int, content: Any) -> Any:
    cuda = importlib.import_module("cupy").cuda
    with cuda.Device(ordinal):
        pointer = cuda.alloc(content.nbytes)
        pointer.copy_from_host(content.ctypes.data, content.nbytes)
    return pointer.mem


def make_array(memory: Any, offset: int, shape: Any, dtype: Any, strides: Any) -> Any:
    cupy = importlib.import_module("cupy")
    return cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, offset), strides)


def _reduce_memory(memory: Any, saving: Saving) -> Any:
    cuda = sys.modules["cupy"].cuda
    content = sys.modules["numpy"].empty(memory.size, "u1")
    with cuda.Device(memory.device_id) as device:
        device.synchronize()
        cuda.MemoryPointer(memory, 0).copy_to_host(content.ctypes.data, content.nbytes)
    return make_memory, (memory.device_id, content)


def _reduce_array(array: Any, saving: Saving) -> Any:
    memory = array.data.mem
    if not array.size or type(memory) is not sys.modules["cupy"].cuda.memory.PooledMemory:
        return NotImplemented
    return make_array, (
        memory,
        array.data.ptr - memory.ptr,
        array.shape,
        array.dtype,
        array.strides,
    )


def reducer_for(kind: type) -> Reducer | None:
    cupy = sys.modules["cupy"]
    if kind is cupy.cuda.memory.PooledMemory:
        return _reduce_memory
    return _reduce_array if kind is cupy.ndarray else None
