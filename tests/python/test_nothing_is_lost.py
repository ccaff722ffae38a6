"""What an experiment's end must leave alone."""

import pytest

BEGIN, END = "%reclaim begin", "%reclaim end"
OPEN = "[run.name for run in reclaim._runs.open_runs]"


def test_older_aliases(kernel):
    kernel.cells("old = [1]\nbox = {}", BEGIN, "alias = old\nbox['x'] = made = [2]", "old", END)
    assert kernel["old, box"] == ([1], {"x": [2]})
    assert kernel.has("alias", "made") == []


def test_an_alias_of_a_kept_name(kernel):
    kernel.cells(BEGIN, "score = alias = [0.9]\na = b = 1", "%reclaim keep score, a", END)
    assert kernel.has("score", "alias", "a", "b") == ["score", "a"]
    assert kernel["score"] == [0.9]


@pytest.mark.parametrize(
    ("cell", "rebound"),
    [
        ("x = np.zeros(3)", True),
        ("del x\nx = np.zeros(3)", True),
        ("x = None\nx = np.zeros(3)", True),  # at the address that the old one had
        ("for i in range(2):\n    x = x * 0", True),
        ("x *= 0", False),
        ("x[:] = 0\nif not len(x):\n    x = None", False),
    ],
)
def test_a_rebound_older_name(kernel, cell, rebound):
    kernel.cells("x = np.ones(3)\nbs, lr = 64, 0.1", "exp = reclaim.Experiment()")
    kernel.cells(cell, "bs, lr = 32, 0.1", "report = exp.finish()")
    assert kernel["x.tolist(), bs"] == ([0, 0, 0], 32)
    assert kernel["report.rebound"] == ["bs", "x"][: 1 + rebound]


def test_imports(kernel):
    kernel.cells(
        "exp = reclaim.Experiment()\nfrom math import tau",
        "import os.path, json as js\nfrom math import pi, e as euler, inf\nfrom string import *",
        "%%time\nfrom errno import ENOENT",
        "%%capture\nfrom collections import OrderedDict as OD",
        "#!\nfrom errno import EPERM\n1 / 0",
        "inf = np.ones(3)\nroot = np.sqrt\ndef mine(): pass\nclass Mine: pass",
        "report = exp.finish()",
    )
    imported = ["tau", "os", "js", "pi", "euler", "digits", "Template", "ENOENT", "OD", "EPERM"]
    assert kernel.has(*imported) == imported
    assert kernel["report.deleted"] == ["Mine", "inf", "mine", "root"]


def test_ending_twice(kernel):
    kernel.cells("exp = reclaim.Experiment()", "a = 1", "first = exp.finish()", "a = 2")
    assert kernel.run("second = exp.finish()\nexp.cancel()\ndel exp").text == ""
    assert kernel["first is second, a"] == (True, 2)


@pytest.mark.parametrize(
    "opening",
    ["%reclaim begin", "%reclaim begin a", "exp = reclaim.Experiment()", "reclaim.Experiment('a')"],
)
def test_running_the_opening_cell_again(kernel, opening):
    kernel.cells("old = 1", opening, "first = 1")
    assert "ended" in kernel.run(opening + "\nsecond = 2").text
    assert kernel.has("first", "second") == ["second"]
    assert len(kernel[OPEN]) == 1
    kernel.cells("first = 3", END)
    assert kernel.has("old", "first", "second") == ["old"]


def test_different_names_nest(kernel):
    kernel.cells(f"{BEGIN} outer", "a = 1", f"{BEGIN} inner", "b = c = 2", "%reclaim keep c", END)
    assert kernel.has("a", "b", "c") == ["a", "c"]
    kernel.run(END)
    assert kernel.has("a", "b", "c") == []


def test_ending_the_outer_ends_the_inner_and_honours_its_keep(kernel):
    kernel.cells(f"{BEGIN} outer", "a = 1", f"{BEGIN} inner", "b = c = 2", "%reclaim keep c")
    kernel.run(f"{END} outer")
    assert kernel.has("a", "b", "c") == ["c"]
    assert kernel[OPEN] == []


