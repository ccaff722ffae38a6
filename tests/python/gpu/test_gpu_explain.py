"""Explaining GPU memory. The truth is what the allocator gets back."""

import os
import subprocess
import sys

import pytest

from diagnosis_cases import FAULTS, HEALTHY, SETUP, assert_finds, findings
from harness import MIB

TRAINED = "m = mlp()\no = torch.optim.Adam(m.parameters())\n"
TRAINED += "m(torch.ones(1024, device='cuda')).sum().backward()\no.step()\n"

TOP = {
    "a tensor": "x = block(11)",
    "a lazy clone": "x = [block(40)]\nx.append(torch._lazy_clone(x[0]))",
    "a view": "x = block(100)[:10]",
    "many small tensors": "x = [block(0.0001) for i in range(5000)]",
    "an optimizer's state": TRAINED + "x = o\ndel o",
    "a model with gradients and optimizer": TRAINED + "x = m, o\ndel m, o",
    "tied weights": "x = mlp(), mlp()\nx[1][0].weight = x[0][0].weight",
    "losses": "m = mlp()\nx = [m(torch.ones(512, 1024, device='cuda')).sum() for i in range(5)]",
}


def allocated(kernel):
    return kernel["torch.cuda.memory_allocated()"]


@pytest.mark.sampled(3)
@pytest.mark.parametrize("case", TOP)
def test_top(kernel, case):
    kernel.run(TOP[case])
    stats = kernel["dict(torch.cuda.memory_stats())"]
    claimed = kernel["{row.name: row.gpu for row in reclaim.top()}"]["x"]
    assert kernel["dict(torch.cuda.memory_stats())"] == stats  # looking allocates nothing
    before = allocated(kernel)
    kernel.run("del x")
    assert claimed == before - allocated(kernel) > 2 * MIB


def test_a_tensor_that_native_code_shares_counts_once_and_under_no_name(kernel):
    kernel.run("x = block(50)\ny = torch.from_dlpack(x)\ntop = reclaim.top()")
    assert kernel["top.shared.gpu, sum(row.gpu for row in top)"] == (50 * MIB, 0)


def test_just_after_running_out_of_memory(kernel):
    kernel.cells("#!\ndef fit():\n    acts = block(1000)\n    block(100)\nfit()")
    assert kernel["reclaim.top()[0].name, reclaim.top()[0].gpu"] == ("last traceback", 1000 * MIB)


def test_workspaces_are_unattributed(kernel):
    kernel.run("a = torch.ones(512, 512, device='cuda')\na @ a;")
    assert kernel["reclaim.top().unattributed.gpu"] == allocated(kernel) - MIB > 0


def test_survivors_in_a_warm_cache(kernel):
    kernel.cells("history = {'old': block(50), 'runs': []}\nblock(300);", "%reclaim begin")
    kernel.run("history['runs'].append({'model': mlp(), 'old': history['old']})")
    text = kernel.run("%reclaim end").text
    assert "GPU 0, 32 MiB: history['runs'][0]['model']  (history is older" in text


def test_free_drops_an_output_with_any_gpu_memory(kernel):
    number = kernel.run("block(0.001)").number
    assert kernel["reclaim.free().dropped"] == [f"Out[{number}]"]
    assert kernel["torch.cuda.memory_reserved()"] == 0


def test_growth_and_cycles(kernel):
    kernel.cells("kept = []", "%reclaim growth", "kept += [block(2) for i in range(5)]")
    first = "[(r.type, r.count, r.gpu, r.path) for r in reclaim.growth(1)]"
    assert kernel[first] == [("Tensor", 5, 10 * MIB, "kept")]
    kernel.run("def make():\n    a = [block(20)]\n    a.append(a)")
    assert kernel["reclaim.cycles(make)[0].gpu"] == 20 * MIB


@pytest.fixture
def training(kernel):
    kernel.run("device = 'cuda'" + SETUP)
    return kernel


@pytest.mark.sampled(3)
@pytest.mark.parametrize("case", FAULTS)
def test_fault(training, case):
    assert assert_finds(training, case)[3] > 0


@pytest.mark.slow
@pytest.mark.parametrize("case", HEALTHY)
def test_healthy(training, case):
    training.cells(HEALTHY[case])
    assert findings(training) == []


def only(kernel, kind):
    (row,) = [row for row in findings(kernel) if row[0] == kind]
    return row


