"""GPU figures are exact to the byte, and taking them changes nothing."""

import re
import subprocess

import pytest

from harness import MIB, ROOT, python


def test_nested_scopes_and_the_users_counter(kernel):
    kernel.run(
        """
        block(500)
        base = block(20)
        before = torch.cuda.max_memory_allocated(), torch.cuda.memory_reserved()
        with reclaim.measure() as outer:
            block(300)
            with reclaim.measure() as inner:
                block(100)
                kept = block(1 / 2048)
        after = torch.cuda.max_memory_allocated(), torch.cuda.memory_reserved() - 2 * MIB
        outer, inner = outer.gpus[0], inner.gpus[0]
        """
    )
    assert kernel["outer.peak, inner.peak, inner.delta"] == (300 * MIB, 100 * MIB, 512)
    assert kernel["outer.start, outer.exact, inner.exact"] == (20 * MIB, True, True)
    assert kernel["before == after"]


def test_a_reset_of_the_users_counters(kernel):
    kernel.run(
        """
        block(300)
        torch.cuda.reset_peak_memory_stats()
        torch.cuda.reset_accumulated_memory_stats()
        block(40);
        """
    )
    cell = "reclaim.cells()[-1].gpus[0]"
    assert kernel[f"{cell}.peak, {cell}.exact"] == (300 * MIB, True)
    assert kernel["torch.cuda.max_memory_allocated()"] == 40 * MIB


def test_random_work_matches_pytorchs_own_peak(kernel):
    kernel.run(
        """
        import random
        random.seed(0)
        devices = range(min(2, torch.cuda.device_count()))
        live, wrong, failures = [], [], 0
        for device in devices:
            limit(device)
        for _ in range(200):
            starts = [torch.cuda.memory_allocated(d) for d in devices]
            for device in devices:
                torch.cuda.reset_peak_memory_stats(device)
            with reclaim.measure() as m:
                for _ in range(20):
                    try:
                        live.append(block(10 ** random.uniform(-3, 2.8), random.choice(devices)))
                    except torch.OutOfMemoryError:
                        failures += 1
                    while live and random.random() < 0.45:
                        live.pop(random.randrange(len(live)))
            for d in devices:
                expected = torch.cuda.max_memory_allocated(d) - starts[d], True
                if (m.gpus[d].peak, m.gpus[d].exact) != expected:
                    wrong.append((m.gpus[d], expected))
        """
    )
    assert kernel["len(wrong)"] == 0
    assert kernel["failures"] > 0


def test_another_thread_allocating_keeps_it_exact(kernel):
    kernel.run(
        """
        import threading
        done = threading.Event()
        def churn():
            while not done.is_set():
                block(1 / 2048)
        thread = threading.Thread(target=churn)
        thread.start()
        found = set()
        for _ in range(300):
            with reclaim.measure() as m:
                block(20)
            found.add((m.gpus[0].exact, abs(m.gpus[0].peak - 20 * MIB) <= 512))
        done.set()
        thread.join()
        """
    )
    assert kernel["found"] == {(True, True)}


def test_the_parts_add_up_to_the_drivers_figure(kernel):
    reply = kernel.run("a = block(100)\nblock(200);")
    live, cached, other = kernel["[(g := reclaim.cells()[-1].gpus[0]).end, g.cached, g.other]"]
    assert (live, cached) == (100 * MIB, 200 * MIB)
    own = kernel.driver()[1]
    assert other == (own and own - live - cached)  # in a container, both are unknown
    assert "GPU 0 +100 MiB, peak +300 MiB" in reply.text
    status = kernel.run("%reclaim status").text
    assert re.search(r"live +100 MiB", status) and re.search(r"cached +200 MiB", status)
    assert "exact to the byte" in status


def test_the_profiler_still_hears_of_allocations(kernel):
    kernel.run(
        """
        with torch.autograd.profiler.profile(profile_memory=True) as profile:
            block(20)
        """
    )
    assert kernel["max(e.device_memory_usage for e in profile.function_events)"] == 20 * MIB


def test_importing_pytorch_inside_the_scope(gpu_env):
    code = """
        import reclaim
        with reclaim.measure() as m:
            import torch
            torch.empty(300 << 20, dtype=torch.uint8, device="cuda")
            torch.cuda.reset_peak_memory_stats()
        assert (m.gpus[0].start, m.gpus[0].peak, m.gpus[0].exact) == (0, 300 << 20, True), m
    """
    python(code, gpu_env)


def test_no_context_is_created_and_a_fork_has_no_gpu(gpu_env, prelude):
    code = """
def use_everything():
    with reclaim.Experiment(seed=1), reclaim.measure() as m:
        repr(reclaim.status())
    reclaim.free()
    return m
assert use_everything().gpus == {} and not torch.cuda.is_initialized()

last = torch.cuda.device_count() - 1
torch.cuda.set_device(last)
x = block(20, last)
assert list(use_everything().gpus) == [last]
assert [d for d in range(last) if torch._C._cuda_hasPrimaryContext(d)] == []

import os
if os.fork() == 0:
    os._exit(len(use_everything().gpus))
assert os.wait()[1] == 0
"""
    python(prelude + code, gpu_env)


@pytest.mark.slow
def test_reordered_devices_get_their_own_figures(kernel, two_devices, gpu_env, prelude):
    kernel.run("others = block(500, 1)")
    code = """
x = block(20)
with reclaim.measure() as m: pass
print(m.gpus[0].other is not None, repr(reclaim.status()))
"""
    output = python(prelude + code, {**gpu_env, "CUDA_VISIBLE_DEVICES": "1,0"})
    assert "number 1 in nvidia-smi" in output


FALLBACK = """
block(400)
with reclaim.measure() as hidden:
    block(100)
    block(100)
with reclaim.measure() as proven:
    x = block(20)
assert (hidden.gpus[0].exact, hidden.gpus[0].peak) == (False, 0), hidden
assert (proven.gpus[0].exact, proven.gpus[0].peak) == (True, 20 * MIB), proven
print(hidden, reclaim.status())
"""


def test_without_the_hook_or_any_private_call(gpu_env, prelude):
    code = """
torch.cuda.init()
from reclaim.frameworks.pytorch import PyTorch
PyTorch._private = lambda self, name: None
"""
    code += FALLBACK + "del x\nreclaim.free()\nassert torch.cuda.memory_reserved() == 0"
    output = python(prelude + code, {**gpu_env, "RECLAIM_GPU_PEAK": "counters"})
    assert "or more" in output and "lower bound" in output


@pytest.fixture
def redirector(tmp_path):
    """A second copy of the code that redirects imports, to take the hook away behind its back."""
    folders = "base", "os", "os/linux", "os/posix"
    sources = [path for folder in folders for path in (ROOT / "src" / folder).glob("*.c")]
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", f"-I{ROOT}/src", f"-I{ROOT}/include"]
    subprocess.run(["cc", *flags, *sources, "-o", tmp_path / "redirect.so"], check=True)
    return tmp_path / "redirect.so"


@pytest.mark.slow
def test_a_release_on_which_the_hook_hears_nothing(gpu_env, prelude, redirector):
    code = f"""
import ctypes
with reclaim.measure(): pass
name = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
original = getattr(ctypes.CDLL("libc10.so"), name)
redirect = ctypes.CDLL("{redirector}").rc_os_redirect_import
assert redirect(b"libc10_cuda.so", name.encode(), original) == 0
"""
    assert "disagreed" in python(prelude + code + FALLBACK, gpu_env)
