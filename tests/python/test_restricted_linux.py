"""Under gVisor and in hardened containers, each feature gives what is known and no wrong figure."""

import re

import pytest

from sandboxes import SANDBOXES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=SANDBOXES)
def sandbox(request):
    SANDBOXES[request.param].require()
    return SANDBOXES[request.param]


def test_measure_status_and_logs(sandbox):
    sandbox.python("""
        import csv, reclaim
        with reclaim.Log("train.csv") as log:
            with reclaim.measure() as first:
                take(200).close()  # a new record, so it is seen however short it is
            with reclaim.measure() as second:
                kept = take(60)
            log.row(loss=1)
        [row] = csv.DictReader(open("train.csv"))
        status = repr(reclaim.status())
        assert first.host.exact == second.host.exact == ("restart" not in LACKS)
        if "memory" in LACKS:
            assert first.host.peak is second.host.delta is None and row["host_bytes"] == ""
            assert "n/a" in repr(first) and "n/a" in status and "RAM peaks" not in status, status
        else:
            assert abs(first.host.peak - 200 * MIB) < 6 * MIB, first
            assert abs(second.host.peak - 60 * MIB) < 6 * MIB, second
            assert abs(second.host.delta - 60 * MIB) < 6 * MIB, second
            assert abs(int(row["host_bytes"]) - second.host.end) < 6 * MIB
            assert ("sampled" in status) == ("restart" in LACKS), status
        assert first.seconds > 0 and row["loss"] == "1"
    """)


def test_a_notebook(sandbox):
    text = sandbox.python("""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        def cells(*sources):
            for source in sources:
                shell.run_cell(source, store_history=True).raise_error()
        names = shell.user_ns
        cells("%load_ext reclaim", "import numpy as np, reclaim", "x = np.ones(1 << 20)")
        cells("%reclaim checkpoint one", "x = 2", "%reclaim restore one")
        assert names["x"].sum() == 1 << 20
        cells("y = 1", "%reclaim rollback 6")
        assert "y" not in names

        cells("exp = reclaim.Experiment()", "a = np.ones(200 << 17)")
        cells("with reclaim.measure() as m: z = np.zeros(1 << 28)", "top = reclaim.top()\\ntop")
        cells("with reclaim.measure() as later: pass")
        if "memory" not in LACKS:  # looking at untouched memory leaves it so
            assert names["later"].host.end - names["m"].host.end < 60 * MIB
        top = names["top"]
        sizes = {row.name: round(row.host / MIB) for row in top}
        assert sizes["a"] == 200 and top.resident == ("pages" not in LACKS)
        assert sizes.get("z", 0) < 5 if top.resident else top.unattributed.host is None
        del top
        cells("host = exp.finish().host")
        host = names["host"]
        if "memory" in LACKS:
            assert host.consumed is host.reclaimed is None
        else:
            assert 194 * MIB < host.consumed < 260 * MIB and host.reclaimed > 194 * MIB, host
        assert "a" not in names
    """)
    assert ("as allocated" in text) != sandbox.has("pages")
    assert ("no guard here" in text) != sandbox.has("memory")


GUARDED = """
        import multiprocessing, subprocess, numpy as np, reclaim
        forks = multiprocessing.get_context("fork")
        with reclaim.guard("1000G") as wide:
            limit = wide.use + 300 * MIB
"""


def test_the_guard_stops_runaways(sandbox):
    if not sandbox.has("memory"):
        sandbox.python("""
            import pytest, reclaim
            pytest.raises(reclaim.UsageError, reclaim.guard, "1G").match("no guard here")
        """)
        return
    code = """
        kept = []
        def arrays():
            for _ in range(180): kept.append(np.ones(1 << 20))
        def mappings(flags):
            for _ in range(180): kept.append(take(8, flags)); time.sleep(0.02)
        def child():
            code = "k = [(take(8), time.sleep(0.02)) for _ in range(180)]"
            subprocess.run([sys.executable, "-c", PRELUDE + code])
        runaways = [arrays, lambda: np.ones(1500 << 17)]
        runaways += [lambda: mappings(mmap.MAP_PRIVATE), lambda: mappings(mmap.MAP_SHARED)]
        if "others" not in LACKS:
            runaways += [child]
        for number, runaway in enumerate(runaways):
            try:
                with reclaim.guard(limit):
                    runaway()
            except MemoryError:
                assert len(kept) == 0 or 280 < 8 * len(kept) < 500, (number, len(kept))
            else:
                sys.exit(f"runaway {number} was not stopped")
            kept.clear()
    """
    sandbox.python(GUARDED + code)


