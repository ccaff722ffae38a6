"""The interface of ipyexperiments, in a kernel that has not loaded the extension."""

import re

import pytest

from harness import MIB, python
from old_notebooks import BALANCE_ROW, CELL_ROW, STATE_ROW, rows
from reclaim.ipyexperiments import _layout

SET_UP = """
from reclaim.ipyexperiments import *
Exp = IPyExperimentsCPU
def ram(mib): return b"x" * (mib << 20)
"""


def near(*mib):
    return pytest.approx(mib, abs=6)


def reports(reply):
    return reply.text.count("Exec time")


@pytest.fixture(scope="module")
def shared_kernel(start_kernel):
    kernel = start_kernel(load=False)
    kernel.run("import gc, reclaim.ipyexperiments\ngc.freeze()")  # collections are then quick
    return kernel


@pytest.fixture
def kernel(shared_kernel):
    shared_kernel.run("import reclaim._runs as r\nfor run in r.open_runs[::-1]: run.cancel()")
    shared_kernel.cells("%reset -f", SET_UP)
    return shared_kernel


def test_the_layout():
    table = {"CPU": (-128 * MIB, 0, 2154 * MIB), "GPU": (256 * MIB, MIB + 1, None)}
    assert _layout.cell(table, 61.25, compact=False) == [
        "･ RAM:  △Consumed    △Peaked    Used Total | Exec time 0:01:01.250",
        "･ CPU:       -128          0      2,154 MB |",
        "･ GPU:        256          1        n/a MB |",
    ]
    assert _layout.cell(table, 0, compact=True) == [
        "CPU: -128/0/2154 MB | GPU: 256/1/n/a MB | Time 0:00:00.000 | (Consumed/Peaked/Used Total)"
    ]
    assert _layout.state(
        {"CPU": (32000 * MIB, 900 * MIB, 160 * MIB), "GPU": (MIB, None, None)}
    ) == [
        "",
        "*** Current state:",
        "RAM:    Used    Free   Total       Util",
        "CPU:     160     900  32,000 MB   0.50% ",
        "GPU:     n/a     n/a       1 MB     n/a ",
    ]
    assert _layout.balance({"CPU": (256 * MIB, 192 * MIB), "GPU": (0, 0)})[2:] == [
        "RAM: Consumed       Reclaimed",
        "CPU:      256      192 MB ( 75.00%)",
        "GPU:        0        0 MB (100.00%)",
    ]


def test_an_experiment_from_start_to_finish(kernel):
    text = kernel.run("older = ram(1)\nexp = Exp()").text
    assert text.startswith("\n*** Experiment started with the CPU-only backend\n")
    before = kernel.resident()
    assert rows(STATE_ROW, text)[0][:1] == near(before / MIB)

    text = kernel.run("a = ram(64)\nspike = ram(32)\ndel spike").text
    assert rows(CELL_ROW, text) == [near(64, 32, kernel.resident() / MIB)]
    assert [size / MIB for size in kernel["exp.cl.data.cpu[:2]"]] == near(64, 32)
    assert [size / MIB for size in kernel["exp.data.cpu[:2]"]] == near(64, 0)

    kernel.run("exp.keep_var_names('score', 'scroe')\nscore, _own, alias = 1, 2, older")
    text = kernel.run("from json import dumps\nfinal = exp.finish()").text
    assert re.search(r"Exec time.*\n.*\n\nIPyExperimentsCPU: Finishing\n", text)
    assert "Deleted: a, alias\nKept:    score\n\n*** " in text
    assert "no such name: scroe" in text
    assert rows(BALANCE_ROW, text) == [near(64, 64)]
    assert kernel.resident() - before < 8 * MIB
    staying = ["older", "score", "_own", "dumps", "exp"]
    assert kernel.has("a", *staying) == staying

    assert kernel.run("b = ram(32)\nassert exp.finish() == exp.data == final").text == ""
    assert kernel["exp.cl, exp.running, exp.report.deleted"] == (None, False, ["a", "alias"])
    assert kernel["final.cpu._fields"] == ("consumed", "reclaimed", "available")


