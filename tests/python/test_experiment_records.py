"""exp.log, experiments() and the commands that go with them."""

import re

import numpy as np
import pytest

from harness import MIB, ROOT, python


def test_experiments_are_compared(kernel):
    kernel.cells(
        "%reclaim begin small --seed 7 lr=0.1",
        "loss = 0.5; np.ones(8 << 20).sum()",
        "%reclaim log loss acc=loss/2",
        "#!\n1 / 0",
        "%reclaim end",
        "exp = reclaim.Experiment('<b>', {'lr': 0.01, 'data': __import__('pathlib').Path('a')})",
        "exp.log(loss=np.float32(2), note='first'); np.ones(16 << 20).sum(); exp.log(loss=1);",
    )
    table = "reclaim.experiments()[-2:]"
    assert kernel[
        f"[(e.name, e.params, e.metrics, e.outcome, e.error, e.seed) for e in {table}]"
    ] == [
        ("small", {"lr": 0.1}, {"loss": 0.5, "acc": 0.25}, "ended", "ZeroDivisionError", 7),
        ("<b>", {"lr": 0.01, "data": "a"}, {"loss": 1, "note": "first"}, "open", None, None),
    ]
    peaks = kernel[f"[e.host.peak for e in {table}]"]
    assert peaks == pytest.approx([64 * MIB, 128 * MIB], abs=16 * MIB)
    spikes = kernel["[row['host_peak_bytes'] - row['host_bytes'] for row in exp.rows]"]
    assert spikes == pytest.approx([0, 128 * MIB], abs=16 * MIB)
    assert kernel[f"{table}[0].versions['numpy']"] == np.__version__
    assert re.search(r"metrics +loss=1, note=first", kernel.run("exp.finish()").text)

    shown = kernel.run("%reclaim experiments")
    assert re.search(r"small +0\.1 +0\.5 +0\.25 .* 7 +ended; a cell raised Zero", shown.text)
    assert f"numpy {np.__version__}" in shown.text and "<b>" not in shown.html
    assert "has ended" in kernel.run("exp.log(loss=0)", fails=True).text


def test_plots_are_shown_or_saved(kernel):
    kernel.run("x = np.ones(4 << 20)")
    assert "image/png" in kernel.run("%reclaim plot").kinds
    cells, drawn = kernel[
        "[c.host.end / 2**20 for c in reclaim.cells()], "
        "reclaim.plot().axes[0].lines[0].get_ydata().tolist()"
    ]
    assert drawn == cells
    kernel.run(f"%reclaim plot {ROOT}/tests/fixtures/log-1.csv -o log.svg")
    assert kernel["'<svg' in open('log.svg').read()"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("%reclaim plot none.csv", "No such file"),
        ("%reclaim plot --all", "no option '--all'"),
        ("%reclaim log loss", "no experiment is open"),
        ("%reclaim begin\n%reclaim log nothing", "can't evaluate 'nothing'"),
        ("%reclaim begin\n%reclaim log time=1", "'time' is a column that reclaim fills in"),
    ],
)
def test_misuse_is_explained(kernel, line, cause):
    assert cause in kernel.run(line, fails=True).text


def test_outcomes_and_that_a_record_keeps_nothing_alive():
    printed = python("""
        import contextlib, gc, sys, weakref, numpy as np, reclaim
        from reclaim import _core
        assert "no experiment yet" in repr(reclaim.experiments())
        for error in (MemoryError, KeyError, KeyboardInterrupt, SystemExit):
            with contextlib.suppress(error), reclaim.Experiment(show=False) as exp:
                raise error
        reclaim.Experiment("gone", show=False).cancel()
        value = np.ones(1)
        alive, space = weakref.ref(value), {"reclaim": reclaim, "value": value}
        exec("with reclaim.Experiment(show=False) as e: e.log(loss=value)", space)
        del value, space
        gc.collect()
        assert alive() is None and not _core.any_scope_open()
        print([(e.outcome, e.error) for e in reclaim.experiments()])
    """)
    assert eval(printed) == [
        ("oom", "MemoryError"),
        ("error", "KeyError"),
        ("interrupted", "KeyboardInterrupt"),
        ("ended", None),
        ("cancelled", None),
        ("ended", None),
    ]


def test_many_and_clashing_names_are_all_accounted_for():
    printed = python("""
        import reclaim
        for lr in (1, 2):
            params = {f"p{i}": i for i in range(20)} | {"lr": lr, "outcome": "mine"}
            with reclaim.Experiment(params=params, show=False) as exp:
                exp.log({f"m{i}": i for i in range(20)}, lr=lr / 10)
        print(reclaim.experiments())
        row = reclaim.experiments().to_pandas().iloc[1]
        assert (row.lr, row.metric_lr, row.param_outcome, row.outcome) == (2, 0.2, "mine", "ended")
    """)
    assert re.search(r"name +lr +m0", printed)
    assert re.search(r"all have +p0=0", printed) and re.search(r"not shown +m\d+", printed)


def test_the_callbacks_import_no_framework_until_used():
    python("""
        import sys, reclaim.callbacks
        assert "KerasLog" in dir(reclaim.callbacks) and not hasattr(reclaim.callbacks, "Other")
        assert not {"torch", "keras", "fastai", "lightning", "transformers"} & set(sys.modules)
    """)


def test_the_manuals_examples_run(tmp_path):
    page = (ROOT / "docs/logs.md").read_text().partition("## Callbacks")[0]
    blocks = re.findall(r"```python\n(.*?)```", page, re.S)
    setup = "import reclaim\ntrain = validate = lambda *a: 0.5\n"
    assert "accuracy" in python(setup + "".join(blocks) + "print(rows)", cwd=tmp_path)
    assert (tmp_path / "train.png").exists()
