"""At least 99% of what an experiment took comes back, by the driver's figure."""

import pytest

from harness import MIB

TRAIN = """
model = mlp()
optimizer = torch.optim.Adam(model.parameters())
def step(size):
    loss = model(torch.ones(size, 1024, device="cuda")).square().mean()
    loss.backward()
    optimizer.step()
    return loss
"""

CASES = {
    "a trained model with its optimizer": [TRAIN, "loss = step(512)"],
    "a cycle": ["learn = {'model': mlp()}\nlearn['callback'] = learn"],
    "out of memory in mid-step": [TRAIN, "#!\nstep(40_000)"],
    "kept losses": [
        "model = mlp()",
        "losses = [model(torch.ones(512, 1024, device='cuda')).mean() for i in range(20)]",
    ],
    "a displayed tensor": ["block(200)", "block(100)[:3], 1"],
    "library workspaces": [
        "a = torch.ones(64, 64, device='cuda')\na @ a",
        "with torch.cuda.stream(torch.cuda.Stream()):\n    nn.Linear(64, 64).cuda()(a)",
    ],
    "the cache alone": ["block(300);"],
    "many small tensors": ["small = [block(0.01) for i in range(10_000)]"],
}


def assert_comes_back(kernel, cells, ordinal=0):
    def run():
        kernel.cells("%reclaim begin", *cells)
        return kernel.driver(ordinal)[0], kernel.run("%reclaim end")

    run()  # a real context grows as it loads each kernel for the first time
    kernel.cells("%reclaim", "torch._C._cuda_clearCublasWorkspaces()\ntorch.cuda.empty_cache()")
    assert kernel[f"torch.cuda.memory_reserved({ordinal})"] == 0
    start = kernel.driver(ordinal)[0]
    full, reply = run()
    assert full - start >= 16 * MIB
    assert (full - kernel.driver(ordinal)[0]) / (full - start) >= 0.99, reply.text
    assert f"GPU {ordinal}" in reply.text


@pytest.mark.sampled(2)
@pytest.mark.parametrize("case", CASES)
def test_case(kernel, case):
    assert_comes_back(kernel, CASES[case])


def test_a_second_device(kernel, two_devices):
    assert_comes_back(kernel, ["a = block(100)\nb = block(200, 1)", "b"], ordinal=1)


def test_pinned_memory(kernel):
    kernel.cells("torch.empty(8, pin_memory=True);", "%reclaim")
    start = kernel.resident()
    kernel.cells("%reclaim begin", "batch = torch.zeros(256 * MIB, dtype=torch.uint8).pin_memory()")
    full = kernel.resident()
    kernel.run("%reclaim end")
    assert full - start >= 250 * MIB
    assert (full - kernel.resident()) / (full - start) >= 0.97


def test_one_word_recovers_from_out_of_memory(kernel):
    kernel.cells("def fit(mib):\n    acts = block(600)\n    return acts, block(mib)")
    assert kernel.run("fit(600)", fails=True).error == "OutOfMemoryError"
    kernel.run("shown = block(10)")
    kernel.run("freed = reclaim.free()")
    assert kernel["freed.gpus[0].reclaimed"] == 600 * MIB
    kernel.run("fit(300);")
    assert kernel.has("fit", "shown") == ["fit", "shown"]


def test_workspaces_stay_while_a_cuda_graph_may_use_them(kernel):
    kernel.cells("graph = torch.cuda.CUDAGraph()", "%reclaim begin")
    kernel.cells("a = torch.ones(64, 64, device='cuda')\na @ a;", "%reclaim end")
    assert kernel["torch.cuda.memory_allocated()"] > 0
    kernel.cells("del graph", "%reclaim")
    assert kernel["torch.cuda.memory_allocated()"] == 0


def test_the_report_shows_a_new_context_apart(start_kernel, gpu_env, prelude, driver):
    kernel = start_kernel(gpu_env)
    kernel.cells("import reclaim", "exp = reclaim.Experiment()", prelude)
    kernel.run("a, kept = block(100), block(20)\nblock(200)\nexp.keep('kept')")
    reply = kernel.run("gpu = exp.finish().gpus[0]")
    assert kernel["gpu.consumed, gpu.reclaimed, gpu.peak"] == (320 * MIB, 300 * MIB, 320 * MIB)
    uuid = kernel["str(torch.cuda.get_device_properties(0).uuid)"]
    own = driver(f"GPU-{uuid}", kernel.process.pid)[1]
    assert kernel["gpu.one_off"] == (own and own - 20 * MIB)
    assert ("the CUDA context" in reply.text) == (own is not None)
