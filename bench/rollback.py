"""What the record for rollback adds to a cell's round trip, beside a kernel with no tool."""

import contextlib
import tempfile
from pathlib import Path

from harness import MIB, Kernel
from overhead import ratios, round_trip
from table import print_table

TOOLS = {"no tool": "pass", "no tool, again": "pass", "reclaim": "%load_ext reclaim"}
VALUES = {
    "integers": "i",
    "small lists": "[i, str(i)]",
    "lists of 100": "list(range(100))",
    "instances": "Thing(i)",
    "NumPy arrays": "np.ones(8)",
    "tensors": "torch.ones(8)",
}
SETUP = """
import random, numpy as np, torch
class Thing:
    def __init__(self, value): self.value = value
"""
CELL = "x{0} = [random.random(), np.random.rand(1000).sum(), torch.randn(1000).sum().item()]"


def growth(kernel, cells):
    before = kernel.resident()
    for i in range(cells):
        kernel.run(CELL.format(i))
    return kernel.resident() - before


def main():
    with contextlib.ExitStack() as stack:
        kernels = {}
        for tool, opening in TOOLS.items():
            kernels[tool] = Kernel(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            stack.callback(kernels[tool].close)
            kernels[tool].cells(opening, SETUP, CELL.format(0))
        added = growth(kernels["reclaim"], 2000) - growth(kernels["no tool"], 2000)
        growth(kernels["no tool, again"], 2000)
        rows = []
        for label, value in VALUES.items():
            for kernel in kernels.values():
                kernel.run(f"globals().update({{f'x{{i}}': {value} for i in range(10_000)}})")
            rows.append([f"empty cell, 10,000 {label}", *ratios(kernels, round_trip, 150)])
    print_table(["", *TOOLS], rows)
    print_table(["", "reclaim adds"], [["2,000 cells that draw numbers", f"{added / MIB:.1f} MiB"]])
