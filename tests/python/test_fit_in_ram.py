"""The guard in scripts, and fit_batch_size and retry_on_oom in RAM, on real PyTorch."""

import errno
import re
import subprocess
import sys

import pytest

import reclaim
from harness import MIB, ROOT, python

PRELUDE = """
import copy, random, numpy as np, torch, reclaim, pytest
from torch import nn
MIB = 1 << 20
def limit_above(room):
    return reclaim.guard(reclaim.guard("auto").use + room * MIB)
def everything(*parts):
    states = [copy.deepcopy(part.state_dict()) for part in parts]
    grads = [None if p.grad is None else p.grad.clone() for p in parts[0].parameters()]
    generators = torch.get_rng_state(), random.getstate(), np.random.get_state()[1].tolist()
    return plain([states, grads, generators, parts[0].training])
def plain(value):
    if isinstance(value, dict): return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)): return [plain(item) for item in value]
    return value.to_dense().tolist() if isinstance(value, torch.Tensor) else value
model = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.Dropout(), nn.Linear(16, 1))
optimizer = torch.optim.Adam(model.parameters())
schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1)
def step(size):
    model.train(); optimizer.zero_grad()
    model(torch.randn(4, 8) * random.random() * np.random.rand()).sum().backward()
    optimizer.step(); schedule.step()
    return np.ones(size * MIB, np.uint8)
"""


@pytest.fixture(scope="module")
def shared_kernel(start_kernel):
    return start_kernel()


@pytest.fixture
def kernel(kernel):
    kernel.run(PRELUDE + "guard = limit_above(300)")
    return kernel


def test_the_size_is_within_5_percent_of_what_trying_every_size_finds(kernel):
    kernel.run("""
        def work(size): return np.ones(size * MIB // 4, np.uint8)
        fit = reclaim.fit_batch_size(work, headroom=0)
        def used():
            return int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]) << 10
        def fits(size):
            with reclaim.guard("off"):
                first, second = work(size), work(size)
                return used() <= guard.limit
        low, high = 256, 768
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if fits(middle) else (low, middle)
        kept = work(fit.batch_size); kept = work(fit.batch_size); del kept""")
    assert 0.95 * kernel["low"] <= kernel["fit.batch_size"] <= kernel["low"] + 4  # a MiB or two
    assert kernel["len(fit.probes)"] <= 6
    assert "fits" in kernel.run("fit").text and kernel["len(fit.probes.to_pandas())"] <= 6


@pytest.mark.sampled(3)
@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize("error", ["None", "ValueError", "KeyboardInterrupt"])
def test_state_ends_as_it_began(kernel, trained, error):
    kernel.run(f"""
        if {trained}: step(1)
        model.eval()
        before, weight = everything(model, optimizer, schedule), model[0].weight
        def failing(size):
            result = step(size)
            if {error} and size > 2: raise ({error} or Exception)("mine")
            return result
        try: reclaim.fit_batch_size(failing, [model, optimizer, schedule], maximum=8)
        except BaseException as caught: raised = repr(caught)
        else: raised = None""")
    assert kernel["raised"] == (None if error == "None" else f"{error}('mine')")
    assert kernel["everything(model, optimizer, schedule) == before"]
    assert kernel["model[0].weight is weight is optimizer.param_groups[0]['params'][0]"]


def test_other_kinds_of_state_are_put_back_in_place(kernel):
    kernel.run("""
        class Counter: n = 0
        sparse, base = nn.Embedding(5, 2, sparse=True), torch.arange(12.0).view(3, 4)
        sparse(torch.tensor([1])).sum().backward()
        array, seen, counter = np.arange(3e6).reshape(2, -1).T, [0], Counter()
        rng, first = np.random.default_rng(1), np.random.default_rng(1).random()
        counter.n, half = 1, torch.ones(3, dtype=torch.bfloat16)
        def change(size):
            sparse(torch.tensor([2])).sum().backward()
            sparse.weight.data = sparse.weight.data + 1
            base[:, 1] += 1; array[:] += 1; seen.append(size)
            rng.random(); counter.n += 1; half.zero_()
        before = everything(sparse)
        state = [sparse, base[:, 1], array, {"s": seen}, rng, counter, half]
        reclaim.fit_batch_size(change, state, maximum=4)""")
    assert kernel["everything(sparse) == before and rng.random() == first"]
    assert kernel["base[:, 1].tolist(), array[-1, -1].item(), seen, counter.n, half.tolist()"] == (
        [1, 5, 9], 3e6 - 1, [0], 1, [1, 1, 1],
    )  # fmt: skip


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("lambda size: np.ones(size << 27)", "MemoryError", "even a batch of 1 doesn't fit"),
        ("lambda size: np.ones(280 << 17).sum()", "MemoryError", "it needs 28"),
        ("lambda size: np.ones(1 << 20).sum()", "UsageError", "does not grow with the batch size"),
        ("step, headroom=10", "UsageError", "headroom is the share"),
        ("step, maximum=4, multiple_of=8", "UsageError", "no multiple of 8"),
        ("step, state=[3]", "UsageError", "can't put back this int"),
        ("step, state=nn.LazyLinear(2)", "UsageError", "lazy module"),
        ("step(1)", "UsageError", "is a function"),
    ],
)
def test_a_search_that_cant_succeed_says_why(kernel, call, error, words):
    reply = kernel.run(f"reclaim.fit_batch_size({call})", fails=True)
    assert reply.error == error and words in reply.text