def test_binding_the_handle_to_a_new_experiment(kernel):
    kernel.cells("exp = reclaim.Experiment('a')", "x = np.ones(25_000_000)", "exp")
    assert "a ended" in kernel.run("exp = reclaim.Experiment('b')\ny = 1").text
    assert kernel.has("exp", "x", "y") == ["exp", "y"]
    kernel.cells("x = np.ones(12_500_000)", "report = exp.finish()")
    assert kernel["report.deleted"] == ["x", "y"]
    assert kernel["report.host.consumed, report.host.peak"] == pytest.approx((1e8, 1e8), rel=0.03)


@pytest.mark.parametrize(
    "helper",
    [
        "def helper():\n    exp = reclaim.Experiment()\n    exp.finish()\nhelper()",
        "def helper():\n    exp = reclaim.Experiment()\nhelper()",
        "def helper():\n    with reclaim.Experiment():\n        pass\nhelper()",
        "def helper():\n    %reclaim begin\n    %reclaim end\nhelper()",
        "#!\ndef helper():\n    exp = reclaim.Experiment()\n    1 / 0\nhelper()",
        "with reclaim.Experiment():\n    inside = 1",
        "with reclaim.Experiment() as block:\n    inside = 1",
    ],
)
def test_a_helper_or_block_with_its_own_experiment(kernel, helper):
    kernel.cells(BEGIN, "mine = 1", helper, "later = score = 2", "#!\n1 / 0", "%reclaim")
    assert kernel.has("mine", "later", "inside") == ["mine", "later"]
    kernel.cells("%reclaim keep score", END)
    assert kernel.has("mine", "later", "score") == ["score"]
    assert kernel[OPEN] == []


def test_a_handle_that_dies_with_an_old_exception_deletes_nothing(kernel):
    kernel.cells(
        "def helper():\n    exp = reclaim.Experiment()\n    1 / 0",
        "try:\n    helper()\nexcept ZeroDivisionError as e:\n    saved = e",
        "work = 1",
        "del saved",
    )
    assert kernel.has("work") == ["work"]


def test_a_helper_may_return_the_handle(kernel):
    kernel.cells("def start(): return reclaim.Experiment()", "exp = start()", "a = 1", "del exp")
    assert kernel.has("a") == []


@pytest.mark.parametrize("shown", ["1", "exp", "[exp]"])
def test_names_bound_after_del_stay(kernel, shown):
    kernel.cells("exp = reclaim.Experiment()", "before = 1", shown, "del exp\nafter = 2")
    assert kernel.has("before", "after") == ["after"]


def test_another_name_for_the_handle_keeps_it_open(kernel):
    kernel.cells("exp = reclaim.Experiment()", "same = exp\na = 1", "del exp", "same.finish();")
    assert kernel.has("same", "a") == ["same"]


def test_earlier_outputs_and_the_underscore(kernel):
    first, second = kernel.run("['first']").number, kernel.run("['second']").number
    kernel.run(BEGIN)
    inside = kernel.run("['inside']").number
    kernel.cells("for _ in range(3): pass", END)
    assert kernel["Out"] == {first: ["first"], second: ["second"]}
    assert kernel[f"_, __, _{first}"] == (["second"], ["first"], ["first"])
    assert kernel.has(f"_{inside}") == []
    kernel.run("40 + 2")
    assert kernel["_, __"] == (42, ["second"])
    assert kernel["In[-1], _i"] == ("40 + 2", END)


def test_an_underscore_that_was_the_users_before(kernel):
    kernel.cells("_ = str.upper", BEGIN, "[1]", END)
    assert kernel["_('a')"] == "A"


def test_del_frees_at_once(kernel):
    kernel.run("import gc, weakref\nclass Big: pass\nold = Big()\narray = np.ones(3)")
    kernel.cells("exp = reclaim.Experiment(params={'model': old})", "new = Big()\nexp.keep('new')")
    kernel.run(
        """
        def grow(name):  # under Python 3.14, NumPy won't resize a global
            array = globals().pop(name)
            array.resize(9)  # refused if there is so much as a weak reference
        gc.disable()
        try:
            grow("array")
            with reclaim.measure():
                refs = weakref.ref(old), weakref.ref(new)
                del old, new
                freed = [ref() is None for ref in refs]
        finally:
            gc.enable()
        """
    )
    assert kernel["freed"] == [True, True]


