"""What the guard costs, and the tries that a batch size takes, beside accelerate and toma."""

import contextlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

from harness import ROOT, Kernel, python
from overhead import SETUP, core_share, in_cell, ratios
from table import print_table

WORK = """
import numpy as np
def objects():
    return len([(i, [i], "x" * (i % 2000)) for i in range(60_000)])
def arrays():
    for _ in range(20_000): np.ones(2000) + 1
"""

GUARDS = {
    "no tool": "off",
    "off, again": "off",  # shows the noise
    "auto": "auto",
    "a limit 500 MiB away": "{reclaim.guard('auto').use + (500 << 20)}",
}

SEARCHES = """
import json, torch, torchvision, transformers, reclaim, toma
from accelerate.utils import find_executable_batch_size
torch.backends.cudnn.enabled = False

def resnet():
    model = torchvision.models.resnet18().cuda()
    return model, lambda n: model(torch.empty(n, 3, 224, 224, device="cuda")).sum()
def distilgpt2():
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6, use_cache=False)).cuda()
    tokens = lambda n: torch.zeros(n, 256, dtype=torch.long, device="cuda")
    return model, lambda n: model(tokens(n)).logits.log_softmax(-1).sum()

def compare(make):
    model, loss_of = make()
    optimizer, tries = torch.optim.AdamW(model.parameters()), []
    def step(size):
        optimizer.zero_grad(); loss_of(size).backward(); optimizer.step()
    def counted(batchsize):
        tries.append(batchsize); step(batchsize); step(batchsize)
    def told():
        optimizer.zero_grad(); reclaim.free()
        text = f"{tries[-1]} in {len(tries)}"
        tries.clear()
        return text
    fit = reclaim.fit_batch_size(step, [model, optimizer], headroom=0)
    low, high = 1, 1024
    while high - low > 1:
        try: counted(middle := (low + high) // 2); low = middle
        except torch.OutOfMemoryError: high = middle
        told()
    row = [str(low), f"{fit.batch_size} in {len(fit.probes)}"]
    reclaim.retry_on_oom(1024, [model, optimizer])(counted)(); row.append(told())
    find_executable_batch_size(counted, starting_batch_size=1024)(); row.append(told())
    toma.simple.batch(counted, 1024); row.append(told())
    return row

print(json.dumps([["ResNet-18", *compare(resnet)], ["DistilGPT-2", *compare(distilgpt2)]]))
"""


def overhead():
    with contextlib.ExitStack() as stack:
        kernels = {}
        for label, limit in GUARDS.items():
            kernel = Kernel(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            stack.callback(kernel.close)
            kernel.cells(
                SETUP, WORK, "%load_ext reclaim\nimport reclaim", f"%reclaim guard {limit}"
            )
            kernels[label] = kernel
        idle = (core_share(each, lambda _: time.sleep(2)) for each in kernels.values())
        rows = [
            ["training loop", *ratios(kernels, in_cell("train"), 15)],
            ["many Python objects", *ratios(kernels, in_cell("objects"), 21)],
            ["many small arrays", *ratios(kernels, in_cell("arrays"), 21)],
            ["share of a core, idle", *idle],
        ]
    print_table(["Guard", "off", *list(GUARDS)[1:]], rows)


def searches():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([ROOT / "tests/simgpu/build", folder], check=True)
        env = {
            "LD_PRELOAD": f"{folder}/libsimgpu.so",
            "LD_LIBRARY_PATH": folder,
            "SIMGPU_MIB": "4096",
            "TORCH_DISABLE_NATIVE_JIT": "1",
        }
        code = "import os; os.dup2(os.open(os.devnull, os.O_WRONLY), 2)" + SEARCHES
        rows = json.loads(python(code, env).splitlines()[-1])
    header = "bisection", "fit_batch_size", "retry_on_oom", "accelerate", "toma"
    print_table(["Size found, in tries (simulated 4 GiB)", *header], rows)


def main():
    overhead()
    searches()
