"""`reclaim report`, on logs of known shapes and on real ones."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

import reclaim
from harness import MIB, ROOT
from made_logs import START, command, flat, leak, run_rows, sawtooth, warm_up, write
from reclaim._command import page, pieces
from reclaim._core import rate_text, span_text

pytestmark = pytest.mark.usefixtures("here")

EXECUTABLE = ROOT / "python/reclaim/bin/reclaim"
RUN_COLUMNS = "scope", "rank", "pid", "name", "processes", "virtual_bytes", "limit_bytes"


@pytest.fixture
def unplotted(monkeypatch):
    """For the many tests that read only the words: drawing takes most of a report's time."""
    monkeypatch.setattr(page, "figures", lambda found: "")


def report(*words):
    outcome = command("report", *words)
    assert outcome.status == 0, outcome.err
    return outcome


def refusal(*words):
    outcome = command("report", *words)
    assert outcome.status == 2 and outcome.err.startswith("reclaim: "), outcome
    return outcome.err


def log_rows(size, own=(), **options):
    """As Log writes them."""
    for row in run_rows(size, **options):
        yield {**dict(own), **{name: row[name] for name in row if name not in RUN_COLUMNS}}


def test_a_rate_and_a_long_time_come_in_the_unit_that_suits_them():
    rates = [rate_text(MIB / seconds) for seconds in (0.5, 30, 1800, 86400 * 4)]
    assert rates == ["2.0 MiB/s", "2.0 MiB/min", "2.0 MiB/h", "0.3 MiB/day"]
    assert rate_text(1e300) == "8589934592 GiB/s"
    spans = [span_text(3600 * hours) for hours in (47.5, 48, 180)]
    assert spans == ["47 h 30 min", "2.0 days", "7.5 days"]


