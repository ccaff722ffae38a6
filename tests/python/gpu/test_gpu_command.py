"""The executable's GPU figures."""

import re
from pathlib import Path

import pytest
from machines import CUDA, holding, simulated

from harness import MIB
from running import Island, program, reclaim, run

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def stranger(gpu_env):
    with holding(700, gpu_env) as process:
        yield process


def test_gpu_memory_is_the_trees_own(gpu_env, stranger):
    def peak_mib(code):
        return run(program(CUDA + code), env=gpu_env).summary["gpu_peak_bytes"] / MIB

    one = peak_mib("    hold(100); be_seen()")
    assert peak_mib("    hold(300); be_seen()") - one == pytest.approx(200, abs=8)
    code = """
    pid = fork(lambda: (hold(100), open("held", "w"), time.sleep(120)))
    until(lambda: os.path.exists("held"))
    hold(100); be_seen(); os.kill(pid, 9); os.wait()
    """
    assert peak_mib(code) == pytest.approx(2 * one, abs=8)


@simulated
def test_cards_have_nvidia_smis_numbers_and_their_loads(gpu_env, stranger):
    Path("busy").write_text("-\n80 35\n")
    env = {**gpu_env, "CUDA_VISIBLE_DEVICES": "1", "SIMGPU_BUSY": "busy"}
    result = run(program(CUDA + "    hold(100); be_seen()"), env=env)
    [card] = result.summary["gpus"]
    assert (card["index"], card["peak_bytes"]) == (1, 228 * MIB)  # with a context
    assert (card["busy_percent"], card["memory_busy_percent"]) == (80, 35)
    assert re.search(r"GPU 1 +peak 228 MiB of 4 GiB .*80% busy, its memory 35%", result.err)
    row = max(result.rows, key=lambda row: int(row["gpu1_bytes"] or 0))
    assert (row["gpu0_bytes"], row["gpu0_busy_percent"], row["gpu1_busy_percent"]) == (
        "0",
        "",
        "80",
    )
    said = reclaim("doctor", env=env).stdout
    assert re.search("missing +GPU 0, how busy", said) and re.search("sampled +GPU 1, how", said)


@simulated
def test_ids_that_are_not_ours_give_no_figure(gpu_env, stranger):
    env = {**gpu_env, "SIMGPU_PID_OFFSET": "10000000"}
    result = run(program(CUDA + "    hold(100); be_seen()"), env=env)
    assert result.summary["gpu_peak_bytes"] is None and "n/a" in result.err
    assert {row["gpu0_bytes"] for row in result.rows} == {""}
    assert "--pid=host" in reclaim("doctor", env=env).stdout


@simulated
def test_which_notebook_has_the_gpu(gpu_env, tmp_path):
    env = {**gpu_env, "SIMGPU_STATE": str(tmp_path / "state")}
    with Island() as island:
        island.kernel(CUDA + "    hold(300)", env={**env, "JPY_SESSION_NAME": "greedy.ipynb"})
        island.start(program(CUDA + "    hold(100); print(flush=True); input()"), env)
        said = island.watch(env=env)
    assert re.search(r"GPU 0 +656 MiB of 4 GiB in use", said)
    assert re.search(r"\ngreedy.ipynb .* 428 MiB +0 .*\n\(python.* 228 MiB +0 ", said), said


@pytest.mark.slow
def test_a_leak_of_pytorchs(gpu_env):
    code = """
        import torch
        held, start = [], time.monotonic()
        while (at := time.monotonic() - start) < 8:
            while len(held) < at * 2:
                held.append(torch.empty(20 * MIB, dtype=torch.uint8, device="cuda"))
            time.sleep(0.05)
        os._exit(0)  # on a busy machine PyTorch takes seconds to end
    """
    result = run(program(code, site=True), env=gpu_env)
    assert result.summary["gpu_growing"] and "GPU memory is growing" in result.err
    assert result.summary["gpu_growth_bytes_per_second"] == pytest.approx(40 * MIB, rel=0.3)
