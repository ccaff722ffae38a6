"""Exports are run in a fresh process, and their values compared with the session's."""

import ast
import json
import os
import sys

import IPython
import nbformat
import pytest

from harness import python

WRITTEN = "reclaim._test.cells, reclaim._test.warnings"


@pytest.fixture
def kernel(shared_kernel):
    """A notebook whose path leads through no earlier test's cells."""
    shared_kernel.cells("%reclaim rollback 1", "import reclaim")
    return shared_kernel


def export(kernel, path):
    kernel.run(f"reclaim._test = reclaim.export({str(path)!r})")
    return kernel[WRITTEN]


def run_script(path, expression):
    names = f"runpy.run_path({str(path)!r}, run_name='__main__')"
    output = python(f"import runpy\nprint(repr(eval({expression!r}, {names})))", cwd=path.parent)
    return ast.literal_eval(output.splitlines()[-1])


def check(kernel, tmp_path, expression):
    """Returns the script, and the warnings."""
    warnings = export(kernel, tmp_path / "run.py")[1]
    assert run_script(tmp_path / "run.py", expression) == kernel[expression]
    return (tmp_path / "run.py").read_text(), warnings


def test_the_order_really_run_less_what_was_rolled_back(kernel, tmp_path):
    kernel.cells("import random\nrandom.seed(1)\nx = 1", "x *= 3", "x += random.random()")
    good = kernel.run("x *= 3").number
    kernel.cells("x = wrong = random.random()", "#!\n1 / 0", f"%reclaim rollback {good}")
    last = kernel.cells("%reclaim", "%reclaim top", "y = x + random.random()").number
    script, warnings = check(kernel, tmp_path, "x, y")
    assert warnings == []
    assert not any(word in script for word in ("wrong", "1 / 0", "%reclaim", "get_ipython"))
    assert kernel[WRITTEN][0] == [*range(good - 4, good + 1), last]


def test_a_branch_that_was_left_and_taken_up_again(kernel, tmp_path):
    root = kernel.run("x = (0,)").number
    left = kernel.run("x += (1,)").number
    kernel.cells(f"%reclaim rollback {root}", "x += (2,)", f"%reclaim rollback {left}", "x += (3,)")
    check(kernel, tmp_path, "x")
    assert kernel["x"] == (0, 1, 3)


def test_going_back_and_exporting_in_mid_cell(kernel, tmp_path):
    good = kernel.run("x = 1\nfrom reclaim import rollback as back").number
    kernel.run(f"x = 5\né = 'é'; result = back({good}); x += 1\nprint(result.stale)\nx *= 10")
    kernel.run(f"x += 3\nif x:\n    reclaim.export({str(tmp_path / 'run.py')!r})\nx = None")
    assert run_script(tmp_path / "run.py", "x, 'é' in globals()") == (23, False)
    warnings = check(kernel, tmp_path, "x")[1]
    assert len(warnings) == 1 and "uses result" in warnings[0]


def test_going_back_in_a_loop_is_warned_of(kernel, tmp_path):
    good = kernel.run("x = 1").number
    kernel.run(f"for i in range(2):\n    reclaim.rollback({good})\n    x += 1")
    assert "mid-statement" in export(kernel, tmp_path / "run.py")[1][0]


def test_failed_and_interrupted_cells_and_stale_names(kernel, tmp_path):
    good = kernel.run("x, log = 1, []").number
    kernel.cells("log.append(1)", f"%reclaim rollback {good}")
    failed = kernel.run("text = '''\n'''\r1 / 0\x0cx = 9", fails=True).number
    kernel.run("raise KeyError('a')", fails=True)
    waiting = "import time\nprint('now', flush=True)\nfor _ in range(9999): time.sleep(0.01)"
    kernel.run(waiting, fails=True, interrupt_at="now")
    script, warnings = check(kernel, tmp_path, "x")
    assert [warning.split(".")[0].split(",")[0] for warning in warnings] == [
        f"going back to cell {good} left log stale",
        f"cell {failed} raised SyntaxError",
        f"cell {failed + 1} raised KeyError",
        f"cell {failed + 2} was interrupted",
    ]
    assert "# raise KeyError('a')" in script and script.count("# WARNING") == 4


def test_timing_magics_need_no_ipython(kernel, tmp_path):
    kernel.cells("%time a = 1", "%%time\nb = a + 1", "%%capture\nc = b + 1", "%who\n%config")
    kernel.run("from __future__ import annotations\ndef f(x: Later): return c")
    kernel.run("text = '''\n%time is text here'''")
    assert "get_ipython" not in check(kernel, tmp_path, "a, b, f(0), text")[0]


