"""What VS Code and Colab do in a kernel behind the user's back."""

import os

import pytest

from harness import MIB, ROOT

# Like VS Code's own requests, in what they bind and what they leave behind.
REQUESTS = [
    "__vsc_ipynb_file__ = '/home/a.ipynb'\n%config Completer.use_jedi = False",
    """
    import types as _VSCODE_types
    __VSCODE_wrapped_run_cell = False
    def __VSCODE_wrap(run):
        return _VSCODE_types.MethodType(lambda *a, **k: run.__func__(*a, **k), run.__self__)
    get_ipython().run_cell = __VSCODE_wrap(get_ipython().run_cell)
    """,
    """
    def _VSCODE_getVariable(names):
        print([type(globals()[name]).__name__ for name in names])
    _VSCODE_rwho_ls = %who_ls
    _VSCODE_getVariable(_VSCODE_rwho_ls)
    del _VSCODE_getVariable
    """,
    "_rwho_ls = %who_ls\n__DW_SCOPE__ = {'session': bytearray(b'x') * (8 << 20)}",
    "_VSCODE_df = bytearray(b'x') * (8 << 20)",
]
HELPERS = [
    *("__vsc_ipynb_file__", "_VSCODE_types", "__VSCODE_wrapped_run_cell", "__VSCODE_wrap"),
    *("_VSCODE_rwho_ls", "_rwho_ls", "__DW_SCOPE__", "_VSCODE_df"),
]


def editor_asks(kernel):
    for request in REQUESTS:
        reply = kernel.run(request, store_history=False)
        assert reply.kinds == [] and "RAM" not in reply.text  # the editor parses the answer


def test_hidden_requests_are_not_cells(kernel, tmp_path):
    first = kernel.cells("%reclaim cells all", "x = 1").number
    editor_asks(kernel)
    assert kernel.run("y = x + 1").number == first + 1
    assert kernel["[cell.number for cell in reclaim.cells()[-2:]]"] == [first, first + 1]
    kernel.run(f"%reclaim export {tmp_path}/run.py")
    script = (tmp_path / "run.py").read_text()
    assert "y = x + 1" in script and not any(name in script for name in HELPERS)


@pytest.mark.parametrize("asked_before", [False, True])
def test_an_experiment_leaves_the_editors_names_alone(kernel, asked_before):
    if asked_before:
        editor_asks(kernel)
    kernel.cells("exp = reclaim.Experiment()", "x = 1")
    editor_asks(kernel)
    kernel.run("report = exp.finish()")
    assert kernel["report.deleted, report.rebound"] == (["x"], [])
    assert kernel.has(*HELPERS) == HELPERS
    assert not any(name in kernel["repr(report)"] for name in HELPERS)


def test_a_rollback_leaves_them_alone(kernel):
    empty = kernel.run("x = 1").number
    editor_asks(kernel)
    asked = kernel.run("x = 2").number
    editor_asks(kernel)
    for target in asked, empty:
        kernel.cells("x = y = 3", f"back = reclaim.rollback({target})")
        assert kernel["back.restored, back.stale"] == (["x"], [])
        assert set(kernel["back.deleted"]) <= {"y", "back"}
        assert kernel.has(*HELPERS) == HELPERS


def test_top_and_checkpoints_leave_them_out(kernel):
    kernel.cells("x = np.ones(1 << 20)", "%reclaim checkpoint before")
    editor_asks(kernel)
    text = kernel.run("%reclaim top").text
    assert "8" in text and not any(name in text for name in HELPERS)
    kernel.run("saved = reclaim.checkpoint('after')")
    assert kernel["saved.saved, saved.skipped"] == (["np", "reclaim", "x"], {})
    assert kernel["reclaim.restore('before').deleted"] == ["saved"]
    assert kernel.has(*HELPERS) == HELPERS


def test_a_users_code_that_is_sent_without_history_is_still_the_users(kernel):
    kernel.run("_mine = [1]", store_history=False)
    assert "_mine" in kernel["reclaim.checkpoint('mine').saved"]


@pytest.fixture(scope="module")
def colab(start_kernel):
    kernel = start_kernel()
    kernel.run(f"import sys; sys.path.append({str(ROOT / 'tests/colab')!r})")
    kernel.cells("%load_ext google.colab._quickchart_hint_button", "import pandas as pd")
    kernel.run("pd.DataFrame([[1.0]] * 99)")  # loads the code that shows one
    return kernel


@pytest.mark.parametrize("ending", ["%reclaim end", "%reclaim rollback {}", "del df\n%reclaim"])
def test_colabs_copies_of_the_last_table_go(colab, ending):
    start = colab.cells("import numpy as np, pandas as pd", "%reclaim begin").number
    colab.run("df = pd.DataFrame(np.ones((8 << 20, 1)))\ndf")
    table = "sys.modules['google.colab._interactive_table_hint_button']._last_noninteractive_df"
    assert colab[f"[len(each) for each in {table}.values()]"] == [8 << 20]
    before = colab.resident()
    colab.run(ending.format(start))
    assert before - colab.resident() > 55 * MIB


@pytest.mark.skipif("RECLAIM_TEST_SHELL" not in os.environ, reason="it checks a row of the matrix")
def test_the_shell_is_the_one_that_was_asked_for(kernel):
    shell = "'{0.__module__}.{0.__name__}'.format(type(get_ipython()))"
    assert kernel[shell] == os.environ["RECLAIM_TEST_SHELL"]
