"""Survivors, cycles and growth."""

import re

import pytest

from harness import MIB

BIG = "np.ones(10_000_000)"
LEARNER = f"""
import gc, weakref
class Callback:
    def __init__(self, learn): self.learn = learn
class Learner:
    def __init__(self, wrap=lambda x: x):
        self.weights = {BIG}
        self.callbacks = [Callback(wrap(self))]
"""


def survivors(kernel, *cells):
    kernel.cells("exp = reclaim.Experiment()", *cells)
    reply = kernel.run("report = exp.finish()")
    return kernel["{row.path: row.host for row in report.survivors}"], reply.text


def test_an_older_container_is_named_with_only_what_is_new(kernel):
    kernel.run(f"import types\nhistory = {{'data': {BIG}, 'runs': [{BIG}]}}")
    cell = f"run = types.SimpleNamespace(model={BIG}, data=history['data'])"
    found, text = survivors(kernel, cell, "history['runs'].append(run)", f"other = {BIG}")
    assert found == {"history['runs'][1].model": pytest.approx(80e6, rel=0.02)}
    assert "76 MiB: history['runs'][1].model  (history is older than the experiment)" in text


@pytest.mark.parametrize(
    ("before", "cell", "path", "reason"),
    [
        ("import json", f"json.stash = {BIG}", "json.stash", "a module's global"),
        ("1", f"model = {BIG}\nexp.keep('model')", "model", "model is kept"),
        ("x = 1", f"x = {BIG}", "x", "x was rebound"),
        ("log = []", "log += map(float, range(2_000_000))", "log", "older"),
        ("x = np.zeros(10_000_000)", "x[:] = 1", "x", "older"),
        (f"import functools\nload = functools.cache(lambda: {BIG})", "load();", "load", "older"),
    ],
)
def test_survivors(kernel, before, cell, path, reason):
    kernel.run(before)
    found, text = survivors(kernel, cell)
    assert found == {path: pytest.approx(80e6, rel=0.05)} and reason in text


def test_older_garbage_hides_no_survivor(kernel):
    kernel.cells(f"#!\nold = []\ndef f(a): 1 / 0\nf([{BIG}, {BIG}])")
    assert list(survivors(kernel, f"old.append({BIG})")[0]) == ["old[0]"]


def test_native_memory_is_reported_without_a_holder(kernel):
    kernel.run("import ctypes\nmalloc = ctypes.CDLL(None).malloc\nmalloc.restype = ctypes.c_void_p")
    found, text = survivors(kernel, "ctypes.memset(malloc(50 << 20), 1, 50 << 20);")
    assert found == {} and "MiB: libraries' own" in text


def test_a_clean_end_does_not_walk_the_heap(kernel):
    kernel.run(
        f"""
        from unittest import mock
        with mock.patch("reclaim._core.Heap") as heap, reclaim.Experiment() as exp:
            a = {BIG}
            exp.keep("heap")
        """
    )
    assert kernel["heap.called, list(exp.report.survivors)"] == (False, [])


def test_a_learner_and_its_callback(kernel):
    kernel.run(LEARNER + "(row,) = reclaim.cycles(lambda: [Learner(), Learner()])")
    assert kernel["row.path, row.link, row.count"] == (
        "Learner.callbacks[0].learn",
        "Callback.learn",
        2,
    )
    assert kernel["row.host"] == pytest.approx(160e6, rel=0.01)
    assert kernel["list(reclaim.cycles(lambda: Learner(weakref.proxy))), gc.isenabled()"] == (
        [],
        True,
    )


def test_cycles_of_a_cell_whose_names_stay(kernel):
    kernel.run(LEARNER + "older = Learner()")
    text = kernel.run("%%reclaim cycles\nclass Unrelated: pass\nlearn = Learner()").text
    assert "76 MiB  Learner.callbacks[0].learn  Callback.learn" in text and "Unrelated" not in text
    assert kernel["learn.weights.size"] == 10_000_000


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ("a = Callback(0); a.learn = a", "Callback.learn"),
        ("a = Callback(0); a.learn = a.__init__", "Callback.learn.__self__"),
        ("import sys; me = sys._getframe()", "<a call of make>.f_locals['me']"),
        ("a = {}; a['me'] = a", "dict['me']"),
    ],
)
def test_other_cycles(kernel, body, path):
    kernel.run(f"{LEARNER}def make(): {body}")
    assert kernel["[row.path for row in reclaim.cycles(make)]"] == [path]


def test_an_error_in_the_call_passes_and_leaves_the_collector_on(kernel):
    assert (
        kernel.run("import gc\nreclaim.cycles(lambda: 1 / 0)", fails=True).error
        == "ZeroDivisionError"
    )
    assert kernel["gc.isenabled()"]


def test_growth_gives_a_holder_only_its_own_share(kernel):
    kernel.cells("class Batch: pass\nmost, rest = [], []", "%reclaim growth")
    kernel.run("most += [Batch() for _ in range(30)]; rest += [Batch() for _ in range(20)]")
    assert re.search(r"Batch +\+50 +most \(30 of them\)", kernel.run("%reclaim growth").text)
    kernel.run("most += [Batch() for _ in range(30)]")
    assert "of them" not in kernel.run("%reclaim growth").text


def test_growth_names_where_the_new_ones_are(kernel):
    kernel.run("class Batch: pass\nmany = [Batch() for i in range(5000)]\ncache = {'seen': []}")
    kernel.run("%reclaim growth")
    kernel.run("cache['seen'] += [(Batch(), np.ones(1 << 17)) for i in range(40)]")
    found = kernel["{r.type: (r.count, r.host, r.path) for r in reclaim.growth()}"]
    assert found["Batch"][::2] == (40, "cache['seen']")
    assert found["ndarray"] == (40, pytest.approx(40 * MIB, rel=0.01), "cache['seen']")
    assert "Nothing grew" in kernel.run("%reclaim growth").text
