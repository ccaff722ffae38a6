"""Looking changes nothing."""

import pytest

from harness import python

LOOK = """
def look(x):
    results = reclaim.top(), reclaim.why(x), reclaim.growth(), reclaim.growth(), reclaim.diagnose()
    return [(repr(result), result._repr_html_()) for result in results]
"""


def test_no_user_code_runs():
    python(
        LOOK
        + """
import importlib.util, os, sys, warnings, numpy as np, torch, reclaim
from torch.utils.checkpoint import checkpoint
armed = False
def trap(name, base=object):
    def method(*args, **kwargs):
        if armed:
            os._exit(print("ran", name, file=sys.stderr, flush=True) or 1)
        return getattr(base, name)(*args, **kwargs)
    return method
NAMES = "__repr__ __str__ __len__ __sizeof__ __getattribute__ __iter__ __getitem__ __eq__ __bool__"
class Meta(type):
    __getattribute__ = trap("__getattribute__", type)
    __eq__, __hash__ = trap("__eq__", type), trap("__hash__", type)
def trapped(base, meta=Meta):
    members = {name: trap(name, base) for name in NAMES.split() if hasattr(base, name)}
    members["__hash__"] = trap("__hash__")
    members["__getattr__"] = trap("__getattribute__")
    return meta("Trapped", (base,), members)

class Tensor(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        trap("__hash__")(1)
        return super().__torch_function__(func, types, args, kwargs)
def forward(a):
    trap("__hash__")(1)
    return (a * a).sum()

x = np.ones(1 << 20)
plain = trapped(object)(); plain.x = x
held = [trapped(list)([x]), trapped(dict)(a=x), trapped(tuple)([x]), {trapped(object)(): x}]
held += [trapped(str)("a"), trapped(set)(), trapped(bytes)(2000), x.view(trapped(np.ndarray))[:1]]
module = trapped(torch.nn.Module, type)(); module.x = x
tensor = torch.ones(1 << 20).as_subclass(Tensor)[:1]
loss = checkpoint(forward, torch.ones(9, requires_grad=True), use_reentrant=False)
middle = torch.ones(3, requires_grad=True) * 2
class Mode(torch.utils._python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        trap("__hash__")(1)
sparse = torch.ones(3).to_sparse()
attributes = type("Attributes", (dict,), {"keys": trap("keys"), "__iter__": trap("__iter__")})(a=x)
attributes.__dict__ = attributes
lazy_layer = torch.nn.LazyLinear(3)
spec = importlib.util.find_spec("this")  # it prints when it is loaded
spec.loader = importlib.util.LazyLoader(spec.loader)
this = sys.modules["this"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(this)
kind = type(this)

warnings.simplefilter("error")
with Mode():
    armed = True
    look(x)
    armed = False
assert type(this) is kind
"""
    )


def test_nothing_is_kept_alive_or_collected_and_the_memory_is_given_back():
    python(
        LOOK
        + """
import gc, sys, weakref, psutil, reclaim
class Thing: pass
x, garbage = Thing(), Thing()
garbage.me = garbage
refs = weakref.ref(x), weakref.ref(garbage), weakref.ref(Thing)
many = [[i] for i in range(1_000_000)]
look(x)
gc.collect()
del garbage
before = psutil.Process().memory_info().rss, sys.getswitchinterval()
results = reclaim.top(), reclaim.why(x), reclaim.growth(), reclaim.diagnose()
assert psutil.Process().memory_info().rss < before[0] + (4 << 20)
assert gc.isenabled() and sys.getswitchinterval() == before[1]
del x
assert [ref() is None for ref in refs] == [True, False, False]
del Thing
gc.collect()
assert refs[2]() is None
"""
    )


@pytest.mark.slow
def test_with_other_threads_changing_everything():
    python(
        LOOK
        + """
import threading, torch, reclaim
x, shared, done = [], {}, threading.Event()
def churn():
    while not done.is_set():
        shared.update({i: [x, type("T", (), {})()] for i in range(300)})
        shared.clear()
def train():
    model = torch.nn.Sequential(*(torch.nn.Linear(64, 64) for _ in range(30)))
    while not done.is_set():
        shared["loss"] = loss = model(torch.ones(64, 64)).sum()
        loss.backward()
        model.zero_grad()
threads = [threading.Thread(target=work) for work in (churn, train)]
for thread in threads: thread.start()
try:
    for _ in range(2):
        look(x)
    assert all(thread.is_alive() for thread in threads)
finally:
    done.set()
"""
    )


def test_ctrl_c_stops_it_and_leaves_nothing_held():
    python("""
        import gc, signal, sys, reclaim
        many = [[i] for i in range(3_000_000)]
        counts = sys.getrefcount(many), sys.getrefcount(many[0])
        def interrupt(number, frame):
            if frame.f_code.co_name == "_walk":
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        for look in reclaim.top, reclaim.growth, lambda: reclaim.why(many):
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            try:
                look()
                raise SystemExit("it was not stopped")
            except KeyboardInterrupt:
                assert (sys.getrefcount(many), sys.getrefcount(many[0])) == counts
                assert gc.isenabled()
    """)


def test_running_out_of_memory_is_an_ordinary_error():
    python("""
        import resource, psutil, reclaim
        reclaim.top  # loaded now: it is the look that is to run out
        many = [[i] for i in range(2_000_000)] * 2
        outcomes = set()
        for spare in 2, 8, 16, 32, 48, 1000:
            limit = psutil.Process().memory_info().vms + (spare << 20)
            resource.setrlimit(resource.RLIMIT_AS, (limit, -1))
            try:
                outcomes.add(reclaim.top()[0].name)
            except MemoryError:
                outcomes.add("no memory")
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        assert outcomes == {"many", "no memory"}
    """)


def test_frozen_objects_are_seen():
    python("""
        import gc, reclaim
        x = [[b"x" * (50 << 20)]]
        gc.freeze()
        assert reclaim.top()[0].name == "x" and reclaim.why(x[0][0])[0].path == "x[0][0]"
    """)
