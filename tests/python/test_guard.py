"""The guard in a real kernel. Use is read from outside; each runaway ends by itself at 1.5 GiB."""

import re
import time
from pathlib import Path

import pytest

from harness import IMPORT_TORCH, MIB

ROOM = 300 * MIB


def status(pid, key):
    return (
        int(re.search(rf"^{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]) << 10
    )


def use(kernel):
    return status(kernel.process.pid, "RssAnon") + status(kernel.process.pid, "RssShmem")


@pytest.fixture(scope="module")
def shared_kernel(start_kernel):
    """Its cells aren't measured by the system's peak counter, which is left to the tests."""
    kernel = start_kernel({"RECLAIM_HOST_PEAK": "sampled"})
    kernel.run(f"import pandas; {IMPORT_TORCH}")
    return kernel


@pytest.fixture
def guarded(shared_kernel):
    kernel = shared_kernel
    kernel.run("%reclaim guard off")
    kernel.reset()
    kernel.run(f"import itertools, numpy as np, pandas as pd, reclaim; {IMPORT_TORCH}")
    kernel.run("precious = [1, 2, 3]")
    kernel.limit = use(kernel) + ROOM
    kernel.run(f"%reclaim guard {kernel.limit}")
    Path(f"/proc/{kernel.process.pid}/clear_refs").write_text("5")
    return kernel


def overshoot(kernel):
    pid = kernel.process.pid
    return status(pid, "VmHWM") - status(pid, "RssFile") - kernel.limit


RUNAWAYS = {
    "arrays": "kept = []\nfor _ in range(180): kept.append(np.ones(1 << 20))",
    "small objects": "kept = []\nfor i in range(9_000_000): kept.append((i, str(i)))",
    "an LSTM without no_grad": """
        lstm, kept = torch.nn.LSTM(256, 256), []
        for _ in range(100): kept.append(lstm(torch.randn(32, 32, 256))[0])""",
    "one array": "np.ones(1500 << 20, np.uint8)",
    "one tensor": "torch.ones(1500 << 20, dtype=torch.uint8)",
    "one bytes": "b'x' * (1500 << 20)",
    "one list": "[0] * (180 << 20)",
    "one call that makes small objects": "kept = list(itertools.product(range(4500), repeat=2))",
    "one call that makes larger ones": "kept = list(map(str.upper, ['x' * 2000] * 700_000))",
    "a string that doubles": "text = 'x'\nfor _ in range(30): text += text",
    "a cross join": "a = pd.DataFrame({'x': range(7000)})\nkept = a.merge(a, how='cross')",
    "a join whose two indexes each would fit": """
        a = pd.DataFrame({'key': [0] * 6200})
        kept = a.merge(a, on='key')""",
    "a column of Arrow's strings": """
        pd.Series(['x' * 1000] * 1000, dtype='string[pyarrow]').str.repeat(1500)""",
    "zeros that are filled": "a = np.zeros((180, 1 << 20))\nfor row in a: row[:] = 1",
    "shared memory": """
        import mmap
        kept = []
        for _ in range(180):
            kept.append(mmap.mmap(-1, 8 << 20))
            kept[-1].write(bytes(8 << 20))""",
    "a cell with await": """
        import asyncio
        await asyncio.sleep(0)
        kept = []
        for _ in range(180): kept.append(np.ones(1 << 20))""",
    "a pool of threads": """
        from concurrent.futures import ThreadPoolExecutor
        kept = []
        def grow(_):
            for _ in range(60): kept.append(np.ones(1 << 20))
        with ThreadPoolExecutor(3) as pool: list(pool.map(grow, range(3)))""",
    "a loop that catches everything": """
        kept = []
        for _ in range(1500):
            try: kept.append(np.ones(1 << 17))
            except Exception: pass""",
    "a loop with a bare except": """
        kept = []
        for _ in range(1500):
            try: kept.append(np.ones(1 << 17))
            except: continue""",
    "one call, in which only a collector's callback runs": """
        import gc
        gc.callbacks.append(lambda phase, info: None)
        try: kept = list(itertools.product(range(4000), range(4000)))
        finally: gc.callbacks.pop()""",
}


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_is_stopped_and_the_notebook_goes_on(guarded, name):
    text = " ".join(guarded.run(RUNAWAYS[name], fails=True).text.split())  # it may be wrapped
    assert overshoot(guarded) < 200 * MIB
    assert f"guard's limit of {guarded[f'reclaim._core.size_text({guarded.limit})']}" in text
    assert "`%reclaim guard off`" in text
    assert guarded.run("print(precious)").text.startswith("[1, 2, 3]")


@pytest.mark.sampled(3)
@pytest.mark.parametrize("name", ["arrays", "small objects", "an LSTM without no_grad"])
def test_the_message_names_what_grew_and_its_cure_works(guarded, name):
    reply = guarded.run(RUNAWAYS[name], fails=True)
    assert reply.error == "MemoryLimitError", reply.text
    assert re.search(r"`kept` (holds|has)", reply.text)
    guarded.cells("del kept", "%reclaim")
    assert use(guarded) < guarded.limit - ROOM + 60 * MIB


def test_arrays_that_are_asked_for_together_count_together(guarded):
    text = guarded.run("a, b = np.empty(200 << 17), np.empty(200 << 17)", fails=True).text
    assert re.search(r"and (19\d|200) MiB about to be filled", " ".join(text.split()))


def test_a_buffer_of_arrows_is_refused_before_it_is_filled(guarded):
    reply = guarded.run(RUNAWAYS["a column of Arrow's strings"], fails=True)
    assert reply.error == "ArrowMemoryError" and "A request for 1.4 GiB was refused" in reply.text


def test_what_a_cell_only_reads_is_not_offered_for_deleting(guarded):
    guarded.cells("%reclaim guard off", "data = np.ones(300 << 17)")
    guarded.run(f"%reclaim guard {use(guarded) + ROOM}")
    text = guarded.run("parts = [data[: 1 << 20].copy() for _ in range(180)]", fails=True).text
    assert "del data" not in text and "`data` holds" not in text


def test_an_older_list_that_grew_is_offered_for_deleting(guarded):
    guarded.run("kept = []")
    text = guarded.run("for _ in range(180): kept.append(np.ones(1 << 20))", fails=True).text
    assert "`del kept`" in " ".join(text.split())


def test_memory_that_went_with_the_failure_is_blamed_on_nobody(guarded):
    reply = guarded.run("parts = [np.ones(140 << 17) for _ in range(10)]", fails=True)
    text = " ".join(reply.text.split())
    assert "which went as it failed" in text and "holds" not in text


@pytest.mark.parametrize("piece", ["np.ones(100 << 17)", "[b'x' * 9999 for _ in range(10_000)]"])
def test_a_second_try_has_the_memory_of_the_first(guarded, piece):
    guarded.run(f"def load(n):\n    rows = []\n    for _ in range(n): rows.append({piece})")
    guarded.run("load(15)", fails=True)
    assert "the guard dropped the last" in guarded.run("load(2)").text


def test_another_errors_traceback_is_not_dropped_to_make_room(guarded):
    guarded.cells("#!\n1 / 0", HONEST["large arrays in cycles"])
    assert guarded["type(__import__('sys').last_value).__name__"] == "ZeroDivisionError"


def test_the_traceback_ends_in_the_code_that_was_stopped(guarded):
    guarded.run(RUNAWAYS["small objects"], fails=True)
    guarded.run("import sys, traceback\nlast = list(traceback.walk_tb(sys.last_traceback))[-1][0]")
    assert guarded["last.f_globals is globals()"]


def test_the_line_and_the_status_show_a_limit_that_was_set(guarded):
    guarded.run("%reclaim guard 3G")
    line = guarded.run("a = np.ones(20 << 17)").text
    shown = re.search(r"now [\d.]+ [MG]iB · guard at (\d+) MiB of 3 GiB", line)
    assert shown and abs(int(shown[1]) * MIB - use(guarded)) < 4 * MIB, line
    assert re.search(r"guard +3.0 GiB", guarded.run("%reclaim status").text)
    for setting in ("auto", "900000G", "off"):
        guarded.run(f"%reclaim guard {setting}")
        assert "guard" not in guarded.run("b = np.ones(20 << 17); del b\n%reclaim status").text


def test_the_line_does_not_count_a_worker_that_has_just_ended(guarded):
    line = guarded.run("""
        import subprocess, sys, time
        code = "import sys; a = b'x' * (150 << 20); print(flush=True); sys.stdin.read()"
        pipes = {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE}
        idle = subprocess.Popen(['cat'], **pipes)
        worker = subprocess.Popen([sys.executable, '-c', code], **pipes)
        worker.stdout.readline(); time.sleep(1); worker.communicate();""").text
    assert abs(int(re.search(r"guard at (\d+)", line)[1]) * MIB - use(guarded)) < 20 * MIB
    guarded.run("idle.communicate();")


def test_a_local_that_grew_is_named(guarded):
    guarded.run(
        """
        older = np.ones(100 << 17)
        def load():
            rows = []
            for _ in range(180): rows.append(np.ones(1 << 20))"""
    )
    assert "`rows` holds" in guarded.run("load()", fails=True).text


def test_a_name_of_a_module_that_is_being_imported_is_not_offered_for_deleting(guarded):
    source = f"import numpy as np\n{RUNAWAYS['arrays']}"
    guarded.run(f"import pathlib; pathlib.Path('greedy.py').write_text({source!r})")
    text = guarded.run("import greedy", fails=True).text
    assert "`kept` holds" in text and "del kept" not in text


def test_looking_for_what_grew_takes_little_memory_itself(guarded):
    guarded.cells("%reclaim guard off", "older = [[]] * (60 << 20)")  # 60 million links to walk
    guarded.limit = use(guarded) + 100 * MIB
    guarded.run(f"%reclaim guard {guarded.limit}")
    assert "`kept` has" in guarded.run(RUNAWAYS["small objects"], fails=True).text
    assert overshoot(guarded) < 200 * MIB


HONEST = {
    "untouched zeros": "a = np.zeros(8 << 30, np.uint8); b = bytes(4 << 30); a[::1 << 28] = 1",
    "churn": "for _ in range(15): a = np.ones(120 << 17) + 1; del a",
    "large buffers that are never filled": "for _ in range(50): np.empty(200 << 17).size",
    "churn of Arrow's strings": """
        column = pd.Series(['x' * 1000] * 1000, dtype='string[pyarrow]')
        for _ in range(8): column.str.repeat(100).size""",
    "churn of tensors": "for _ in range(15): torch.ones(30 << 20).sum()",
    "churn of small objects": "for _ in range(3): a = [(i,) for i in range(1_500_000)]; del a",
    "garbage in cycles": "for _ in range(100): a = [np.ones(1 << 20)]; a.append(a)",
    "large arrays in cycles": "for _ in range(4): a = [np.ones(220 << 17)]; a.append(a); del a",
    "large tensors in cycles": "for _ in range(4): a = [torch.ones(55 << 20)]; a.append(a); del a",
    "a list that grows in place": "a = [0] * (25 << 20)\nfor _ in range(5 << 20): a.append(0)",
    "streaming a large file": """
        with open('large', 'wb') as file: file.truncate(700 << 20)
        with open('large', 'rb') as file:
            while file.read(8 << 20): pass
        assert np.memmap('large', np.uint8, 'r')[::4096].sum() == 0
        __import__('os').remove('large')""",
    "forks that share": """
        import multiprocessing, time
        a = np.ones(200 << 17)
        with multiprocessing.get_context('fork').Pool(4) as pool:
            pool.map(time.sleep, [0.3] * 4)""",
}


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", HONEST)
def test_honest_work_is_never_stopped(guarded, name):
    assert "guard's limit" not in guarded.run(HONEST[name]).text


def test_a_request_that_could_never_be_filled_says_how_to_lift_the_guard(guarded):
    assert "`%reclaim guard off`" in guarded.run("np.empty(1 << 28)", fails=True).text
    guarded.cells("%reclaim guard off", "np.empty(1 << 28).size")


def test_over_the_limit_the_cells_that_free_memory_still_run(guarded):
    guarded.cells("%reclaim guard off", "a = np.ones(500 << 17); b = [[i] for i in range(10**6)]")
    assert " over " in guarded.run(f"%reclaim guard {guarded.limit}").text
    assert "500 MiB  a" in guarded.run("%reclaim top").text
    guarded.run(RUNAWAYS["arrays"], fails=True)
    guarded.cells("import time; time.sleep(0.2)", "a = a[:1000].copy()", "del b, kept", "%reclaim")
    assert use(guarded) < guarded.limit
    guarded.run(RUNAWAYS["arrays"], fails=True)
    assert use(guarded) < guarded.limit + 200 * MIB  # it is back at the limit


CHILD = (
    "import time\nkept = []\nfor _ in range(180): kept.append(b'x' * (8 << 20)); time.sleep(0.01)"
)


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    "cell",
    [
        "import subprocess, sys; subprocess.run([sys.executable, '-c', child])",
        "import os, sys; os.system(f'{sys.executable} -c \"{child}\"')",
        "import multiprocessing as m\n"
        "p = m.get_context('fork').Process(target=exec, args=(child, {})); p.start(); p.join()",
    ],
)
def test_children_count_and_stop_growing(guarded, cell):
    guarded.run(f"child = {CHILD!r}")
    reply = guarded.run(cell, fails=True)
    assert reply.error == "MemoryLimitError" and "hild process" in reply.text
    for child in guarded.process.children():
        most = 0
        while child.is_running() and child.status() != "zombie":
            most = max(most, child.memory_info().rss)
            time.sleep(0.01)
        assert most < guarded.limit + 500 * MIB


def test_the_clean_up_after_a_stop_is_not_stopped_for_the_childrens_growth(guarded):
    guarded.run(f"child = {CHILD!r}")
    reply = guarded.run(
        """
        import subprocess, sys, time
        worker = subprocess.Popen([sys.executable, '-c', child], stderr=subprocess.DEVNULL)
        try:
            while worker.poll() is None: time.sleep(0.01)
        finally:
            while worker.poll() is None: time.sleep(0.01)
            cleaned = True""",
        fails=True,
    )
    assert guarded.has("cleaned") and "fewer worker processes" in reply.text


@pytest.mark.parametrize(
    "loop",
    [
        "for _ in range(180): kept.append(np.ones(1 << 20))",
        # CPython would crash if these pairs were refused.
        "for i in range(len(slots)): (slots[i],) = dict(a=1).items()",
    ],
    ids=["arrays", "a dict's items"],
)
def test_a_thread_that_runs_away_between_cells_leaves_the_kernel_alive(guarded, loop):
    done = Path(guarded.process.cwd(), "done")
    done.unlink(missing_ok=True)
    guarded.run(f"""
        import threading, time
        kept, errors, slots = [], [], [0] * (16 << 20)
        def grow():
            time.sleep(0.3)
            try:
                {loop}
            except MemoryError: slots.clear(); errors.append(1)
            open('done', 'w').close()
        threading.Thread(target=grow).start()""")
    while not done.exists():
        assert guarded.process.status() != "zombie"
        time.sleep(0.05)
    assert guarded["errors"] == [1] and overshoot(guarded) < 200 * MIB


def test_it_lives_beside_tracemalloc(guarded):
    guarded.cells("%reclaim guard off", "import tracemalloc; tracemalloc.start()")
    guarded.cells(
        f"%reclaim guard {guarded.limit}", "#!\nb'x' * (1500 << 20)", "tracemalloc.stop()"
    )
    assert "was refused" in guarded.run("b'x' * (1500 << 20)", fails=True).text


@pytest.mark.sampled(3)
@pytest.mark.parametrize("text", ["8", "1,500M", "-1G", "lots", "0G", "200%", "8 9 10"])
def test_a_bad_limit_is_refused_and_the_old_one_stays(guarded, text):
    assert guarded.run(f"%reclaim guard {text}", fails=True).error == "MagicError"
    assert guarded["reclaim._survive.guard.limit_bytes()"] == guarded.limit


def test_a_limit_above_all_the_ram_is_said_to_be_no_protection(guarded):
    assert "kill" not in guarded.run("%reclaim guard").text
    assert "kill" in guarded.run("%reclaim guard 900000G").text


def test_loading_sets_auto_and_unloading_removes_it(start_kernel):
    kernel = start_kernel()
    assert "what is left to this process" in kernel.run("%reclaim guard").text
    kernel.run("%unload_ext reclaim\nimport signal, reclaim")
    assert kernel["reclaim._survive.guard.limit_bytes()"] is None
    assert kernel["signal.getsignal(signal.SIGURG) == signal.SIG_DFL"]


def test_the_next_kernel_tells_of_a_killed_one(start_kernel, tmp_path):
    env = {"RECLAIM_DIR": str(tmp_path)}
    killed, living, idle = (start_kernel(env) for _ in range(3))
    living.client.execute("import time; time.sleep(60)")
    killed.run("a = b'x' * (300 << 20)")
    killed.client.execute("# train\nimport time; time.sleep(60) # <b>")
    while not any(
        re.search(rb'"use": (3[2-9]|4\d)\d{7}.*<b>', f.read_bytes(), re.S)
        for f in tmp_path.iterdir()
    ):
        time.sleep(0.05)
    for kernel in (killed, idle):
        kernel.process.kill()
        while kernel.manager.is_alive():
            time.sleep(0.05)
    (tmp_path / "kernel-damaged.record").write_text("[1]")

    after = start_kernel(env, load=False)
    reply = after.run("%load_ext reclaim")
    assert reply.text.count("died") == 1 and "while running cell 3" in reply.text
    assert "time.sleep(60)" in reply.text and "<b>" not in reply.html
    assert re.search(r"[34]\d\d MiB when last seen", reply.text), reply.text
    assert "died" not in after.run("%reload_ext reclaim").text
    after.run("%unload_ext reclaim")
    assert len(list(tmp_path.iterdir())) == 2  # the living kernel's, and the one that is not ours
