"""What saving and restoring do to a running notebook, also when they fail."""

import html
import re
import textwrap

import pytest

from harness import MIB, ROOT, python


@pytest.fixture(scope="module")
def shared_kernel(start_kernel):
    return start_kernel({"RECLAIM_DIR": ""})


def test_later_names_go_and_skipped_ones_stay(kernel):
    kernel.run("""
        import sqlite3, threading, types
        good = [1]
        numbers = (n for n in range(9))
        lock, db, file = threading.Lock(), sqlite3.connect(":memory:"), open("notes", "w")
        trainer = types.SimpleNamespace(good=good, parts={"log": [lock]})
        twin, after = [trainer], [good]
        deep = None
        for _i in range(50_000): deep = [deep]
    """)
    text = kernel.run("%reclaim checkpoint mixed").text
    assert "trainer: trainer.parts['log'][0] is a _thread.lock" in text
    assert "numbers: it is a generator" in text and "file: it is a file handle" in text
    assert "deep: it is nested too deeply" in text
    kernel.run("later = 1; good = 2; import json; next(numbers); del db")
    assert "would delete   json, later" in kernel.run("%reclaim restore mixed --dry-run").text
    assert kernel["later, good"] == (1, 2)
    kernel.run("result = reclaim.restore('mixed')")
    skipped = ["db", "deep", "file", "lock", "numbers", "trainer", "twin"]
    assert kernel["list(result.skipped), result.deleted"] == (skipped, ["json", "later"])
    assert kernel["good, after[0] is good, next(numbers), file.closed"] == ([1], True, 1, False)
    assert kernel.has("later", "json", "db", "In", "Out", "get_ipython") == [
        "In",
        "Out",
        "get_ipython",
    ]


def test_ipythons_own_names_are_left_alone(kernel):
    kernel.cells("x = 1", "41", "%reclaim checkpoint plain", "42", "%reclaim restore plain")
    assert kernel["reclaim.checkpoints()[-1].saved"] == ["np", "reclaim", "x"]
    assert kernel.cells("43", "print(_, __)").text == "43 42\n"


def test_the_names_that_compiled_code_needs_are_left_alone(kernel):
    kernel.cells("%reclaim checkpoint plain", "__compiled_fn_3_eed5 = __import_torch = 1")
    assert kernel["reclaim.restore('plain').deleted"] == []


def test_the_old_state_is_freed_though_an_output_and_a_traceback_hold_it(kernel):
    kernel.cells("a = b = 0", "%reclaim checkpoint small")
    before = kernel.resident()
    kernel.cells("a, b = np.ones(100 << 17), np.ones(100 << 17)", "a", "#!\n(lambda x: 1 / 0)(b)")
    assert "dropped   Out[" in kernel.run("%reclaim restore small").text
    assert kernel.resident() - before < 30 * MIB


def test_saving_keeps_nothing_alive(kernel):
    kernel.run("""
        import gc, threading, weakref
        a = np.ones(9); b = [a, threading.Lock()]; seen = []
        gc.disable()
        result = reclaim.checkpoint("plain")
        watch = weakref.ref(a)
        del a, b
        gc.enable()
        assert watch() is None
    """)


def test_experiments_stay_open_and_own_what_is_restored_into_them(kernel):
    kernel.cells("outer = reclaim.Experiment('outer')", "x = 1", "%reclaim checkpoint inside")
    kernel.cells("inner = reclaim.Experiment('inner')", "x = y = 2", "%reclaim restore inside")
    assert kernel["outer.report, inner.report, x"] == (None, None, 1) and not kernel.has("y")
    kernel.run("outer.finish()")
    assert not kernel.has("x")
    kernel.cells("%reclaim begin again", "%reclaim restore inside", "%reclaim end")
    assert not kernel.has("x")


FRAGILE = """
import os, random
class Box:
    kind = "saved"
    def __setstate__(self, state):
        log.append(random.random())
        if os.path.exists("fail"): raise {}
        vars(self).update(state)
log, shared, box = [], [1], Box()
box.shared, box.ring = shared, [box]
ring, plain = box.ring, [shared]
"""


