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


def test_the_doctor_sees_its_own_spikes():
    assert re.search(r"^exact +RAM peak, cell or scope", reclaim("doctor").stdout, re.M)
