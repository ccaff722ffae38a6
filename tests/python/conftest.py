import collections
import importlib.util
import re
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from harness import Kernel

pytest.register_assert_rewrite("framework_checks", "inner_pytest", "ram_checks")

# A shell starts a background job with these ignored, and the tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.platform != "win32":
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

# These compare resident sizes closely, and the system moves those by some MiB when it pleases, as
# by making huge pages. So a test here gets a second try, which the summary lists.
NOISY = {"test_cells", "test_guard", "test_measure", "test_ram_comes_back", "test_top"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = collections.Counter()
    for item in items:
        if item.path.stem in NOISY:
            item.add_marker(pytest.mark.flaky(reruns=1, only_rerun="AssertionError"))
        if sampled := item.get_closest_marker("sampled"):
            if seen[item.function] % sampled.args[0]:
                item.add_marker("slow")
            seen[item.function] += 1


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Where PyTorch is not installed, a test that fails for want of it is skipped."""
    report = yield
    wants = r"No module named \\?'torch|name \\?'(torch|nn)\\?' is not defined"
    failure = report.longreprtext + report.capstderr if report.failed else ""
    if re.search(wants, failure) and not importlib.util.find_spec("torch"):
        report.outcome = "skipped"
        report.longrepr = str(item.path), item.location[1] + 1, "PyTorch is not installed"
    return report


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def start_kernel():
    """Starts kernels that have the extension loaded, and ends them with the module."""
    kernels = []
    with tempfile.TemporaryDirectory() as folder:  # short: a socket's path has a limit

        def start(env=None, load=True):
            own = Path(folder, str(len(kernels)))
            own.mkdir()
            kernels.append(Kernel(own, env))
            if load:
                kernels[-1].run("%load_ext reclaim")
            return kernels[-1]

        yield start
        for kernel in kernels:
            kernel.close()


@pytest.fixture(scope="module")
def shared_kernel(start_kernel):
    return start_kernel()


@pytest.fixture
def kernel(shared_kernel):
    """An empty notebook, with numpy as np and reclaim imported."""
    shared_kernel.reset()
    shared_kernel.run("import numpy as np, reclaim")
    return shared_kernel
