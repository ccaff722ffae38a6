"""Usage: look_around.py driver|pytorch. Takes GPU memory, and prints all that reclaim then tells.

With `driver`, a framework of a few lines stands in for PyTorch, which is slow to start.
"""

import ctypes
import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import reclaim
from reclaim import _core, frameworks
from reclaim.frameworks.adapter import Adapter, Inspector

MIB = 1 << 20
cuda = ctypes.CDLL("libcuda.so.1")


def open_device():
    context = ctypes.c_void_p()
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0


class Block:
    live = traffic = 0

    def __init__(self, mib):
        open_device()
        self.size, self.address = mib * MIB, ctypes.c_void_p()
        assert cuda.cuMemAlloc_v2(ctypes.byref(self.address), ctypes.c_size_t(self.size)) == 0
        Block.live += self.size
        Block.traffic += self.size

    def __del__(self):
        cuda.cuMemFree_v2(self.address)
        type(self).live -= self.size
        type(self).traffic += self.size


class Blocks(Adapter, Inspector):
    module = title = "__main__"

    def __init__(self):
        pass

    def report_counters(self):
        if Block.traffic:
            _core.report_counters(0, lambda _: (Block.live, Block.live, None, None, Block.traffic))

    def inspector(self, baseline):
        return self

    def wants_gpu(self):
        return True


def tensor(mib):
    import torch

    return torch.empty(mib * MIB, dtype=torch.uint8, device="cuda")


def start_neighbour():
    """It takes 50 MiB of the same device, and ends with this process."""
    code = (
        "import ctypes as c, sys; cuda = c.CDLL('libcuda.so.1'); at = c.byref(c.c_void_p());"
        "assert cuda.cuDevicePrimaryCtxRetain(at, 0) == cuda.cuMemAlloc_v2(at, 50 << 20) == 0;"
        "print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-S", "-c", code], **pipes)
    assert process.stdout.readline()
    return process


Path("pid").write_text(str(os.getpid()))
if library := os.environ.get("LOAD"):
    ctypes.CDLL(library)
take = tensor if sys.argv[1] == "pytorch" else Block
if take is Block:
    frameworks._ADAPTERS[Blocks.module] = Blocks()
    frameworks._COUNTING.append(frameworks._ADAPTERS[Blocks.module])

first = take(20)
with reclaim.Log("rows.jsonl") as log:
    with reclaim.measure() as m:
        neighbour = start_neighbour()
        kept = take(100)
    log.row()
line = _core.Sheet()
line.add_line(m.result)
told = {
    "gpus": {n: dataclasses.asdict(gpu) for n, gpu in m.gpus.items()},
    "line": line.text(),
    "status": repr(reclaim.status()),
    "others": [(f.gpu, f.advice) for f in reclaim.diagnose() if f.kind == "other-process"],
    "row": json.loads(Path("rows.jsonl").read_text().splitlines()[-1]),
}
with reclaim.Experiment() as experiment:
    temporary = take(60)
told["balance"] = dataclasses.asdict(experiment.report.gpus[0])
Path("told.json").write_text(json.dumps(told))
