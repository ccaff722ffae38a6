"""measure(), in this process and in plain scripts."""

import asyncio
import gc
import mmap
import pickle
import subprocess
import threading
import time

import pytest

import reclaim
from harness import MIB, python


def spike(mib):
    mmap.mmap(-1, mib * MIB, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def assert_peak(m, mib):
    assert m.host.exact
    assert m.host.peak == pytest.approx(mib * MIB, abs=max(MIB, m.host.tolerance))


@pytest.fixture(autouse=True)
def no_collections():
    """A collection would free earlier tests' memory in the middle of a scope."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("mib", [2, 8, 33, 128, 512])
def test_a_spike_after_a_larger_one(mib):
    spike(600)
    with reclaim.measure() as m:
        spike(mib)
    assert_peak(m, mib)
    assert abs(m.host.delta) < MIB
    assert m.host.end - m.host.start == m.host.delta


def test_a_spike_inside_one_call_that_holds_the_interpreter_lock():
    python("""
        import reclaim
        for mib in 40, 200, 64:
            with reclaim.measure() as m:
                sum(map(len, map(b"x".__mul__, [mib << 20])))  # no bytecode runs in between
            assert m.host.exact and abs(m.host.peak - (mib << 20)) <= max(1 << 20, m.host.tolerance)
    """)


def test_nested_scopes():
    with reclaim.measure() as outer:
        spike(100)
        with reclaim.measure() as inner:
            spike(20)
            assert_peak(inner, 20)  # the figures so far
            with reclaim.measure() as empty:
                pass
    assert_peak(outer, 100)
    assert_peak(inner, 20)
    assert_peak(empty, 0)


def test_overlapping_scopes_on_threads():
    turn = threading.Barrier(2, timeout=60)
    second = reclaim.measure()

    def other():
        turn.wait()
        with second:
            spike(30)
            turn.wait()
            turn.wait()
            spike(50)

    thread = threading.Thread(target=other)
    thread.start()
    with reclaim.measure() as first:
        spike(90)
        turn.wait()
        turn.wait()
    turn.wait()
    thread.join()
    assert_peak(first, 90)
    assert_peak(second, 50)


def test_time():
    before = time.monotonic(), time.process_time()
    with reclaim.measure() as m:
        time.sleep(0.05)
        while time.process_time() < before[1] + 0.03:
            pass
    assert 0.05 <= m.seconds <= time.monotonic() - before[0]
    assert 0.02 <= m.cpu_seconds <= time.process_time() - before[1]


def test_as_a_decorator():
    @reclaim.measure
    def plain(mib):
        spike(mib)
        return mib if mib > 10 else plain(20)

    @reclaim.measure()
    async def coroutine():
        await asyncio.sleep(0)
        spike(30)

    @reclaim.measure
    def generator():
        yield 1
        spike(40)

    assert (plain(5), plain.__name__) == (20, "plain")
    asyncio.run(coroutine())
    assert list(generator()) == [1]
    assert_peak(plain.measurement, 20)
    assert_peak(coroutine.measurement, 30)
    assert_peak(generator.measurement, 40)


def test_a_static_method_stays_one():
    class Tools:
        @reclaim.measure
        @staticmethod
        def double(x):
            return 2 * x

    assert Tools().double(2) == 4


def test_an_exception_passes_and_is_still_measured():
    with pytest.raises(KeyError), reclaim.measure() as m:
        spike(10)
        raise KeyError
    assert_peak(m, 10)


def test_misuse_names_the_cure():
    m = reclaim.measure()
    with pytest.raises(reclaim.UsageError, match="nothing was measured"):
        m.host  # noqa: B018
    with m, pytest.raises(reclaim.UsageError, match="again to nest"), m:
        pass
    with pytest.raises(reclaim.UsageError, match="can't decorate"):
        reclaim.measure("label")


def test_the_result_is_plain_data():
    with reclaim.measure() as m:
        spike(10)
        so_far = pickle.loads(pickle.dumps(m))
    assert so_far.seconds < m.seconds
    assert pickle.loads(pickle.dumps(m)).result == m.result
    assert m.gpus == {}
    assert "RAM" in repr(m) and "<table" in m._repr_html_()


def test_measuring_only_looks():
    python("""
        import gc, os, sys, weakref
        import reclaim
        class Node: pass
        gc.disable()
        node = Node(); node.me = node; ref = weakref.ref(node); del node
        with reclaim.measure() as m:
            assert len(os.listdir("/proc/self/task")) == 1
        repr(m), repr(reclaim.status())
        assert ref() is not None
        assert not {"torch", "numpy", "IPython"} & set(sys.modules)
    """)


def test_sampling_says_so_needs_no_interpreter_lock_and_leaves_the_system_peak():
    python(
        """
        import ctypes, resource, time
        import reclaim
        len(b"x" * (300 << 20))
        system_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        sleep_holding_the_lock = ctypes.PyDLL(None).usleep
        with reclaim.measure() as m:
            block = b"x" * (100 << 20)
            sleep_holding_the_lock(500_000)
            del block
        assert not m.host.exact and abs(m.host.peak - (100 << 20)) < 4 << 20
        assert "or more" in repr(m) and "sampled" in repr(reclaim.status())
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss == system_peak
        """,
        env={"RECLAIM_HOST_PEAK": "sampled"},
    )


@pytest.mark.parametrize("stand_in", ["/dev/null", "/nonexistent"])
def test_a_system_that_ignores_or_lacks_the_restart_is_sampled(stand_in, tmp_path):
    (tmp_path / "sandbox.c").write_text(f"""
        #include <fcntl.h>
        #include <string.h>
        int open(const char *path, int flags, ...) {{
            return openat(AT_FDCWD, strstr(path, "clear_refs") ? "{stand_in}" : path, flags, 0600);
        }}
    """)
    subprocess.run(
        ["cc", "-shared", "-fPIC", "sandbox.c", "-o", "sandbox.so"], cwd=tmp_path, check=True
    )
    code = """
        import reclaim
        len(b"x" * (300 << 20))
        with reclaim.measure() as m:
            block = b"x" * (20 << 20)
        assert not m.host.exact and abs(m.host.peak - (20 << 20)) < 2 << 20, m
    """
    python(code, env={"LD_PRELOAD": str(tmp_path / "sandbox.so")})
