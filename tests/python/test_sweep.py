"""Sweeps in this process, on threads, and their logs."""

import collections
import concurrent.futures
import dataclasses
import functools
import gc
import math
import pickle
import shutil
import sys
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest

import reclaim
from harness import MIB, ROOT, python

sweep = functools.partial(reclaim.sweep, progress=False)
LOGS = pytest.mark.parametrize("name", ["sweep.jsonl", "sweep.csv"])


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """The collector need not go through all that earlier tests have imported."""
    gc.freeze()
    yield
    gc.unfreeze()


def outcomes(trials):
    return [trial.outcome for trial in trials]


def test_each_combination_runs_in_order_and_is_measured():
    def train(mib, label, data):
        return {"size": len(b"x" * (mib * MIB)), "mean": np.float32(0.5), "curve": np.arange(3)}

    trials = sweep(train, {"mib": np.array([40, 60]), "label": ("a", "b"), "data": "whole"})
    assert [tuple(trial.params.values()) for trial in trials] == [
        (mib, label, "whole") for mib in (40, 60) for label in "ab"
    ]
    assert trials[0].metrics == {"size": 40 * MIB, "mean": 0.5, "curve": [0, 1, 2]}
    assert all(abs(t.host.peak - t.params["mib"] * MIB) < 3 * MIB for t in trials)
    assert trials.best("size", highest=True).params["mib"] == 60
    assert list(trials.to_pandas()["mib"]) == [40, 40, 60, 60]
    assert pickle.loads(pickle.dumps(trials)) == trials
    with pytest.raises(reclaim.UsageError, match="Did you mean 'size'"):
        trials.best("sise")


def test_a_bad_trial_costs_only_itself_and_keeps_nothing():
    alive = []

    def train(fault):
        assert not any(weak() is not None for weak in alive)
        held = np.ones(MIB)
        alive.append(weakref.ref(held))
        cycle = [held]
        cycle.append(cycle)
        if fault == "wrapped":
            raise RuntimeError("<b>wrapped</b>") from MemoryError()
        {"oom": lambda: np.ones(1 << 58), "error": lambda: 1 / 0, "exit": sys.exit}.get(
            fault, int
        )()
        return {"all": held, "one": held[:1], "model": threading.Lock()}

    trials = sweep(train, {"fault": ["oom", "error", None, "exit", "wrapped", None]})
    assert outcomes(trials) == ["oom", "error", "ok", "error", "oom", "ok"]
    assert alive[-1]() is None
    assert trials[2].metrics == {"all": "<ndarray>", "one": 1.0, "model": "<lock>"}
    assert trials[1].error.startswith("ZeroDivisionError: division by zero  (train, line ")
    assert "1 / 0" in trials[1].traceback and "attempt.py" not in trials[1].traceback
    assert repr(trials).startswith("6 trials: 2 ok, 2 oom, 2 error\n")
    assert "wrapped" in trials._repr_html_() and "<b>" not in trials._repr_html_()


@pytest.mark.parametrize("objects", [0, 30_000])
def test_small_garbage_goes_too_however_old_it_got(objects):
    alive = weakref.WeakSet()

    def train(n):
        found, model = len(alive), Model(1)
        model.own = model
        alive.add(model)
        [[] for _ in range(objects)]
        return found

    assert [trial.metrics for trial in sweep(train, {"n": range(4)})] == [{"value": 0}] * 4


def test_large_garbage_goes_back_with_no_full_collection_unless_it_got_old():
    python("""
        import gc, reclaim, sys
        def train(n, old):
            cycle = [b"x" * (40 << 20)]
            cycle.append(cycle)
            if old:
                gc.collect(1)
            return gc.get_stats()[2]["collections"]
        trials = reclaim.sweep(train, {"old": [False, True], "n": range(3)}, progress=False)
        assert max(trial.host.start for trial in trials) < trials[0].host.start + (8 << 20)
        assert min(trial.host.peak for trial in trials) > 32 << 20
        full = [trial.metrics["value"] for trial in trials]
        assert full[3] < full[4] < full[5]
        assert full[1] == full[3] or sys.version_info >= (3, 14)  # whose collector is another
    """)


def test_other_results_than_a_dict():
    results = [
        None,
        0.5,
        collections.namedtuple("R", "a")(1),
        dataclasses.make_dataclass("R", "b")(2),
    ]
    trials = sweep(lambda i: results[i], [{"i": i} for i in range(4)])
    assert [trial.metrics for trial in trials] == [{}, {"value": 0.5}, {"a": 1}, {"b": 2}]


def never(lr, bs=1):
    raise AssertionError("it ran")


async def coroutine(lr):
    pass


@functools.wraps(never)
def decorated(*args, **kwargs):
    return never(*args, **kwargs)


