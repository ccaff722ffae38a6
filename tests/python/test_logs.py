"""Log: what it measures, and that its file survives whatever happens to the run."""

import csv
import datetime
import decimal
import enum
import json
import math
import mmap
import os
import pickle
import signal
import stat
import subprocess
import sys
import threading
import time
import weakref
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import reclaim
from harness import MIB, python
from reclaim._logs.log import Writer

OURS = ["time", "seconds", "cpu_percent", "host_bytes", "host_peak_bytes", "exact"]


@pytest.fixture(params=["train.csv", "train.jsonl"])
def path(request, tmp_path):
    return tmp_path / request.param


def write(path, *rows):
    with reclaim.Log(path) as log:
        for row in rows:
            log.row(row)


def column(path, name):
    return [row.get(name) for row in reclaim.read(path)]


def by_another_reader(path):
    """Strictly: a CSV file is one table, and each line of the other is standard JSON."""
    with open(path, newline="", encoding="utf-8-sig") as file:
        if path.suffix == ".jsonl":
            return [json.loads(line, parse_constant=pytest.fail) for line in file]
        header, *rows = csv.reader(file, strict=True)
    return [dict(zip(header, row, strict=True)) for row in rows]


def spike(size):
    with mmap.mmap(-1, size) as memory:
        for at in range(0, size, mmap.PAGESIZE):
            memory[at] = 1


def test_each_row_has_its_own_exact_peak_and_is_in_the_file_at_once(path):
    before = time.time()
    with reclaim.Log(path) as log:
        for epoch, size in enumerate([96 * MIB, 1, 48 * MIB]):
            spike(size)
            row = log.row(epoch=epoch)
            assert reclaim.read(path)[-1] == row
            assert list(row) == ["epoch", *OURS]
            assert row["host_peak_bytes"] - row["host_bytes"] == pytest.approx(size, abs=8 * MIB)
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
            assert row["host_bytes"] == pytest.approx(resident, abs=8 * MIB)
    assert before - 0.001 <= row["time"] <= time.time() + 0.001
    assert 0 < sum(column(path, "seconds")) <= time.time() - before + 0.01


def test_a_refused_row_leaves_its_stretch_to_the_next_and_restart_drops_it(path):
    with reclaim.Log(path) as log:
        spike(64 * MIB)
        for bad in ({"seconds": 1}, {"": 1}, {"text": "x" * (2 * MIB)}):
            with pytest.raises(reclaim.UsageError):
                log.row(bad)
        kept = log.row()
        spike(64 * MIB)
        log.restart()
        dropped = log.row()
    assert kept["host_peak_bytes"] - kept["host_bytes"] > 56 * MIB
    assert dropped["host_peak_bytes"] - dropped["host_bytes"] < 8 * MIB


def test_sampled_peaks_say_so_and_a_log_starts_no_thread_without_a_gpu(tmp_path):
    code = """
        import os, reclaim
        with reclaim.Log("a.csv") as log:
            print(log.row()["exact"], len(os.listdir("/proc/self/task")))
    """
    assert python(code, {"RECLAIM_HOST_PEAK": "sampled"}, tmp_path).startswith("False")
    if not Path("/proc/driver/nvidia").exists():
        assert python(code, cwd=tmp_path).split()[1] == "1"


TRICKY = [
    *(
        "=cmd|' /C calc'!A0",
        "+1",
        "-x",
        "@SUM(A1)",
        "\t=1",
        "\r=1",
        "'",
        "''a",
        "",
        " ",
        " a",
        "a ",
    ),
    *("007", "1e5", "1,5", "1 000", "1.2.3", "nan", "NaN", "'NaN", "-Infinity", "TRUE", "null"),
    *("[1]", "{}", "[x]", 'a"b', '"', "a,b", "a;b", "a\nb", "a\r\nb", "a\0b", "\x1b[31m", "\\"),
    *("né", "损失", "👩‍💻", "\u2028", "\ufeff", "<script>", "1/2", "10:30"),
    *(None, True, False, 0, -1, 2**63, -(10**30), 0.1, -0.0, 1.0, 1e22, 5e-324, 1.234, 1e308),
    *(math.nan, math.inf, -math.inf, [], [1, [math.nan, "NaN"]], {"a": {"=": None}}),
]


def test_awkward_values_and_names_come_back_the_same(path):
    names = [name for name in TRICKY if isinstance(name, str) and name and "\0" not in name]
    write(path, *({"value": value} for value in TRICKY))
    write(path, dict.fromkeys(names, 1), dict.fromkeys(names, 2))
    rows = reclaim.read(path)
    assert [repr(row["value"]) for row in rows[:-2]] == [repr(value) for value in TRICKY]
    assert [rows[-1][name] for name in names] == [2] * len(names)
    assert len(by_another_reader(path)) == len(rows)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