# IPython 7 can't parse `x = !command` under Python 3.12.
ESCAPE = "%sx " if IPython.version_info < (8,) and sys.version_info >= (3, 12) else "!"
MAGICS = [
    "gone = 1",
    "%reset -f",
    "import os, reclaim\n%env ANSWER=42\nanswer = os.environ['ANSWER']",
    "word = 'hello'\nlines = " + ESCAPE + "echo {word}\n%reclaim status",
    "%%capture caught\nprint('caught')",
    "import asyncio\nwaited = await asyncio.sleep(0, 5)\ndisplay(waited)",
    "%reclaim begin trial --seed 3",
    "import random\nscore, scratch = random.random(), 2",
    "%reclaim keep score\n%reclaim end",
]
VALUES = (
    "answer, list(lines), caught.stdout, waited, score, {'gone', 'scratch'} & {*globals()} or 0"
)


def test_magics_shell_escapes_and_experiments(kernel, tmp_path):
    kernel.cells(*MAGICS)
    assert check(kernel, tmp_path, VALUES)[1] == []


def test_a_notebook(kernel, tmp_path, start_kernel):
    good = kernel.cells(*MAGICS).number
    kernel.cells("score = 0", f"%reclaim rollback {good}", "#!\nscore = 1 / 0")
    export(kernel, tmp_path / "run.ipynb")
    notebook = nbformat.read(tmp_path / "run.ipynb", as_version=4)
    nbformat.validate(notebook)
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    assert sources[0] == "%load_ext reclaim" and "%reset -f" in sources
    assert sources[-1].startswith("# WARNING")
    other = start_kernel(load=False)
    other.cells(*sources)
    assert other[VALUES] == kernel[VALUES]


@pytest.mark.slow
def test_an_experiment_that_ended_in_cells_that_were_rolled_back(kernel, tmp_path):
    inside = kernel.cells("exp = reclaim.Experiment('e')", "a = 1").number
    kernel.cells("exp.finish()", f"%reclaim rollback {inside}", "%reclaim begin e", "b = a")
    check(kernel, tmp_path, "a, b")


@pytest.mark.slow
def test_a_restore_is_run_again_and_its_checkpoint_is_not_written_over(kernel, tmp_path):
    folder = f"import os\nos.environ['RECLAIM_DIR'] = {str(tmp_path / 'saved')!r}"
    kernel.cells(folder, "x = [os.getpid()]", "%reclaim checkpoint warm", "x = later = 0")
    kernel.cells("%reclaim restore warm", "y = x + [1]")
    assert "restores a checkpoint" in check(kernel, tmp_path, "y, 'later' in globals()")[1][0]


def test_outputs_and_checkpoints_are_warned_of(kernel, tmp_path):
    kernel.cells("6 * 7", "x = _ + 1", "if False:\n    reclaim.checkpoint('a')\n    y = 1")
    kernel.run("if False:\n    %reclaim restore a")
    warnings = export(kernel, tmp_path / "run.py")[1]
    assert "uses _," in warnings[0] and "restores a checkpoint" in warnings[1]
    assert "checkpoint('a')" not in (tmp_path / "run.py").read_text()


@pytest.mark.slow
def test_cells_from_before_loading_and_over_a_reload(start_kernel, tmp_path):
    kernel = start_kernel(load=False)
    kernel.cells("x = 2", "#!\nx = 1 / 0", "%load_ext reclaim")
    good = kernel.run("x += 1").number
    kernel.cells("import reclaim\nx = 0", f"%reclaim rollback {good}", "%reload_ext reclaim")
    kernel.cells("%unload_ext reclaim", "x *= 5", "%load_ext reclaim", "size = reclaim.__version__")
    assert len(check(kernel, tmp_path, "x, size")[1]) == 1
    assert kernel["x"] == 15


def test_only_an_earlier_export_is_replaced(kernel, tmp_path):
    mine = tmp_path / "my notes.ipynb"
    mine.write_text("precious")
    assert "--overwrite" in kernel.run(f"%reclaim export '{mine}'", fails=True).text
    assert mine.read_text() == "precious"
    kernel.cells(f"%reclaim export '{mine}' --overwrite", "x = 1", f"%reclaim export '{mine}'")
    assert json.loads(mine.read_text())["cells"][-1]["source"] == "x = 1"
    assert os.listdir(tmp_path) == [mine.name]


def test_bad_names(kernel):
    for line, cause in [
        ("%reclaim export", "say which file"),
        ("%reclaim export run.txt", ".py or .ipynb"),
        ("%reclaim export nowhere/run.py", "No such file"),
        ("import os; os.makedirs('d.py', exist_ok=True); reclaim.export('d.py')", "directory"),
        ("reclaim.export(7)", "name of a file"),
    ]:
        reply = kernel.run(line, fails=True)
        assert cause in reply.text and "Traceback" not in reply.text
