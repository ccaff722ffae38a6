"""CuPy's pools, and PyTorch's pinned memory."""

import subprocess

import pytest

import framework_checks as check
from harness import MIB, ROOT, python
from ram_checks import assert_true_to_deletion

pytestmark = pytest.mark.frameworks

IMPORTS = "import cupy as cp, cupyx\nMIB = 1 << 20\ndef take(mib): return cp.empty(mib * MIB, 'u1')"


@pytest.fixture(scope="module")
def gpu_env(gpu_env):
    if "LD_PRELOAD" not in gpu_env:
        return gpu_env
    folder = gpu_env["LD_LIBRARY_PATH"]
    subprocess.run([ROOT / "tests/simgpu/build", folder, "math"], check=True)
    libraries = f"{gpu_env['LD_PRELOAD']} {folder}/math/libsimmath.so"
    return {**gpu_env, "LD_PRELOAD": libraries}


@pytest.fixture(scope="module")
def on_simulator(gpu_env):
    script = ROOT / "tests/simgpu/static_runtime.py"
    return f"import runpy; runpy.run_path({str(script)!r})['prepare_cupy']()" if gpu_env else "pass"


@pytest.fixture(scope="module")
def shared_kernel(start_kernel, gpu_env, on_simulator):
    kernel = start_kernel(gpu_env)
    kernel.run(on_simulator)
    return kernel


@pytest.fixture
def kernel(kernel):
    kernel.run(f"import gc, sys, numpy as np\n{IMPORTS}\ntake(1);")
    kernel.run("%reclaim")
    return kernel


def test_both_libraries_are_measured_on_one_device(kernel):
    kernel.run("with reclaim.measure() as m:\n    a, b = take(100), block(20)\n    take(60)")
    assert kernel["m.gpus[0].delta, m.gpus[0].cached"] == (120 * MIB, 60 * MIB)
    assert not kernel["m.gpus[0].exact"]  # CuPy keeps no peak


@pytest.mark.parametrize(
    "cell",
    [
        "x = take(100)",
        "x = take(100)[5:10]",
        "x = [take(100)]\nx += x[0].view('f4').reshape(8, -1).T, x[0][::2]",
        "x = cp.asarray(block(100))[:9]",
        "cp.cuda.set_allocator(None)\nx = take(100)\n"
        "cp.cuda.set_allocator(cp.get_default_memory_pool().malloc)",
    ],
)
def test_top_is_true_to_the_driver(kernel, cell):
    kernel.run(cell)
    claimed, before = (
        kernel["{row.name: row.gpu for row in reclaim.top()}"]["x"],
        kernel.driver()[0],
    )
    kernel.cells("del x", "%reclaim")
    assert claimed == before - kernel.driver()[0] == 100 * MIB


def test_views_are_a_group_and_a_survivor_is_named(kernel):
    kernel.cells("a = take(100)\nb, older = a[:3], []", "exp = reclaim.Experiment()")
    assert kernel["[(row.name, row.gpu) for row in reclaim.top(1)]"] == [("a + b", 100 * MIB)]
    kernel.run("older.append(take(30))\nleft = exp.finish().survivors")
    assert kernel["[(row.path, row.gpu) for row in left if row.gpu]"] == [("older[0]", 30 * MIB)]


@pytest.mark.parametrize(
    ("cell", "ordinal"),
    [
        ("x = [take(2) for i in range(100)]", 0),
        ("with cp.cuda.Stream():\n    x = take(200)", 0),
        ("with cp.cuda.Device(1):\n    x = take(200)", 1),
        ("cp.fft.fft(cp.empty(1 << 23, 'c8'));", 0),
        ("own = cp.cuda.MemoryPool()\ncp.cuda.set_allocator(own.malloc)\ntake(200);", 0),
    ],
)
def test_it_comes_back(kernel, two_devices, cell, ordinal):
    kernel.cells(f"with cp.cuda.Device({ordinal}):\n    take(1)", "%reclaim")
    start = kernel.driver(ordinal)[0]
    kernel.cells("%reclaim begin", cell)
    full = kernel.driver(ordinal)[0]
    kernel.cells("%reclaim end", "cp.cuda.set_allocator(cp.get_default_memory_pool().malloc)")
    assert full - start >= 128 * MIB and kernel.driver(ordinal)[0] == start


@pytest.mark.parametrize(
    "cell",
    [
        "x = cupyx.zeros_pinned(130 * MIB, 'u1')[:5]",
        "x = torch.zeros(130 * MIB, dtype=torch.uint8, pin_memory=True)",
    ],
)
def test_pinned_memory_counts_as_it_was_rounded_up(kernel, cell):
    assert_true_to_deletion(kernel, cell)
    check.assert_comes_back(kernel, cell)


def test_errors(kernel):
    assert check.judge(kernel, "take(1 << 20)") == (True, True, 1 << 40)
    assert check.judge(kernel, "cp.cuda.runtime.malloc(1 << 45)")[:2] == (True, True)
    assert not check.judge(kernel, "cp.cuda.Device(99).use()")[0]


def test_seed(kernel):
    check.assert_seeded(kernel, "cp.random.get_random_state()._rk_seed")


def test_going_back_says_what_it_cannot_do(kernel):
    number = kernel.run("cp.random.seed(1)").number
    text = kernel.run(f"%reclaim rollback {number}").text
    assert "random numbers of CuPy" in text and "CuPy's arrays" in text


def test_a_retry_starts_from_the_same_values(kernel):
    check.assert_retry_puts_back(kernel, "x = cp.asarray([1])", "x.tolist()", "x.set(x.get() + 1)")


def test_a_checkpoint_keeps_views(kernel):
    setup = "x = [cp.asarray(np.arange(12).reshape(3, 4))]\nx += x[0][1], x[0].T, cp.empty(0)"
    look = "x[0].tolist(), x[1].tolist(), x[1].data.ptr - x[0].data.ptr, x[2].strides, x[3].shape"
    check.assert_checkpoint_keeps(kernel, setup, look)


@pytest.mark.parametrize("private", ["", "del cupy.cuda.memory.SingleDeviceMemoryPool"])
def test_looking_creates_no_context(gpu_env, on_simulator, private):
    code = f"""
        {on_simulator}
        import cupy, reclaim
        {private}
        with reclaim.Experiment():
            reclaim.top(), reclaim.status(), reclaim.diagnose(), reclaim.free()
        assert not any(own for _, _, _, own, _, _ in reclaim._core.cards())
        with reclaim.measure() as m:
            x = cupy.empty(1 << 20, "u1")
        assert {{i: gpu.delta for i, gpu in m.gpus.items()}} == {{0: 1 << 20}}
        del x
        assert reclaim.free().gpus[0].reclaimed == 1 << 20
    """
    python(code, gpu_env)