FIGURES = st.text("0123456789 ,.'eE+-naNif[]{}\"\n\xa0", max_size=8)
VALUES = SCALARS | FIGURES | st.lists(SCALARS | st.lists(FIGURES, max_size=2), max_size=3)


@settings(
    max_examples=30,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
@given(st.lists(st.dictionaries(st.sampled_from("abcde"), VALUES), min_size=1, max_size=8))
def test_any_rows_come_back_the_same(tmp_path_factory, rows):
    for name in ("a.csv", "a.jsonl"):
        path = tmp_path_factory.mktemp("any") / name
        write(path, *rows)
        back = [{key: b[key] for key in a} for a, b in zip(rows, reclaim.read(path), strict=True)]
        assert repr(back) == repr(rows)


def test_no_text_is_a_formula_in_a_spreadsheet_or_markup_on_a_page(tmp_path):
    texts = ["=1+1", "+1", "-1+1", "@A1", "\t=1", "\r=1", " =1", "007", "1/2", "<img src=x>"]
    write(tmp_path / "a.csv", *({"=name": text, "<b>": 1} for text in texts))
    cells = [row["'=name"] for row in by_another_reader(tmp_path / "a.csv")]
    assert cells == [*(f"'{text}" for text in texts[:-1]), texts[-1]]
    html = reclaim.read(tmp_path / "a.csv")._repr_html_()
    assert "<img" not in html and "<b>" not in html and "<img src=x>" in unescape(html)


def test_other_kinds_of_value_become_plain_and_are_not_kept(path):
    array = np.array([[2.5]])
    alive = weakref.ref(array)
    values = [
        *(np.float32(0.1), np.int64(3), np.bool_(True), np.str_("a"), np.longdouble(2), array),
        *(Path("a/b"), datetime.date(2020, 1, 2), decimal.Decimal("1.5"), (np.uint8(1), 2)),
        *(enum.Enum("Split", {"TRAIN": "train"}).TRAIN, "a\udc80"),
    ]
    with reclaim.Log(path) as log:
        for value in values:
            log.row(value=value)
        del array, values
        assert alive() is None
    expected = [float(np.float32(0.1)), 3, True, "a", 2.0, 2.5, "a/b", "2020-01-02", 1.5, [1, 2]]
    assert repr(column(path, "value")) == repr([*expected, "train", "a\\udc80"])


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"time": 1}, "'time' is a column that reclaim fills in"),
        ({"gpu7_peak_bytes": 1}, "'gpu7_peak_bytes' is a column"),
        ({"reclaim_format": 2}, "reserved"),
        ({"loss": np.zeros(3)}, "'loss' has 3 elements"),
        ({"model": object()}, "can't log 'model'"),
        ({"z": np.complex64(1)}, "can't log 'z'"),
        ({"loop": LOOP}, "holds itself"),
        ({1: 1}, "name is text"),
        ({"a\0b": 1}, "NUL"),
        ({"n" * 600: 1}, "512 bytes"),
        ({"many": list(range(200_000))}, "larger than 1 MiB"),
        ({f"c{i}": i for i in range(5000)}, "4096 columns"),
        (0.5, "give each value a name"),
    ],
)
def test_a_bad_row_is_refused_with_the_cause_and_costs_nothing(path, row, cause):
    with reclaim.Log(path) as log:
        log.row(epoch=0)
        with pytest.raises(reclaim.UsageError, match=cause):
            log.row(row)
        log.row(epoch=1, gpu0_name="mine")
    assert [list(row) for row in by_another_reader(path)][1] == ["epoch", "gpu0_name", *OURS]
    assert column(path, "epoch") == [0, 1]


def test_misuse_is_explained(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    for name, cause in [("a.xlsx", ".csv or .jsonl"), ("folder.csv", "Is a directory")]:
        with pytest.raises(reclaim.UsageError, match=cause):
            reclaim.Log(tmp_path / name)
    with pytest.raises(FileNotFoundError, match="folder doesn't exist"):
        reclaim.Log(tmp_path / "no" / "a.csv")
    with pytest.raises(reclaim.UsageError, match="such as"):
        reclaim.Log(3)
    with reclaim.Log(tmp_path / "a.csv") as log:
        with pytest.raises(reclaim.UsageError, match="two values called 'a'"):
            log.row({"a": 1}, a=2)
        with pytest.raises(TypeError, match="Open the same path"):
            pickle.dumps(log)
    log.close()
    with pytest.raises(reclaim.UsageError, match="is closed"):
        log.row()
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "folder.csv"]
    assert reclaim.read(log) == []


