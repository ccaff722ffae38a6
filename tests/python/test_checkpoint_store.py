"""Checkpoints on disk: kills, full disks, damage, other kernels, and the stored format."""

import contextlib
import errno
import mmap
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading

import pytest
import xxhash

import reclaim
from harness import MIB, ROOT, TIMEOUT
from reclaim._checkpoint import folder as store_folder


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("RECLAIM_DIR", str(tmp_path / "store"))
    monkeypatch.setattr(store_folder, "QUIET_SECONDS", 3600)
    return tmp_path / "store/checkpoints"


def data(seed, mib=5):
    return random.Random(seed).randbytes(mib * MIB)


def call(function, names, name, **options):
    """From a program whose globals are `names`."""
    names.setdefault("__name__", "__main__")
    return eval("lambda f, n, o: f(n, **o)", names)(function, name, options)


def save(name, **names):
    return call(reclaim.checkpoint, names, name)


def load(name):
    names = {}
    call(reclaim.restore, names, name)
    return {key: value for key, value in names.items() if not key.startswith("__")}


def chunks(store):
    return sorted(
        (p for p in (store / "chunks").iterdir() if p.name != "lock"), key=os.path.getsize
    )


def start(code):
    command = [sys.executable, "-c", f"import random, reclaim\n{code}"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


# Stops in mid-save, once that many chunks are written, until it reads a line.
PAUSED = """
import reclaim._checkpoint.folder as folder
count = iter(range({chunks}, -999, -1))
folder.Progress.advance = lambda *a: next(count) or (print(flush=True), input())
x = random.Random(2).randbytes(12 << 20)
reclaim.checkpoint({name!r})
"""


def test_deleting_frees_what_no_other_checkpoint_needs(store):
    shared = data(1)
    assert save("a", x=shared, y=data(2)).bytes_written > 10 * MIB
    assert save("b", other_name=shared).bytes_written < MIB // 16
    listed = reclaim.checkpoints()
    assert [(row.name, row.saved, row.size // MIB) for row in listed] == [
        ("a", ["x", "y"], 10),
        ("b", ["other_name"], 5),
    ]
    (store / "chunks/notes.txt").write_text("not ours")
    assert reclaim.delete_checkpoint("a").bytes_freed // MIB == 5
    assert load("b") == {"other_name": shared}
    reclaim.delete_checkpoint("b")
    assert [path.name for path in chunks(store)] == ["notes.txt"] and not reclaim.checkpoints()


def test_replacing_frees_the_old_one(store):
    save("a", x=data(1))
    save("a", x=data(2))
    assert sum(map(os.path.getsize, chunks(store))) // MIB == 5 and load("a") == {"x": data(2)}


@pytest.mark.parametrize("written", [1, 4])
def test_a_kill_in_mid_save_leaves_the_earlier_one_whole(store, written):
    save("a", x=data(1))
    with start(PAUSED.format(chunks=written, name="a")) as other:
        assert other.stdout.readline() == "\n"
        other.send_signal(signal.SIGKILL)
    assert load("a") == {"x": data(1)} and len(reclaim.checkpoints()) == 1
    assert any(path.suffix == ".draft" for path in chunks(store))
    save("b")
    assert sum(map(os.path.getsize, chunks(store))) // MIB == 5


def test_an_interrupt_leaves_nothing_behind(store, monkeypatch):
    save("a", x=data(1))
    before = chunks(store)

    def interrupt(self, count):
        if count > MIB:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store_folder.Progress, "advance", interrupt)
        save("a", x=data(2))
    assert chunks(store) == before and load("a") == {"x": data(1)}


@pytest.mark.parametrize("value", [lambda: data(2), lambda: [data(2, 1).hex()]])
def test_a_full_disk_is_an_error_and_not_a_skipped_name(store, value):
    save("a", x=data(1))
    before, limits = chunks(store), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, limits[1]))
    try:
        with pytest.raises(reclaim.UsageError, match=r"can't save 'a'.*File too large") as caught:
            save("a", x=value())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG and isinstance(caught.value, OSError)
    assert chunks(store) == before and load("a") == {"x": data(1)}


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


class Tripwire:
    def __reduce__(self):
        return os.mkdir, (os.environ["RECLAIM_DIR"] + "/ran",)


@pytest.mark.parametrize("free_first", [False, True])
@pytest.mark.parametrize("damage", [flip, halve, os.remove])
def test_damage_to_any_file_is_refused_before_anything_runs(store, damage, free_first):
    save("a", first=Tripwire(), x=data(1, 1), y=[1])
    for path in [*chunks(store), store / "a.reclaim"]:
        whole, names = path.read_bytes(), {"x": 1, "later": 2}
        damage(path)
        with pytest.raises(reclaim.UsageError, match=r"damaged|no checkpoint"):
            call(reclaim.restore, names, "a", free_first=free_first)
        assert (names["x"], names["later"]) == (1, 2) and not (store.parent / "ran").exists()
        path.write_bytes(whole)
    assert load("a")["y"] == [1] and (store.parent / "ran").exists()


