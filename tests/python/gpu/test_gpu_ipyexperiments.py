"""The interface of ipyexperiments, on a GPU."""

import pytest

from harness import MIB, python
from old_notebooks import BALANCE_ROW, CELL_ROW, STATE_ROW, rows

IMPORTS = "from reclaim.ipyexperiments import *\nfrom reclaim.ipyexperiments.utils.mem import *\n"


@pytest.fixture(scope="module")
def shared_kernel(shared_kernel):
    shared_kernel.run("import gc, torch\ngc.freeze()")  # collections are then quick
    return shared_kernel


def test_the_figures_are_the_drivers_and_the_memory_comes_back(kernel):
    text = kernel.run(IMPORTS + "exp = IPyExperimentsPytorch()").text
    before = kernel.driver()[0] // MIB
    total = kernel["torch.cuda.mem_get_info()[1]"] // MIB
    assert f"Device: ID 0, {kernel['torch.cuda.get_device_name()']} ({total} RAM)\n" in text
    assert rows(STATE_ROW, text, "GPU") == [pytest.approx((before, total - before, total), abs=1)]

    text = kernel.run("a = block(256)\nblock(128).shape").text
    assert rows(CELL_ROW, text, "GPU") == [(256, 128, before + 256)]
    assert kernel.driver()[0] // MIB == before + 256
    assert kernel["exp.cl.data.gpu[:2]"] == (256 * MIB, 128 * MIB)
    assert kernel["exp.data.gpu[:2]"] == (256 * MIB, 0)
    assert kernel["torch.cuda.max_memory_allocated()"] >= 384 * MIB

    assert rows(BALANCE_ROW, kernel.run("del exp").text, "GPU") == [(256, 256)]
    assert kernel.driver()[0] // MIB == before


def test_the_helpers(kernel):
    kernel.run(IMPORTS + "preload_pytorch()\nused = gpu_mem_get_used_no_cache_mbs()")
    used = kernel["used"]
    assert used == kernel.driver()[0] // MIB
    kernel.run("held = gpu_mem_allocate_mbs(64)")
    assert kernel["gpu_mem_get_used_mbs()"] == kernel.driver()[0] // MIB == used + 64
    kernel.run(
        "del held\ngoal = gpu_mem_get_free_mbs() + 64 - 40\nheld = gpu_mem_leave_free_mbs(goal)"
    )
    assert abs(kernel["gpu_mem_get_free_mbs() - goal"]) <= 2
    assert kernel["gpu_mem_allocate_mbs(2048), tuple(gpu_mem_get_mbs(99))"] == (None, (None,) * 3)
    for call, error in [
        ("gpu_mem_allocate_mbs(2048, fatal=True)", "OutOfMemoryError"),
        ("gpu_mem_allocate_mbs('1G')", "UsageError"),
        ("gpu_mem_leave_free_mbs(1 << 30)", "AssertionError"),
    ]:
        kernel.run(f"try: {call}\nexcept Exception as error: raised = type(error).__name__")
        assert kernel["globals().pop('raised')"] == error


@pytest.mark.slow
def test_another_process_is_not_charged_to_the_cell(kernel, prelude):
    code = f"{prelude}\na = block(512)\nprint(flush=True)\ninput()"
    kernel.run(
        IMPORTS + "import subprocess as sp, sys\nother = None\nexp = IPyExperimentsPytorch()"
    )
    text = kernel.run(f"""
        a = block(64)
        other = sp.Popen([sys.executable, "-c", {code!r}], stdin=sp.PIPE, stdout=sp.PIPE)
        other.stdout.readline()
    """).text
    card, ours = kernel.driver()
    ending = kernel.run("del exp").text
    kernel.run("other.communicate(b'\\n')")
    assert rows(CELL_ROW, text, "GPU") == [(64, 0, card // MIB)] and card - ours >= 512 * MIB
    assert rows(BALANCE_ROW, ending, "GPU") == [(64, 64)]


@pytest.mark.slow
def test_a_device_that_is_chosen_by_uuid(kernel, two_devices, gpu_env):
    uuid = "GPU-" + kernel["str(torch.cuda.get_device_properties(1).uuid)"]
    text = python(
        IMPORTS
        + "before = gpu_mem_get_used_mbs()\n"
        + "assert not torch._C._cuda_hasPrimaryContext(0) and get_nvml_gpu_id(0) == 1\n"
        + "with IPyExperimentsPytorch():\n"
        + "    a = gpu_mem_allocate_mbs(64)\n"
        + "    assert gpu_mem_get_used_mbs() > before + 64\n",
        env={**gpu_env, "CUDA_VISIBLE_DEVICES": uuid},
    )
    assert rows(BALANCE_ROW, text, "GPU") == [(64, 64)]
    assert rows(CELL_ROW, text, "GPU")[0][2] == rows(STATE_ROW, text, "GPU")[0][0] + 64


@pytest.mark.slow
def test_the_current_device_is_reported_and_a_seed_reaches_pytorch(kernel, two_devices):
    kernel.run(IMPORTS + "with torch.cuda.device(1): exp = IPyExperimentsPytorch(cl_set_seed=7)")
    text = kernel.run("a, b, first = block(32, 0), block(64, 1), torch.rand(1)").text
    assert rows(CELL_ROW, text, "GPU") == [(64, 0, kernel.driver(1)[0] // MIB)]
    kernel.run("assert torch.rand(1) == first and torch.backends.cudnn.deterministic")


@pytest.mark.slow
def test_with_no_gpu_the_error_names_the_cure_and_the_helpers_know_nothing(gpu_env):
    code = """
assert gpu_mem_get_mbs() == (None, None, None) and gpu_mem_allocate_mbs(1) is None
try:
    IPyExperimentsPytorch()
except ValueError as error:
    print(error)
"""
    text = python(IMPORTS + code, env={**gpu_env, "CUDA_VISIBLE_DEVICES": ""})
    assert (
        text.startswith("torch.cuda.is_available() returns False") and "IPyExperimentsCPU" in text
    )


@pytest.mark.slow
def test_where_nvml_tells_nothing_cuda_is_asked_but_only_with_a_context(gpu_env):
    code = """
from reclaim import _core
_core.card_behind = lambda ordinal: (None, None)
assert gpu_mem_get_mbs()[1:] == (None, None) and not torch._C._cuda_hasPrimaryContext(0)
held = gpu_mem_allocate_mbs(64)
assert gpu_mem_get_free_mbs() == torch.cuda.mem_get_info()[0] >> 20
"""
    python(IMPORTS + code, env=gpu_env)