@pytest.mark.parametrize("opening", [BEGIN, "exp = reclaim.Experiment()"])
def test_reset_in_the_middle(kernel, opening):
    kernel.cells(opening, "a = 1", "[a]", "%reset -f\nimport reclaim\nb = 2")
    assert kernel.has("b") == ["b"]
    kernel.run(END, fails=opening != BEGIN)  # the reset took the handle, which ended it
    assert kernel.has("In", "Out", "get_ipython", "exit") == ["In", "Out", "get_ipython", "exit"]
    kernel.run("6 * 7")
    assert kernel["_"] == 42


def test_dunder_names(kernel):
    kernel.cells(BEGIN, "x: int = 1\n__version__ = '1'\n__vsc_ipynb_file__ = 'a'", "!true", END)
    assert kernel["__name__, __version__, __vsc_ipynb_file__"] == ("__main__", "1", "a")
    assert kernel.has("__builtins__", "x") == ["__builtins__"]


def test_cancel_and_dry_run(kernel):
    kernel.cells("exp = reclaim.Experiment('a')", "x = y = 1\nexp.keep('y')")
    number = kernel.run("[x]").number
    assert "would delete  x" in kernel.run(f"{END} --dry-run").text
    assert kernel["exp.finish(dry_run=True).deleted, exp.report"] == (["x"], None)
    kernel.cells("%reclaim cancel", "del exp")
    assert kernel[f"x, y, Out[{number}]"] == (1, 1, [1])


def test_a_misspelt_keep_in_a_block_costs_nothing(kernel):
    cell = "with reclaim.Experiment() as exp:\n    score = 1\n    exp.keep('scroe')"
    assert "Did you mean 'score'?" in kernel.run(cell, fails=True).text
    assert kernel["score"] == 1


def test_older_and_kept_figures_stay_and_a_new_one_is_drawn_first(kernel):
    kernel.run("import matplotlib.pyplot as plt\n%matplotlib inline")
    reply = kernel.run(
        """
        plt.figure("older")
        with reclaim.Experiment() as exp:
            kept = plt.figure("kept")
            exp.keep("kept")
            plt.figure("new").gca().plot([1, 2])
        left = plt.get_figlabels()
        """
    )
    assert kernel["left"] == ["older", "kept"]
    assert reply.kinds.count("image/png") == 1  # the other two are empty


def test_a_suspended_generator_in_a_traceback_lives_on(kernel):
    kernel.cells(
        """
        def numbers():
            try:
                1 / 0
            except ZeroDivisionError as error:
                yield error
            yield 2
        generator = numbers()
        """,
        "#!\nwith reclaim.Experiment():\n    raise next(generator)",
    )
    assert kernel["next(generator)"] == 2


@pytest.mark.slow
def test_an_interrupt_at_any_step_of_the_end(kernel):
    kernel.run(
        """
        import gc, sys
        def end_interrupted(exp, step):
            lines = set()
            def trace(frame, event, argument):
                if "/reclaim/" not in frame.f_code.co_filename:
                    return None
                lines.add((frame.f_code.co_filename, frame.f_lineno))
                if event == "line" and len(lines) >= step:
                    raise KeyboardInterrupt
                return trace
            sys.settrace(trace)
            try:
                exp.finish()
            except KeyboardInterrupt:
                return True
            finally:
                sys.settrace(None)

        def check(step):
            names = globals()
            exp = reclaim.Experiment(show=False)
            names.update(a=[1], b=[2], score=3)
            exp.keep("score")
            interrupted = end_interrupted(exp, step)
            report = exp.finish()
            assert report.deleted == ["a", "b"] and not {"a", "b"} & set(names), step
            assert names.pop("score") == 3 and old == [0] and not reclaim._runs.open_runs, step
            return interrupted

        old, step = [0], 1
        gc.freeze()  # makes the many collections quick
        try:
            while check(step):
                step += 1
        finally:
            gc.unfreeze()
        """
    )
    assert kernel["step"] > 100


