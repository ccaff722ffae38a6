"""Shows what works on simgpu. Usage: python check.py OUTDIR, with a CUDA build of PyTorch."""

import ctypes
import gc
import os
import subprocess
import sys
import tempfile
import traceback

MIB = 1 << 20
CONTEXT = 128 * MIB
TOTAL = 1024 * MIB

if len(sys.argv) == 2:  # run again with the libraries in place
    out = os.path.abspath(sys.argv[1])
    env = {
        k: v
        for k, v in os.environ.items()
        if k != "CUDA_VISIBLE_DEVICES" and not k.endswith("ALLOC_CONF")
    }
    search_path = ":".join(filter(None, [out, env.get("LD_LIBRARY_PATH")]))
    with tempfile.NamedTemporaryFile() as state:
        env.update(
            LD_PRELOAD=f"{out}/libsimgpu.so",
            LD_LIBRARY_PATH=search_path,
            SIMGPU_DEVICES="2",
            SIMGPU_MIB="1024",
            SIMGPU_STATE=state.name,
            TORCH_DISABLE_NATIVE_JIT="1",
        )
        sys.exit(subprocess.call([sys.executable, __file__, "--inside", out], env=env))
if sys.argv[1:2] != ["--inside"]:
    sys.exit(__doc__)

import torch
from torch import cuda, nn

nvml = ctypes.CDLL("libnvidia-ml.so.1")
assert nvml.nvmlInit_v2() == 0


def handle(index):
    device = ctypes.c_void_p()
    assert nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(device)) == 0
    return device


def used(index=0):
    memory = (ctypes.c_uint64 * 3)()  # total, free, used
    assert nvml.nvmlDeviceGetMemoryInfo(handle(index), memory) == 0
    return memory[2]


def processes(index=0):
    count, rows = ctypes.c_uint(8), (ctypes.c_uint64 * 3 * 8)()  # pid, bytes, MIG ids
    assert (
        nvml.nvmlDeviceGetComputeRunningProcesses_v3(handle(index), ctypes.byref(count), rows) == 0
    )
    return {row[0] & 0xFFFFFFFF: row[1] for row in rows[: count.value]}