def test_a_captured_cell_has_its_report_and_keeps_its_figures(kernel):
    kernel.run("%%capture output\nexp = Exp()")
    assert "Current state" in kernel["output.stdout"] and "Exec time" in kernel["output.stdout"]
    outside = kernel.run("%%capture output\na = ram(64)").text
    assert [row[:2] for row in rows(CELL_ROW, kernel["output.stdout"] + outside)] == [
        near(64, 0)
    ] * 2
    assert (kernel["exp.cl.data.cpu.used_delta"] / MIB,) == near(64)
    assert kernel.run("%%capture output\ndel exp").text == ""
    assert rows(BALANCE_ROW, kernel["output.stdout"]) == [near(64, 64)]


@pytest.mark.sampled(3)
@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("holder", ["pass", "exp", "exp.cl", "#!\n(lambda e: 1 / 0)(exp)"])
def test_del_stops_the_logger_whatever_else_holds_the_handle(kernel, enabled, holder):
    kernel.cells(f"exp = Exp({enabled})", "a = 1", holder)
    reply = kernel.run("del exp")
    assert (reports(reply), "Finishing" in reply.text) == (1, enabled)
    assert kernel.run("pass").text == ""
    assert kernel.has("a") == ([] if enabled else ["a"])


@pytest.mark.sampled(3)
@pytest.mark.parametrize("target", ["exp", "box['exp']"])
@pytest.mark.parametrize("enabled", [True, False])
def test_running_the_opening_cell_again_leaves_one_logger(kernel, enabled, target):
    opening = f"size = 8\n{target} = Exp(exp_enable={enabled})"
    text = kernel.cells("box = {}", opening, "a = 1", opening).text
    assert text.count("Finishing") == enabled
    assert reports(kernel.run("pass")) == 1
    assert kernel.has("size", "a") == (["size"] if enabled and target == "exp" else ["size", "a"])


def test_two_are_open_at_once_and_each_ends_alone(kernel):
    kernel.cells("one = Exp()", "a = 1", "two = Exp()")
    assert reports(kernel.run("b = 2")) == 2
    assert "Deleted: a\n" in kernel.run("del one").text
    assert reports(kernel.run("pass")) == 1
    assert "Deleted: b\n" in kernel.run("del two").text


def test_a_block_that_raises_still_gives_back_but_a_misused_keep_deletes_nothing(kernel):
    kernel.run("def fail():\n    local = ram(64)\n    raise KeyError")
    reply = kernel.run("with Exp():\n    a = 1\n    fail()", fails=True)
    assert reply.error == "KeyError" and rows(BALANCE_ROW, reply.text) == [near(64, 64)]
    reply = kernel.run("with Exp() as exp:\n    b = 1\n    exp.keep_var_names(b)", fails=True)
    assert "names as strings" in reply.text and kernel.has("a", "b") == ["b"]
    assert kernel.run("pass").text == ""


def test_a_handle_that_goes_by_accident_deletes_nothing_and_stops_logging(kernel):
    text = kernel.run("def run():\n    global a\n    exp = Exp()\n    a = 1\nrun()").text
    assert "Finishing" in text and kernel.run("pass").text == ""
    assert "stays open" in kernel.cells("exp = Exp()", "b = 1", "from math import exp").text
    assert kernel.run("pass").text == "" and kernel.has("a", "b") == ["a", "b"]


def test_the_logger_collects_garbage_only_if_asked(kernel):
    cycle = "gc.disable()\nloop = [ram(64)]\nloop.append(loop)\ndel loop"
    kernel.run("import gc\nexp = Exp(False, True, False, False)")
    assert rows(CELL_ROW, kernel.run(cycle).text)[0][:2] == near(64, 0)
    kernel.run("exp = Exp(exp_enable=False)")
    assert rows(CELL_ROW, kernel.run(cycle + "\ngc.enable()").text)[0][:2] == near(0, 64)


def test_the_end_counts_the_objects_in_cycles(kernel):
    cell = "with Exp():\n    loop = [[] for _ in range(50_000)]\n    loop.append(loop)"
    count = re.search(r"\ncleared (\d+) objects \(only temporary", kernel.run(cell).text)[1]
    assert 50_000 < int(count) < 100_000  # the kernel makes some garbage of its own


