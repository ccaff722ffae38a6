"""Apple's GPU, simulated: real PyTorch, whose CPU tensors and stand-ins play Metal's part."""

import re

import pytest

from harness import MIB, python
from reclaim._oom import is_gpu_oom, requested_bytes
from reclaim.frameworks.pytorch import mps

# The documented calls of torch.mps over a caching allocator, and the two of macOS's loader.
METAL = """
import ctypes, functools, os, sys, types, weakref
import reclaim
from reclaim.frameworks.pytorch import mps
MIB = 1 << 20
sizes, images, calls = {"live": 0, "held": MIB // 2}, [b"/usr/lib/libSystem.B.dylib"], []
DRIVER = b"/System/Library/Extensions/AGXMetalG13X.bundle/Contents/MacOS/AGXMetalG13X"

def counter(name):
    return lambda: (calls.append(name), sizes[name])[1]
def change(size):
    sizes["live"] += size
    sizes["held"] = max(sizes["held"], sizes["live"])
def take(owner, mib):
    if DRIVER not in images:
        images.append(DRIVER)
    if sizes["live"] + mib * MIB > 1024 * MIB:
        raise RuntimeError(
            "MPS backend out of memory (MPS allocated: 1.00 GiB, other allocations: 384.00 KiB, "
            f"max allowed: 1.00 GiB). Tried to allocate {mib:.2f} MiB on private pool."
        )
    change(mib * MIB)
    weakref.finalize(owner, change, -mib * MIB)
    return owner
def install(core, backend, module):
    core._has_mps = True
    backend.is_available = functools.lru_cache(lambda: (calls.append("available"), True)[1])
    module.current_allocated_memory = counter("live")
    module.driver_allocated_memory = counter("held")
    module.recommended_max_memory = lambda: 1024 * MIB
    module.synchronize = module._is_in_bad_fork = lambda: False
    module.empty_cache = lambda: sizes.update(held=sizes["live"])

loader, load = types.SimpleNamespace(), ctypes.CDLL
loader._dyld_image_count, loader._dyld_get_image_name = images.__len__, lambda i: images[i]
ctypes.CDLL = lambda name, *more, **named: loader if name is None else load(name, *more, **named)
os.uname = lambda: types.SimpleNamespace(machine="arm64")
"""

WITHOUT_PYTORCH = """
names = "torch._C", "torch.backends.mps", "torch.mps"
install(*(sys.modules.setdefault(name, types.ModuleType(name)) for name in names))
class Tensor: pass
def block(mib):
    return take(Tensor(), mib)
"""


def test_the_counters_are_measured_and_the_cache_comes_back():
    code = """
with reclaim.measure() as before:
    reclaim.free()
assert before.gpus == {} and calls == [], "Metal was opened"

with reclaim.measure() as m:
    kept = block(100)
    block(200)
gpu = m.gpus[0]
assert (gpu.delta, gpu.peak, gpu.exact, gpu.cached) == (100 * MIB, 100 * MIB, False, 200 * MIB)
assert (gpu.other, gpu.capacity, gpu.shares_ram) == (None, 1024 * MIB, True)
print(m, reclaim.status())

reclaim.free()
with reclaim.Experiment() as experiment:
    more = block(60)
balance = experiment.report.gpus[0]
assert balance.consumed == balance.reclaimed == 60 * MIB and not balance.exact
assert sizes["held"] == 100 * MIB

try:
    block(1000)
except RuntimeError as error:
    assert reclaim.is_oom(error)
    from reclaim._oom import is_gpu_oom, requested_bytes
    assert is_gpu_oom(error) and requested_bytes(error) == 1000 * MIB
else:
    raise AssertionError

size = reclaim.fit_batch_size(lambda size: block(size), maximum=4096, headroom=0.1)
print("fits", size.batch_size)

calls.clear()
if os.fork() == 0:
    with reclaim.measure() as m:
        pass
    os._exit(len(m.gpus) + len(calls))
assert os.wait()[1] == 0
"""
    said = python(METAL + WITHOUT_PYTORCH + code)
    assert "+100 MiB or more" in said and "don't add the two" in said and "lower bound" in said
    assert "nvidia-smi" not in said and "CUDA" not in said
    assert 300 < int(re.search(r"fits (\d+)", said)[1]) <= 462  # two at a time, beside 100 MiB


@pytest.mark.parametrize(
    "text",
    [
        "MPS backend out of memory (MPS allocated: 8.99 GB). Tried to allocate 256.00 MB",
        "HIP out of memory. Tried to allocate 256.00 MiB. GPU 0 has a total capacity of 23.98 GiB",
    ],
)
def test_the_request_in_an_error_of_apples_or_amds(text):
    assert is_gpu_oom(RuntimeError(text)) and requested_bytes(RuntimeError(text)) == 256 * MIB


def test_handles_that_lie_close_together_are_separate_buffers():
    look = mps.Buffers(only_newer=False)
    [one], [other], [same] = (look.buffers(handle, 4096 * MIB) for handle in (64, 128, 64))
    assert one == same and other[1] >= one[1] + one[2]


@pytest.mark.slow
def test_in_a_notebook_with_pytorch(start_kernel):
    kernel = start_kernel()
    kernel.run("import torch")
    kernel.run(METAL)
    kernel.run(
        """
        install(torch._C, torch.backends.mps, torch.mps)
        mps.DEVICE_TYPE = "cpu"
        def block(mib):
            return take(torch.empty(mib * MIB, dtype=torch.uint8), mib)
        """
    )
    line = kernel.run("weights = block(100)\nview = weights[:5]\nbatch = block(30)").text
    assert "GPU 0 (in RAM) +130 MiB, peak +130 MiB or more, now 130 MiB of 1 GiB" in line
    rows = kernel["[(r.name, r.gpu, r.host < MIB) for r in reclaim.top(2)]"]
    assert rows == [("weights + view", 100 * MIB, True), ("batch", 30 * MIB, True)]
    assert kernel["(rest := reclaim.top().unattributed).host, rest.gpu"] == (None, 0)
    note = kernel.run("block(1000)", fails=True).text
    assert "GPU 0 ran out of memory at a request for 1000 MiB; tensors hold 130 MiB" in note

    kernel.run(
        """
        stats = lambda _: {"allocated_bytes.all.current": sizes["live"],
                           "allocated_bytes.all.peak": sizes["held"]}
        torch.accelerator.memory_stats = stats
        reclaim.frameworks._ADAPTERS["torch.mps"]._has_stats = True
        """
    )
    assert "peak +500 MiB or more" in kernel.run("block(500);").text
