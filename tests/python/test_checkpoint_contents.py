"""What a checkpoint brings back in another kernel."""

import pytest

from harness import IMPORT_TORCH, MIB

TRAINING = """
import random, torch, numpy as np, xml.dom.minidom
from random import shuffle
from torch import nn
torch.set_num_threads(1); torch.manual_seed(0); random.seed(1); np.random.seed(2)
SCALE = 2.0
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.drop = nn.Linear(8, 8), nn.Linear(8, 8), nn.Dropout(0.3)
        self.norm = nn.BatchNorm1d(8)
        self.b.weight = self.a.weight
    def forward(self, x):
        return self.b(self.drop(self.norm(self.a(x)))) * SCALE
class Counting(torch.optim.Adam):
    steps = 0
model = Net()
model.a.bias.register_hook(lambda grad: grad * 0.5)
model.a.register_forward_hook(lambda module, args, output: output + 1)
optimizer = Counting(model.parameters(), 0.01)
schedule = torch.optim.lr_scheduler.StepLR(optimizer, 2)
own = torch.Generator().manual_seed(3)
loader = torch.utils.data.DataLoader(torch.randn(32, 8), 8, shuffle=True, generator=own)
order, losses = list(range(8)), []
@torch.enable_grad()
def train():
    global loss
    for x in loader:
        shuffle(order)
        optimizer.step(); optimizer.zero_grad()  # first, so that the saved gradients matter
        loss = model(x[:, order] + np.random.rand() + random.random()).square().mean()
        loss.backward()
        optimizer.steps += 1
        losses.append(loss.item())
    schedule.step()
train()
"""
OUTCOME = "losses, optimizer.steps, [p.tolist() for p in model.state_dict().values()]"