@pytest.mark.parametrize(
    ("function", "params", "options", "cause"),
    [
        (never, {"lr": [1], "bss": [2]}, {}, "no parameter 'bss'. Did you mean 'bs'"),
        (never, [{"lr": 1}, {"lr": 1, "momentum": 2}], {}, "'momentum'. It takes: lr, bs"),
        (decorated, {"lrr": [1]}, {}, "Did you mean 'lr'"),
        (never, {"bs": [1]}, {}, "missing a required argument: 'lr'"),
        (never, {"lr": []}, {}, "no values"),
        (never, {"lr": np.ones((2, 2))}, {}, "Put it in a list"),
        (never, {"lr": range(10**12)}, {}, "at most 100,000"),
        (never, {"lr": range(1000), "bs": range(1000)}, {}, "at most 100,000"),
        (never, [0.1, 0.2], {}, "one trial is 0.1"),
        (never, "lr", {}, "a dict of lists"),
        (None, {"lr": [1]}, {}, "give the function"),
        (coroutine, {"lr": [1]}, {}, "async"),
        (never, {"lr": [1]}, {"retry": "eror"}, "Did you mean 'error'"),
        (never, {"lr": [1]}, {"executor": 4}, "executor is"),
        (never, {"lr": [1]}, {"log": "/no/such/folder/log.csv"}, "folder"),
        (never, {"lr": [1, threading.Lock()]}, {"isolate": True}, "can't send 'lr'"),
    ],
)
def test_mistakes_fail_before_the_first_trial(function, params, options, cause):
    with pytest.raises(reclaim.UsageError, match=cause):
        sweep(function, params, **options)


