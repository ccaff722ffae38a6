"""The extension in a real kernel: cell measurements and the magic."""

import re

import pytest

from harness import MIB

LINE = r"<?\d.* · RAM [+-][\d.]+ .iB, peak \+[\d.]+ .iB, now .* of [\d.]+ .iB\n"
LAST = "reclaim.cells()[-1]"


def test_a_cell_is_measured_and_prints_a_line(kernel):
    reply = kernel.run("a = np.ones(5 << 20)\nnp.ones(10 << 20).sum();")
    assert re.fullmatch(LINE, reply.text)
    assert kernel[f"{LAST}.number, {LAST}.error"] == (reply.number, None)
    assert kernel[f"{LAST}.host.delta"] == pytest.approx(40 * MIB, abs=4 * MIB)
    assert kernel[f"{LAST}.host.peak"] == pytest.approx(120 * MIB, abs=4 * MIB)


def test_which_cells_print(kernel):
    assert kernel.run("x = 1").text == ""
    assert re.fullmatch(LINE, kernel.run("import time; time.sleep(1)").text)
    kernel.run("%reclaim cells all")
    assert re.fullmatch(LINE, kernel.run("x = 2").text)
    kernel.run("%reclaim cells off")
    reply = kernel.run("a = np.ones(5 << 20)")
    assert (reply.text, kernel[f"{LAST}.number"]) == ("", reply.number)


@pytest.mark.parametrize(
    ("cell", "error"), [("1 / 0", "ZeroDivisionError"), ("1 +", "SyntaxError")]
)
def test_a_failed_cell(kernel, cell, error):
    number = kernel.run(cell, fails=True).number
    assert kernel[f"{LAST}.number, {LAST}.error"] == (number, error)


def test_hidden_blank_and_nested_cells_add_none(kernel):
    count = kernel["len(reclaim.cells())"]
    kernel.run("x = 1", silent=True)
    assert kernel.run("a = np.ones(5 << 20)", store_history=False).text == ""
    kernel.run(" ")
    assert kernel["len(reclaim.cells())"] == count
    kernel.run("%%capture\nnp.ones(10 << 20).sum()")
    kernel.run("get_ipython().run_cell('x = 2', store_history=True);")
    kernel.run("import asyncio\nawait asyncio.sleep(0)")
    assert kernel["len(reclaim.cells())"] == count + 3
    assert kernel["reclaim.cells()[-3].host.peak"] == pytest.approx(80 * MIB, abs=4 * MIB)


def test_cells_print_and_become_a_frame(kernel):
    number = kernel.run("1 / 0", fails=True).number
    assert kernel["reclaim.cells().to_pandas().iloc[-1].error"] == "ZeroDivisionError"
    assert kernel["'host_peak' in reclaim.cells().to_pandas()"]
    for cell in "reclaim.cells()", "%reclaim cells":
        reply = kernel.run(cell)
        assert re.search(rf"^ *{number} .*ZeroDivisionError$", reply.text, re.M)
        assert "<table" in reply.html


def test_measuring_collects_nothing(kernel):
    kernel.cells(
        "import gc, weakref\ngc.disable()\nclass Node: pass",
        "node = Node()\nnode.me = node\nref = weakref.ref(node)\ndel node",
        "a = np.ones(5 << 20)",
        "%reclaim status",
    )
    assert kernel["ref() is not None, gc.enable()"] == (True, None)


def test_children_are_shown_apart_and_shared_pages_once(kernel):
    reply = kernel.run(
        """
        import multiprocessing
        shared = np.ones(40 << 20)
        context = multiprocessing.get_context("fork")
        ready, done = context.Barrier(3), context.Event()
        def work():
            own = np.ones(100 << 17)
            ready.wait(60), done.wait(60)
        workers = [context.Process(target=work) for _ in range(2)]
        for worker in workers: worker.start()
        ready.wait(60);
        """
    )
    status = kernel.run("%reclaim status")
    kernel.run("done.set()\nfor worker in workers: worker.join()")
    assert 200 <= int(re.search(r"and (\d+) MiB in 2 child processes", reply.text)[1]) < 260
    assert 200 <= int(re.search(r"2 child processes +(\d+) MiB", status.text)[1]) < 260


