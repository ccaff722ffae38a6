"""What reclaim says and does about RAM, set against a reading from outside the kernel."""

import pytest

from harness import MIB


def rows(kernel):
    return kernel["{row.name: row.host for row in reclaim.top(1000)}"]


def freed_by(kernel, cell):
    """The libraries' caches are emptied first, but garbage is left for top() to cope with."""
    kernel.run("reclaim.frameworks.empty_caches(); reclaim._core.trim_heap()", silent=True)
    before = kernel.resident()
    kernel.run(f"{cell}\ngc.collect(); reclaim.frameworks.empty_caches()", silent=True)
    kernel.run("reclaim._core.trim_heap()", silent=True)
    return before - kernel.resident()


def assert_true_to_deletion(kernel, cell):
    kernel.run(cell)
    claimed = rows(kernel)["x"]
    freed = freed_by(kernel, "del x")
    assert freed > 50 * MIB
    assert claimed == pytest.approx(freed, rel=0.05)


def assert_shared(kernel, cell, noise_mib=5):
    """`cell` binds a and b, which hold the same memory."""
    kernel.run(cell)
    claimed = rows(kernel)
    assert claimed.get("a", 0) < MIB and claimed.get("b", 0) < MIB
    assert freed_by(kernel, "del a") < noise_mib * MIB
    assert claimed["a + b"] == pytest.approx(freed_by(kernel, "del b"), rel=0.05)


def assert_comes_back(kernel, work, begin="%reclaim begin", end="%reclaim end"):
    kernel.run("%reclaim")
    start = kernel.resident()
    kernel.run(begin)
    work()
    full = kernel.resident()
    reply = kernel.run(end)
    assert full - start > 150 * MIB
    assert (full - kernel.resident()) / (full - start) >= 0.97, reply.text
    assert "reclaimed" in reply.text