def test_a_retry_starts_from_the_same_state_with_the_failed_try_freed(kernel):
    reply = kernel.run("""
        seen = []
        @reclaim.retry_on_oom(batch_size=1024, state=[model, optimizer, schedule])
        def train(name, batch_size, scale=1):
            seen.append((batch_size, everything(model, optimizer, schedule)))
            held = step(150)
            def closure(): return np.ones(batch_size * MIB, np.uint8), held
            closure()
            return name, scale
        result = train("a", scale=2)""")
    assert kernel["[size for size, _ in seen]"] == [1024, 512, 256, 128]
    assert kernel["all(state == seen[0][1] for _, state in seen)"]
    assert kernel["result, train.batch_size"] == (("a", 2), 128)
    assert reply.text.count("reclaim: out of RAM at batch size") == 3


def test_retrying_stops_once_it_is_seen_not_to_help(kernel):
    kernel.run("""
        tries = []
        @reclaim.retry_on_oom(256)
        def train(batch_size):
            tries.append(batch_size)
            torch.ones(1 << 28)
        with pytest.raises(MemoryError, match="not helping") as caught: train()""")
    assert kernel["tries"] == [256, 128]
    assert "DefaultCPUAllocator" in kernel["str(caught.value.__cause__)"]


def test_an_error_that_tells_no_size_is_retried_down_to_the_minimum():
    tries = []

    class Trainer:
        @reclaim.retry_on_oom(batch_size=20, minimum=3)
        def fit(self, batch_size, error):
            tries.append(batch_size)
            raise error(f"CUDA out of memory {batch_size}")

    with pytest.raises(MemoryError, match="from 20 down to 3") as caught:
        Trainer().fit(RuntimeError)
    assert tries == [20, 10, 5, 3] and str(caught.value.__cause__).endswith(" 20")
    with pytest.raises(KeyError):
        Trainer().fit(error=KeyError, batch_size=7)
    assert tries[4:] == [7]


def test_every_spelling_of_out_of_memory_is_known_and_no_other_error():
    class ResourceExhaustedError(Exception):
        pass

    for error in (
        MemoryError(),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        ResourceExhaustedError(),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 bytes."),
        RuntimeError("MPS backend out of memory"),
    ):
        assert reclaim.is_oom(error), error
    for error in (
        RuntimeError("CUDA error: an illegal memory access was encountered"),
        RuntimeError("CUDA error: device-side assert triggered"),
        RuntimeError("cuDNN error: CUDNN_STATUS_NOT_SUPPORTED."),
        ValueError("CUDA out of memory"),
        OSError(errno.ENOSPC, "No space left on device"),
    ):
        assert not reclaim.is_oom(error), error


def test_a_with_block_nests_and_raises_its_own_error():
    python("""
        import signal, threading, reclaim
        def stopped(limit, work):
            try:
                with reclaim.guard(limit): work()
            except reclaim.MemoryLimitError as error:
                return error
        def grow():
            import numpy  # the guard is older than the library
            numpy.ones(1 << 27)
        def in_a_thread():
            errors.append(stopped("200M", lambda: [b"x" * (n + 9999) for n in range(40000)]))

        with reclaim.guard("4G") as outer:
            error = stopped("200M", grow)
            assert error.limit == 200 << 20 and 'reclaim.guard("off")' in str(error)
            assert len(b"x" * (400 << 20))
        errors = []
        thread = threading.Thread(target=in_a_thread); thread.start(); thread.join()
        assert 200 << 20 < errors[0].use < 400 << 20
        assert signal.getsignal(signal.SIGURG) == signal.SIG_DFL and outer.limit == 4 << 30
    """)


def test_a_script_that_dies_of_a_refusal_says_so():
    code = "import reclaim; reclaim.guard('100M'); b'x' * (1 << 30)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1 and "a request for 1.0 GiB was refused" in done.stderr


def test_auto_stops_at_a_containers_limit(tmp_path):
    """The cgroup is made up, and its usage is kept true by the loop that grows."""
    files = {
        "proc/meminfo": "MemTotal: 99999999 kB\nMemAvailable: 99999999 kB\n",
        "proc/self/cgroup": "0::/pod/kernel\n",
        "proc/self/mountinfo": "30 1 0:26 / /cg rw - cgroup2 cgroup2 rw\n",
        "cg/pod/memory.max": f"{512 * MIB}\n",
        "cg/pod/memory.current": "0\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    output = python(f"""
        import os, reclaim._survive.guard as module
        module.root, kept = {str(tmp_path)!r}, []
        os.chdir(module.root + "/cg/pod")
        module.guard("auto")
        try:
            while len(kept) < 256:
                kept.append(b"x" * (4 << 20))
                with open("new", "w") as file: print(len(kept) * (4 << 20), file=file)
                os.replace("new", "memory.current")
        except MemoryError as error:
            print(len(kept) * 4, error)
    """)
    assert 370 <= int(output.split()[0]) < 500


@pytest.mark.slow
def test_the_manuals_code_runs(kernel):
    page = (ROOT / "docs/surviving.md").read_text()
    kernel.run("""
        model = nn.Linear(1 << 14, 1 << 4)
        optimizer = torch.optim.SGD(model.parameters(), 0)
        inputs, sequences = torch.ones(1, 1 << 14), [b"x" * 100, b"x" * MIB]
        train_on = b"".join""")
    kernel.cells(*re.findall(r"```python\n(.*?)```", page, re.S))
    assert kernel["100 < fit.batch_size < 150 and train.batch_size == 256"]
