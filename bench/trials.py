"""What a sweep adds to each trial, and what the plugin adds to a suite, beside pytest-memray."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import python
from table import print_table

TRIALS = """
import time, loky, optuna, reclaim
optuna.logging.disable_default_handler()
def train(n, mib):
    held = [b"x" * (mib << 20)]
    held.append(held)
    return {"loss": n}
def study(count, mib):
    objective = lambda trial: train(trial.suggest_int("n", 0, count), mib)["loss"]
    optuna.create_study(sampler=optuna.samplers.RandomSampler()).optimize(
        objective, count, gc_after_trial=bool(mib))
def pools(count):
    for n in range(count):
        with loky.ProcessPoolExecutor(1) as pool:
            pool.submit(train, n, 0).result()
def sweep(count, mib, **options):
    reclaim.sweep(train, {"n": range(count), "mib": mib}, progress=False, **options)
def each(count, run):
    start = time.perf_counter()
    run(count)
    return (time.perf_counter() - start) / count
sweep(1, 0, isolate=True), study(1, 0)
print(each(1000, lambda n: sweep(n, 0)), each(1000, lambda n: study(n, 0)))
print(each(1000, lambda n: sweep(n, 0, log="log.jsonl")), each(1000, lambda n: study(n, 0)))
print(each(30, lambda n: sweep(n, 8)), each(30, lambda n: study(n, 8)))
print(each(10, lambda n: sweep(n, 0, isolate=True)), each(10, pools))
"""
CASES = [
    ("an empty trial", "Optuna, random sampler"),
    ("an empty trial, with a log", "Optuna, in memory"),
    ("a trial that leaves 8 MiB of garbage", "Optuna, gc_after_trial"),
    ("an empty trial, isolated", "a loky pool for each"),
]

SUITE = """
import json, numpy as np, pytest
@pytest.mark.parametrize("n", range(100))
def test_objects(n):
    json.loads(json.dumps([{"n": [i] * 5} for i in range(3000)]))
@pytest.mark.parametrize("n", range(100))
def test_arrays(n):
    for _ in range(200):
        (np.ones(5000) * n).sum()
"""
TOOLS = {
    "no plugin": [],
    "reclaim, unused": ["-p", "reclaim.pytest_plugin"],
    "reclaim, --reclaim-save": ["-p", "reclaim.pytest_plugin", "--reclaim-save=base.json"],
    "pytest-memray, --memray": ["-p", "pytest_memray.plugin", "--memray"],
}


def sweeps(folder):
    rows = []
    for (case, peer), line in zip(CASES, python(TRIALS, cwd=folder).splitlines(), strict=True):
        ours, theirs = map(float, line.split())
        rows.append(
            [case, f"{ours * 1e3:.2f} ms", peer, f"{theirs * 1e3:.2f} ms", f"{ours / theirs:.2f}"]
        )
    print_table(["for each trial", "reclaim.sweep", "peer", "its time", "ratio"], rows)


def suite_seconds(folder, options):
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    start = time.perf_counter()
    command = [sys.executable, "-m", "pytest", "-q", *options]
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - start


def suites(folder):
    Path(folder, "test_suite.py").write_text(SUITE)
    turns = [[suite_seconds(folder, options) for options in TOOLS.values()] for _ in range(3)]
    base, *others = map(statistics.median, zip(*turns, strict=True))
    print_table(
        ["", *TOOLS], [["200 tests", f"{base:.1f} s", *(f"{t / base:.2f}" for t in others)]]
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        sweeps(folder)
        suites(folder)
