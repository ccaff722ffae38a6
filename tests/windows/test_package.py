"""The Python package, on Windows."""

import contextlib
import os
import re
import subprocess
import sys

import pytest
from test_command import is_alive

import reclaim
from harness import MIB, Kernel, python
from reclaim._explain.diagnose import _process_name
from running import PIPES, until


@pytest.fixture
def folder(tmp_path):
    own = tmp_path / "é 日本"
    own.mkdir()
    return own


@pytest.fixture(scope="module")
def shared_kernel(tmp_path_factory):
    with contextlib.closing(Kernel(tmp_path_factory.mktemp("kernel"))) as kernel:
        kernel.run("%load_ext reclaim")
        yield kernel


@pytest.fixture
def kernel(shared_kernel, folder):
    shared_kernel.run("%reclaim guard auto")
    shared_kernel.reset()
    shared_kernel.run(f"import numpy as np, os, reclaim\nos.chdir({str(folder)!r})")
    return shared_kernel


def test_every_module_imports():
    python("import reclaim\nfor name in reclaim.__all__: getattr(reclaim, name)")


def test_a_peak_is_exact_only_at_a_new_high():
    code = """
        import reclaim
        for mib in (200, 100):
            with reclaim.measure() as m:
                b"x" * (mib << 20)
            print(m.host.peak, int(m.host.exact))"""
    high, exact, low, inexact = map(int, python(code).split())
    assert high == pytest.approx(200 * MIB, abs=4 * MIB) and exact
    assert low < 104 * MIB and not inexact


def test_an_experiment_gives_its_memory_back(kernel):
    kernel.run("precious = np.ones(10)")
    before = kernel.resident()
    kernel.cells("e = reclaim.Experiment()", "big = np.ones(25 << 20); small = 1")
    assert kernel.resident() - before > 190 * MIB
    assert re.search(r"200 MiB +big", kernel.run("%reclaim top").text)
    kernel.run("del e")
    assert kernel.has("precious", "big", "small") == ["precious"]
    assert kernel.resident() - before < 30 * MIB


def test_pytorchs_tensors_come_back_and_its_reporter_has_the_name_that_we_look_for():
    code = """
        import ctypes, pathlib, psutil, reclaim, torch
        for mib, count in ((200, 1), (1, 200)):
            before = psutil.Process().memory_info().rss
            e = reclaim.Experiment()
            kept = [torch.ones(mib << 20, dtype=torch.uint8) for _ in range(count)]
            assert psutil.Process().memory_info().rss > before + (190 << 20)
            del e
            assert psutil.Process().memory_info().rss < before + (40 << 20)
        name = "?reportMemoryUsageToProfiler@c10@@YAXPEAX_J_K2UDevice@1@@Z"
        assert ctypes.CDLL(str(pathlib.Path(torch.__file__).parent / "lib/c10.dll"))[name]
        assert name.encode() in pathlib.Path(reclaim._core.__file__).read_bytes()"""
    python(code)


def test_numbers_above_32_bits_are_whole(kernel):
    kernel.run("with reclaim.Log('a.csv') as log: log.row(n=(5 << 30) + 1, less=-5 << 30)")
    assert kernel["[(r['n'], r['less']) for r in reclaim.read('a.csv')]"] == [
        (5 * 2**30 + 1, -5 << 30)
    ]
    assert kernel["reclaim.guard('5G').limit"] == 5 << 30


def test_a_checkpoint_is_restored_replaced_and_deleted(kernel, folder):
    kernel.run("a = np.arange(3 << 20); view = a[5:]; text = 'é\\r\\n\\x1a'")
    kernel.cells("%reclaim checkpoint 暖", "a += 1", "%reclaim checkpoint 暖", "del a, view, text")
    kernel.run("%reclaim restore 暖")
    assert kernel["int(view[0]), np.shares_memory(a, view), text"] == (6, True, "é\r\n\x1a")
    kernel.run("reclaim.checkpoint('12:30')", fails=True)
    kernel.run("reclaim.delete_checkpoint('暖')")
    assert [f.name for f in (folder / ".reclaim").rglob("*") if f.stat().st_size > MIB] == []


def test_a_cell_is_rolled_back_and_the_rest_exported(kernel, folder):
    number = kernel.run("a = 'é日'").number
    kernel.cells("a = 2; b = 3", f"%reclaim rollback {number}")
    assert kernel["a"] == "é日" and not kernel.has("b")
    kernel.cells("%reclaim export out.py", "%reclaim export out.py")
    assert "é日" in (folder / "out.py").read_text("utf-8")