def test_without_the_extras(monkeypatch, capsys):
    for name in ("loky", "loky.backend", "tqdm.auto"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(reclaim.UsageError, match="pip install loky"):
        reclaim.sweep(never, {"lr": [1]}, isolate=True)
    reclaim.sweep(never, {"lr": [1, 2]})
    assert capsys.readouterr().err.splitlines() == [
        "never: 1/2, 1 error  (for a bar: pip install tqdm)",
        "never: 2/2, 2 error",
    ]


@LOGS
def test_an_interrupted_sweep_resumes_with_the_same_rows(tmp_path, name, capsys):
    ran, stop = [], {3}

    def train(n, seconds):
        ran.append(n)
        if n in stop:
            raise KeyboardInterrupt
        odd = {
            "n": "=1+1",
            "outcome": "é\n,",
            "metric:x": None,
            "": "",
            "7": "007",
            "inf": -math.inf,
        }
        return {"loss": 1 / (n - 1), "curve": [1, 2.5], **odd} if n else {}

    call = functools.partial(sweep, train, {"n": range(5), "seconds": [(1, 2)]}, tmp_path / name)
    first = call()
    assert (outcomes(first), first.missing) == (["ok", "error", "ok"], 2)
    assert "interrupted after 3 of 5" in capsys.readouterr().err
    stop.clear()
    second = call()
    assert ran == [0, 1, 2, 3, 3, 4] and not second.missing
    assert second[:3] == [dataclasses.replace(t, resumed=True, traceback=None) for t in first]
    assert "3 of 5 trials are in" in capsys.readouterr().err
    call(retry=True)
    call()
    assert ran[6:] == [1]
    row = reclaim.read(tmp_path / name)[2]
    assert (row["n"], row["loss"], row["outcome"], row["metric:n"]) == (2, 1.0, "ok", "=1+1")


@LOGS
def test_a_kill_in_the_middle_of_a_row_costs_that_trial(tmp_path, name):
    log = tmp_path / name
    sweep(dict, {"n": [1, 2]}, log)
    log.write_bytes(log.read_bytes()[:-9])
    assert [trial.resumed for trial in sweep(dict, {"n": [1, 2]}, log)] == [True, False]


VALUES = """
import dataclasses, enum, functools, gc, pathlib, sys, numpy as np, reclaim
gc.freeze()
class Small:
    width = 1
class Base:
    def __init__(self):
        super().__init__()
@dataclasses.dataclass(frozen=True)
class Config:
    tags: frozenset
Mode = enum.Enum("Mode", "FAST SLOW")
def scale(by):
    return lambda x: x * by
def sized(n):
    return type("Net", (), {"widths": [n], "depth": property(lambda self: 1)})
big = np.arange(5000)
values = [
    1, 1.0, True, "1", None, "", 0.1, 0.1 + 1e-17 * 2, np.float32(0.1), float("nan"), 10**30,
    (1, 2), [1, 2], "[1, 2]", {"a": 1, "b": (2,)}, {"a": 1, "b": [2]}, {"x", "y", "z"},
    Small, Base, "Small", np.float16, np.mean, np.median, lambda x: x + 1, lambda x: x + 2,
    scale(2), scale(3), sized(1), sized(2), functools.partial(max, 1), functools.partial(max, 2),
    Config(frozenset("abc")), Config(frozenset("abd")), Mode.FAST, Mode.SLOW, pathlib.Path("a"),
    big, np.where(big == 2500, 0, big), list(range(2000)), list(range(1, 2001)),
]
def train(value, other):
    return {"at": next(at for at, each in enumerate(values) if each is value)}
def run(trials):
    return reclaim.sweep(train, trials, LOG, progress=False)
sys.stderr = sys.stdout
"""


@pytest.mark.parametrize("name", ["sweep.csv", pytest.param("sweep.jsonl", marks=pytest.mark.slow)])
def test_values_are_matched_in_another_process_and_never_wrongly(tmp_path, name):
    start = f"LOG = {name!r}\n{VALUES}"
    one_by_one = "assert not any(run([{'value': v, 'other': 2}])[0].resumed for v in values)"
    python(start + one_by_one, {"PYTHONHASHSEED": "1"}, tmp_path)
    again = (
        "trials = run([{'other': np.int64(2), 'value': v} for v in values[::-1]])[::-1]\n"
        "print([(t.resumed, t.metrics['at']) for t in trials] == [(True, at) for at in range(40)])"
    )
    assert python(start + again, {"PYTHONHASHSEED": "2"}, tmp_path).endswith("True\n")


def closure(width):
    calls = 0

    def train(a):
        nonlocal calls
        calls += width

    return train


class Model:
    def __init__(self, width):
        self.width, self.calls = width, 0

    def train(self, a):
        self.calls += 1

    def __call__(self, a):
        pass


def test_what_else_tells_trials_apart(tmp_path, capsys):
    def resumed(function, trials):
        return [trial.resumed for trial in sweep(function, trials, tmp_path / "log.jsonl")]

    def train(a, b=0):
        return 1

    def other(a):
        return 1

    assert resumed(train, {"a": [1, 1]}) == [False, False]
    assert resumed(train, {"a": [1, 1, 1]}) == [True, True, False]
    assert resumed(other, {"a": [1]}) == [False]
    assert resumed(functools.partial(train, b=1), {"a": [1]}) == [False]
    assert resumed(functools.partial(train, b=2), {"a": [1]}) == [False]
    assert resumed(lambda a: 1, {"a": [1]}) + resumed(lambda a: 2, {"a": [1]}) == [False, False]
    for make in (closure, Model, lambda width: Model(width).train):
        found = [resumed(make(width), {"a": [1]})[0] for width in (1, 2, 1)]
        assert found == [False, False, True]
    for counting in (closure(3), Model(3).train):
        assert resumed(counting, {"a": [1]}) + resumed(counting, {"a": [1]}) == [False, True]
    assert "has changed" not in capsys.readouterr().err
    for _ in range(2):
        assert resumed(train, {"a": [threading.Lock()]}) == [False]
    assert "can't be pickled run again" in capsys.readouterr().err

    def train(a):
        return 2

    assert resumed(train, {"a": [1]}) == [True]
    assert "train() has changed since" in capsys.readouterr().err


def train(lr, shape):
    raise AssertionError("the sample has every trial")


@LOGS
def test_the_sample_of_version_1_resumes(tmp_path, name):
    log = Path(shutil.copy(ROOT / "tests/fixtures" / name.replace(".", "-1."), tmp_path))
    trials = sweep(train, {"lr": [0.5, 0], "shape": [(2, 3)]}, log)
    assert [(t.resumed, t.outcome, t.metrics) for t in trials] == [
        (True, "ok", {"loss": 2.0}),
        (True, "error", {}),
    ]


def test_another_file_is_left_alone(tmp_path):
    (tmp_path / "data.csv").write_text("lr,loss\n1,2\n")
    with pytest.raises(reclaim.UsageError):
        sweep(never, {"lr": [1]}, tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "lr,loss\n1,2\n"


def test_trials_that_overlap_on_threads_say_so():
    both = threading.Barrier(2, timeout=60)
    with concurrent.futures.ThreadPoolExecutor(2) as executor:
        trials = sweep(lambda n: both.wait(), {"n": [1, 2]}, executor=executor)
        [alone] = sweep(lambda n: n, {"n": [1]}, executor=executor)
    assert [(t.outcome, t.shared, t.host.exact) for t in trials] == [("ok", True, False)] * 2
    assert "shared" in repr(trials) and not alone.shared


def test_twenty_trials_that_each_take_55_percent():
    out = python("""
        import reclaim
        limit = 120 << 20
        def train(n):
            model = [b"x" * (limit * 55 // 100)]
            model.append(model)
            if n == 5:
                model.append(b"y" * (2 * limit))
            return {"loss": 1 / (n - 9), "output": memoryview(model[0])}
        with reclaim.guard(limit):
            print(*(t.outcome for t in reclaim.sweep(train, {"n": range(20)}, progress=False)))
        """)
    assert out.split() == [{5: "oom", 9: "error"}.get(n, "ok") for n in range(20)]
