"""Sweeps and memory tests on a GPU."""

import os

import pytest

from harness import MIB
from inner_pytest import assert_as_named, run, saved


def test_twenty_trials_that_each_take_55_percent_of_the_device(kernel):
    kernel.run("""
        import gc
        gc.freeze()  # for speed
        def train(n):
            weights = block(563)
            learner = {"weights": weights}
            learner["callback"] = learner
            if n == 5:
                block(563)
            return {"loss": weights[0], "output": weights, "ratio": 1 / (n - 9)}
        trials = reclaim.sweep(train, {"n": range(20)}, log="gpu.csv")
        again = reclaim.sweep(train, {"n": range(20)}, log="gpu.csv")
        gc.unfreeze()
        """)
    expected = [{5: "oom", 9: "error"}.get(n, "ok") for n in range(20)]
    assert kernel["[t.outcome for t in trials]"] == expected
    assert all(
        563 * MIB <= peak <= 565 * MIB for peak in kernel["[t.gpus[0].peak for t in trials]"]
    )
    assert kernel["torch.cuda.memory_reserved()"] == 0
    assert kernel["[t.gpus for t in again] == [t.gpus for t in trials] and again[0].resumed"]


@pytest.mark.slow
def test_a_broken_context(start_kernel, gpu_env, prelude):
    kernel = start_kernel(gpu_env)
    real = "torch.ones(2, device='cuda')[torch.tensor([5], device='cuda')]"
    simulated = "__import__('ctypes').CDLL(None).simgpu_fault(710)"
    kernel.run(f"""{prelude}
def train(fault):
    block(1)
    if fault:
        {real if os.environ.get("RECLAIM_TEST_GPU") == "real" else simulated}
    torch.cuda.synchronize()
def call(**options):
    trials = reclaim.sweep(train, {{"fault": [True, False]}}, **options)
    return [(t.outcome, t.resumed, "isolate=True" in str(t.error)) for t in trials]
""")
    assert kernel["call(isolate=True)"] == [("error", False, False), ("ok", False, False)]
    assert kernel["call(log='s.csv')"] == [("error", False, False), ("error", False, True)]
    assert kernel["call(log='s.csv', isolate=True)"] == [
        ("error", True, False),
        ("ok", False, False),
    ]


TESTS = """
model, kept = mlp(), []
def forward():
    return model(torch.ones(64, 1024, device="cuda")).square().mean()

@mark.memory_limit(gpu="100M")
@mark.parametrize("mib", [90, 110], ids=["under", "bad"])
def test_limit(mib):
    block(mib)

def test_grows():
    block(int(os.environ.get("MIB", 50)))

def test_the_first_to_need_a_workspace():
    if "MIB" in os.environ:
        torch.ones(64, 64, device="cuda") @ torch.ones(64, 64, device="cuda")

@mark.no_leaks
def test_step():
    forward().backward()

@mark.no_leaks(max_calls=30)
def test_bad_graph():
    kept.append(forward())

def test_bad_tensor():
    outputs = {"all": []}
    reclaim.assert_no_leaks(lambda: outputs["all"].append(block(0.001)), max_calls=30)
"""


@pytest.mark.slow
def test_the_plugin(tmp_path, gpu_env, prelude):
    result = run(tmp_path, "--reclaim-save=base.json", source=prelude + TESTS, env=gpu_env)
    assert_as_named(result, 7)
    assert "GPU 0 peaked at +110 MiB, which is 10 MiB over" in result.text
    assert "held by kept\neach call  GPU +" in result.failure("test_bad_graph")
    assert "held by outputs['all']" in result.text and "GPU +1536 B" in result.text
    assert saved(tmp_path / "base.json")["test_a.py::test_grows"]["gpu_peak_bytes"] == 50 * MIB

    options = ("--reclaim-baseline=base.json", "-k", "grows or workspace")
    result = run(tmp_path, *options, env={**gpu_env, "MIB": "60"})
    assert "the GPU peak grew from 50 MiB to 60 MiB" in result.text
