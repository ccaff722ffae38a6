"""Rough use, and long use."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import MIB, python

PASSING_FILES = 2  # IPython opens its history's journal now and then


def holdings(kernel):
    process = kernel.process
    return kernel.resident(), process.num_threads(), process.num_fds()


@pytest.mark.slow
def test_three_hundred_experiments_leave_memory_threads_and_files_flat(start_kernel):
    kernel = start_kernel()
    kernel.run("import numpy as np, reclaim")

    def experiments(count):
        for number in range(count):
            kernel.cells(
                f"exp = reclaim.Experiment('run', params=dict(n={number}), seed={number})",
                "class Net: pass\nnet = Net(); net.me, net.weights = net, np.ones(2_000_000); net",
                "exp.log(loss=net.weights[0])" if number % 10 else "#!\nnet.weights[1 << 30]",
                "del exp" if number % 2 else "%reclaim end",
            )
        return holdings(kernel)

    before, after = experiments(30), experiments(300)
    assert after[0] - before[0] < 8 * MIB  # the record of 1,200 cells, ours and IPython's
    assert after[1] <= before[1] and after[2] <= before[2] + PASSING_FILES
    assert kernel["len(reclaim.experiments())"] == 330


@pytest.mark.slow
def test_five_thousand_cells_leave_memory_threads_and_files_flat(start_kernel):
    def growth(kernel):
        kernel.cells(*["x = [0] * 1000"] * 200)
        before = holdings(kernel)
        kernel.cells(*(f"x = [{number}] * 1000" for number in range(5000)))
        return [after - then for after, then in zip(holdings(kernel), before, strict=True)]

    ours, without_us = growth(start_kernel()), growth(start_kernel(load=False))
    assert ours[0] - without_us[0] < 20 * MIB
    assert ours[1] <= 0 and ours[2] <= PASSING_FILES


@pytest.mark.slow
def test_ten_thousand_handles_are_dropped_with_collections_between():
    code = """
        import gc, psutil, reclaim
        me, older, marks = psutil.Process(), [1], []
        gc.collect(); gc.freeze()  # what was imported would make each collection slow
        for turn in range(10_000):
            exp = reclaim.Experiment(show=False)
            ring = [older, bytearray(10_000)]; ring.append(ring)
            gc.collect(turn % 3)
            del exp
            assert "ring" not in globals() and older == [1]
            if turn % 4999 == 1:
                marks.append((me.memory_info().rss, me.num_threads(), me.num_fds()))
        print(marks[-1][0] - marks[0][0], marks[-1][1:] == marks[0][1:])
    """
    grown, same = python(code).split()
    assert int(grown) < 10_000 * 3000 and same == "True"  # each leaves its row in experiments()


@pytest.mark.slow
def test_an_interrupt_anywhere_in_our_code(tmp_path, count=250):
    session = Path(__file__).with_name("interrupted_session.py")
    command = [sys.executable, session, "1", str(count)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"{count} of {count} in order" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("file", "statement"),
    [
        ("survey.py", "reclaim.top()"),
        ("guard.py", "with reclaim.guard('4G'): pass"),
        ("guard.py", "with used_before: pass"),
    ],
)
def test_an_interrupt_leaves_the_settings_of_the_process_as_they_were(file, statement):
    code = f"""
        import gc, itertools, sys, reclaim
        reclaim.guard("6G")
        with reclaim.guard("5G") as used_before: pass
        def settings():
            return gc.isenabled(), sys.getswitchinterval(), reclaim._survive.guard.limit_bytes()
        def interrupt(frame, event, argument):
            if event in ("call", "c_return") and frame.f_code.co_filename.endswith({file!r}):
                if next(seen) == moment: raise KeyboardInterrupt
        before = settings()
        for moment in itertools.count():
            seen = itertools.count()
            try:
                sys.setprofile(interrupt)
                {statement}
                sys.setprofile(None)
                break
            except KeyboardInterrupt:
                assert settings() == before, (moment, settings())
        print(moment)
    """
    assert int(python(code)) > 5


@pytest.mark.parametrize("method", ["counted", "sampled"])
def test_scopes_on_many_threads_while_the_process_forks(method, tmp_path):
    code = """
        import os, signal, threading, warnings, reclaim
        warnings.simplefilter("ignore")  # of fork() with threads
        reclaim.guard("auto")
        log, done, wrong = reclaim.Log("rows.jsonl"), threading.Event(), []
        def work():
            while not done.is_set():
                with reclaim.measure() as outer, reclaim.measure() as inner:
                    b"x" * 100_000
                if not 0 <= inner.seconds <= outer.seconds or inner.host.peak < inner.host.delta:
                    wrong.append(inner.result)
        with reclaim.measure(): log.row(child=-1)
        threads = [threading.Thread(target=work) for _ in range(6)]
        for thread in threads: thread.start()
        statuses = []
        for child in range(12):
            if not (pid := os.fork()):
                signal.alarm(60)
                with reclaim.measure() as m:
                    block = b"x" * (20 << 20)
                log.row(child=child)
                os._exit(abs(m.host.peak - (20 << 20)) > (4 << 20) + m.host.tolerance)
            statuses.append(os.waitpid(pid, 0)[1])
        done.set()
        for thread in threads: thread.join()
        print(set(statuses), wrong, len(reclaim.read("rows.jsonl")))
    """
    assert python(code, {"RECLAIM_HOST_PEAK": method}, tmp_path) == "{0} [] 13\n"


@pytest.mark.parametrize("method", ["counted", "sampled"])
@pytest.mark.parametrize("leaving", ["", "sys.exit()"])
def test_exit_with_everything_open(method, leaving, tmp_path):
    code = f"""
        import sys, threading, reclaim
        reclaim.guard("auto")
        exp, log, m = reclaim.Experiment(), reclaim.Log("rows.csv"), reclaim.measure().__enter__()
        def work():
            while True:
                with reclaim.measure():
                    started.set()
        started = threading.Event()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        log.row(epoch=1)
        {leaving}
    """
    assert python(code, {"RECLAIM_HOST_PEAK": method}, tmp_path) == ""
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 2


def test_reloading_many_times_leaves_one_of_everything(start_kernel):
    kernel = start_kernel()
    kernel.run("import importlib, sys, reclaim")
    hooks = "len(sys.meta_path), [len(c) for c in get_ipython().events.callbacks.values()]"
    kernel.cells("%reload_ext reclaim", "%reclaim begin", "inner = 1")
    before, (_, threads, files) = kernel[hooks], holdings(kernel)
    kernel.cells(*["%reload_ext reclaim", "importlib.reload(reclaim);"] * 10)
    assert kernel[hooks] == before and kernel.process.num_fds() <= files + PASSING_FILES
    assert kernel.process.num_threads() <= threads + 3  # the last guards may still be leaving
    kernel.run("%reclaim end")
    assert not kernel.has("inner")
    assert kernel.run("len(b'x' * (50 << 20));").text.count("RAM") == 1
