"""assert_no_leaks and assert_no_cycles."""

import asyncio
import contextlib
import itertools
import json
import logging
import os
import subprocess
import sys
import warnings

import pytest

import reclaim
from harness import python
from leak_cases import HEALTHY, LEAKING

# In a process of their own, whose heap is small and quick to look at.
VERDICTS = """
import json, logging, os, sys, reclaim, leak_cases
logging.getLogger().addHandler(logging.NullHandler())
real, sys.stdout = sys.stdout, open(os.devnull, "w")
def verdict(maker):
    try:
        reclaim.assert_no_leaks(maker())
    except AssertionError as error:
        return str(error)
def report(makers, times=1):
    found = {name: {verdict(maker) for _ in range(times)} for name, maker in makers.items()}
    print(json.dumps({name: list(each) for name, each in found.items()}), file=real)
"""


def verdicts(call, env=None):
    return json.loads(
        python(VERDICTS + call, {"PYTHONPATH": os.pathsep.join(sys.path), **(env or {})})
    )


# `make test` has time for these. The rest are slow tests.
QUICK_HEALTHY = ["a_late_import", "sizes_that_vary", "a_cache_of_its_own_making"]
QUICK_HEALTHY += ["an_lru_cache_that_never_gets_full", "a_cache_that_states_a_large_bound"]
QUICK_LEAKING = ["small_objects_beside_many_older_ones", "malloc", "mapped_pages"]


def test_healthy_functions_pass():
    found = verdicts(f"report({{name: leak_cases.HEALTHY[name] for name in {QUICK_HEALTHY}}})")
    assert found == {name: [None] for name in QUICK_HEALTHY}


@pytest.mark.parametrize(
    "names",
    [QUICK_LEAKING, pytest.param(list(LEAKING), marks=pytest.mark.slow)],
    ids=["some", "all"],
)
def test_a_leak_fails_and_is_named(names):
    found = verdicts(f"report({{name: leak_cases.LEAKING[name][0] for name in {names}}})")
    for name in names:
        [text] = found[name]
        assert text and all(word in text for word in LEAKING[name][1]), (name, text)


@contextlib.contextmanager
def busy_machine():
    churn = "import time\nend = time.time() + 1800\nwhile time.time() < end: bytearray(1 << 22)"
    others = [subprocess.Popen([sys.executable, "-c", churn]) for _ in range(2)]
    try:
        yield
    finally:
        for other in others:
            other.kill()
            other.wait()


@pytest.mark.slow
@pytest.mark.parametrize("name", HEALTHY)
def test_no_false_alarm_in_200_runs_on_a_busy_machine(name):
    with busy_machine():
        for _ in range(10):
            assert verdicts(f"report({{0: leak_cases.HEALTHY[{name!r}]}}, 20)") == {"0": [None]}


@pytest.mark.slow
def test_tensors_and_graphs():
    lines = python(
        """
        import collections, torch, reclaim
        torch.set_num_threads(1)
        nn = torch.nn
        model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1))
        optimizer = torch.optim.Adam(model.parameters())
        outputs, losses, numbers, total = [], [], [], 0
        window = collections.deque(maxlen=10**6)
        def step():
            optimizer.zero_grad()
            loss = model(torch.randn(32, 64)).mean()
            loss.backward()
            optimizer.step()
            return loss
        def accumulate():
            global total
            total = total + step()
        for fn in (
            step,
            lambda: window.append(step()),
            lambda: outputs.append(torch.ones(1 << 14)),
            lambda: losses.append(model(torch.randn(32, 64)).mean()),
            accumulate,
            lambda: numbers.append(step().item()),
        ):
            try:
                print(reclaim.assert_no_leaks(fn, max_calls=500))
            except AssertionError as error:
                print(str(error).splitlines()[0].partition("held by ")[2])
        """
    ).splitlines()
    assert lines == ["None", "None", "outputs", "losses", "total", "numbers"]


def test_what_pytest_records_is_no_leak_and_the_first_call_is_still_recorded(caplog, capsys):
    def call():
        print("x" * 200)
        logging.getLogger("leaks").warning("once")
        warnings.warn("old", DeprecationWarning, stacklevel=1)

    with pytest.warns(DeprecationWarning) as warned:
        reclaim.assert_no_leaks(call)
    assert (len(warned), caplog.messages) == (1, ["once"])
    assert capsys.readouterr().out == "x" * 200 + "\n"


def test_a_slow_leak_of_a_slow_method_is_found_in_few_calls():
    out = python("""
        import time, reclaim
        class Trainer:
            seen = []
            def __init__(self):
                self.history = {"loss": []}
            def step(self):
                time.sleep(0.03)
                self.history["loss"].append(time.time())
        try:
            reclaim.assert_no_leaks(Trainer().step, max_seconds=0.01)
        except AssertionError as error:
            print(error)
        """)
    assert out.startswith("step() leaks memory, held by self.history['loss']\n")
    assert int(out.partition("still so after ")[2].split()[0]) <= 25


def test_a_large_leak_is_stopped_early():
    out = python("""
        import mmap, reclaim
        kept = []
        try:
            reclaim.assert_no_leaks(lambda: kept.append(mmap.mmap(-1, 8 << 20)))
        except AssertionError as error:
            print(len(kept), error)
        """)
    assert int(out.split()[0]) * 8 < 900 and "held by kept" in out


def test_an_error_in_a_later_call_passes_through_and_says_which():
    calls = itertools.count(1)
    with pytest.raises(ZeroDivisionError) as caught:
        reclaim.assert_no_leaks(lambda: 1 / (next(calls) - 4))
    assert caught.value.__notes__ == ["reclaim: this was call 4 of a check for leaks."]


def test_a_coroutine_is_run_to_its_end():
    ends = itertools.count()

    async def call():
        await asyncio.sleep(0)
        next(ends)

    async def inside():
        with pytest.raises(reclaim.UsageError, match="no_leaks"):
            reclaim.assert_no_leaks(call)

    reclaim.assert_no_leaks(call)
    assert next(ends) >= 5
    asyncio.run(inside())


@pytest.mark.parametrize(
    ("fn", "options", "cause"),
    [
        (3, {}, "give the function"),
        (lambda: (x for x in "ab"), {}, "only makes a generator"),
        (list, {"warmup": 0}, "warmup"),
        (list, {"max_calls": 2.5}, "max_calls"),
        (list, {"max_seconds": float("nan")}, "max_seconds"),
    ],
)
def test_bad_arguments_are_refused(fn, options, cause):
    with pytest.raises(reclaim.UsageError, match=cause):
        reclaim.assert_no_leaks(fn, **options)


@pytest.mark.slow
def test_in_a_notebook(kernel):
    kernel.run("kept = []\nreclaim.assert_no_leaks(lambda: print('x' * 1000))")
    reply = kernel.run("reclaim.assert_no_leaks(lambda: kept.append([]))", fails=True)
    assert "held by kept" in reply.text


def test_cycles():
    out = python("""
        import weakref, reclaim
        class Callback:
            pass
        class Learner:
            def __init__(self, link=lambda learn: learn):
                self.callbacks = [Callback()]
                self.callbacks[0].learn = link(self)
        once = [Learner]
        reclaim.assert_no_cycles(lambda: Learner(weakref.proxy))
        reclaim.assert_no_cycles(lambda: once and once.pop()())
        try:
            reclaim.assert_no_cycles(Learner)
        except AssertionError as error:
            print(error)
        """)
    assert out.startswith("Learner() leaves a reference cycle: Learner.callbacks[0].learn\n")
    assert "Callback.learn" in out
