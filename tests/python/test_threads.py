"""The extension's threads beside the program's. `make test-sanitized` runs this to find races."""

import pytest

from harness import python

BESIDE_EACH_OTHER = """
import concurrent.futures, reclaim

def measure():
    with reclaim.measure() as outer:
        with reclaim.measure():
            block = bytearray(1 << 20)
    return repr(outer)

def write_row():
    log.row(value=1)

def save():
    reclaim.checkpoint("c")

def guard():
    with reclaim.guard("64G"):
        measure()

data = [bytes([n]) * 300_000 for n in range(3)]
with reclaim.Log("a.csv") as log, concurrent.futures.ThreadPoolExecutor(4) as pool:
    jobs = [pool.submit(job) for _ in range(20) for job in (measure, write_row, measure, write_row)]
    jobs += [pool.submit(job) for job in (save, reclaim.top, save)]
    for _ in range(5):
        guard()
    for job in jobs:
        job.result()
print(len(reclaim.read("a.csv")))
"""


@pytest.mark.parametrize("peaks", ["counted", "sampled"])
def test_scopes_logs_checkpoints_and_the_guard_run_beside_each_other(peaks, tmp_path):
    assert python(BESIDE_EACH_OTHER, {"RECLAIM_HOST_PEAK": peaks}, tmp_path) == "40\n"