@pytest.mark.usefixtures("unplotted")
class TestSummary:
    @pytest.mark.parametrize("rows", [run_rows, log_rows])
    @pytest.mark.parametrize(
        ("size", "trend"),
        [(flat, "flat"), (warm_up, "levelled"), (sawtooth, "sawtooth"), (leak(3), "3.0 MiB/s")],
    )
    def test_each_shape(self, rows, size, trend):
        outcome = report(write("a.csv", rows(size)))
        assert outcome.line("a.csv").endswith(trend)
        assert ("growing" in outcome.title) == ("MiB" in trend)

    def test_the_figures_and_the_time_left(self):
        spike = {"host_peak_bytes": lambda at: (900 if at == 7 else 1) * MIB}
        outcome = report(write("a.csv", run_rows(leak(4), **spike)))
        assert outcome.line("a.csv") == (
            "a.csv 1 min 0 s 96% 4.0 GiB 900 MiB 440 MiB growing, 4.0 MiB/s"
        )
        assert "limit of 8.0 GiB in another 32 min 18 s" in outcome.words  # (8192 - 440) / 4

    def test_what_is_not_known_is_not_claimed(self):
        assert "Too short" in report(write("a.csv", run_rows(leak(9), seconds=4))).title
        sampled = report(write("a.csv", run_rows(flat, exact=lambda at: at != 9)))
        assert "200 MiB or more" in sampled.line("a.csv")
        unread = report(write("a.csv", run_rows(lambda at: None)))
        assert unread.line("a.csv").endswith("n/a n/a n/a") and "No leak" not in unread.out

    def test_a_leak_on_one_card_and_an_idle_gpu(self):
        cards = {"gpu0_bytes": warm_up, "gpu1_bytes": leak(2), "gpu0_busy_percent": 11}
        outcome = report(write("a.csv", run_rows(flat, **cards)))
        assert outcome.title == "a.csv: GPU 1 memory is growing by 2.0 MiB/s."
        assert "1.2 GiB on GPU 0 11%" in outcome.line("a.csv") and "sat idle" in outcome.out
        unused = run_rows(flat, gpu0_bytes=0, gpu0_peak_bytes=0, gpu0_busy_percent=0)
        assert "GPU" not in report(write("a.csv", unused)).out
        cards["gpu1_busy_percent"] = 95
        assert "idle" not in report(write("a.csv", run_rows(flat, **cards))).out

    @pytest.mark.parametrize("names", [["job{rank}.csv"], ["job10.csv", "job2.csv", "./job*"]])
    def test_ranks_in_files_of_their_own(self, names):
        ranks = [rank for rank in range(12) if rank != 5]
        for rank in ranks:
            write(f"job{rank}.csv", run_rows(leak(2) if rank == 10 else warm_up, rank=rank))
        if names[1:]:
            names = [*names[:-1], *(f"./job{rank}.csv" for rank in ranks)]
        outcome = report(*names)
        assert outcome.title == "rank 10 stands out among 11: RAM is growing by 2.0 MiB/s."
        assert re.findall(r"^rank (\d+)  ", outcome.out, re.M) == list(map(str, ranks))
        assert "ranks not seen 5 " in outcome.words and outcome.out.endswith(" job.html\n")

    def test_ranks_inside_one_tree(self):
        tree = run_rows(lambda at: 2 * flat(at) + leak(5)(at))
        sizes = flat, flat, leak(5)
        ranks = [run_rows(size, scope="rank", rank=rank) for rank, size in enumerate(sizes)]
        outcome = report(write("job.csv", *zip(tree, *ranks, strict=True)))
        assert outcome.title == "rank 2 stands out among 3: RAM is growing by 5.0 MiB/s."
        assert outcome.line("whole job").endswith("5.0 MiB/s")
        assert outcome.out.count("would reach") == 1 and "whole job would" in outcome.out

    def test_several_leaks_and_a_large_rank(self):
        for rank, size in enumerate([leak(1), flat, leak(2), lambda at: 3000 * MIB]):
            write(f"t{rank}.csv", log_rows(size))
        outcome = report("t{rank}.csv")
        assert outcome.title == "2 of 4 are growing, the fastest first: rank 2; rank 0."
        assert "rank 3 peaked at 2.9 GiB, where the others' median is 260 MiB" in outcome.words
        assert "t2.csv; t0.csv" in report("t0.csv", "t1.csv", "t2.csv").title

    @pytest.mark.parametrize(
        ("rows", "gap", "first"),
        [
            (run_rows, 0, {}),
            (run_rows, 0, {"ended": False, "pid": 40}),
            (run_rows, 30, {"ended": False}),  # a container gives the same pid again
            (log_rows, 0.1, {}),
            (log_rows, 3600, {}),
            (log_rows, -7200, {}),
        ],
    )
    def test_runs_that_share_a_file_are_judged_apart(self, rows, gap, first):
        runs = rows(leak(5), **first), rows(flat, start=START + 60 + gap)
        outcome = report(write("a.csv", *runs))
        assert outcome.line("run 1").endswith("5.0 MiB/s") and outcome.line("run 2").endswith(
            "flat"
        )
        assert ("cut short run 1:" in outcome.words) == ("ended" in first)

    def test_processes_that_share_a_log(self):
        def shared(column):
            own = [log_rows(size, {column: n}) for n, size in enumerate([flat, leak(5)])]
            return report(write("a.csv", *zip(*own, strict=True)))

        assert shared("rank").title.startswith("rank 1 stands out")
        assert "not judged" in shared("worker").out and "growing" not in shared("worker").out
        lora = ({"rank": n % 4, **row} for n, row in enumerate(log_rows(leak(5))))
        assert report(write("a.csv", lora)).title == "a.csv: RAM is growing by 5.0 MiB/s."

    def test_rows_that_were_thinned_rounded_or_sorted(self):
        rows = list(log_rows(leak(5)))
        rounded = [{**row, "time": "1.76E+09"} for row in rows]
        for edited in rows[::10], rounded, [{**row, "time": row["time"] * 1000} for row in rows]:
            assert "growing by 5.0 MiB/s" in report(write("a.csv", edited)).title
        assert "not judged" in report(write("a.csv", rows[::-1])).out

    @pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
    def test_a_log_cut_at_any_byte_of_its_last_row(self, name):
        rows = list(run_rows(leak(5), seconds=10))
        if name == "a.csv":
            write(name, rows)
        else:
            Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        whole = Path(name).read_bytes()
        assert "cut short" not in report(name).out
        for end in range(whole.rindex(b"\n", 0, -1) + 1, len(whole) - 2, 3):
            Path(name).write_bytes(whole[:end])
            outcome = report(name)
            assert "248 MiB 248 MiB growing, 5.0 MiB/s" in outcome.words, end
            assert "cut short" in outcome.out

    def test_a_rank_that_was_killed_before_its_first_row(self):
        write("job0.csv", run_rows(flat, rank=0))
        Path("job1.csv").touch()
        assert "job1.csv: it has no rows" in report("job0.csv", "job1.csv").words

    def test_a_real_log(self):
        with reclaim.Log("train.jsonl") as log:
            for epoch in range(3):
                log.row(epoch=epoch, size=len(b"x" * (64 * MIB * (epoch == 1))))
        peak = max(row["host_peak_bytes"] for row in reclaim.read("train.jsonl"))
        assert reclaim._core.size_text(peak) in report("train.jsonl").line("train.jsonl")

    def test_reading_in_pieces_changes_nothing(self, monkeypatch):
        write("a.csv", log_rows(leak(1), {"note": 'two\nlines, "quoted"'}, seconds=20))
        with open("a.csv", "a") as file:
            file.write("not,a,row\n")
        with pytest.warns(UserWarning):
            whole = reclaim.read("a.csv")
        for size in range(90, 200, 7):
            monkeypatch.setattr(pieces, "PIECE_BYTES", size)
            skipped = []
            assert list(pieces.rows_of("a.csv", skipped)) == whole
            assert skipped == whole.skipped == ["line 82 has 3 cells, but there are 7 columns"]

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            (b"", "has no rows"),
            (b"x,y\n1,2\n", "no host_bytes"),
            (b'{"format": "reclaim-summary", "host_peak_bytes": 1}\n', "for reclaim compare"),
            (b"\x7fELF\0\0\1\n", "not UTF-8"),
            (b'{"host_bytes": 1, "reclaim_format": 2}\n', "Upgrade"),
        ],
    )
    def test_what_is_no_log(self, content, cause):
        Path("a.csv").write_bytes(content)
        assert cause in refusal("a.csv") and os.listdir() == ["a.csv"]

    def test_names_that_lead_nowhere(self):
        assert "No such file" in refusal("a.csv") and "Is a directory" in refusal(".")
        assert "with a number for {rank}" in refusal("a{rank}.csv")
        assert "no folder" in refusal(write("a.csv", run_rows(flat)), "-o", "b/c.html")
        assert "No space" in refusal("a.csv", "-o", "/dev/full")

    def test_only_a_report_is_ever_replaced(self):
        write("a.csv", run_rows(flat))
        Path("a.html").write_text("<!doctype html><p>My thesis")
        Path("link.html").symlink_to("a.csv")
        Path("new.csv").touch()
        before = {path: path.read_bytes() for path in Path().iterdir()}
        for options in [], *(["-o", name] for name in ("a.csv", "link.html", "new.csv")):
            assert "left alone" in refusal("a.csv", *options)
        assert {path: path.read_bytes() for path in Path().iterdir()} == before

        report("a.csv", "-o", "b.html")
        Path("b.html").chmod(0o600)
        report(write("a.csv", run_rows(leak(1))), "-o", "b.html")
        assert "growing" in Path("b.html").read_text() and os.stat("b.html").st_mode % 512 == 0o600