def test_processes_share_a_log_that_gains_columns(folder):
    write = (
        "import reclaim, sys\nwith reclaim.Log('記録.csv') as log:\n"
        "    for i in range(10): log.row({f'c{sys.argv[1]}_{i}': i}, who='é' + sys.argv[1])"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", write, n], cwd=folder, **PIPES) for n in "012"
    ]
    assert [writer.communicate() for writer in writers] == [(b"", b"")] * 3
    rows = reclaim.read(folder / "記録.csv")
    for n in "012":
        own = [row for row in rows if row["who"] == "é" + n]
        assert [row[f"c{n}_{i}"] for i, row in enumerate(own)] == list(range(10))
    assert [file.name for file in folder.iterdir()] == ["記録.csv"]


RUNAWAYS = [
    "kept = []\nfor _ in range(120): kept.append(np.ones(1 << 20))",
    "kept = []\nfor i in range(8_000_000): kept.append((i, str(i)))",
    "np.ones(1000 << 20, np.uint8)",
    "b'x' * (1000 << 20)",
    # No allocator sees this one, so only the watch can stop it.
    "kept = np.zeros((1000, 1 << 17))\nfor row in kept: row[:] = 1; sum(range(100_000))",
]


def test_the_guard_stops_runaways_and_the_notebook_goes_on(kernel):
    kernel.cells("precious = [1, 2, 3]", f"%reclaim guard {kernel.resident() + 200 * MIB}")
    for cell in RUNAWAYS:
        assert kernel.run(cell, fails=True).error in ("MemoryLimitError", "MemoryError"), cell
        kernel.run("kept = row = None\n%reclaim free")
    assert kernel.process.memory_info().peak_wset < 800 * MIB
    assert kernel["precious"] == [1, 2, 3]


def test_the_guard_counts_children(kernel):
    kernel.run(f"%reclaim guard {kernel.resident() + 100 * MIB}")
    cell = """
        import subprocess as s, sys, time
        code = "a = b'x' * (300 << 20); input()"
        child = s.Popen([sys.executable, "-c", code], stdin=s.PIPE, stdout=s.PIPE, stderr=s.PIPE)
        for _ in range(1200): time.sleep(0.05)"""
    reply = kernel.run(cell, fails=True)
    assert reply.error == "MemoryLimitError" and kernel["child.poll()"] is None
    kernel.run("child.kill()")


def test_only_a_killed_kernels_record_is_told_of(folder):
    env = {"RECLAIM_DIR": str(folder)}
    keep = "from reclaim._survive.record import *; Record().set_cell(1, %r); print(); input()"
    living, killed = (
        subprocess.Popen([sys.executable, "-uc", keep % name], env=os.environ | env, **PIPES)
        for name in ("living", "killed")
    )
    with living, killed:
        assert living.stdout.readline() and killed.stdout.readline()
        killed.kill()
        killed.wait()
        tell = "from reclaim._survive.record import *; print(*reports_of_killed_kernels())"
        told = python(tell, env)
        living.communicate(b"\n")
    assert told.count("died") == 1 and "killed" in told and not os.listdir(folder)


def test_an_isolated_trial_ends_with_all_that_it_started(kernel):
    kernel.run("""
        def trial(crash):
            import os, subprocess as s, sys
            if crash:
                os._exit(0xC0000005 - (1 << 32))
            nap = [sys.executable, "-c", "import time; time.sleep(600)"]
            return {"pid": s.Popen(nap, stdin=s.PIPE, stdout=s.PIPE, stderr=s.PIPE).pid}
        rows = reclaim.sweep(trial, {"crash": [True, False]}, isolate=True)""")
    assert "0xC0000005" in kernel["rows[0].error"]
    pid = kernel["rows[1].metrics['pid']"]
    until(lambda: not is_alive(pid))


def test_a_leak_is_told_from_honest_work():
    python("""
        import pytest, reclaim
        kept = []
        reclaim.assert_no_leaks(lambda: bytes(5000))
        with pytest.raises(AssertionError):
            reclaim.assert_no_leaks(lambda: kept.append(b"x" * 5000 + bytes(len(kept) % 2)))""")


def test_another_process_is_named():
    assert _process_name(os.getpid()) == f"process {os.getpid()} (python.exe)"
