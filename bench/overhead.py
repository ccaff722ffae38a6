"""What leaving the tool on costs: one real kernel for each tool, each with an experiment open."""

import contextlib
import random
import statistics
import tempfile
import time
from pathlib import Path

from harness import Kernel
from table import print_table

TOOLS = {
    "no tool": ({}, "pass"),
    "no tool, again": ({}, "pass"),  # shows the noise
    "reclaim": ({}, "%load_ext reclaim\nimport reclaim\nexp = reclaim.Experiment()"),
    "reclaim, sampling": (
        {"RECLAIM_HOST_PEAK": "sampled"},
        "%load_ext reclaim\nimport reclaim\nexp = reclaim.Experiment()",
    ),
    "ipyexperiments": (
        {},
        "from ipyexperiments import IPyExperimentsCPU\nexp = IPyExperimentsCPU()",
    ),
}
MOST_SECONDS = 15  # for one tool in one row

SETUP = """
import time, torch
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10))
optimizer, batch = torch.optim.Adam(model.parameters()), torch.randn(64, 256)
def train():
    for _ in range(100):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
def count():
    return sum(len(str(i)) for i in range(1_000_000))
def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
train()
globals().update({f"name{i}": [i] for i in range(1000)})
"""


def in_cell(work):
    def measure(kernel):
        kernel.run(f"seconds = timed({work})")
        return kernel["seconds"]

    return measure


def round_trip(kernel):
    start = time.perf_counter()
    kernel.run("pass")
    return time.perf_counter() - start


def ratios(kernels, measure, rounds):
    """Takes turns in random order, so that a slow moment of the machine hits all alike.

    A tool that has used up its time sits out the remaining rounds.
    """
    times = {tool: [] for tool in kernels}
    for _ in range(rounds):
        for tool in random.sample(list(kernels), len(kernels)):
            if tool == "no tool" or len(times[tool]) < 3 or sum(times[tool]) < MOST_SECONDS:
                times[tool].append(measure(kernels[tool]))
    base = times.pop("no tool")
    paired = ([t / b for t, b in zip(own, base, strict=False)] for own in times.values())
    return [f"{statistics.median(base) * 1e3:.1f} ms"] + [
        f"{statistics.median(own):.2f}" for own in paired
    ]


def core_share(kernel, wait):
    def cpu_ns():
        return time.clock_gettime_ns(~kernel.process.pid << 3 | 2)  # Linux's id for its CPU clock

    before, start = cpu_ns(), time.perf_counter()
    wait(kernel)
    return f"{(cpu_ns() - before) / 1e7 / (time.perf_counter() - start):.2f}%"


def main():
    with contextlib.ExitStack() as stack:
        kernels = {}
        for tool, (env, opening) in TOOLS.items():
            kernel = Kernel(Path(stack.enter_context(tempfile.TemporaryDirectory())), env)
            stack.callback(kernel.close)
            kernel.cells(SETUP, opening)
            kernels[tool] = kernel
        rows = [
            ["training loop", *ratios(kernels, in_cell("train"), 60)],
            ["pure Python loop", *ratios(kernels, in_cell("count"), 60)],
            ["empty cell, 1,000 names", *ratios(kernels, round_trip, 400)],
        ]
        for label, wait in [
            ("share of a core, idle", lambda kernel: time.sleep(5)),
            ("share of a core, sleeping cell", lambda kernel: kernel.run("time.sleep(5)")),
        ]:
            rows.append([label, *(core_share(kernel, wait) for kernel in kernels.values())])
    print_table(["", *TOOLS], rows)
