"""What one call costs, whatever the work: importing, an empty scope, and an experiment's end."""

import statistics
import tempfile
from pathlib import Path

from harness import Kernel, python
from table import print_table

IMPORT = "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
SCOPES = """
import timeit, psutil, reclaim
{}
me = psutil.Process()
def ours():
    with reclaim.measure(): pass
def by_hand():
    me.cpu_times(), me.memory_info(), me.cpu_times(), me.memory_info()
for scope in (ours, by_hand):
    print(min(timeit.repeat(scope, number=500, repeat=30)) / 500)
"""
TIMED = """
import gc, time, torch, reclaim
from ipyexperiments import IPyExperimentsCPU
def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
torch.optim.Adam(torch.nn.Linear(1, 1).parameters())
ratios = []
"""
WORK = "model = torch.nn.Linear(1000, 1000); model.me = [model]; rows = [[n] for n in range(1000)]"


def importing(module):
    return min(float(python(IMPORT.format(module)).split()[-1]) for _ in range(7))


def ending(kernel, opening):
    for _ in range(15):
        kernel.cells(f"exp = {opening}", WORK)
        kernel.run("ratios.append(1 / timed(gc.collect) * timed(exp.finish)); del exp")
    return f"{statistics.median(kernel['ratios[-15:]']):.2f}"


def main():
    rows = [["import", *(f"{importing(name) * 1e3:.1f} ms" for name in ("reclaim", "psutil"))]]
    for label, imports in [("an empty scope", ""), ("with PyTorch loaded", "import torch, pandas")]:
        times = python(SCOPES.format(imports)).split()
        rows.append([label, *(f"{float(seconds) * 1e6:.1f} µs" for seconds in times)])
    print_table(["", "reclaim", "psutil, which has no peak"], rows)

    with tempfile.TemporaryDirectory() as folder:
        kernel = Kernel(Path(folder))
        try:
            kernel.run(TIMED)
            ends = [
                ending(kernel, opening)
                for opening in ("reclaim.Experiment()", "IPyExperimentsCPU(cl_enable=False)")
            ]
        finally:
            kernel.close()
    print_table(["Times `gc.collect()`", "reclaim", "ipyexperiments"], [["ending", *ends]])
