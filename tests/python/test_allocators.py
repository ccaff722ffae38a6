"""What depends on the allocator behind malloc. The matrix runs these with others preloaded."""

import os
import re

import pytest

from harness import python
from running import reclaim

pytestmark = pytest.mark.slow


def test_a_leak_in_the_heap_has_its_true_rate_or_none():
    text = python("""
        import ctypes, reclaim
        malloc = ctypes.CDLL(None).malloc
        malloc.restype = ctypes.c_void_p
        try:
            reclaim.assert_no_leaks(lambda: ctypes.memset(malloc(8192), 1, 8192))
        except AssertionError as error:
            print(error)
    """)
    assert "leaks memory" in text
    if "mimalloc" in os.environ.get("LD_PRELOAD", ""):  # it keeps no count
        assert "C heap" not in text
    else:
        assert int(re.search(r"C heap \+(\d+) B", text)[1]) == pytest.approx(8192, rel=0.01)


@pytest.mark.parametrize("zeros", ["np.zeros(1 << 30, np.uint8)", "bytes(1 << 30)"])
def test_zeros_past_the_guard_are_refused_only_where_they_would_be_written(zeros):
    outcome, peak = python(f"""
        import numpy as np, reclaim
        with reclaim.measure() as m, reclaim.guard("300M"):
            try:
                print(len({zeros}))
            except MemoryError:
                print("refused")
        print(m.host.peak)
    """).split()
    written = re.search("tcmalloc|mimalloc", os.environ.get("LD_PRELOAD", ""))
    assert outcome == ("refused" if written else str(1 << 30)) and int(peak) < 100 << 20


def test_the_doctor_sees_its_own_spikes():
    assert re.search(r"^exact +RAM peak, cell or scope", reclaim("doctor").stdout, re.M)
