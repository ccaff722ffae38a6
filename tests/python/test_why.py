"""Paths are expressions that evaluate to the object."""

import sys

import pytest

from harness import IMPORT_TORCH, SHOWS_SAVED_TENSORS, python

SETUP = f"""
import collections, functools, gc, sys, threading, types, weakref
{IMPORT_TORCH}
class Thing: pass
made = []
def new(kind=Thing):
    thing = kind()
    made[:] = [weakref.ref(thing)]
    return thing
"""

CASES = {
    "x = new()": "x",
    "x = [0, (1, {'a b': {(1, 'k'): new()}})]": "x[1][1]['a b'][(1, 'k')]",
    "x = Thing(); x.callbacks = [0, Thing()]; x.callbacks[1].losses = [new()]": (
        "x.callbacks[1].losses[0]"
    ),
    "x = Thing(); vars(x)['class'] = new()": "x.__dict__['class']",
    "class S:\n    __slots__ = 'a'\nx = S(); x.a = new()": "x.a",
    "class P:\n    a = property()\nx = P(); vars(x)['a'] = new()": "x.__dict__['a']",
    "class G:\n    __getattribute__ = lambda *a: 1 / 0\nx = G(); x.a = new()": None,
    "class x:\n    a = new()": "x.a",
    "x = type('K', (), {'a': new()})()": "x.__class__.a",
    "x = {new(): 1}": "list(x.keys())[0]",
    "x = {Thing(): new()}": "list(x.values())[0]",
    "x = {new()}": "list(x)[0]",
    "x = collections.deque([1, new()])": "x[1]",
    "x = collections.OrderedDict(a=new())": "x['a']",
    "class D(dict):\n    __getitem__ = None\nx = D(a=new())": "dict.__getitem__(x, 'a')",
    "class L(list):\n    __getitem__ = None\nx = L([new()])": "list.__getitem__(x, 0)",
    "x = (lambda a: lambda: a)(new())": "x.__closure__[0].cell_contents",
    "x = lambda a=new(): 1": "x.__defaults__[0]",
    "x = types.MethodType(print, new())": "x.__self__",
    "x = functools.partial(print, k=new())": "x.keywords['k']",
    "x = functools.lru_cache(9)(new); x();": None,
    "def g(a): yield\nx = g(new())": "x.gi_frame.f_locals['a']",
    "x = iter([new()])": None,
    "x = threading.local(); x.a = new()": None,
    "def f(a): 1 / 0\ntry: f(new())\nexcept Exception as e: x = e": (
        "x.__traceback__.tb_next.tb_frame.f_locals['a']"
    ),
    "x = np.empty((2, 2), object); x[1, 0] = new()": "x[1, 0]",
    "x = new(lambda: np.ones(9))[:2]": "x.base",
    "x = memoryview(new(lambda: np.ones(9)))": "x.obj",
    "x = nn.Sequential(nn.ReLU(), nn.ModuleDict({'fc': new(nn.Identity)}))": "x[1].fc",
    "x = nn.Linear(2, 2); x.weight.grad = new(lambda: torch.ones(2, 2))": "x.weight.grad",
    "x = new(lambda: torch.ones(9))[:2]": "x._base",
    "x = new(lambda: torch.ones(9)) * torch.ones(9, requires_grad=True)": (
        "x.grad_fn._raw_saved_self.data"
    ),
    "globals()['not a name'] = new()": "globals()['not a name']",
    "collections.stash = [new()]": "collections.stash[0]",
    "sys.modules['json'].stash = new()": "sys.modules['json'].stash",
}


@pytest.fixture
def kernel(kernel):
    kernel.run(SETUP)
    return kernel


def paths(kernel, subject="made[0]"):
    kernel.run(f"found = [row.path for row in reclaim.why({subject})]")
    return kernel["found"]


@pytest.mark.sampled(3)
@pytest.mark.parametrize("cell", CASES)
def test_case(kernel, cell):
    kernel.run(cell)
    (path,) = paths(kernel)
    assert kernel[f"{path} is made[0]()"]
    expected = CASES[cell] or path
    if "_raw_saved" in expected and not kernel[SHOWS_SAVED_TENSORS]:
        expected = "x.grad_fn._saved_self"
    assert path == expected


