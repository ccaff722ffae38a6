"""Usage: ask_nvml.py UUID PID. Prints the bytes used on that card, and by PID if it is listed."""

import ctypes
import sys

nvml = ctypes.CDLL("libnvidia-ml.so.1")
device = ctypes.c_void_p()
memory = (ctypes.c_uint64 * 3)()  # total, free, used
count, rows = ctypes.c_uint(128), (ctypes.c_uint64 * 3 * 256)()  # pid, bytes, MIG ids
assert nvml.nvmlInit_v2() == 0
assert nvml.nvmlDeviceGetHandleByUUID(sys.argv[1].encode(), ctypes.byref(device)) == 0
assert nvml.nvmlDeviceGetMemoryInfo(device, memory) == 0
if nvml.nvmlDeviceGetComputeRunningProcesses_v2(device, ctypes.byref(count), rows) != 0:
    count.value = 0
own = [row[1] for row in rows[: count.value] if row[0] & 0xFFFFFFFF == int(sys.argv[2])]
print(memory[0] - memory[1], *(size for size in own if len(own) == 1 and size != 2**64 - 1))