def test_the_bytes_of_kept_losses_are_what_the_cure_frees(training):
    training.run("losses = [model(batch()).mean() for i in range(5)]")
    claimed, before = only(training, "autograd-history")[3], allocated(training)
    training.run("losses = [loss.item() for loss in losses]")
    assert claimed == before - allocated(training)


def test_duplicate_weights(training):
    training.run("saved = {'best': copy.deepcopy(model.state_dict())}")
    row, before = only(training, "duplicate-weights"), allocated(training)
    training.run("del saved")
    assert (row[1], row[3]) == ("saved['best']", before - allocated(training))


@pytest.mark.parametrize(
    ("cell", "path"),
    [
        ("for i in range(2):\n    out = block(600)", "out"),
        (
            "def f():\n    while True:\n        out = block(600)\nf()",
            "last traceback: f() local out",
        ),
    ],
)
def test_the_previous_step(kernel, cell, path):
    kernel.run(cell, fails=True)
    row = only(kernel, "previous-step")
    assert (row[1], row[3]) == (path, 600 * MIB) and "del out" in row[4]


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    "cell",
    [
        "for i in range(2):\n    out = block(2000)",
        "x = block(600)\nfor i in range(2):\n    x = x + 1",
        "nn.Sequential(nn.Linear(1, 99), nn.Linear(99, 99_000)).cuda()(torch.ones(9999, 1).cuda())",
    ],
)
def test_a_first_step_that_fails_blames_no_previous_one(kernel, cell):
    assert kernel.run(cell, fails=True).error == "OutOfMemoryError"
    assert "previous-step" not in [row[0] for row in findings(kernel)]


def test_outputs_that_ran_a_function_out_of_memory(training):
    training.cells(
        "#!\ndef ev():\n    kept = []\n    while True: kept.append(model(batch()))\nev()"
    )
    assert only(training, "autograd-history")[1] == "last traceback: ev() local kept"


def test_the_cache_between_steps_is_no_finding(training):
    training.run("model(batch(50_000, 512)).mean().backward()")
    assert training["torch.cuda.memory_reserved()"] > 500 * MIB and findings(training) == []


def test_a_model_that_cannot_fit(kernel):
    kernel.run("net = nn.Linear(8192, 9216, bias=False, device='cuda')")
    kernel.run("optimizer = torch.optim.SGD(net.parameters())")
    assert findings(kernel) == []
    kernel.run("optimizer = torch.optim.Adam(net.parameters())")
    row = only(kernel, "model-too-large")
    assert (row[1], row[3]) == ("net", 4 * 288 * MIB) and "576 MiB of optimizer state" in row[4]


def test_a_large_idle_cache(kernel):
    kernel.run("block(900);")
    row = only(kernel, "fragmentation")
    assert (row[1], row[3]) == ("", 900 * MIB) and "nvidia-smi" in row[4]


def test_fragmentation(kernel):
    kernel.run("block(800)\npins = [block(20) for i in range(40)][::4]")
    row = only(kernel, "fragmentation")
    assert row[3] == 600 * MIB and "expandable_segments" in row[4]


def test_another_process(kernel, gpu_env):
    kernel.run("x = block(1)")
    code = (
        "import torch; x = torch.empty(3 << 30, dtype=torch.uint8, device='cuda'); print(); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-uc", code], env={**os.environ, **gpu_env}, **pipes
    ) as other:
        other.stdout.readline()
        row, (used, own) = only(kernel, "other-process"), kernel.driver()
        other.kill()
    if own is None:  # in a container
        assert row[3] is None
    else:
        assert row[3] == pytest.approx(used - own, rel=0.2) and f"process {other.pid}" in row[4]


def test_a_sticky_error(start_kernel, gpu_env, prelude):
    kernel = start_kernel(gpu_env)
    kernel.run(prelude + "x = block(20)")
    fault = "x[torch.tensor([1 << 40], device='cuda')]"
    if gpu_env:  # a simulated kernel computes nothing, and so can't fail by itself
        fault = "import ctypes\nctypes.CDLL(None).simgpu_fault(710)"
    kernel.run(f"{fault}\ntorch.cuda.synchronize()", fails=True)
    kernel.run("%reclaim cells off\nimport sys; del sys.last_value")
    kind, path, _, _, advice = findings(kernel)[0]
    assert (kind, path) == ("broken-context", "") and "restart" in advice
