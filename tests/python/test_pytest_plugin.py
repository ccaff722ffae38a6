"""The plugin, in pytest processes of its own."""

import re

import pytest

from harness import MIB, ROOT
from inner_pytest import PRELUDE, assert_as_named, run, saved

LIMITS = """
@mark.memory_limit(host="40M")
def test_under():
    take(30)

@mark.memory_limit(host="40M")
def test_bad_spike():
    take(60)

@mark.memory_limit("40M")
@mark.parametrize("mib", [1, 60], ids=["small", "bad"])
def test_cases(mib):
    take(mib)

@pytest.fixture
def data():
    return take(60)

@mark.memory_limit(host=10 << 20, gpu="1G")
def test_fixtures_come_before_the_start(data):
    pass

def test_bad_and_leaves_a_traceback():
    held = [take(100)]
    held.append(held)
    assert not held[0][0]

@mark.memory_limit(host="40M")
def test_bad_though_the_traceback_could_hide_it():
    import gc
    gc.collect()
    take(60)

@mark.memory_limit(host="5M")
def test_not_charged_for_the_traceback():
    pass

def test_leaves_free_heap():
    global pin
    blocks = [b"x" * 50_000 for _ in range(1500)]
    pin = blocks[-1]

@mark.memory_limit(host="40M")
def test_bad_though_it_reuses_the_heap():
    [b"x" * 50_000 for _ in range(1200)]

@mark.memory_limit(host="1M")
def test_bad_by_itself():
    take(20)
    raise KeyError("its own")

@mark.asyncio
@mark.memory_limit(host="40M")
async def test_bad_async():
    await asyncio.sleep(0)
    take(60)

sizes = [60, 1]
@mark.flaky(reruns=1)
@mark.memory_limit(host="40M")
def test_passes_when_rerun():
    take(sizes.pop(0))

@mark.memory_limit(host="40M")
class TestUnit(unittest.TestCase):
    def test_bad(self):
        take(60)
    @mark.memory_limit(host="90%")
    def test_own_marker(self):
        take(60)
    @mark.memory_limit(gpu="1G")
    def test_bad_under_a_marker_for_the_other_pool(self):
        take(60)

@mark.memory_limit(host=200)
def test_bad_unit(): pass
@mark.memory_limit(ram="1G")
def test_bad_name(): pass
@mark.memory_limit(gpu="lots")
def test_bad_size(): pass
@mark.memory_limit
def test_bad_bare(): pass
"""
OTHERS = ("pytest_asyncio.plugin", "pytest_rerunfailures")


def test_limits(tmp_path):
    result = run(tmp_path, source=LIMITS, plugins=OTHERS)
    assert_as_named(result, 20)
    assert re.fullmatch(
        r"RAM peaked at \+\d\d MiB, which is \d\d MiB over the limit of 40 MiB",
        result.failure("test_bad_spike"),
    )
    assert "KeyError" in result.text and "limit of 1.0 MiB" not in result.text
    assert "host can't be 200" in result.failure("test_bad_unit")
    assert "takes only host, gpu" in result.failure("test_bad_name")
    assert "gpu can't be 'lots'" in result.failure("test_bad_size")
    assert "give a limit" in result.failure("test_bad_bare")


LEAKS = """
pytestmark = mark.no_leaks(max_calls=200)
kept, ends = [], []

@pytest.fixture(scope="session")
def store(request):
    return {"rows": []}

@pytest.fixture
def fresh(store):
    return []

def test_fixtures_are_fresh(fresh, tmp_path, monkeypatch, caplog, capsys, recwarn, record_property):
    fresh.append(1)
    (tmp_path / "new").mkdir()
    monkeypatch.setenv("SOME", "value")
    record_property("some", "value")
    print("out")
    logging.warning("log")
    warnings.warn("old", DeprecationWarning)
    assert (fresh, caplog.messages, len(recwarn)) == ([1], ["log"], 1)
    assert capsys.readouterr().out == "out\\n"

def test_noisy():
    print("said once", "x" * 1000)
    os.write(2, b"written once")
    logging.warning("logged once")
    warnings.warn("warned once", DeprecationWarning)

def test_bad_global():
    kept.append({"a": 1})

def test_bad_wide_fixture(store):
    store["rows"].append(bytes(1000))

def test_bad_native():
    ctypes.CDLL("libc.so.6").malloc(5000)

@mark.asyncio
async def test_async():
    await asyncio.gather(asyncio.sleep(0), asyncio.sleep(0))

@mark.asyncio
async def test_bad_async():
    kept.append(asyncio.ensure_future(asyncio.sleep(0)))
    await kept[-1]

class TestPlain:
    def test_self_is_fresh(self):
        assert not vars(self)
        self.data = bytes(1000)

class TestUnit(unittest.TestCase):
    def setUp(self):
        self.items = []
    def test_subtests(self):
        for i in range(2):
            with self.subTest(i):
                self.items.append(i)
    def test_bad_second_time(self):
        ends.append(1)
        self.assertLess(len(ends), 3)

@mark.no_leaks(calls=3)
def test_bad_argument(): pass
"""