def rss():
    with open("/proc/self/statm") as f:
        return int(f.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def block(mib, device="cuda"):
    return torch.ones(mib * MIB, dtype=torch.uint8, device=device)


def child(code, **env):
    return subprocess.Popen(
        [sys.executable, "-c", f"import torch\n{code}"],
        env={**os.environ, **env},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def mlp():
    return nn.Sequential(nn.Linear(1024, 2048), nn.ReLU(), nn.Linear(2048, 10)).cuda()


def check_context_opens_at_first_use():
    assert cuda.is_available() and cuda.device_count() == 2
    assert cuda.get_device_properties(0).total_memory == TOTAL
    assert used() == 0 and processes() == {}
    assert cuda.mem_get_info() == (TOTAL - CONTEXT, TOTAL)
    assert processes() == {os.getpid(): CONTEXT} and cuda.memory_reserved() == 0


def check_allocate_cache_and_empty():
    before = rss()
    x = block(500)
    assert cuda.memory_allocated() == cuda.memory_reserved() == 500 * MIB == used() - CONTEXT
    assert rss() - before < 50 * MIB
    del x
    assert cuda.memory_allocated() == 0 and cuda.memory_reserved() == 500 * MIB == used() - CONTEXT
    cuda.empty_cache()
    assert cuda.memory_reserved() == 0 and used() == CONTEXT


def check_out_of_memory():
    x = block(600)
    try:
        block(600)
    except torch.OutOfMemoryError as error:
        assert "Tried to allocate 600.00 MiB" in str(error) and "728.00 MiB memory in use" in str(
            error
        )
    else:
        raise AssertionError("no error")
    del x
    block(800)  # fits only once the allocator has released its cache
    assert cuda.memory_stats()["num_ooms"] == 1


def check_training_step():
    model = mlp()
    weights = cuda.memory_allocated()
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(64, 1024, device="cuda")).square().mean().backward()
    before = cuda.memory_allocated()
    optimizer.step()
    assert cuda.memory_allocated() - before == 2 * weights
    del model, optimizer
    gc.collect()
    assert cuda.memory_allocated() > 0  # the cuBLAS workspaces
    torch._C._cuda_clearCublasWorkspaces()
    assert cuda.memory_allocated() == 0


def check_kept_losses_keep_activations():
    model, losses = mlp(), []
    x, y = (
        torch.randn(2048, 1024, device="cuda"),
        torch.zeros(2048, dtype=torch.long, device="cuda"),
    )
    model(x)
    before = cuda.memory_allocated()
    for _ in range(5):
        losses.append(nn.functional.cross_entropy(model(x), y))
    assert 5 * 16 * MIB <= cuda.memory_allocated() - before < 5 * 17 * MIB
    losses.clear()
    assert cuda.memory_allocated() == before


def check_computed_values_read_as_zero():
    x = torch.randn(3, 3, device="cuda")
    assert x.sum().item() == 0 and x.cpu().equal(torch.zeros(3, 3)) and "cuda:0" in repr(x)


def check_copies_keep_their_bytes():
    data = torch.arange(16 * MIB, dtype=torch.int32)
    before = rss()
    x = data.cuda()
    y = x.clone()
    assert rss() - before < 10 * MIB
    assert x.cpu().equal(data) and y[5:].cpu().equal(data[5:]) and y[77].item() == 77
    y.copy_(torch.empty_like(y))
    assert not y.cpu().any()
    del x, y
    cuda.empty_cache()
    assert not torch.empty_like(data, device="cuda").cpu().any()


def check_two_devices():
    assert used(1) == 0
    x = block(100).to("cuda:1")
    assert (
        cuda.memory_allocated(0) == 0 and cuda.memory_allocated(1) == x.nbytes == used(1) - CONTEXT
    )


def check_copies_between_devices():
    assert torch.arange(5).cuda().to("cuda:1").tolist() == [0, 1, 2, 3, 4]


def check_pinned_memory():
    before = rss()
    x = torch.empty(64 * MIB, dtype=torch.uint8, pin_memory=True)
    assert x.is_pinned() and not torch.empty(8).is_pinned()
    assert rss() - before > 60 * MIB and used() == CONTEXT
    assert x.cuda(non_blocking=True).is_cuda


def check_lstm_and_conv_without_cudnn():
    with torch.backends.cudnn.flags(enabled=False):
        lstm, conv = (
            nn.LSTM(32, 64).cuda(),
            nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8)).cuda(),
        )
        lstm(torch.randn(5, 4, 32, device="cuda"))[0].sum().backward()
        conv(torch.randn(2, 3, 16, 16, device="cuda")).sum().backward()
    assert all(p.grad.is_cuda for p in [*lstm.parameters(), *conv.parameters()])


def check_other_process_and_visible_devices():
    uuid = f"GPU-{cuda.get_device_properties(1).uuid}"
    code = "x = torch.empty(200 << 18, device='cuda')\n"
    code += "print(torch.cuda.device_count(), flush=True); input()"
    before = used(1)
    for visible in "1", uuid:
        with child(code, CUDA_VISIBLE_DEVICES=visible) as other:
            assert other.stdout.readline() == "1\n"
            assert processes(1)[other.pid] == CONTEXT + 200 * MIB == used(1) - before
            other.kill()
        assert used(1) == before
    assert (
        child("print(torch.cuda.is_available())", CUDA_VISIBLE_DEVICES="").communicate()[0]
        == "False\n"
    )


def check_expandable_segments():
    code = """free = lambda: torch.cuda.mem_get_info()[0]
before = free()
x = torch.empty(200 << 18, device='cuda')
print(torch.cuda.memory_snapshot()[0]['is_expandable'], before - free() >> 20)
del x
torch.cuda.empty_cache()
print(before - free())"""
    other = child(code, PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
    assert other.communicate()[0].split() == ["True", "200", "0"]


print("torch", torch.__version__, "CUDA", torch.version.cuda)
failed = 0
for name, check in [item for item in globals().items() if item[0].startswith("check_")]:
    try:
        check()
        print("ok  ", name)
    except Exception:
        failed += 1
        print("FAIL", name, traceback.format_exc(), sep="\n")
    gc.collect()
    torch._C._cuda_clearCublasWorkspaces()
    cuda.empty_cache()
sys.exit(bool(failed))