def test_the_page_stands_alone_and_keeps_text_as_text():
    name = "<script>$\\frac$\x1b[2J"
    write("<i>\x1b.csv", log_rows(flat, {name: None}, seconds=1), [])
    odd = [1e308, "nan", "-inf", "text", 10**400, -3, 4]
    write("b.csv", ({name: odd[n % 7], **row} for n, row in enumerate(log_rows(leak(1)))))
    outcome = report("<i>\x1b.csv", "b.csv", "-o", "out.html")
    text = Path("out.html").read_text()
    assert text.count("<svg") == 3 and "&lt;script&gt;$\\frac$" in text and "&lt;i&gt;" in text
    assert not re.search(r"<script|<i>|\x1b|http:|https:|src=|href=\"[^#]|url\([^#]", text)
    assert "\x1b" not in outcome.out


def test_a_week_of_64_ranks_makes_a_small_page():
    for rank in range(64):
        size = leak(0.002) if rank == 37 else sawtooth
        write(f"job{rank}.csv", run_rows(size, seconds=7 * 86400, step=1000, rank=rank))
    outcome = report("job{rank}.csv")
    assert outcome.title == "rank 37 stands out among 64: RAM is growing by 7.2 MiB/h."
    assert len(outcome.out.splitlines()) < 16 and outcome.out.splitlines()[2].startswith("rank 37")
    text = Path("job.html").read_text()
    assert len(text) < 400_000 and "the other 63" in text
    assert all(f">rank {rank}<" in text for rank in range(64))


