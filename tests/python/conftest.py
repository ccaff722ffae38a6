import tempfile
from pathlib import Path

import pytest

from harness import Kernel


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
