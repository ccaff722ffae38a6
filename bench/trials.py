"""What a sweep adds to each trial, and what the plugin adds to a suite, beside pytest-memray."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from table import print_table
from turns import beside, rows_from, seconds, take_turns

TRIALS = """
import ctypes, itertools, loky, optuna, reclaim
from optuna.storages.journal import JournalFileBackend, JournalStorage
optuna.logging.disable_default_handler()
numbers = itertools.count()

def train(n, mib=0, objects=0):
    held = [b"x" * (mib << 20)]
    held.append(held)
    held += ([] for _ in range(objects))  # the collections that these set off make `held` old
    return {"loss": n}
def sweep(count, log=False, isolate=False, **work):
    log = f"{next(numbers)}.jsonl" if log else None
    reclaim.sweep(train, {"n": range(count), **work}, log, isolate, progress=False)
def study(count, log=False, trim=False, **work):
    storage = JournalStorage(JournalFileBackend(f"{next(numbers)}.log")) if log else None
    objective = lambda trial: train(trial.suggest_int("n", 0, count), **work)["loss"]
    after = [lambda *_, libc=ctypes.CDLL(None): libc.malloc_trim(0)] * trim
    optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler()).optimize(
        objective, count, gc_after_trial=bool(work), callbacks=after)
def pools(count):
    for n in range(count):
        with loky.ProcessPoolExecutor(1) as pool:
            pool.submit(train, n).result()

def compare(case, count, ours, peers, rounds=5):
    each = lambda run: lambda: seconds(run, count) / count
    runs = {"reclaim": ours, **peers}
    for run in runs.values(): run(1)
    times = take_turns({name: each(run) for name, run in runs.items()}, rounds)
    return [beside(case, times["reclaim"], peer, times[peer]) for peer in peers]
def garbage(case, **work):
    return compare(case, 20, partial(sweep, **work), {
        "Optuna, gc_after_trial": partial(study, **work),
        "Optuna, gc_after_trial and malloc_trim": partial(study, trim=True, **work)})

logged, in_memory = partial(sweep, log=True), {"Optuna, in memory": study}
rows = [
    *compare("an empty trial", 1000, sweep, in_memory, 9),
    *compare("1,000 with a log", 1000, logged, in_memory, 9),
    *compare("200 with a log", 200, logged, {"Optuna, journal file": partial(study, log=True)}, 3),
    *garbage("it leaves 8 MiB of young garbage", mib=8),
    *garbage("it leaves 8 MiB of old garbage", mib=8, objects=10_000),
    *compare("isolated", 10, partial(sweep, isolate=True), {"a loky pool for each": pools}),
]
"""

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
    "unused": ["-p", "reclaim.pytest_plugin"],
    "--reclaim-save": ["-p", "reclaim.pytest_plugin", "--reclaim-save=base.json"],
    "pytest-memray": ["-p", "pytest_memray.plugin", "--memray"],
}


def run_suite(folder, options):
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", *options]
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)


def suites(folder):
    Path(folder, "test_suite.py").write_text(SUITE)
    run_suite(folder, [])  # which compiles it
    runs = {tool: partial(seconds, run_suite, folder, options) for tool, options in TOOLS.items()}
    times = take_turns(runs, 3)
    pairs = [
        ("unused", "no plugin"),
        ("--reclaim-save", "no plugin"),
        ("--reclaim-save", "pytest-memray"),
    ]
    rows = [beside(ours, times[ours], peer, times[peer]) for ours, peer in pairs]
    print_table(["200 tests", "reclaim's plugin", "peer", "its time", "ratio"], rows)


def main():
    with tempfile.TemporaryDirectory() as folder:
        header = ["For each trial", "reclaim.sweep", "peer", "its time", "ratio"]
        print_table(header, rows_from(TRIALS, cwd=folder))
        suites(folder)