def test_widening_keeps_rows_links_permissions_and_an_open_readers_view(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    link.symlink_to(real)
    write(link, {"epoch": 0, "note": 'two\n"lines"'})
    real.chmod(0o640)
    before = real.read_bytes()
    with real.open("rb") as reader:
        write(link, {"epoch": 1, "accuracy": 0.5}, {"note": "x", "epoch": 2})
        assert reader.read() == before
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert sorted(os.listdir(tmp_path)) == ["link.csv", "real.csv"]
    assert list(by_another_reader(real)[0]) == ["epoch", "note", "accuracy", *OURS]
    assert column(real, "note") == ['two\n"lines"', None, "x"]
    assert column(real, "accuracy") == [None, 0.5, None]


@pytest.mark.filterwarnings("error")
def test_a_cut_at_any_byte_costs_only_the_last_line(path):
    notes = ["é", 'a,\n"b"\n', "损"]
    write(path, *({"epoch": epoch, "note": note} for epoch, note in enumerate(notes)))
    whole = path.read_bytes()
    ends = [at + len("true") for at in range(len(whole)) if whole.startswith(b"true", at)]
    ends = [end + (path.suffix == ".jsonl") for end in ends]
    for size in range(len(whole) if len(ends) == 3 else pytest.skip("a peak was not exact")):
        path.write_bytes(whole[:size])
        finished = [epoch for epoch, end in enumerate(ends) if end <= size]
        assert column(path, "epoch") == finished, whole[:size]
        write(path, {"epoch": 9, "new": 1})
        assert column(path, "epoch") == [*finished, 9], whole[:size]
        assert len(by_another_reader(path)) == len(finished) + 1


def test_what_is_cut_off_is_kept_beside_the_log(path):
    write(path, {"epoch": 0})
    path.write_text(path.read_text() + "my own note")
    write(path, {"epoch": 1})
    assert Path(f"{path}.torn").read_text() == "my own note\n"


WIDENING = """
import sys, reclaim
with reclaim.Log(sys.argv[1]) as log:
    for epoch in range(int(sys.argv[3])):
        log.row({"who": sys.argv[2], "epoch": epoch, f"{sys.argv[2]}{epoch // 10}": epoch})
        print(epoch, flush=True)
"""


def start_writer(path, who, rows):
    command = [sys.executable, "-c", WIDENING, path, who, str(rows)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_a_killed_run_keeps_every_finished_epoch(path):
    with start_writer(path, "a", 2000) as child:
        assert "50\n" in child.stdout
        child.send_signal(signal.SIGKILL)
        finished = 51 + child.stdout.read().count("\n")
    epochs = column(path, "epoch")
    assert len(epochs) >= finished and epochs == list(range(len(epochs)))


def test_processes_share_a_file_while_each_widens_it(path):
    children = [start_writer(path, who, 100) for who in "abc"]
    for child in children:
        child.communicate()
        assert child.returncode == 0
    rows = reclaim.read(path)
    assert len(by_another_reader(path)) == 300
    for who in "abc":
        own = [row for row in rows if row["who"] == who]
        assert [row[f"{who}{row['epoch'] // 10}"] for row in own] == list(range(100))


def test_threads_and_forks_share_a_log(path):
    python(f"""
        import os, threading, reclaim
        def rows(who):
            for epoch in range(50):
                log.row({{"who": who, "epoch": epoch, who: 1}})
        with reclaim.Log({str(path)!r}) as log:
            threads = [threading.Thread(target=rows, args=(who,)) for who in "ab"]
            for thread in threads:
                thread.start()
            if not (child := os.fork()):
                rows("c")
                os._exit(0)
            for thread in threads:
                thread.join()
            assert os.waitpid(child, 0)[1] == 0
    """)
    assert sorted(column(path, "who")) == sorted("abc" * 50)
    assert len(by_another_reader(path)) == 150


def test_a_full_disk_is_told_once_and_the_rows_arrive_when_there_is_room(path):
    code = f"""
        import contextlib, io, os, resource, reclaim
        path = {str(path)!r}
        def limit(size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        with contextlib.redirect_stderr(io.StringIO()) as told, reclaim.Log(path) as log:
            log.row(epoch=0)
            limit(size := os.path.getsize(path) + 10)
            log.row(epoch=1)
            log.row(epoch=2, new=1)
            assert os.path.getsize(path) == size - 10
            limit(resource.RLIM_INFINITY)
            log.row(epoch=3)
            limit(1)
            log.row(epoch=4)
        limit(resource.RLIM_INFINITY)
        print(told.getvalue(), end="")
    """
    told = python(code).splitlines()
    assert len(told) == 3 and "File too large" in told[0] and "1 row is lost" in told[2]
    assert column(path, "epoch") == [0, 1, 2, 3]
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("train.csv", b"id,label\n1,cat", "not the header of this kind of log"),
        ("train.csv", b"my only copy!", "not the header"),
        ("train.csv", b"epoch;host_bytes\r\n1;2\r\n", "semicolons"),
        ("train.csv", b"epoch,host_bytes\r1,2\r", "carriage returns"),
        ("train.csv", "epoch,host_bytes\n".encode("utf-16"), "not UTF-8"),
        ("train.csv", b"host_bytes,reclaim_format\n1,2\n", "later release"),
        ("train.csv", b'host_bytes\n"' + b"1\n" * (8 * MIB), "quote is never closed"),
        ("train.jsonl", b'{"text": "a data set"}', "not a row of this kind of log"),
        ("train.jsonl", b'{"host_bytes": 1, "reclaim_format": 2}\n', "later release"),
    ],
    ids=range(9),
)
def test_a_file_that_is_not_our_log_is_left_alone(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(reclaim.UsageError, match=cause):
        reclaim.Log(tmp_path / name)
    assert (tmp_path / name).read_bytes() == content and os.listdir(tmp_path) == [name]


def test_a_log_follows_what_is_done_to_its_file_meanwhile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "a.csv"
    path.write_text("\n")
    with reclaim.Log("a.csv") as log:
        os.chdir("/")
        log.row(epoch=0, loss=0.5)
        rows = [line.split(",")[::-1] for line in path.read_text().split()]
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
        log.row(epoch=1, loss=0.25, new=1)
        assert [row["loss"] for row in by_another_reader(path)] == ["0.5", "0.25"]
        saved = path.read_bytes()
        assert saved.startswith(b"\xef\xbb\xbf") and saved.count(b"\r\n") == 3
        path.unlink()
        log.row(epoch=2)
    assert column(path, "epoch") == [2]


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({}, 0),
        ({"SLURM_PROCID": "5"}, 5),
        ({"SLURM_PROCID": "5", "OMPI_COMM_WORLD_RANK": "4"}, 4),
        ({"PMI_RANK": "2", "RANK": "13"}, 13),
        ({"PMI_RANK": "2", "RANK": "../x"}, 2),
    ],
)
def test_the_rank_goes_into_the_name(tmp_path, monkeypatch, variables, rank):
    for name in ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"):
        monkeypatch.setenv(name, variables.get(name, ""))
    write(tmp_path / "r{rank}.csv", {"epoch": 0})
    assert os.listdir(tmp_path) == [f"r{rank}.csv"]


