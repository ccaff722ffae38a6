"""These tests run on two simulated devices, or with RECLAIM_TEST_GPU=real on the machine's own."""

import os
import subprocess
import sys

import pytest

from harness import ROOT

SIMULATED = os.environ.get("RECLAIM_TEST_GPU") != "real"

# Each test may take 1 GiB of a device, however large that is.
PRELUDE = """
import torch, reclaim
from torch import nn
MIB = 1 << 20
def block(mib, device=0):
    return torch.empty(int(mib * MIB), dtype=torch.uint8, device=f"cuda:{device}")
def limit(device=0):
    total = torch.cuda.get_device_properties(device).total_memory
    torch.cuda.set_per_process_memory_fraction((1 << 30) / total, device)
def mlp():
    return nn.Sequential(nn.Linear(1024, 4096), nn.ReLU(), nn.Linear(4096, 1024)).cuda()
"""


@pytest.fixture(scope="session")
def simgpu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simgpu")
    subprocess.run([ROOT / "tests/simgpu/build", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def gpu_env(request, tmp_path_factory):
    if not SIMULATED:
        return {}
    folder = request.getfixturevalue("simgpu")
    return {
        "LD_PRELOAD": f"{folder}/libsimgpu.so",
        "LD_LIBRARY_PATH": str(folder),
        "SIMGPU_DEVICES": "2",
        "SIMGPU_MIB": "4096",
        "SIMGPU_STATE": str(tmp_path_factory.mktemp("devices") / "state"),
        "TORCH_DISABLE_NATIVE_JIT": "1",
    }


@pytest.fixture(scope="module")
def driver(gpu_env):
    """Asks NVML from another process: driver(uuid, pid) gives (used on the card, used by pid)."""

    def ask(uuid, pid):
        command = [sys.executable, ROOT / "tests/python/gpu/ask_nvml.py", uuid, str(pid)]
        words = subprocess.check_output(command, env={**os.environ, **gpu_env}).split()
        return int(words[0]), int(words[1]) if words[1:] else None

    return ask


@pytest.fixture(scope="module")
def prelude():
    return PRELUDE


@pytest.fixture(scope="module")
def shared_kernel(start_kernel, gpu_env):
    return start_kernel(gpu_env)


@pytest.fixture
def kernel(shared_kernel, driver):
    """An empty notebook with PRELUDE run. kernel.driver(i) is the driver's view of cuda:i."""

    def ask(ordinal=0):
        uuid = shared_kernel[f"str(torch.cuda.get_device_properties({ordinal}).uuid)"]
        return driver(f"GPU-{uuid}", shared_kernel.process.pid)

    shared_kernel.reset()
    shared_kernel.run(PRELUDE + "limit()")
    shared_kernel.driver = ask
    return shared_kernel


@pytest.fixture
def two_devices(kernel):
    if kernel["torch.cuda.device_count()"] < 2:
        pytest.skip("this machine has one GPU")
