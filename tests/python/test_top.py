"""The truth is deletion: a row is right if deleting it frees that much, as read from outside."""

import pytest

from harness import IMPORT_TORCH, MIB, SHOWS_SAVED_TENSORS
from ram_checks import assert_shared, assert_true_to_deletion, freed_by, rows

BIG = "np.ones(10_000_000)"  # 76 MiB
IMPORTS = f"""
import array, collections, ctypes, dataclasses, functools, gc, io, mmap, sys, threading, types
import pandas as pd, pyarrow as pa
{IMPORT_TORCH}
"""
MLP = "nn.Sequential(nn.Linear(2000, 2000), nn.ReLU(), nn.Linear(2000, 2000))"

# Each binds x, and perhaps other names that stay.
CASES = {
    "an array": f"x = {BIG}",
    "a ten-element view": f"x = {BIG}[:10]",
    "a reversed and transposed view": "x = np.ones((3000, 3000))[::-1].T",
    "a half-used array": "x = np.zeros(30_000_000)\nx[:10_000_000] = 1\nx.sum();",
    "many mid-sized arrays": "x = [np.ones(500) for i in range(20_000)]",
    "many tiny arrays": "x = [np.ones(20) for i in range(300_000)]",
    "an array of records": "x = np.zeros(10, [('n', 'i8'), ('o', 'O')])\n"
    "for i in range(10): x['o'][i] = np.ones(1_000_000)",
    "an array's subclass": f"x = np.ma.masked_less({BIG}, 0)",
    "an array over bytes": "x = np.frombuffer(b'x' * 80_000_000, 'u1')",
    "a mapped file": "np.ones(10_000_000).tofile('m')\nx = np.memmap('m', mode='r')\nx.sum();",
    "a DataFrame of strings": "x = pd.DataFrame(['x' * 120] * 700_000, dtype='string[pyarrow]')",
    "a DataFrame of objects": "x = pd.DataFrame([f'{i:999}' for i in range(99_000)], dtype='O')",
    "an Arrow table": "x = pa.table({'a': range(5_000_000), 'b': ['abcd'] * 5_000_000})",
    "a slice of an Arrow table": "x = pa.table({'a': range(10_000_000)}).slice(0, 5)",
    "Arrow over NumPy": f"x = pa.array({BIG})",
    "NumPy over Arrow": "x = pa.array(range(10_000_000)).to_numpy()",
    "a memoryview": "x = memoryview(bytearray(b'x') * 80_000_000)[:3]",
    "standard buffers": "x = array.array('d', [1]) * 5_000_000, io.BytesIO(b'x' * 40_000_000)",
    "mmap": "x = mmap.mmap(-1, 160_000_000)\nx.write(b'x' * 80_000_000);",
    "ctypes": "x = (ctypes.c_char * 80_000_000)()\nctypes.memset(x, 1, len(x));",
    "a closure and a default": f"x = (lambda a: lambda b={BIG}: a)({BIG})",
    "a generator": f"x = (v for a in [{BIG}] for v in a)\nnext(x);",
    "partial and lru_cache": f"x = functools.partial(print, {BIG}), "
    f"functools.cache(lambda: {BIG})\nx[1]();",
    "a class attribute": f"class x:\n    table = {BIG}",
    "a thread's local": f"x = threading.local()\nx.a = {BIG}",
    "an exception": f"def f(a): 1 / 0\ntry: f({BIG})\nexcept Exception as e: x = e",
    "what only garbage shares": f"x = {BIG}\ngc.disable()\nc = [x]\nc.append(c)\ndel c",
    "a cycle": f"x = [{BIG}]\nx.append(x)",
    "a tensor's detached view": "x = torch.ones(20_000_000)[:10].detach()",
    "an expanded tensor": "x = torch.ones(20_000_000).expand(9, -1)",
    "a sparse tensor": "x = torch.ones(2000, 2000).to_sparse()",
    "a tensor over NumPy": f"x = torch.from_numpy({BIG})",
    "a tensor over a view": f"x = [{BIG}[5:]]\nx.append(torch.from_numpy(x[0]))",
    "NumPy over a tensor": "x = torch.ones(20_000_000).numpy()[:3]",
    "a model with gradients": f"x = {MLP}\nx(torch.ones(2000)).sum().backward()",
    "an optimizer's state": f"m = {MLP}\nx = torch.optim.Adam(m.parameters())\n"
    "m(torch.ones(2000)).sum().backward()\nx.step()",
    "weights in a mapped file": """
        torch.save([torch.ones(10**7), torch.ones(10**7)], 'weights')
        gc.collect()  # PyTorch 2.9 leaves what it has saved in a cycle
        x = [part.add_(1) for part in torch.load('weights', mmap=True)]
    """,
    "a traced model": "x = torch.jit.trace(nn.Linear(4000, 4000), torch.ones(4000))",
    "a record and an iterator": f"x = np.ones(10**7, [('a', 'f4')])[0], {BIG}.flat",
    "tied weights": "x = nn.ModuleList(nn.Linear(4000, 4000) for i in range(3))\n"
    "x[1].weight = x[2].weight = x[0].weight",
    "losses with graphs": f"m = {MLP}\nx = [m(torch.ones(999, 2000)).sum() for i in range(5)]",
    "a custom function's graph": """
        class F(torch.autograd.Function):
            forward = staticmethod(lambda ctx, a: ctx.save_for_backward(torch.ones(10**7)) or a * 1)
        x = F.apply(torch.ones(1, requires_grad=True)).sum()
        x.grad_fn.next_functions[0][0].extra = torch.ones(10**7)
    """,
    "a checkpointed graph": """
        from torch.utils.checkpoint import checkpoint
        w = torch.ones(1, requires_grad=True)
        x = checkpoint(lambda a: (a * w).sum(), torch.ones(20_000_000), use_reentrant=False)
    """,
}