@pytest.mark.parametrize("error", ["ValueError('no')", "MemoryError", "KeyboardInterrupt"])
def test_a_restore_that_fails_changes_nothing(kernel, error):
    kernel.cells(FRAGILE.format(error), "%reclaim checkpoint fragile")
    kernel.run("Box.kind = 'live'; later = 1; del shared; open('fail', 'w').close()")
    state = "[(k, id(v)) for k, v in globals().items() if k[0] != '_'], random.getstate(), log"
    before = kernel[state]
    text = kernel.run("%reclaim restore fragile", fails=True).text
    assert kernel[state] == before and kernel["Box.kind"] == "live"
    assert ("--free-first" in text) == (error == "MemoryError")
    if error.startswith("Value"):
        assert "box (ValueError: no), ring (ValueError: no). Nothing was changed." in text
        kernel.run("old = box; result = reclaim.restore('fragile', partial=True)")
        assert kernel["list(result.skipped), plain[0] is shared"] == (["box", "ring"], True)
        assert kernel["Box.kind, box.kind"] == ("saved", "live")
    kernel.run("os.remove('fail')")


def test_a_missing_module_is_named_and_the_rest_can_be_had(kernel, tmp_path):
    (tmp_path / "mine.py").write_text("class Thing: pass")
    kernel.run(f"import sys; sys.path.append({str(tmp_path)!r}); import mine")
    kernel.run("things = np.array([mine.Thing()]); f = lambda x=mine: 0; n = np.ones(2)")
    kernel.run("%reclaim checkpoint modules")
    kernel.cells("del sys.path[-1], sys.modules['mine']", "%reset -f")
    (tmp_path / "mine.py").rename(tmp_path / "away")
    assert "No module named 'mine'" in kernel.run("%reclaim restore modules", fails=True).text
    assert str(tmp_path) not in kernel["__import__('sys').path"]
    kernel.run("%reclaim restore modules --partial")
    assert kernel.has("mine", "things", "f", "n") == ["n"]
    (tmp_path / "away").rename(tmp_path / "mine.py")
    kernel.cells("%reclaim restore modules", "assert type(things[0]) is mine.Thing")


def test_no_file_is_changed(kernel, tmp_path):
    kernel.run(f"""
        import dbm.dumb, os, shelve, tempfile
        at = {str(tmp_path)!r} + "/"
        class Reopens:
            def __init__(self, name, mode):
                self.path, self.mode = at + name, mode
                with open(self.path, "w") as file: file.write("precious")
            def __setstate__(self, state):
                vars(self).update(state)
                open(self.path, self.mode).close()
        class Tidy(Reopens):
            def __del__(self, remove=os.remove): remove(self.path)
        class Careless(Reopens):
            def __getstate__(self): open(self.path, "w")
        class Scratch:
            def __getstate__(self):
                with tempfile.TemporaryDirectory() as own:
                    for _ in "12": open(own + "/x", "w").close()
                return 1
            def __setstate__(self, state): self.__getstate__()
        emptier, appender, tidy = Reopens("w", "w"), Reopens("a", "a"), Tidy("t", "r")
        careless, scratch = Careless("c", "r"), Scratch()
        mapped = np.memmap(at + "map", "u1", "w+", shape=9); part = mapped[3:]
        private = np.memmap(at + "map", "u1", "c"); private[0] = 5
        reading = open(at + "a"); reading.read(3)
        shelf = shelve.Shelf(dbm.dumb.open(at + "shelf"))
        temporary = tempfile.TemporaryDirectory(dir=at)
        result = reclaim.checkpoint("files")
        mapped[3] = shelf["k"] = private[0] = 7; shelf.sync()
    """)
    assert kernel["list(result.skipped)"] == ["careless", "reading", "shelf", "temporary"]

    def files():
        return {path.name: path.is_dir() or path.read_bytes() for path in tmp_path.iterdir()}

    before = files()
    assert [before[name] for name in "watc"] == [b"precious"] * 4
    kernel.run("result = reclaim.restore('files')")
    assert files() == before
    assert kernel["result.skipped['emptier']"] == f"its code would overwrite {tmp_path}/w"
    assert kernel["{'appender', 'scratch', 'tidy'} <= set(result.restored)"]
    assert kernel["reading.read(), int(part[0]), int(private[0])"] == ("cious", 7, 5)
    (tmp_path / "map").write_bytes(b"1")
    assert "is shorter than" in kernel.run("%reclaim restore files", fails=True).text
    assert (tmp_path / "map").read_bytes() == b"1"