# Each makes some names, and has a check that they are as they were.
CASES = {
    "aliases": ("a = [1]; b = a; c = {'k': a}; a.append(c)", "a is b is c['k'] and a[1] is c"),
    "array views": (
        "a = np.arange(24.).reshape(4, 6).copy(); b = a[::-2, 1:].T\n"
        "c = np.broadcast_to(a[0], (3, 6))",
        "a[3, 1] = a[0, 0] = -1; assert b[0, 0] == c[2, 0] == -1 and b.base is a"
        " and a.flags.owndata and b.tolist() == a[::-2, 1:].T.tolist() and not c.flags.writeable",
    ),
    "views without their base": (
        "a, b = (lambda x: (x[:7], x[5::2]))(np.arange(12))",
        "a[5] = 0; assert b.tolist() == [0, 7, 9, 11] and a.flags.aligned",
    ),
    "permuted and read-only arrays": (
        "a = np.arange(24).reshape(2, 3, 4).transpose(1, 0, 2) + 0; b = a[1]\n"
        "a.flags.writeable = False",
        "b[0, 0] = 99; assert a[1, 0, 0] == 99 and a[2, 1, 3] == 23 and not a.flags.writeable",
    ),
    "odd arrays": (
        "a = [np.array(3), np.empty((0, 2)), np.array(['2020-01-02'], 'M8[D]'), np.array(['é']),"
        " np.array([(1, 2.5)], 'i2,>f8'), np.array(['x'], 'T'), np.rec.array([(1, 2)])]\n"
        "b = repr(a)",
        "repr(a) == b",
    ),
    "object arrays": (
        "c = [1]; a = np.array([c, None, 'x'], object); b = a[1:]",
        "b[0] = 5; assert a[0] is c and a[1] == 5",
    ),
    "array subclasses": (
        "class A(np.ndarray): pass\na = np.zeros(3).view(A); a.unit = 'm'\n"
        "c = np.ones(3); b = np.ma.array(c, mask=[0, 1, 0], fill_value=7)",
        "c[0] = 2; assert type(a) is A and a.unit == 'm' and b.filled().tolist() == [2, 7, 1]",
    ),
    "bytes": (
        "a = bytearray(8); b = np.frombuffer(a, 'u1'); c = memoryview(a)[2:6].cast('H')\n"
        "d = bytes(range(256)) * 8192; e = [d]",
        "a[2] = 1; assert b[2] == c[0] == 1 and d == bytes(range(256)) * 8192 and e[0] is d",
    ),
    "tensor views": (
        "a = torch.arange(12.).view(3, 4); b = a.T[1:]; c = a.view(torch.int32)\n"
        "d = a.untyped_storage()",
        "a[0, 1] = 0; assert b[0].tolist() == [0, 5, 9] and c[0, 1] == 0"
        " and d.data_ptr() == a.data_ptr()",
    ),
    "views across libraries": (
        "a = np.arange(6.); b = torch.from_numpy(a[2:]); c = torch.ones(4); d = c[1:].numpy()",
        "b[0] = d[0] = 9; assert a[2] == c[1] == 9",
    ),
    "odd tensors": (
        "a = [torch.ones(2, dtype=t) for t in (torch.bfloat16, torch.bool, torch.float8_e5m2)]\n"
        "a += [torch.eye(2).to_sparse(), torch.tensor([1j]).conj(), torch.empty(0),"
        " torch.tensor(2), torch.ones(2, device='meta'), torch.ones(1).expand(3),"
        " torch.nn.UninitializedParameter()]; b = repr(a)",
        "repr(a) == b",
    ),
    "autograd": (
        "a = torch.ones(2, requires_grad=True); a.tag = [a]; b = (a * 3).sum(); b.backward()\n"
        "c = a.grad\nclass P(torch.nn.Parameter): pass\nd = P(torch.ones(1), requires_grad=False)",
        "a.requires_grad and a.grad is c and c.tolist() == [3, 3] and a.tag[0] is a and b == 6"
        " and not b.requires_grad and type(d) is P and not d.requires_grad",
    ),
    "frames": (
        "a = pd.DataFrame({'x': [1., 2.], 's': ['p', 'q'], 'c': pd.Categorical([1, 2])},"
        " pd.date_range('2020', periods=2, tz='UTC')); b = a.to_csv(), str(a.dtypes)",
        "(a.to_csv(), str(a.dtypes)) == b",
    ),
    "frames that share until written": (
        "a = pd.DataFrame({'x': [1., 2.], 'n': pd.array([1, 2])}); b = a.copy(deep=False)\n"
        "c = a['x']; d = pd.Index(c)",
        "assert np.shares_memory(a['x'].values, b['x'].values)\n"
        "b.iloc[0, 0] = b.iloc[0, 1] = c.iloc[1] = 7\n"
        "assert a.values.tolist() == [[1, 1], [2, 2]]\n"
        "a.iloc[0, 0] = 8; assert list(d) == [1, 2]",
    ),
    "arrow": (
        "import pyarrow as pa\na = pa.table({'x': range(1000)}); b = a.slice(10)",
        "a['x'].chunk(0).buffers()[1].address == b['x'].chunk(0).buffers()[1].address"
        " and b['x'][0].as_py() == 10",
    ),
    "live globals": (
        "a = 1\ndef f():\n    global b\n    b = a + later\nc = globals()",
        "a, later = 5, 1; f(); assert b == 6 and c is globals()",
    ),
    "closures": (
        "def make(n=0):\n    def up():\n        nonlocal n; n += 1\n"
        "    def down(k): return k and down(k - 1) or n\n    return up, down\na, b = make(); a()",
        "a(); assert b(3) == 2",
    ),
    "decorators": (
        "import functools as ft\n@ft.lru_cache(7)\ndef f(n): return n and f(n - 1) + a\n"
        "@ft.singledispatch\ndef g(x): return 0\ng.register(int, lambda x: a)\n"
        "class A:\n    @ft.cached_property\n    def p(self): return [a]\na = 2; b = A()",
        "f(3) == 6 and f.cache_info().maxsize == 7 and (g(1), g('')) == (2, 0) and b.p is b.p",
    ),
    "dataclasses": (
        "import dataclasses as dc\n@dc.dataclass(frozen=True, slots=True)\nclass A:\n"
        "    x: int\n    y: list = dc.field(default_factory=list)\na = A(1)",
        "a == A(1) and dc.fields(A)[0].default is dc.MISSING and not hasattr(a, '__dict__')"
        " and dc.replace(a, x=2) == A(2, [])",
    ),
    "enums": (
        "import enum\nclass A(enum.Enum):\n    X = (1, 2)\n    Y = X\n"
        "    def __init__(self, p, q): self.total = p + q\n"
        "class B(enum.IntFlag):\n    R = 1; W = 2; RW = 3\na = {A.X: B.RW}",
        "a[A.Y] is B.R | B.W is B.RW and A.X.total == 3 and list(A.__members__) == ['X', 'Y']",
    ),
    "typing": (
        "import typing as ty\nT = ty.TypeVar('T'); I = ty.NewType('I', int)\n"
        "class A(ty.NamedTuple):\n    x: int = 1\nclass B(ty.Generic[T]):\n    class C: pass\n"
        "class D(ty.TypedDict):\n    x: int\na = A()",
        "a == A(1) and a._replace(x=2).x == I(2) and B[int] and B.C.__qualname__ == 'B.C'"
        " and D.__required_keys__ == {'x'}",
    ),
    "class hooks": (
        "a = []\nclass M(type):\n    def __init__(c, *x, **k): a.append(c.tag)\n"
        "class A(metaclass=M):\n    tag = 0\n    def __init_subclass__(c, *, n): a.append(n)\n"
        "class B(A, n='b'): tag = 1",
        "class C(A, n='c'): tag = 2\nassert a == [0, 'b', 1, 'c', 2] and type(B) is M",
    ),
    "state that needs globals": (
        "a = None\nclass A:\n    def __setstate__(self, s): self.x = np.array(s['x']) * b['k']\n"
        "a = A(); a.x = [1]; b = {'k': 3}",
        "a.x.tolist() == [3]",
    ),
    "exceptions with arguments of their own": (
        "class E(OSError):\n    def __init__(self, code): super().__init__(code, 'no'); self.x = 1"
        "\na = E(5)",
        "(type(a), a.errno, a.args, a.x) == (E, 5, (5, 'no'), 1)",
    ),
    "wrappers": (
        "class A:\n    def __getattr__(self, name): return getattr(self.inner, name)\n"
        "class B(dict): __getattr__ = dict.__getitem__\na, b = A(), B(k=1); a.inner = b; b.n = 2",
        "a.k == 1 and a.n == 2",
    ),
    "frozen objects": (
        "class A:\n    __slots__ = ('x',)\n    def __setattr__(self, *args): raise TypeError\n"
        "a = A(); object.__setattr__(a, 'x', 1)",
        "a.x == 1",
    ),
    "cycles through sets": (
        "class A:\n    def __hash__(self): return hash(self.key)\n"
        "a, b = A(), A(); a.key, b.key = (1, 2), 'b'; a.near, b.near = {b}, {a: 1}",
        "b in a.near and b.near[a] == 1",
    ),
    "weak references": (
        "import weakref\nclass A: pass\na = A(); a.me = weakref.ref(a); b = weakref.proxy(a)\n"
        "c = weakref.ref(A()); d = weakref.WeakValueDictionary(k=a)",
        "a.me() is a is d['k'] and b.me is a.me and type(b) is weakref.ProxyType and c() is None",
    ),
    "things that are one of a kind": (
        "import os, sys\nfrom os import environ\nfrom sys import path, stdout\n"
        "from numpy.random import rand\n"
        "from threading import _active_limbo_lock",
        "environ is os.environ and path is sys.path and stdout is sys.stdout"
        " and rand.__self__ is np.random.rand.__self__"
        " and _active_limbo_lock is sys.modules['threading']._active_limbo_lock",
    ),
    "an object's own dict": (
        "import argparse\nargs = argparse.Namespace(lr=1); config = vars(args)\n"
        "class Dots(dict):\n    def __init__(self): self.__dict__ = self\n"
        "dots = Dots(); dots.a = 1",
        "config['lr'] = dots['a'] = dots.b = 2; assert args.lr == dots.a == dots['b'] == 2",
    ),
    "containers that change what is put in": (
        """
        import collections
        class Boxed(dict):
            def __setitem__(self, key, item): super().__setitem__(key, [item])
        class Counted(list):
            def __init__(self): self.count = 0
            def append(self, item): self.count += 1; super().append(item)
        boxed, counted = Boxed(), Counted(); boxed[1] = counted; counted.append(boxed)
        """,
        "boxed[1][0] is counted and counted[0] is boxed and counted.count == 1",
    ),
    "subclasses with arguments of their own": (
        """
        from collections import Counter, OrderedDict, defaultdict, deque
        def tagged(base, *arguments):
            class Tagged(base):
                def __init__(self, one, tag): super().__init__(*arguments); self.tag = tag
            return Tagged(0, 7)
        made = [tagged(OrderedDict, {2: 1, 1: 2}), tagged(defaultdict, list, {1: 2})]
        made += [tagged(deque, [1], 3), tagged(set, [1]), tagged(Counter, "aa")]
        class Pair(tuple):
            def __new__(cls, a, b): return super().__new__(cls, (a, b))
        class Loud(str):
            def __new__(cls, text): return super().__new__(cls, text + "!")
        class Plain:
            def __new__(cls, size): return super().__new__(cls)
            def __init__(self, size): self.size = size
        pair, loud, plain, before = Pair(1, 2), Loud("a"), Plain(3), repr(made)
        """,
        "repr(made) == before and all(each.tag == 7 for each in made)"
        " and (pair, loud, plain.size, type(loud)) == ((1, 2), 'a!', 3, Loud)",
    ),
    "the precision of products": (
        "torch.set_float32_matmul_precision('high')",
        "torch.get_float32_matmul_precision() == 'high'",
    ),
    "views of dicts": (
        "import collections, types\na, b = {1: 2}, collections.OrderedDict(x=1)\n"
        "views = a.keys(), a.values(), b.items(), types.MappingProxyType(a)",
        "a[3] = b['y'] = 4; assert [len(view) for view in views] == [2, 2, 2, 2]",
    ),
    "parametrized modules": (
        "norms = torch.nn.utils.parametrizations\n"
        "a, b = norms.weight_norm(torch.nn.Linear(2, 2)), norms.orthogonal(torch.nn.RNN(2, 2),"
        " 'weight_hh_l0')\n"
        "x = torch.ones(1, 2); y, z, held = a(x).tolist(), b(x)[0].tolist(), list(a.parameters())",
        "assert (a(x).tolist(), b(x)[0].tolist()) == (y, z); a(x).sum().backward()\n"
        "assert all(each.grad is not None for each in held)",
    ),
    "odd names": (
        "_x = 1; __version__ = 2; é = 3; _ = 4",
        "(_x, __version__, é, _) == (1, 2, 3, 4)",
    ),
    "source": (
        "import inspect\ndef f():\n    return 'needle'",
        "'needle' in inspect.getsource(f)",
    ),
}


