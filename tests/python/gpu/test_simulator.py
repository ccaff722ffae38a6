import os
import subprocess
import sys

import pytest

from harness import ROOT


@pytest.mark.slow
@pytest.mark.skipif(os.environ.get("RECLAIM_TEST_GPU") == "real", reason="the device is real")
def test_pytorch_runs_on_the_simulated_device(simgpu):
    command = [sys.executable, ROOT / "tests/simgpu/check.py", simgpu]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok   check_training_step" in done.stdout