def test_the_guard_lets_honest_work_be(sandbox):
    if not sandbox.has("memory"):
        pytest.skip("there is no guard here")
    code = """
        with reclaim.guard(limit):
            a = np.zeros(2 << 30, np.uint8); a[::1 << 28] = 1; del a
            for _ in range(5): a = np.ones(120 << 17) + 1; del a
            with mmap.mmap(-1, 1 << 30) as shared:
                shared[0] = 1
                time.sleep(0.5)
            with open(np._core._multiarray_umath.__file__, "rb") as file:
                maps = [mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) for _ in range(100)]
            assert sum(len(each[::4096]) for each in maps) * 4096 > 400 * MIB
            time.sleep(0.5)
            a = np.ones(200 << 17)
            with forks.Pool(4) as pool:
                pool.map(time.sleep, [0.5] * 4)
        with reclaim.guard() as auto:
            assert auto.limit > 1024 * MIB and np.ones(100 << 17).all()
    """
    sandbox.python(GUARDED + code)


def test_leak_tests(sandbox):
    sandbox.python("""
        import ctypes, pytest, reclaim
        reclaim.assert_no_leaks(lambda: bytearray(100_000))
        kept = []
        for leak in lambda: kept.append([0]), lambda: ctypes.CDLL(None).malloc(3000):
            pytest.raises(AssertionError, reclaim.assert_no_leaks, leak)
    """)


RUN = """
        import json, subprocess
        def run(code, *options):
            words = [RECLAIM, "run", "--summary=s.json", "--log=log.csv", *options, "--"]
            words += [sys.executable, "-S", "-c", PRELUDE + code]
            done = subprocess.run(words, capture_output=True, text=True)
            if "others" in LACKS:
                assert done.returncode == 125 and "nothing can be measured" in done.stderr, done
                sys.exit()
            os.remove("log.csv")
            return done, json.load(open("s.json"))
"""


def test_run_of_one_process(sandbox):
    code = """
        done, summary = run("take(200).close(); be_seen(); sys.exit(7)")
        assert done.returncode == 7 and 200 * MIB < summary["host_peak_bytes"] < 230 * MIB, summary
        assert not summary["exact"] or "sharing" not in LACKS
        done, summary = run("kept = take(200); time.sleep(100)", "--limit=100M")
        assert done.returncode and summary["seconds"] < 100 and "limit" in done.stderr, done
    """
    sandbox.python(RUN + code)


def test_run_counts_forks_pages_once_and_programs_each(sandbox):
    code = '''
        done, summary = run("""if True:
            shared = take(200)
            def work():
                be_seen(); own = take(50); open(f"{os.getpid()}.full", "w")
                until(lambda: sum(name.endswith("full") for name in os.listdir()) == 3)
                be_seen(4)
            fork(work); fork(work)
            other = "import os, sys; a = b'x' * (100 << 20); open('x.full', 'w'); sys.stdin.read()"
            import subprocess
            with subprocess.Popen([sys.executable, "-S", "-c", other], stdin=-1):
                os.wait(); os.wait()
        """)
        assert done.returncode == 0 and not summary["exact"], done
        assert 400 * MIB < summary["host_peak_bytes"] < 450 * MIB, summary
    '''
    sandbox.python(RUN + code)


def test_watch_and_doctor(sandbox):
    text = sandbox.python("""
        import subprocess
        kept = take(100)
        doctor = subprocess.run([RECLAIM, "doctor"])
        assert doctor.returncode == ("memory" in LACKS)
        for whom in [str(os.getpid())], []:
            watch = subprocess.run([RECLAIM, "watch", "--once", *whom], stderr=subprocess.STDOUT)
            assert (watch.returncode != 0) == ("others" in LACKS)
    """)
    verdicts = {topic: word for word, topic in re.findall(r"^(\w+) +(RAM.*?)  ", text, re.M)}
    if not sandbox.has("memory"):
        assert verdicts == {"RAM in use": "missing"}
    else:
        exact = sandbox.has("restart")
        assert verdicts["RAM peak, cell or scope"] == ("exact" if exact else "sampled")
        shares = sandbox.has("sharing")
        assert verdicts["RAM, several processes"] == ("sampled" if shares else "missing")
    if sandbox.has("others"):
        assert 100 < int(re.search(r"^python.*? (\d+) MiB", text, re.M)[1]) < 140, text
    else:
        assert text.count("can't list processes") == 2, text
