"""Sweeps in a notebook, in processes of their own, and on executors."""

import concurrent.futures
import contextlib
import functools
import multiprocessing
import os
import re
import subprocess
import sys

import psutil
import pytest

import reclaim
from harness import MIB, ROOT, TIMEOUT, python

sweep = functools.partial(reclaim.sweep, progress=False)


def ends(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for _ in range(TIMEOUT * 10):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            psutil.wait_procs([process], 0.1)
        return False
    return True


def test_a_crash_costs_one_trial_of_a_function_from_a_cell(kernel):
    kernel.run("""
        import ctypes, os
        class Model:
            size = 40 << 20
        def train(fault):
            if fault == "segfault":
                ctypes.string_at(0)
            if fault == "kill":
                os.kill(os.getpid(), 9)
            return {"pid": os.getpid(), "size": len(b"x" * Model.size)}
        """)
    reply = kernel.run(
        "(t := reclaim.sweep(train, {'fault': ['segfault', 'kill', 0]}, isolate=True))"
    )
    assert kernel["[x.outcome for x in t]"] == ["crashed", "crashed", "ok"]
    assert "SIGSEGV" in kernel["t[0].error"] and "SIGKILL" in kernel["t[1].error"]
    assert kernel["t[0].host.peak"] is None and abs(kernel["t[2].host.peak"] - 40 * MIB) < 3 * MIB
    assert not psutil.pid_exists(kernel["t[2].metrics['pid']"])
    assert "0/3" in reply.text and "<table" in reply.html


@pytest.mark.parametrize("isolate", [False, True])
def test_ctrl_c_returns_the_finished_rows(kernel, isolate):
    kernel.run("""
        import os, pathlib, time
        pathlib.Path("slow").touch()
        def train(n):
            if n == 1 and os.path.exists("slow"):
                pathlib.Path("slow").write_text(str(os.getpid()))
                print("waiting", flush=True)
                time.sleep(150)
        """)
    call = f"t = reclaim.sweep(train, {{'n': [0, 1]}}, '{isolate}.csv', isolate={isolate})"
    assert "interrupted after 1 of 2" in kernel.run(call, interrupt_at="waiting").text
    assert psutil.pid_exists(kernel["int(open('slow').read())"]) != isolate
    kernel.cells("os.remove('slow')", call)
    assert kernel["[(x.resumed, x.outcome) for x in t]"] == [(True, "ok"), (False, "ok")]


def test_an_isolated_trial_ends_with_its_parent():
    script = (
        "import os, time, reclaim\n"
        "wait = lambda: (print(os.getpid(), flush=True), time.sleep(2 * 180))\n"
        "reclaim.sweep(wait, {}, isolate=True, progress=False)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        trial = int(parent.stdout.readline())
        parent.kill()
    assert ends(trial)


def test_an_isolated_trial_is_under_the_callers_guard():
    out = python("""
        import reclaim
        def train(mib):
            return len([b"x" * (1 << 20) for _ in range(mib)])
        with reclaim.guard("200M"):
            trials = reclaim.sweep(train, {"mib": [600, 50]}, isolate=True, progress=False)
        print(*(trial.outcome for trial in trials))
        """)
    assert out == "oom ok\n"


def test_a_broken_pool_settles_no_trial_that_it_lost(tmp_path):
    def train(n):
        if n == 1 and not (tmp_path / "mended").exists():
            os._exit(3)
        return {"pid": os.getpid()}

    def call():
        context = multiprocessing.get_context("spawn")
        with concurrent.futures.ProcessPoolExecutor(1, context) as executor:
            return sweep(train, {"n": range(3)}, tmp_path / "log.jsonl", executor=executor)

    first = call()
    assert [trial.outcome for trial in first] == ["ok", "crashed", "crashed"]
    assert first[0].metrics["pid"] != os.getpid() and "lost it" in first[2].error
    (tmp_path / "mended").touch()
    assert [(t.outcome, t.resumed) for t in call()] == [("ok", True), ("ok", False), ("ok", False)]


@pytest.mark.slow
def test_an_isolated_trial_may_have_loader_workers():
    def train(crash):
        import torch

        batches = iter(torch.utils.data.DataLoader(range(8), 4, num_workers=1))
        total = next(batches).sum()
        return os.abort() if crash else {"total": total}

    trials = sweep(train, {"crash": [True, False]}, isolate=True)
    assert [(t.outcome, t.metrics) for t in trials] == [("crashed", {}), ("ok", {"total": 6})]


@pytest.mark.libraries
def test_on_a_dask_cluster(tmp_path):
    from distributed import Client

    def train(mib):
        if mib < 0:
            os.abort()
        return {"pid": os.getpid(), "mean": len(b"x" * (mib * MIB)) / mib}

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **options) as client:
        workers = set(client.run(os.getpid).values())
        grid, log = {"mib": [50, 50, 0, 100]}, tmp_path / "log.csv"
        trials = sweep(train, grid, log, executor=client.get_executor())
        assert [trial.outcome for trial in trials] == ["ok", "ok", "error", "ok"]
        for trial in (trial for trial in trials if trial.outcome == "ok"):
            assert trial.metrics["pid"] in workers
            assert abs(trial.host.peak - trial.params["mib"] * MIB) < 5 * MIB
        assert all(trial.resumed for trial in sweep(train, grid, log, executor=client))

        trials = sweep(train, {"mib": [-1, 50]}, isolate=True, executor=client)
        assert [trial.outcome for trial in trials] == ["crashed", "ok"]
        assert set(client.run(os.getpid).values()) == workers


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


@pytest.mark.libraries
def test_the_manuals_examples(tmp_path):
    first, dask, optuna = examples("logs.md")[-3:]
    checks = "assert [t.outcome for t in trials] == ['ok'] * 4\n"
    done = "assert len(study.trials) == 8 and study.best_value < 1\n"
    python(first + checks + dask + checks + optuna + done, cwd=tmp_path)
    assert len(reclaim.read(tmp_path / "sweep.jsonl")) == 4