def test_the_seed_is_set_at_the_start_and_before_each_cell(kernel):
    draw = "draws.append((random.random(), np.random.rand()))"
    kernel.run("import random, numpy as np\ndraws = []\nrandom.seed(42); np.random.seed(42)")
    kernel.cells(draw, f"exp = Exp(False, cl_set_seed=42)\n{draw}", draw, "exp.cl.stop()")
    kernel.cells(draw, draw)
    draws = kernel["draws"]
    assert draws[0] == draws[1] == draws[2] and draws[3] != draws[4]
    assert "cl_set_seed is a whole" in kernel.run("exp = Exp(cl_set_seed=-1)", fails=True).text


def test_stop_and_start_and_an_editors_own_request(kernel):
    kernel.run("exp = Exp(exp_enable=False)")
    assert kernel.run("print(1)", store_history=False).text == "1\n"
    cells = ("exp.cl.stop()", "exp.cl.stop()", "exp.cl.start(); exp.cl.start();", "pass")
    assert [reports(kernel.run(cell)) for cell in cells] == [1, 0, 1, 1]
    assert kernel["hasattr(exp, 'data')"] is False


def test_a_subclass_scopes_the_notebook(kernel):
    kernel.run("""
        class Mine(Exp):
            def __init__(self, **options):
                super().__init__(**options)
                self.backend_init()
                self.start()
    """)
    text = kernel.cells("exp = Mine(cl_compact=True)", "a = 1", "exp = Mine()").text
    assert "Mine: Finishing" in text and "Deleted: a\n" in text


def test_beside_the_extension_no_cell_is_reported_twice(kernel):
    kernel.run("%load_ext reclaim")
    try:
        cells = ("exp = Exp()\na = ram(32)", "b = ram(32)", "%reclaim keep b", "%reclaim end")
        replies = [kernel.run(cell) for cell in cells]
        assert [(reports(reply), "· RAM" in reply.text) for reply in replies] == [(1, False)] * 4
        assert "exp ended after" in replies[-1].text and "Finishing" not in replies[-1].text
        assert kernel.has("a", "b") == ["b"]
        assert (kernel["__import__('reclaim').cells()[-3].host.delta"] / MIB,) == near(32)
        reply = kernel.run("c = ram(32)")
        assert (reports(reply), "· RAM" in reply.text) == (0, True)
    finally:
        kernel.run("%unload_ext reclaim")


@pytest.mark.parametrize(
    "call",
    ["ipython_tb_clear_frames(fail)(ram(32))", "with ipython_tb_clear_frames_ctx(): fail(ram(32))"],
)
def test_a_cleared_traceback_holds_no_locals_and_the_error_is_unchanged(kernel, call):
    kernel.run("""
        from reclaim.ipyexperiments.utils.ipython import *
        def fail(argument):
            local = ram(32)
            raise OSError(2, "gone")
        assert is_in_ipython() and ipython_tb_clear_frames(len)("ab") == 2
    """)
    before = kernel.resident()
    kernel.run(f"try:\n    {call}\nexcept OSError as error:\n    caught = error")
    assert kernel.resident() - before < 16 * MIB
    assert kernel["caught.args, caught.__traceback__ is None"] == ((2, "gone"), False)


def test_a_script_with_neither_ipython_nor_pytorch():
    text = python(
        """
        import sys
        sys.modules["torch"] = None
        from reclaim import ipyexperiments
        from reclaim.ipyexperiments.utils.ipython import is_in_ipython
        with ipyexperiments.IPyExperimentsCPU():
            a = b"x" * (64 << 20)
        assert "a" not in globals() and "IPython" not in sys.modules and not is_in_ipython()
        try:
            ipyexperiments.IPyExperimentsPytorch()
        except ValueError as error:
            print(ipyexperiments.__version__, error)
        """,
        env={"PYTHONIOENCODING": "ascii"},
    )
    assert rows(BALANCE_ROW, text) == [near(64, 64)] and "Exec time" in text
    assert "0.1.29 PyTorch can't be imported" in text