# Much cheaper than %reset, which collects garbage.
EMPTY = "[globals().pop(n) for n in globals().keys() - {'__name__', *get_ipython().user_ns_hidden}]"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def shared_kernel(start_kernel, folder):
    return start_kernel({"RECLAIM_DIR": str(folder)})


@pytest.fixture(scope="module")
def other(start_kernel, folder):
    return start_kernel({"RECLAIM_DIR": str(folder)})


def test_training_continues_bit_for_bit_in_a_new_kernel(kernel, other):
    kernel.cells(TRAINING, "result = reclaim.checkpoint('warm')")
    assert kernel["result.skipped"] == {}
    assert kernel["result.caveats"] == {"loss": "saved without its autograd graph"}
    assert "torch" not in other["list(__import__('sys').modules)"]
    other.run("import reclaim; reclaim.restore('warm')")
    go_on = "SCALE = 3.0; model.a.register_forward_hook(lambda *a: None); train(); train()"
    kernel.run(go_on)
    assert "Warning" not in other.run(go_on).text
    expected = kernel[OUTCOME]
    assert other[OUTCOME] == expected and expected[1] == 12
    assert other["optimizer.param_groups[0]['params'][0] is model.a.weight is model.b.weight"]
    assert other["type(model) is Net and xml.dom.minidom.parseString('<a/>').firstChild.tagName"]
    kernel.cells("%reclaim restore warm", go_on)
    assert kernel[OUTCOME] == expected


