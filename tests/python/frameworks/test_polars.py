import shutil
import subprocess
import sys

import pytest

import framework_checks as check
from harness import MIB, python
from ram_checks import assert_shared, assert_true_to_deletion, rows

pytestmark = pytest.mark.frameworks

ROWS = "pl.int_range(12_000_000)"
FRAME = f"pl.select(n={ROWS}, m={ROWS} * 2)"  # 183 MiB

CASES = {
    "a frame": f"x = {FRAME}",
    "its first rows": f"x = {FRAME}.head(3)",
    "a slice of a column": f"x = {FRAME}['m'][500_000:500_003]",
    "strings": "x = pl.select(pl.int_range(5_000_000).cast(str) + 'a long enough ending')",
    "nulls and booleans": f"x = pl.select(n=pl.when({ROWS} % 3 > 0).then({ROWS}), b={ROWS} > 5)",
    "lists and structs": f"x = {FRAME}.select(l=pl.concat_list('n', 'm'), s=pl.struct('n', 'm'))",
    "categories, times and decimals": f"x = pl.select(({ROWS} % 9).cast(str).cast(pl.Categorical),"
    f"t={ROWS}.cast(pl.Datetime), d={ROWS}.cast(pl.Decimal(20, 2)))",
    "one chunk many times": f"x = pl.concat([{FRAME}] * 5, rechunk=False)",
    "a constant column": f"x = {FRAME}.with_columns(c=pl.lit(1.5))",
    "over NumPy": "x = pl.Series(np.ones(10_000_000))",
    "NumPy over it": f"x = {FRAME}['n']\nx = x, x.to_numpy()",
    "a column of its own beside shared ones": f"a = {FRAME}\nx = a.with_columns(k=pl.col('n') + 1)",
    "a subclass": f"class Own(pl.DataFrame):\n    to_series = None\nx = Own({FRAME})",
    "beside objects": f"x = {FRAME}, pl.Series([object()], dtype=pl.Object), pl.DataFrame()",
}


@pytest.fixture
def kernel(shared_kernel):
    return check.fresh(shared_kernel, "import polars as pl")


@pytest.mark.parametrize("case", CASES)
def test_top(kernel, case):
    assert_true_to_deletion(kernel, CASES[case])


def test_frames_that_share_columns(kernel):
    assert_shared(kernel, f"a = {FRAME}\nb = a.select('m', 'n').tail(5)")


@pytest.mark.parametrize("case", ["a frame", "strings", "lists and structs"])
def test_it_comes_back_at_once(kernel, case):
    check.assert_comes_back(kernel, CASES[case])


def test_what_is_left_in_an_older_name_is_named(kernel):
    kernel.cells("older = {}", "exp = reclaim.Experiment()", f"older['f'] = {FRAME}")
    kernel.run("left = exp.finish().survivors[0]")
    assert kernel["left.path"] == "older['f']"
    assert kernel["left.host"] == pytest.approx(192e6, rel=0.05)
    assert kernel["[row.path for row in reclaim.why(older['f'])]"] == ["older['f']"]


def test_looking_makes_no_constant_column(kernel):
    kernel.run("x = pl.select(pl.repeat(1.5, 100_000_000))\nreclaim.top();")
    kernel.run("with reclaim.measure() as m:\n    reclaim.top()")
    assert kernel["m.host.peak"] < 100 * MIB


def test_top_without_the_private_list_of_columns(kernel):
    kernel.run("private = pl._plr.PyDataFrame._to_metadata\n" + CASES["a constant column"])
    kernel.run("del pl._plr.PyDataFrame._to_metadata")
    claimed = rows(kernel)["x"]
    kernel.run("pl._plr.PyDataFrame._to_metadata = private")
    assert claimed == pytest.approx(192e6, rel=0.05)


def test_a_build_without_symbols_is_reported(tmp_path):
    """Its allocator is told never to give back, so that nothing depends on the time."""
    where = "import _polars_runtime_32 as r; print(r.__path__[0])"
    package = shutil.copytree(python(where).strip(), tmp_path / "_polars_runtime_32")
    subprocess.run(["strip", *package.glob("*.so")], check=True)
    code = f"""
        import polars as pl, reclaim
        with reclaim.Experiment():
            x = {FRAME}
            print(reclaim.top()[0].host)
    """
    env = {"_RJEM_MALLOC_CONF": "dirty_decay_ms:-1,muzzy_decay_ms:-1"}
    stripped, whole = python(code, env, cwd=tmp_path), python(code, env)
    assert int(stripped.split()[0]) == pytest.approx(192e6, rel=0.05)
    assert "isolate=True" in stripped and "isolate=True" not in whole


def test_running_out_of_memory_is_no_error_but_the_end_of_the_process():
    """The manual says so. Should Polars come to raise instead, is_oom must learn the error."""
    code = "import polars as pl; pl.int_range(1 << 44, eager=True)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode < 0 and "memory allocation of" in done.stderr


def test_other_errors(kernel):
    assert not check.judge(kernel, "pl.DataFrame().select('out of memory')")[0]


def test_seed(kernel):
    check.assert_seeded(kernel, "pl.Series(range(50)).shuffle().to_list()")


def test_going_back_says_that_its_generator_is_not_reset(kernel):
    number = kernel.run("pass").number
    assert "random numbers of Polars" in kernel.run(f"%reclaim rollback {number}").text
    assert kernel["reclaim.checkpoint('none').unreset"] == ["Polars"]


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        ("x[1, 'n'] = 7", ["x"]),
        ("s[1] = 7", ["s"]),
        ("x.columns = ['a', 'b', 'c']", ["x"]),
        ("x.extend(x.clone());", ["x"]),
        ("x.describe(), x.sort('n'), repr(x), s.sum(), s.to_numpy();", []),
    ],
)
def test_rollback_sees_changes(kernel, change, stale):
    setup = "x = pl.DataFrame({'n': [1, 2, None], 't': list('abc'), 'l': [[1]] * 3})\n"
    assert check.stale_after(kernel, setup + "s = pl.Series([1, 2, 3])", change) == stale


def test_checkpoint(kernel):
    setup = "x = pl.DataFrame({'n': [1, None], 'c': pl.Series(['a', 'b'], dtype=pl.Categorical)})"
    check.assert_checkpoint_keeps(kernel, setup, "x.rows(), str(x.schema)")