@pytest.mark.parametrize("holder", ["runs = [exp]", "#!\nexp.keep('typo')", "1"])
@pytest.mark.parametrize("opening", ["exp = reclaim.Experiment('b')", "exp = start()"])
def test_the_next_experiments_names_survive_a_late_end(kernel, holder, opening):
    kernel.cells("def start(): return reclaim.Experiment('b')", "exp = reclaim.Experiment('a')")
    kernel.cells("model = old = [1]", holder, f"{opening}\nmodel = [2]")
    assert kernel["model"] == [2]
    assert (kernel.has("old"), kernel[OPEN]) == ([], ["b"])


@pytest.mark.parametrize("cell", ["from math import *", "exp = {'result': 1}"])
def test_a_handle_that_is_overwritten_by_accident_ends_nothing(kernel, cell):
    kernel.cells("exp = reclaim.Experiment('a')", "data = 1")
    assert "stays open" in kernel.run(cell).text
    assert kernel.has("data", "exp") == ["data", "exp"]
    kernel.run(END)
    assert kernel.has("data") == []


def test_setting_the_handle_to_none_ends_it(kernel):
    kernel.cells("exp = reclaim.Experiment()", "data = 1", "exp = None")
    assert kernel["'data' in globals(), exp"] == (False, None)


@pytest.mark.parametrize(
    "cells",
    [
        ["held = [reclaim.Experiment()]", "data = 1", "for e in held: pass", "del e"],
        ["reclaim.Experiment()", "data = 1", "%reset -f out"],
        [BEGIN, "data = 1", "with (reclaim.Experiment() if data else None):\n    pass"],
        ["exp = reclaim.Experiment()", "data = 1", "with reclaim.Experiment() as exp:\n    pass"],
        ["class T:\n    def __init__(s): s.exp = reclaim.Experiment()", "data = T()\ndata = T()"],
        ["#!\nwith reclaim.Experiment():\n    data = 1\n    %reclaim keep dtaa"],
        [BEGIN, f"data = 1\n{BEGIN}"],
        ["exp = reclaim.Experiment('a')", "for data in 1, 2:\n    exp = reclaim.Experiment('b')"],
    ],
)
def test_what_must_not_cost_a_name(kernel, cells):
    kernel.cells(*cells)
    assert kernel.has("data") == ["data"]


def test_imports_that_were_reloaded_timed_or_run(kernel):
    kernel.cells(
        "open('mine.py', 'w').write('from math import sqrt; from abc import ABC; CFG = {}');",
        BEGIN,
        "import importlib, mine\nfrom mine import CFG\nimportlib.reload(mine);",
        "%time from math import e",
        "%run mine.py",
        "from gettext import gettext as _",
        "try:\n    from math import table\nexcept ImportError:\n    table = [1]",
        END,
    )
    assert kernel.has("CFG", "e", "sqrt", "ABC", "table") == ["CFG", "e", "sqrt", "ABC"]
    assert kernel["_('a')"] == "a"


def test_the_report_says_what_a_kept_object_still_needs(kernel):
    kernel.cells(BEGIN, "def scale(): pass\nclass Net:\n    def run(self): return scale()")
    kernel.cells("model, other = Net(), 1", "%reclaim keep model")
    assert "uses Net, scale: keep them too" in kernel.run(f"{END} --dry-run").text


@pytest.mark.slow
@pytest.mark.parametrize("going_back", ["%reclaim end", "%reclaim rollback {number}"])
def test_an_older_function_that_was_first_compiled_since(start_kernel, going_back):
    kernel = start_kernel()
    kernel.run("import torch\nf = torch.compile(lambda x: x + 1, backend='eager')")
    number = kernel.run("%reclaim begin").number
    kernel.run("y = f(torch.ones(1))")
    assert "__compiled" not in kernel.run(going_back.format(number=number)).text
    assert kernel["f(torch.ones(1)).item()"] == 2
