"""The out-of-memory example, on real ResNet-18 and DistilGPT-2 architectures."""

import os
import re
import subprocess
import sys

import pytest

from harness import ROOT


@pytest.mark.libraries
def test_the_example_recovers_and_fits_both_models(gpu_env, tmp_path):
    startup = tmp_path / "profile_default/startup"
    startup.mkdir(parents=True)
    if gpu_env:  # the simulated device has no cuDNN
        (startup / "cudnn.py").write_text("import torch; torch.backends.cudnn.enabled = False")
    command = sys.executable, "examples/run.py", "examples/out_of_memory.ipynb"
    env = {**os.environ, **gpu_env, "IPYTHONDIR": str(tmp_path)}
    output = subprocess.check_output(command, cwd=ROOT, env=env, text=True)
    assert "GPU 0 ran out of memory" in output and "retrying with" in output
    assert len(re.findall(r"batch size [\d,]+ fits", output)) == 2
    assert "resnet ended" in output and "distilgpt2 ended" in output
