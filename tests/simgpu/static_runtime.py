"""Puts a library that links the CUDA runtime statically, as CuPy does, on the simulated device.

LD_PRELOAD can't reach those copies of the runtime's functions. So each one's first instructions
are overwritten, in this process's memory alone, with a jump to the simulator's. For x86-64.
"""

import ctypes
import importlib.abc
import importlib.machinery
import mmap
import struct
import subprocess
import sys

_libc = ctypes.CDLL(None, use_errno=True)
_UNSUPPORTED = b"\xb8" + struct.pack("<I", 801) + b"\xc3"  # return cudaErrorNotSupported


def _overwrite(address, code):
    start = address - address % mmap.PAGESIZE
    pages = ctypes.c_void_p(start), ctypes.c_size_t(address + len(code) - start)
    if _libc.mprotect(*pages, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC):
        raise OSError(ctypes.get_errno(), "mprotect")
    ctypes.memmove(address, code, len(code))
    _libc.mprotect(*pages, mmap.PROT_READ | mmap.PROT_EXEC)


def redirect(path):
    """`path` is an extension module that has its table of symbols."""
    rows = subprocess.check_output(["nm", "--defined-only", path], text=True).splitlines()
    offsets = {name: int(at, 16) for at, kind, name in map(str.split, rows) if kind in "tT"}
    entry = next(name for name in offsets if name.startswith("PyInit_"))
    base = ctypes.cast(ctypes.CDLL(path)[entry], ctypes.c_void_p).value - offsets[entry]
    simulator = ctypes.CDLL("libsimgpu.so")
    for name, offset in offsets.items():
        if name.startswith("cuda") and name[4].isupper():
            target = ctypes.cast(getattr(simulator, name, None), ctypes.c_void_p).value
            jump = target and b"\xff\x25\0\0\0\0" + struct.pack("<Q", target)
            _overwrite(base + offset, jump or _UNSUPPORTED)


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path=None, target=None):
        if name == "cupy_backends.cuda.api.runtime":
            redirect(importlib.machinery.PathFinder.find_spec(name, path).origin)


def prepare_cupy():
    """Call it before `import cupy`."""
    sys.meta_path.insert(0, _Finder())
