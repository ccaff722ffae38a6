"""Saving and restoring 2 GiB, beside a plain durable write and read of those bytes, and dill.

Each step has a fresh process, and each read starts with nothing in the page cache.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from table import print_table
from turns import ratio, take_turns

ARRAYS = 32
TOOLS = {"plain": "write, fsync, read", "reclaim": "reclaim", "dill": "dill, with fsync"}

STEP = """
import json, os, sys, dill, numpy as np, reclaim
from reclaim import checkpoint, restore
def durably(write):
    with open("state", "wb") as file:
        write(file); file.flush(); os.fsync(file.fileno())
def save(tool):
    if tool == "reclaim": checkpoint("state")
    elif tool == "dill": durably(lambda file: dill.dump(arrays, file, 5))
    else: durably(lambda file: file.writelines(arrays))
def load(tool):
    global arrays
    if tool == "reclaim": restore("state")
    elif tool == "dill": arrays = dill.load(open("state", "rb"))
    else:
        with open("state", "rb", 0) as file:
            arrays = [np.empty({items}) for _ in range({count})]
            for array in arrays: file.readinto(array)
def timed(step):
    with reclaim.measure() as m: step(sys.argv[1])
    assert len(arrays) == {count}
    print(json.dumps([m.seconds, m.host.peak]))
if sys.argv[2] == "save":
    arrays = [np.random.default_rng(seed).random({items}) for seed in range({count})]
timed(save if sys.argv[2] == "save" else load)
"""


def step(folder, tool, verb, size):
    code = STEP.format(items=size // ARRAYS // 8, count=ARRAYS)
    env = {**os.environ, "RECLAIM_DIR": folder}
    done = subprocess.run(
        [sys.executable, "-c", code, tool, verb], cwd=folder, env=env, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def uncache(folder):
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def one_round(tool, size):
    """The seconds to save, restore, and save again, and the RAM that saving takes."""
    with tempfile.TemporaryDirectory(dir=".") as folder:  # /tmp may be in RAM
        folder = os.path.abspath(folder)
        saving, peak = step(folder, tool, "save", size)
        uncache(folder)
        loading, _ = step(folder, tool, "load", size)
        again = step(folder, tool, "save", size)[0] if tool == "reclaim" else saving
    return saving, loading, again, peak


def main(size=2 << 30, rounds=5):
    runs = take_turns({tool: partial(one_round, tool, size) for tool in TOOLS}, rounds)
    steps = {tool: list(zip(*runs[tool], strict=True)) for tool in TOOLS}
    rows = []
    for tool, (*seconds, peaks) in steps.items():
        pairs = zip(seconds, steps["plain"], strict=False)
        cells = [
            f"{statistics.median(own):.2f} s, {ratio(own, plain):.2f}x" for own, plain in pairs
        ]
        rows.append([TOOLS[tool], *cells, f"{max(peaks) >> 20} MiB"])
    title = f"{size / 2**30:g} GiB, median of {rounds}"
    print_table([title, "save", "restore", "save unchanged", "extra RAM to save"], rows)