def uncache(paths):
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def is_cached(path):
    with path.open("rb") as file, contextlib.suppress(BlockingIOError):
        return os.preadv(file.fileno(), [bytearray(1)], 0, os.RWF_NOWAIT) == 1
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reads past its cache")
def test_a_large_one_is_read_past_the_cache_and_still_checked(store):
    saved = {"a": data(1, 41) + b"odd", "b": data(2, 60)}
    save("large", **saved)
    uncache(chunks(store))
    assert load("large") == saved

    flip(max(chunks(store), key=lambda path: (path.stat().st_size, path.stat().st_mtime_ns)))
    uncache(chunks(store))
    with pytest.raises(reclaim.UsageError, match="has changed"):
        load("large")

    kind = subprocess.check_output(["stat", "-f", "-c", "%T", store], text=True).strip()
    if kind not in ("ext2/ext3", "xfs") or not can_have_huge_pages():
        pytest.skip(f"this takes huge pages and a local disk, and the folder is on {kind}")
    if not hasattr(os, "RWF_NOWAIT"):
        pytest.skip("this build of Python can't ask what is in the cache")
    assert sum(map(is_cached, chunks(store))) < len(chunks(store)) / 2


def can_have_huge_pages():
    with mmap.mmap(-1, 8 * MIB, mmap.MAP_PRIVATE) as pages:
        pages.write(bytes(len(pages)))
        try:
            pages.madvise(25)  # MADV_COLLAPSE
        except OSError:
            return False
    return True


def test_saving_mends_a_damaged_chunk(store):
    save("a", x=data(1))
    flip(chunks(store)[-1])
    assert save("b", x=data(1)).bytes_written // MIB == 4
    assert load("a") == load("b") == {"x": data(1)}


def test_a_damaged_index_is_listed_and_can_be_deleted(store):
    save("a", x=data(1))
    (store / "a.reclaim").write_bytes(b"\xff\0")
    assert "damaged" in reclaim.checkpoints()[0].problem and "damaged" in repr(
        reclaim.checkpoints()
    )
    assert reclaim.delete_checkpoint("a").bytes_freed >= 5 * MIB


def test_a_newer_format_is_refused_and_its_data_is_kept(store):
    save("new", x=data(1))
    (store / "new.reclaim").write_text("reclaim checkpoint 2\nanything\n")
    with pytest.raises(reclaim.UsageError, match="newer format 2"):
        load("new")
    save("old")
    assert "newer format" in reclaim.delete_checkpoint("old").postponed
    assert sum(map(os.path.getsize, chunks(store))) > 5 * MIB


@pytest.mark.parametrize(
    "name", ["", ".", "..", "../x", "/tmp/x", "a/b", "a\\b", "a\0b", "a\n", "é" * 101, None, 7]
)
def test_a_name_cannot_lead_outside_the_folder(store, name):
    for function in (reclaim.checkpoint, reclaim.restore):
        with pytest.raises(reclaim.UsageError, match="name"):
            call(function, {}, name)
    with pytest.raises(reclaim.UsageError, match="name"):
        reclaim.delete_checkpoint(name)
    assert not store.parent.exists()


def test_a_link_in_the_folder_is_replaced_and_not_followed(store, tmp_path):
    save("größe 1")
    (tmp_path / "thesis").write_text("precious")
    (store / "a.reclaim").symlink_to(tmp_path / "thesis")
    save("a", x=1)
    assert (tmp_path / "thesis").read_text() == "precious" and load("a") == {"x": 1}
    assert [row.name for row in reclaim.checkpoints()] == ["größe 1", "a"]


def test_a_folder_that_cannot_be_made_is_named(store):
    store.parent.write_text("a file")
    with pytest.raises(reclaim.UsageError, match="checkpoints can't be made: Not a directory"):
        save("a")


def test_a_sweep_spares_what_another_kernel_is_saving(store):
    save("a", x=data(2, 12))
    with start(PAUSED.format(chunks=3, name="b")) as other:  # it has found a's chunks by then
        assert other.stdout.readline() == "\n"
        save("a", x=1)
        other.communicate("\n", TIMEOUT)
    assert other.returncode == 0 and load("b")["x"] == data(2, 12)


def test_kernels_save_restore_and_delete_side_by_side():
    code = """
def work():
    global x
    for turn in range(8):
        x = random.Random(turn % 3).randbytes(1 << 20)
        reclaim.checkpoint("{0}"); reclaim.checkpoint("both")
        x = None; reclaim.restore("{0}")
        assert x == random.Random(turn % 3).randbytes(1 << 20)
        reclaim.delete_checkpoint("{0}"); reclaim.restore("both")
work()
"""
    with start(code.format("a")) as one, start(code.format("b")) as two:
        assert (one.wait(TIMEOUT), two.wait(TIMEOUT)) == (0, 0)


def test_a_thread_that_writes_meanwhile_damages_nothing(store):
    buffer, stop = bytearray(data(1, 16)), threading.Event()

    def scribble():
        while not stop.wait(0):
            buffer[:: MIB // 4] = os.urandom(64)

    thread = threading.Thread(target=scribble)
    thread.start()
    try:
        save("a", x=buffer)
    finally:
        stop.set()
        thread.join()
    assert all(xxhash.xxh3_128_hexdigest(p.read_bytes()) == p.name for p in chunks(store))


@pytest.mark.slow
def test_format_1_still_opens(store):
    shutil.copytree(ROOT / "tests/fixtures/checkpoint-1", store)
    code = """
result = reclaim.restore("sample", partial=True)
import sys
assert items == [1, "two", {"three": 3.0}] and alias is items and random.random() == expected
array[1] = 9
assert view.tolist() == [9, 3] and tensor.tolist() == [0, 9, 2, 3] and weight.grad.tolist() == [2]
frame.iloc[0, 0] = 5
assert column.tolist() == [1, 2] and frame["s"].tolist() == ["a", "b"]
if sys.version_info[:2] == (3, 11):
    assert point.scaled() == 6 and type(point) is Point
else:
    assert "need Python 3.11" in result.skipped["point"]
"""
    with start(code) as other:
        assert other.wait(TIMEOUT) == 0