@pytest.mark.parametrize(
    ("cell", "cure"),
    [
        ("%reclaim bgein", "Did you mean 'begin'?"),
        ("%reclaim xyzzy", "%reclaim help"),
        ("%reclaim end", "%reclaim begin"),
        ("%reclaim cancel", "%reclaim begin"),
        ("%reclaim keep x", "%reclaim begin"),
        ("%reclaim keep", "keep NAME"),
        ("%reclaim cells loud", "auto|all|off"),
        ("%reclaim begin two words", "quote a name"),
        ("%reclaim begin 'a", "not closed"),
        ("%reclaim begin --sed=1", "--seed"),
        ("%reclaim begin --seed -1", "whole number"),
        ("%reclaim status now", "one word too many"),
        ("reclaim.Experiment(params=[1])", "params is a dict"),
        ("%reclaim why", "say which object"),
        ("%reclaim why nothing", "NameError"),
        ("%reclaim top many", "no number of rows"),
        ("%reclaim cycles", "%%reclaim cycles"),
        ("reclaim.top(0)", "whole number"),
        ("reclaim.cycles(1)", "takes a function"),
        ("reclaim.Experiment(5)", "name is text"),
    ],
)
def test_misuse_gets_one_line_with_the_cure(kernel, cell, cure):
    text = kernel.run(cell, fails=True).text.strip()
    assert cure in text and "\n" not in text
    assert kernel["len(reclaim._runs.open_runs)"] == 0


@pytest.mark.parametrize(
    ("cell", "cure"),
    [
        ("%reclaim keep scroe", "Did you mean 'score'?"),
        ("exp.keep('other')", "Assign it first"),
        ("exp.keep(score)", "names, not values"),
        ("%reclaim end b", "These are: a"),
        ("%reclaim end --dryrun", "--dry-run"),
    ],
)
def test_misuse_in_an_experiment_leaves_it_open(kernel, cell, cure):
    kernel.cells("exp = reclaim.Experiment('a')", "score = 1")
    text = kernel.run(cell, fails=True).text.strip()
    assert cure in text and "\n" not in text
    assert kernel["exp.report, score"] == (None, 1)


def test_begin_takes_parameters_and_a_seed(kernel):
    kernel.run("import random\nlr = 0.1")
    draws = []
    for _ in range(2):
        kernel.run("%reclaim begin run-{lr} --seed 3 bs=64 arch=resnet#2  # a comment")
        draws.append(kernel["random.random(), np.random.rand()"])
        text = kernel.run("%reclaim end").text
    assert draws[0] == draws[1]
    assert "run-0.1 ended" in text and "bs=64, arch='resnet#2'" in text


@pytest.mark.parametrize("cell", ["exp.finish()", "report = exp.finish()", "%reclaim end"])
def test_the_report_shows_once_and_names_stay_text(kernel, cell):
    kernel.run("exp = reclaim.Experiment('<img src=x>\\x1b[2J')\nglobals()['<b>\\0\\ud800'] = 1")
    reply = kernel.run(cell)
    assert reply.text.count("reclaimed") == reply.html.count("reclaimed") == 1
    assert "<img src=x>\\x1b[2J ended" in reply.text and "<b>\\x00\\ud800" in reply.text
    assert "<img" not in reply.html and "<b>" not in reply.html


def test_a_failure_of_ours_is_said_once_and_breaks_no_cell(start_kernel):
    kernel = start_kernel()
    first = kernel.run(
        """
        import reclaim._core
        def broken(*args): raise RuntimeError("planted fault")
        reclaim._core.is_notable = broken
        """
    )
    assert first.text == "reclaim: could not measure a cell (RuntimeError: planted fault).\n"
    assert kernel.run("6 * 7").text == "42\n"


def test_loading_twice_and_unloading(start_kernel):
    kernel = start_kernel(load=False)
    hooks = "len(get_ipython().events.callbacks['post_run_cell']), len(sys.meta_path)"
    kernel.run("import sys, reclaim")
    before = kernel[hooks]
    kernel.cells(
        "%load_ext reclaim", "%load_ext reclaim", "%reload_ext reclaim", "%reclaim cells all"
    )
    assert re.fullmatch(LINE, kernel.run("x = 1").text)
    kernel.cells("%reclaim begin", "%reclaim end", "%unload_ext reclaim")
    assert kernel[hooks] == before
    assert "not found" in kernel.run("%reclaim", fails=True).text


def test_experiments_need_no_extension(start_kernel):
    kernel = start_kernel(load=False)
    kernel.cells("import reclaim", "exp = reclaim.Experiment()", "a = [1]", "a, exp", "del exp")
    assert kernel["'a' in globals(), Out"] == (False, {})