def test_an_object_that_is_replaced_still_writes_its_last_data(kernel):
    kernel.cells("import dbm.dumb; db = None", "%reclaim checkpoint closed")
    kernel.cells("db = dbm.dumb.open('db'); db['k'] = 'a'; db.sync(); db['k'] = 'longer'")
    kernel.run("%reclaim restore closed")
    assert kernel["db, dbm.dumb.open('db', 'r')['k']"] == (None, b"longer")


def test_what_does_not_fit_beside_the_old_state_is_refused_first(kernel):
    kernel.cells("a = np.ones(200 << 17)", "%reclaim checkpoint large", "a[0] = later = 2")
    with_guard = f"reclaim.guard({kernel['reclaim.guard(True).use'] + 150 * MIB})"
    text = kernel.run(f"with {with_guard}: reclaim.restore('large')", fails=True).text
    assert "would not fit" in text and "at least 200 MiB of RAM" in text and "free_first" in text
    assert kernel["float(a[0]), later"] == (2, 2)
    kernel.run(f"with {with_guard}: reclaim.restore('large', free_first=True)")
    assert kernel["float(a[0])"] == 1 and not kernel.has("later")


def test_long_saves_show_progress(kernel):
    kernel.run("import reclaim._checkpoint.folder as f; a = np.arange(1 << 21)")
    kernel.run("f.QUIET_SECONDS = f._REFRESH_SECONDS = 0")
    try:
        assert "saving long: 8.0 MiB of 16 MiB, 50%" in kernel.run("%reclaim checkpoint long").text
    finally:
        kernel.run("f.QUIET_SECONDS, f._REFRESH_SECONDS = 3600, 0.25")
    assert "saving" not in kernel.run("%reclaim checkpoint long").text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("checkpoint", "give the checkpoint's name"),
        ("checkpoint a b", "one word too many"),
        ("checkpoint ../up", "can't start with a dot"),
        ("restore nothing", "there is no checkpoint 'nothing'"),
        ("restore plain --force", "there is no option '--force'"),
        ("restore plain --device tpu", "not 'tpu'"),
        ("restore plain --device", "not ''"),
        ("checkpoints --delete plane", "Did you mean 'plain'?"),
        ("checkpoints plain", "one word too many"),
    ],
)
def test_misuse_is_explained(shared_kernel, line, cause):
    shared_kernel.run("import reclaim; globals().pop('a', 0); reclaim.checkpoint('plain');")
    assert cause in shared_kernel.run(f"%reclaim {line}", fails=True).text


def test_names_stay_text_in_a_page(kernel):
    assert "<b>" not in kernel.run("%reclaim checkpoint '<b>x'").html
    page = kernel.run("%reclaim checkpoints").html
    assert "<b>" not in page and "<b>x" in html.unescape(page)
    assert "deleted checkpoint <b>x" in kernel.run("%reclaim checkpoints --delete '<b>x'").text


def test_a_script_saves_and_restores_its_globals(tmp_path):
    save = """
        import reclaim
        def double(): return 2 * x
        def main(): reclaim.checkpoint("script")
        x = 4; main()
    """
    python(save, cwd=tmp_path)
    restore = "from reclaim import restore; y = 1; restore('script'); x += 1\n"
    restore += "print(double(), 'y' in dir())"
    assert python(restore, cwd=tmp_path) == "10 False\n"
    assert (tmp_path / ".reclaim/checkpoints/script.reclaim").exists()


def test_the_manuals_example_runs(kernel):
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/going-back.md").read_text(), re.S):
        kernel.run(textwrap.dedent(code))
    assert kernel["weights.tolist()"] == [1, 1, 1]