# These get a kernel each. In a used one, some land in gaps of the heap, which don't go back.
SMALL_OBJECTS = {
    "floats": "x = [i / 3 for i in range(5_000_000)]",
    "dicts": "x = [{'id': i, 'text': str(i) * 3} for i in range(800_000)]",
    "a dict's keys": "x = dict.fromkeys(f'{i:60}é' for i in range(1_200_000))",
    "tuples in a set": "x = {(i, -i) for i in range(1_500_000)}",
    "instances": "class P:\n    def __init__(s, i): s.a, s.b = i, [i]\n"
    "x = [P(i) for i in range(1_000_000)]",
    "slots": "class P:\n    __slots__ = 'a', 'b'\n    def __init__(s, i): s.a = s.b = i\n"
    "x = [P(i) for i in range(2_300_000)]",
    "a deque and an OrderedDict": "x = collections.deque(range(3 * 10**6)), "
    "collections.OrderedDict.fromkeys(range(800_000))",
    "an array of objects": "x = np.array([str(i) * 9 for i in range(1_800_000)], dtype=object)",
}


@pytest.fixture
def kernel(kernel):
    kernel.run(IMPORTS + "gc.enable()")
    return kernel


@pytest.mark.sampled(4)
@pytest.mark.parametrize("case", CASES)
def test_case(kernel, case):
    if case == "a checkpointed graph" and not kernel[SHOWS_SAVED_TENSORS]:
        pytest.skip("this PyTorch hides what hooks have saved")
    assert_true_to_deletion(kernel, CASES[case])


@pytest.mark.slow
@pytest.mark.parametrize("case", SMALL_OBJECTS)
def test_small_objects(start_kernel, case):
    kernel = start_kernel()
    kernel.run("import collections, gc, numpy as np, reclaim\nreclaim.top();")
    assert_true_to_deletion(kernel, SMALL_OBJECTS[case])


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    "cell",
    [
        f"a = b = {BIG}",
        f"a = {BIG}\nb = a[:1]",
        f"a = {BIG}\nb = torch.from_numpy(a)",
        f"a = {BIG}\nb = pa.array(a)",
        "a = torch.ones(20_000_000)\nb = a.numpy()",
        "a = pa.table({'c': range(10_000_000)})\nb = a['c']",
    ],
)
def test_one_buffer_under_two_names(kernel, cell):
    assert_shared(kernel, cell, noise_mib=2)


def test_hidden_holders(kernel):
    number = kernel.run(BIG).number
    kernel.cells(f"collections.stash = {BIG}", f"#!\ndef f(a): 1 / 0\nf({BIG})")
    found = rows(kernel)
    for name, cell in [
        ("collections.stash", "del collections.stash"),
        ("last traceback", "reclaim._frontend.current().drop_traceback()"),
        (f"Out[{number}]", "%reclaim"),
    ]:
        assert found[name] == pytest.approx(freed_by(kernel, cell), rel=0.05), name


@pytest.mark.parametrize(
    "cell",
    [
        f"x = {BIG}\nctypes.pythonapi.Py_IncRef(ctypes.py_object(x));",
        f"x = np.empty(2, object)\nx[0], x[1] = {BIG}, [x]",
        "x = torch.empty(10**9, device='meta'), np.zeros(10**8), bytes(10**8)",
    ],
)
def test_what_deleting_would_not_free_is_not_claimed(kernel, cell):
    kernel.run(cell)
    assert rows(kernel).get("x", 0) < 5 * MIB
    assert freed_by(kernel, "del x") < 5 * MIB


def test_native_memory_is_shown_as_unattributed(kernel):
    before = kernel["reclaim.top().unattributed.host"]
    kernel.run(
        """
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        x = ctypes.c_void_p(libc.malloc(100 << 20))
        ctypes.memset(x, 1, 100 << 20);
        """
    )
    assert rows(kernel).get("x", 0) < MIB
    assert kernel["reclaim.top().unattributed.host"] - before == pytest.approx(100 * MIB, rel=0.1)
    kernel.run("libc.free(x);")


def test_many_names_share_one_row(kernel):
    kernel.run(f"globals().update(dict.fromkeys([f'n{{i}}' for i in range(40)], {BIG}))")
    assert rows(kernel)["many names together"] == pytest.approx(80e6, rel=0.01)


def test_the_table(kernel):
    kernel.run(f"small = np.ones(10**6)\nglobals()['<b>'] = {BIG}")
    reply = kernel.run("%reclaim top 2")
    assert [line.split()[-1] for line in reply.text.splitlines()[1:3]] == ["<b>", "small"]
    assert "unattributed" in reply.text and "<b>" not in reply.html
    assert kernel["list(reclaim.top(2).to_pandas().name)"] == ["<b>", "small"]