def test_without_matplotlib(monkeypatch):
    for name in "matplotlib", "matplotlib.style", "matplotlib.figure":
        monkeypatch.setitem(sys.modules, name, None)
    outcome = report(write("a.csv", run_rows(leak(1))))
    assert "growing" in outcome.title and "pip install matplotlib" in outcome.err
    assert "growing" in Path("a.html").read_text()


def test_through_the_executable_and_pipes():
    log = Path(write("a.csv", run_rows(leak(1)))).read_bytes()
    words = EXECUTABLE, "report", "/dev/stdin", "-o", "-"
    done = subprocess.run(words, input=log, capture_output=True, check=True)
    assert done.stdout.startswith(b"<!doctype") and done.stdout.endswith(b"</html>\n")
    assert b"growing by 1.0 MiB/s" in done.stderr
    version = subprocess.check_output([sys.executable, "-m", "reclaim", "--version"], text=True)
    assert reclaim.__version__ in version


@pytest.mark.slow
def test_a_long_log_is_read_in_little_memory():
    spike = {"host_peak_bytes": lambda at: (5000 if at == 86400 else 1) * MIB}
    write("a.csv", run_rows(leak(0.002), seconds=7 * 86400, **spike))
    words = EXECUTABLE, "run", "--summary", "s.json", "--", EXECUTABLE, "report", "a.csv"
    output = subprocess.check_output(words, text=True)
    assert "growing by 7.2 MiB/h" in output and "4.9 GiB" in output
    assert json.loads(Path("s.json").read_text())["host_peak_bytes"] < 250 * MIB
    assert os.path.getsize("a.html") < 100_000 and os.path.getsize("a.csv") > 90 * MIB
    os.remove("a.csv")


@pytest.mark.slow
@pytest.mark.parametrize("around", ["each rank", "the job"])
def test_the_leaking_rank_of_a_fortran_job_is_singled_out(around):
    subprocess.run(["mpif90", ROOT / "tests/fixtures/leaking_rank.f90", "-o", "job"], check=True)
    mpirun = "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"
    mpirun += "--mca", "btl", "self,vader"
    name = "job{rank}" if around == "each rank" else "job"
    run = EXECUTABLE, "run", "--log", f"{name}.csv", "--summary", f"{name}.json", "--"
    launch = (*mpirun, *run) if around == "each rank" else (*run, *mpirun)
    subprocess.run([*launch, "./job", "12", "1", "10"], check=True)
    outcome = report(f"{name}.csv")
    rate = re.fullmatch(r"rank 1 stands out among 3: RAM is growing by (.*) MiB/s.", outcome.title)
    assert "growing" not in outcome.line("rank 0") + outcome.line("rank 2")
    told = json.loads(Path(f"{name}.json".format(rank=1)).read_text())
    told = told if around == "each rank" else told["ranks"][1]
    assert float(rate[1]) == pytest.approx(told["growth_bytes_per_second"] / MIB, rel=0.1)


@pytest.mark.slow
def test_a_real_log_that_was_killed():
    code = """if True:
        import reclaim, time
        log, kept = reclaim.Log("train.csv"), []
        for step in range(400):
            kept.append(b"x" * (1 << 20))
            time.sleep(0.05)
            log.row(step=step)
            if step == 130:
                print(flush=True)
        time.sleep(60)
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(0.1)
        child.kill()
    assert report("train.csv").title.startswith("train.csv: RAM is growing by")
