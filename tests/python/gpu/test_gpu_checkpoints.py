import pytest

from harness import MIB, python

# Copied and never computed, so that the simulated device keeps the values too.
STATE = """
torch.manual_seed(0)
device = torch.device("cuda")
model = nn.Linear(64, 64)
model(torch.randn(4, 64)).sum().backward()
expected = model.weight.tolist(), model.weight.grad.tolist()
model.to(device)
large = torch.arange(10 * MIB + 3, dtype=torch.int32).to(device)
view, nothing, pinned = large[-5:], torch.empty(0, device=device), torch.ones(3).pin_memory()
own = torch.Generator(device).manual_seed(5)
torch.rand(9, device=device, generator=own), torch.rand(9, device=device)
"""
CHECK = """
assert (model.weight.tolist(), model.weight.grad.tolist()) == expected
assert large.cpu().equal(torch.arange(10 * MIB + 3, dtype=torch.int32))
assert view.data_ptr() == large[-5:].data_ptr()
assert {t.device.type for t in (model.weight, model.weight.grad, nothing, own)} == {device.type}
"""
GENERATORS = "torch.cuda.get_rng_state().tolist(), own.get_state().tolist()"


@pytest.fixture(scope="module")
def gpu_env(gpu_env, tmp_path_factory):
    pytest.importorskip("cloudpickle")
    pytest.importorskip("xxhash")
    return {**gpu_env, "RECLAIM_DIR": str(tmp_path_factory.mktemp("store"))}


def test_tensors_return_to_their_device(kernel):
    kernel.cells(STATE, "with reclaim.measure() as m: saved = reclaim.checkpoint('gpu')")
    assert kernel["m.gpus[0].peak"] == 0 and kernel["m.host.peak"] < 35 * MIB
    generators, live = kernel[GENERATORS], kernel["torch.cuda.memory_allocated()"]
    kernel.run("large.zero_(); later = block(50); torch.cuda.manual_seed(1); own.manual_seed(2);")
    kernel.cells("%reclaim restore gpu", CHECK)
    assert kernel["device.type, pinned.is_pinned()"] == ("cuda", True)
    assert kernel[GENERATORS] == generators and kernel["torch.cuda.memory_allocated()"] <= live
    assert "moved     cuda:0 to cpu" in kernel.run("%reclaim restore gpu --device cpu").text
    kernel.run(CHECK)
    assert kernel["device.type, torch.cuda.memory_allocated()"] == ("cpu", 0)


@pytest.mark.slow
def test_a_new_process_restores_on_its_gpu(kernel, gpu_env):
    kernel.cells(STATE, "%reclaim checkpoint gpu")
    code = f"import torch, reclaim; torch.manual_seed(7); reclaim.restore('gpu')\n{CHECK}"
    assert python(f"{code}print(({GENERATORS}))", gpu_env) == f"{kernel[GENERATORS]}\n"


@pytest.mark.slow
def test_an_optimizer_goes_on_from_its_state_on_the_gpu(kernel):
    step = "model(torch.ones(1, 1024).cuda()).sum().backward(); optimizer.step()"
    kernel.cells("model = mlp(); optimizer = torch.optim.Adam(model.parameters())", step)
    kernel.cells("%reclaim checkpoint adam", step, step, "%reclaim restore adam", step)
    kernel.run("state = optimizer.state[model[0].weight]")
    assert kernel["state['step'].item(), state['exp_avg'].is_cuda"] == (2, True)


@pytest.mark.slow
def test_without_a_gpu_they_go_to_the_cpu(kernel, gpu_env):
    kernel.cells(STATE, "%reclaim checkpoint gpu")
    code = f"import reclaim; print(reclaim.restore('gpu').moved)\n{CHECK}"
    env = {"RECLAIM_DIR": gpu_env["RECLAIM_DIR"], "CUDA_VISIBLE_DEVICES": ""}
    assert python(code, env) == "{'cuda:0': 'cpu'}\n"


def test_each_tensor_keeps_its_own_device(kernel, two_devices):
    kernel.run("pair = [torch.tensor([n]).cuda(n) for n in (0, 1)]; reclaim.checkpoint('two')")
    kernel.run("%reclaim restore two")
    assert kernel["[(t.device.index, t.item()) for t in pair]"] == [(0, 0), (1, 1)]
    kernel.run("%reclaim restore two --device cuda:1")
    assert kernel["[(t.device.index, t.item()) for t in pair]"] == [(1, 0), (1, 1)]


def test_a_full_device_is_noticed_before_loading(kernel):
    kernel.cells("a = block(100)", "%reclaim checkpoint full", "later = block(850)")
    failures = kernel["torch.cuda.memory_stats()['num_ooms']"]
    assert "no room" in kernel.run("%reclaim restore full --dry-run").text
    text = kernel.run("%reclaim restore full", fails=True).text
    assert "at least 100 MiB of GPU 0" in text and "--free-first" in text and kernel.has("later")
    kernel.run("%reclaim restore full --free-first")
    assert kernel["torch.cuda.memory_allocated()"] == 100 * MIB and not kernel.has("later")
    assert kernel["torch.cuda.memory_stats()['num_ooms']"] == failures


@pytest.mark.slow
def test_a_lost_device_costs_only_the_names_on_it(gpu_env):
    if "LD_PRELOAD" not in gpu_env:
        pytest.skip("only the simulated device can be made to fail")
    code = """
        import ctypes, torch, reclaim
        on_gpu, in_ram = torch.ones(2).cuda(), torch.ones(2)
        ctypes.CDLL("libsimgpu.so").simgpu_fault(700)
        result = reclaim.checkpoint("lost")
        print("in_ram" in result.saved, result.skipped)
    """
    output = python(code, gpu_env)
    assert output.startswith("True {'on_gpu': ") and "illegal memory access" in output