def test_each_independent_holder_has_a_path(kernel):
    kernel.run("a = [new()]\nb = a\nd = {'p': [a[0]], 'q': (a[0],)}\nd['self'] = d")
    expected = ["a[0]", "b[0]", "d['p'][0]", "d['q'][0]"]
    assert sorted(paths(kernel)) == sorted(paths(kernel, "a[0]")) == expected
    assert sorted(paths(kernel, "weakref.proxy(a[0])")) == expected
    text = kernel.run("%reclaim why d['p'][0]").text
    assert text.split("\n")[0] == "this Thing is held by" and "ative" not in text


def test_the_graphs_under_one_name_are_one_way(kernel):
    kernel.run("m = nn.Linear(2, 2)\nlosses = [m(m(torch.ones(2))).sum() for i in range(9)]")
    direct, through_graph = paths(kernel, "m.weight")
    assert direct == "m.weight" and kernel[f"{through_graph} is m.weight"]
    assert "grad_fn  (through its autograd graph)" in kernel.run("%reclaim why m.weight").text


def test_outputs_tracebacks_and_threads(kernel):
    number = kernel.run("new()").number
    assert paths(kernel) == [f"Out[{number}]"]
    kernel.cells("#!\ndef fit():\n    acts = [new()]\n    1 / 0\nfit()")
    assert paths(kernel) == ["last traceback: fit() local acts[0]"]
    kernel.run(
        """
        started, done = threading.Event(), threading.Event()
        def load():
            batch = new()
            started.set(), done.wait(60)
        threading.Thread(target=load, name="loader").start()
        started.wait(60);
        """
    )
    found = paths(kernel)
    kernel.run("done.set()")
    assert found == ["thread loader: load() local batch"]


def test_inside_a_function_locals_are_names_and_stay_free_to_go(kernel):
    kernel.run(
        """
        def f():
            local = [new()]
            found = [row.path for row in reclaim.why(local[0])]
            del local
            return found, made[0]() is None
        result = f()
        """
    )
    assert kernel["result"] == (["local[0]"], True)


def test_objects_that_nothing_names(kernel):
    assert "has been freed" in kernel.run("new(); reclaim.why(made[0])").text
    assert "No name holds it" in kernel.run("reclaim.why(Thing())").text
    assert "for good" in kernel.run("reclaim.why(None)").text
    kernel.run("import ctypes\nctypes.pythonapi.Py_IncRef(ctypes.py_object(new()));")
    assert paths(kernel) == ["native code"]
    kernel.run("import atexit\natexit.register(id, [new()]);")
    in_atexit = "[0][1][0]" if sys.version_info >= (3, 14) else ""  # its callbacks are in a list
    assert paths(kernel) == [f"native code: <list>{in_atexit}[0]"]


def test_an_array_that_only_a_tensor_has_borrowed(kernel):
    kernel.run("x = torch.from_numpy(new(lambda: np.ones(9999)))")
    assert paths(kernel) == ["x.untyped_storage() → ndarray"]


def test_the_plot_is_shown_and_not_kept_open(kernel):
    kernel.run("x = new()\nheld = {f'$\\\\bad {i}$': [[[[[[x]]]]]] for i in range(60)}")
    reply = kernel.run("reclaim.why(x).plot()")
    assert "image/png" in reply.kinds
    assert kernel["len(reclaim.why(x))"] == 50


def test_a_chain_a_million_links_deep():
    output = python("""
        import reclaim, sys, weakref
        class Link:
            __slots__ = "next", "__weakref__"
        head = tail = Link()
        for _ in range(1_000_000):
            tail.next = tail = Link()
        tail.next = b"x" * (50 << 20)
        tail = weakref.ref(tail)
        (row,) = reclaim.why(tail)
        print(row.path)
        top = reclaim.top()[0]
        each = -(-sys.getsizeof(head) // 16) * 16  # 48 bytes, and 64 from Python 3.12 on
        assert top.name == "head" and abs(top.host - (50 << 20) - each * 1e6) < 1e6, top
        def ring():
            first = last = [None]
            for _ in range(1_000_000):
                last = [last]
            first[0] = last
        assert reclaim.cycles(ring)[0].host > 64e6
    """)
    assert output.startswith("head.next.next") and "999,988 more links" in output