@pytest.mark.parametrize("case", CASES)
def test_it_comes_back_as_it_was(shared_kernel, other, case):
    code, check = CASES[case]
    shared_kernel.cells(
        f"{EMPTY};", f"import numpy as np, pandas as pd, reclaim; {IMPORT_TORCH}", code
    )
    if "until written" in case and shared_kernel["pd.__version__ < '3'"]:
        pytest.skip("this pandas doesn't copy on write")
    assert shared_kernel["reclaim.checkpoint('case').skipped"] == {}
    other.cells(
        f"{EMPTY};", "%reclaim restore case", check if "assert" in check else f"assert {check}"
    )


def test_a_tie_that_a_restore_cuts_is_named(kernel):
    kernel.run("""
        import importlib, pathlib, threading, torch
        pathlib.Path("my_settings.py").write_text("CONFIG, SIZES = {}, (1, 2)")
        importlib.invalidate_caches()
        from my_settings import CONFIG, SIZES
        model, rows, shell = torch.nn.Linear(2, 2), [[1]], get_ipython()
        model.lock, lock, batches = threading.Lock(), threading.Lock(), (row for row in rows)
        optimizer = torch.optim.SGD(model.parameters())
        path, dtype = pathlib.Path("data"), torch.half
        harmless = [lock, path, dtype]
    """)
    caveats = kernel["reclaim.checkpoint('tied').caveats"]
    assert caveats == {
        "CONFIG": "it will come back as a copy, which module my_settings doesn't see"
    }
    text = kernel.run("result = reclaim.restore('tied')").text
    assert "model: it is still tied to the old optimizer" in text
    assert kernel["list(result.caveats)"] == ["batches", "model"]


def test_saving_needs_no_second_copy_and_writes_nothing_twice(kernel):
    kernel.run("""
        import pandas as pd, torch
        rng = np.random.default_rng(0)
        strided, tensor = rng.random((2048, 2048))[:, ::2], torch.rand(8 << 20)
        frame, raw = pd.DataFrame(rng.random((1 << 20, 4))), rng.bytes(32 << 20)
        first, small = [], [rng.random(999) for _ in range(999)]
        numbers = rng.random(1 << 19).tolist()
        with reclaim.measure() as m: one = reclaim.checkpoint("one")
    """)
    assert kernel["m.host.peak"] < 20 * MIB and kernel["one.bytes_written"] > 138 * MIB
    kernel.run("del m; first += [rng.random(5)]; two = reclaim.checkpoint('two')")
    assert kernel["two.bytes_written"] < MIB
    kernel.run("tensor[5] = 2; two = reclaim.checkpoint('two')")
    assert 4 * MIB <= kernel["two.bytes_written"] < 5 * MIB
