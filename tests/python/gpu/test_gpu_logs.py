"""A log's GPU columns."""

import os

import pytest

from harness import MIB

SET_BUSY = """
import os, time
def set_busy(text):
    with open("busy.new", "w") as file:
        file.write(f"{text}\\n" * 2)
    os.replace("busy.new", os.environ["SIMGPU_BUSY"])
"""


@pytest.fixture(scope="module")
def gpu_env(gpu_env):
    return {**gpu_env, "SIMGPU_BUSY": "busy"}


@pytest.fixture
def simulated(kernel):
    if os.environ.get("RECLAIM_TEST_GPU") == "real":
        pytest.skip("only a simulated device can be told how busy to be")
    kernel.run(SET_BUSY + "x = block(1)")
    return kernel


def test_peaks_are_exact_and_absolute_and_a_tensor_is_not_kept(kernel):
    kernel.run("""
        base = block(32)
        start = torch.cuda.memory_allocated()
        with reclaim.Log("peaks.csv") as log:
            for mib in (100, 20, 60):
                block(mib)
                loss = torch.tensor(0.5, device="cuda", requires_grad=True)
                log.row(loss=loss, half=torch.tensor([1.5]).bfloat16(), n=torch.tensor(3))
                del loss
            assert torch.cuda.memory_allocated() == start
    """)
    start, rows = kernel["start, list(reclaim.read('peaks.csv'))"]
    peaks = [row["gpu0_peak_bytes"] - start for row in rows]
    assert peaks == [100 * MIB, 20 * MIB, 60 * MIB]
    assert [row["gpu0_bytes"] for row in rows] == [start + 512] * 3
    assert (rows[0]["half"], rows[0]["n"]) == (1.5, 3) and 0 <= rows[0]["gpu0_busy_percent"] <= 100


def test_a_device_that_comes_into_use_widens_the_log(kernel, two_devices):
    kernel.run("""
        with reclaim.Log("two.csv") as log:
            log.row()
            y = block(8, device=1)
            log.row()
    """)
    first, second = kernel["list(reclaim.read('two.csv'))"]
    assert first["gpu1_bytes"] is None and second["gpu1_bytes"] == 8 * MIB
    assert list(second)[-2:] == ["gpu1_busy_percent", "gpu1_memory_busy_percent"]


def test_busy_is_an_average_over_the_row_or_else_unknown(simulated):
    simulated.run("""
        set_busy("80 40")
        with reclaim.Log("busy.jsonl") as log:
            steady = log.row()
            time.sleep(1)
            set_busy("0 0")
            mixed = log.row()
            set_busy("-")
            log.row()  # this one may have had a reading from before the change
            unknown = log.row()
    """)
    names = "gpu0_busy_percent", "gpu0_memory_busy_percent"
    steady, mixed, unknown = simulated[
        f"[[r[n] for n in {names}] for r in (steady, mixed, unknown)]"
    ]
    assert steady == [80, 40] and unknown == [None, None]
    assert 0 < mixed[0] <= 80  # the reading at the row's end alone would be 0
    assert mixed[1] == pytest.approx(mixed[0] / 2, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("busy", "work", "told"),
    [
        ("5 1", "spin()", 1),
        ("95 50", "spin()", 0),
        ("5 1", "time.sleep(0.5)", 0),
        ("5 1", "hire()", 1),
    ],
)
def test_an_idle_gpu_behind_a_busy_cpu_is_told_once(simulated, busy, work, told):
    reply = simulated.run(f"""
        import subprocess, sys
        def spin():
            end = time.monotonic() + 0.5
            while time.monotonic() < end: pass
        def hire():
            subprocess.run([sys.executable, "-S", "-c", "sum(range(30_000_000))"])
        set_busy({busy!r})
        with reclaim.Log("idle.csv") as log:
            began, before = time.monotonic(), sum(os.times()[:4])
            while time.monotonic() < began + 8:
                {work}
                log.row()
        share = (sum(os.times()[:4]) - before) / (time.monotonic() - began)
    """)
    if told and simulated["share"] < 0.9:
        pytest.skip("the machine is too busy to give this process a whole core")
    assert reply.text.count("it sits idle, waiting for the CPU") == told