def test_no_leaks(tmp_path):
    result = run(tmp_path, source=LEAKS, plugins=OTHERS)
    assert_as_named(result, 11)
    assert result.failure("test_bad_global").startswith("the test leaks memory, held by kept\n")
    assert "held by store['rows']" in result.failure("test_bad_wide_fixture")
    assert "in native code" in result.failure("test_bad_native")
    assert "held by kept" in result.failure("test_bad_async")
    assert "this was call 3 of a check" in result.text
    assert "takes only warmup, max_calls, max_seconds" in result.text
    assert [result.text.count(f"{verb} once") for verb in ("said", "written", "logged")] == [1] * 3
    assert "2 subtests passed" in result.text or "subtests" not in result.text.splitlines()[-1]


def test_unused_it_loads_nothing_and_changes_nothing(tmp_path):
    source = """
    def test_it(request):
        ours = sorted(name for name in sys.modules if name.startswith("reclaim"))
        assert ours == ["reclaim", "reclaim.pytest_plugin"]
        assert len(os.listdir("/proc/self/task")) == 1
    """
    result = run(tmp_path, source=source)
    assert result.status == 0 and "reclaim" not in result.text, result.text


SUITE = """
cache = []
def test_b():
    take(int(os.environ.get("B", 40)))
@mark.parametrize("word", ["é"])
def test_a(word):
    take(int(os.environ.get("A", 0)))
def test_c():
    if os.environ.get("FIRST") and not cache:
        cache.append(take(20))
def test_bad():
    assert False
if os.environ.get("NEW"):
    def test_new(): take(30)
else:
    def test_old(): pass
"""


def test_baselines(tmp_path):
    base = tmp_path / "deep/base.json"
    assert "4 recorded" in run(tmp_path, "--reclaim-save", base, source=SUITE).text
    first, names = base.read_text(), [name.partition("::")[2] for name in saved(base)]
    assert names == [r"test_a[\xe9]", "test_b", "test_c", "test_old"]
    assert abs(saved(base)["test_a.py::test_b"]["host_peak_bytes"] - 40 * MIB) < 2 * MIB
    assert len(first.splitlines()) == len(names) + 6

    run(tmp_path, "--reclaim-save", base, "-k", "test_b or test_c")
    assert base.read_text() == first  # neither noise nor a part of the suite changes a line

    changes = {"A": "10", "B": "42", "NEW": "1", "FIRST": "1"}
    result = run(tmp_path, "--reclaim-baseline", base, env=changes)
    assert [name for name, outcome in result.outcomes.items() if outcome == "FAILED"] == [
        r"test_a[\xe9]",
        "test_bad",
    ]
    assert "the RAM peak grew from" in result.text
    assert "1 new, so not compared:\n  test_a.py::test_new\n" in result.text
    assert "1 missing from the suite:\n  test_a.py::test_old\n" in result.text
    assert "but not in a second:\n  test_a.py::test_c\n" in result.text


@pytest.mark.slow
@pytest.mark.parametrize(("tolerance", "status"), [("10%", 1), ("50%", 0), ("15M", 0), ("10", 4)])
def test_the_tolerance(tmp_path, tolerance, status):
    base = ROOT / "tests/fixtures/baseline-1.json"
    options = (f"--reclaim-baseline={base}", "--reclaim-tolerance", tolerance, "test_a.py::test_b")
    assert run(tmp_path, *options, source=SUITE, env={"B": "50"}).status == status


def test_under_xdist(tmp_path):
    base, options = tmp_path / "base.json", ("-n", "2", "--reruns", "1")
    plugins = ("xdist.plugin", *OTHERS)
    (tmp_path / "test_a.py").write_text(PRELUDE + SUITE)
    base.write_text((ROOT / "tests/fixtures/baseline-1.json").read_text())
    both = ("--reclaim-baseline", base, "--reclaim-save", base)
    result = run(tmp_path, *options, *both, plugins=plugins, env={"B": "60", "NEW": "1"})
    assert result.outcomes["test_b"] == "FAILED" and "from 40 MiB to" in result.text
    assert "1 missing from the suite" in result.text
    tests = {name.partition("::")[2]: peaks for name, peaks in saved(base).items()}
    assert list(tests) == [r"test_a[\xe9]", "test_b", "test_c", "test_new"]
    assert tests["test_b"]["host_peak_bytes"] == 40 * MIB  # a failure is not recorded


def test_a_file_that_is_no_baseline_is_never_overwritten(tmp_path):
    (tmp_path / "notes.json").write_text('{"my": "data"}')
    result = run(tmp_path, "--reclaim-save", "notes.json", source=SUITE)
    assert result.status == 4 and "is not a baseline" in result.text
    assert (tmp_path / "notes.json").read_text() == '{"my": "data"}'


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-20], "can't read"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "upgrade"),
        (lambda text: text.replace("41943040", '"40M"'), "test_b needs host_peak_bytes"),
        (lambda text: None, "Record it with --reclaim-save"),
    ],
)
def test_a_damaged_baseline_names_the_cause(tmp_path, change, cause):
    from reclaim._testing import peaks

    text = change((ROOT / "tests/fixtures/baseline-1.json").read_text())
    if text:
        (tmp_path / "base.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        peaks.read(tmp_path / "base.json")


@pytest.mark.slow
def test_the_manuals_example(tmp_path):
    manual = (ROOT / "docs/testing.md").read_text() + (ROOT / "docs/formats.md").read_text()
    source, sample = re.findall(r"```(?:python|json)\n(.*?)```", manual, re.S)
    (tmp_path / "base.json").write_text(sample)
    assert_as_named(run(tmp_path, "--reclaim-baseline=base.json", source=source), 3)