def test_a_pipe_gets_json_lines_and_its_reader_may_be_a_thread(tmp_path):
    source, sink = os.pipe()
    with open(source) as stream:
        lines = []
        reader = threading.Thread(target=lambda: lines.extend(stream))
        reader.start()
        write(f"/dev/fd/{sink}", *[{"text": "x" * 100_000}] * 2)
        os.close(sink)
        reader.join()
    assert [len(json.loads(line)["text"]) for line in lines] == [100_000] * 2


def test_plain_rows_have_no_measured_columns(path):
    with Writer(path, "outcome") as writer:
        writer.row(outcome="ok", seconds=2.0, params={"lr": 0.1})
    assert reclaim.read(path) == [{"outcome": "ok", "seconds": 2.0, "params": {"lr": 0.1}}]


def test_a_missing_value_or_a_time_is_not_logged_as_some_number(path):
    hidden = np.ma.array([5.0], mask=True)
    times = np.timedelta64(1500, "ms"), np.array([2 * 10**9], "m8[ns]")
    dates = np.datetime64("2020-01-02T03:04:05.000000006"), np.datetime64("NaT", "ns")
    write(path, *({"v": value} for value in (hidden, hidden.mean(), *times, *dates)))
    assert column(path, "v") == [None, None, 1.5, 2.0, "2020-01-02T03:04:05.000000006", None]


@pytest.mark.parametrize("name", ["loss ", " loss\t", "\ufeffid", "{x}y", "[{"], ids=ascii)
def test_an_odd_first_name_keeps_its_column_when_the_log_is_reopened(path, name):
    write(path, {name: 1})
    write(path, {name: 2})
    assert column(path, name) == [1, 2]
