"""What a report says of imports and restored names, and what a NameError says of deleted ones."""

import pytest

BEGIN = "exp = reclaim.Experiment('wide')"
END = "report = exp.finish()"


@pytest.mark.parametrize("option", ["", "--free-first"])
def test_what_a_restore_binds_is_told_from_what_the_user_rebinds(kernel, option):
    kernel.cells("from json import dumps, JSONDecoder\nsame, early, late = [1], [2], [3]", BEGIN)
    kernel.cells("early = [4]", "%reclaim checkpoint a", *[f"%reclaim restore a {option}"] * 2)
    text = kernel.cells("late = [5]", END).text
    assert kernel["report.rebound, report.restored"] == (["early", "late", "same"], ["same"])
    assert "rebound   early, late\n" in text and "restored  same" in text


def test_importing_again_rebinds_nothing(kernel):
    kernel.cells("from json import dumps, loads", BEGIN, "del np, dumps")
    kernel.cells("import numpy as np\nfrom json import dumps\nfrom pickle import loads", END)
    assert kernel["report.rebound"] == ["loads"]


def test_of_an_older_package_only_the_new_part_is_listed(start_kernel):
    kernel = start_kernel()
    kernel.cells("import numpy, reclaim", BEGIN, "import numpy.polynomial, tqdm", "#!\n1 / 0", END)
    assert sorted(kernel["report.imported"]) == ["numpy.polynomial", "tqdm"]


def test_a_name_error_says_which_end_deleted_the_name(kernel):
    kernel.run(BEGIN)
    number = kernel.run("model = [1]").number
    kernel.cells("print(model)", END)
    text = kernel.run("model = model + [2]", fails=True).text
    assert f"`model` was deleted when experiment wide ended. Cell {number} binds it." in text


def test_a_name_error_says_which_restore_deleted_the_name(kernel):
    kernel.cells("%reclaim checkpoint b", "later = 1", "%reclaim restore b")
    assert "when checkpoint b was restored" in kernel.run("later", fails=True).text


def test_other_name_errors_get_no_note(kernel):
    kernel.cells(BEGIN, "mine = theirs = 1", END, "mine = 2", "del mine")
    for cell in ("mine", "never_bound", "eval('theirs', {})"):
        assert "was deleted" not in kernel.run(cell, fails=True).text
