"""What `reclaim run` measures."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import MIB, ROOT
from reclaim._command import series
from reclaim._command.summary import table
from running import RECLAIM, program, read_rows, reclaim, run

pytestmark = pytest.mark.usefixtures("here")


def peak_mib(result):
    return result.summary["host_peak_bytes"] / MIB


def test_the_peak_is_the_kernels_own():
    code = "take(60); print(open('/proc/self/status').read())"
    result = run(program(code), "--interval=1h")
    own = int(re.search(r"VmHWM:\s+(\d+)", result.out)[1]) / 1024
    assert own > 60 and peak_mib(result) == pytest.approx(own, abs=2)
    assert result.summary["exact"] is True and "(exact)" in result.err
    assert max(int(row["host_peak_bytes"]) for row in result.rows) / MIB == peak_mib(result)
    assert result.summary["growing"] is result.summary["growth_bytes_per_second"] is None
    assert "too short to judge" in result.err and result.summary["gpu_peak_bytes"] is None


def test_a_spike_is_logged_where_it_happened():
    rows = run(program("be_seen(); take(40); be_seen(4)"), "--interval=20ms").rows
    peaks = [int(row["host_peak_bytes"]) / MIB for row in rows]
    assert max(peaks) > 40 > max(peaks[:2] + peaks[-2:])
    assert rows[-1]["processes"] == "0" and {row["scope"] for row in rows} == {"tree"}


@pytest.mark.parametrize("child", [False, True])
def test_the_report_calls_a_peak_exact_when_the_summary_does(child):
    code = f"take(20); be_seen(); kept = take(2); be_seen(); {child} and os.system('true')"
    result = run(program(code), "--interval=20ms")
    assert result.summary["exact"] is not child and "false" in {r["exact"] for r in result.rows}
    assert {row["run_exact"] for row in result.rows[:-1]} == {""}
    assert ("or more" in table(series.load({"log.csv": None})[0]).text()) is child


SCOPES = """
    import reclaim, resource
    with reclaim.measure():
        take(80)
    with reclaim.measure():
        pass
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 60 * 1024
"""


def test_a_program_that_restarts_its_counter_hides_nothing_from_nested_runs():
    inner = [RECLAIM, "run", "--interval=1h", "--summary=inner.json", "env", "-i"]
    inner += [f"PYTHONPATH={ROOT / 'python'}", *program(SCOPES, site=True)]
    assert 80 < peak_mib(run(inner, "--interval=1h")) < 130
    summary = json.loads(Path("inner.json").read_text())
    assert 80 < summary["host_peak_bytes"] / MIB < 125 and summary["exact"] is True


def test_a_counter_that_another_tool_restarts_is_not_called_exact():
    code = "take(40); be_seen(); open('/proc/self/clear_refs', 'w').write('5'); be_seen()"
    result = run(program(code))
    assert peak_mib(result) > 40 and result.summary["exact"] is False


def test_a_peak_is_exact_after_an_exec_only_where_the_system_remembers_it():
    result = run(program("be_seen(); take(50); os.execvp('true', ['true'])"))
    if "Activity Monitor" in reclaim("doctor").stdout:
        assert result.summary["exact"] is False
    else:
        assert 50 < peak_mib(result) < 70 and result.summary["exact"] is True


@pytest.mark.parametrize("spike", ["take(50)", "part = take(30); be_seen(); take(20); del part"])
def test_a_spike_in_a_child_comes_on_top_of_its_parent(spike):
    child = program(f"be_seen(); {spike}; be_seen()")
    result = run(program(f"held = take(60); os.spawnv(os.P_WAIT, sys.executable, {child})"))
    assert 110 < peak_mib(result) < 140 and result.summary["exact"] is False


def test_a_child_that_was_never_seen_still_counts():
    result = run(["sh", "-c", '"$@"; :', "sh", *program("take(50)")], "--interval=1h")
    assert 50 < peak_mib(result) < 70 and result.summary["exact"] is False


WORKERS = """
    data = take({mib}, {flags})
    def work():
        {work}
        open(f"ready{{os.getpid()}}", "w").close()
        until(lambda: os.path.exists("done"))
    for _ in range(10):
        fork(work)
    until(lambda: sum(name.startswith("ready") for name in os.listdir()) == 10)
    until(lambda: int(logged()[-1][11]) > {least} * MIB)
    be_seen(5)
    open("done", "w").close()
    for _ in range(10):
        os.wait()
"""


@pytest.mark.parametrize(
    ("flags", "work", "mib", "expected"),
    [
        ("mmap.MAP_PRIVATE", "pass", 100, 100),
        ("mmap.MAP_SHARED", "data[::4096]", 100, 100),
        ("mmap.MAP_PRIVATE", "own = take(8)", 100, 180),
        ("mmap.MAP_PRIVATE", "data[: 8 * MIB : 4096] = bytes(2048)", 100, 180),
        pytest.param("mmap.MAP_PRIVATE", "pass", 1024, 1024, marks=pytest.mark.slow),
    ],
)
def test_pages_shared_with_ten_workers_count_once(flags, work, mib, expected):
    result = run(program(WORKERS.format(mib=mib, flags=flags, work=work, least=expected)))
    assert expected < peak_mib(result) < expected + 45
    assert result.summary["processes"] == 11 and "shared pages once" in result.err
    assert result.summary["virtual_peak_bytes"] > 11 * mib * MIB


def test_a_child_between_vfork_and_exec_adds_nothing():
    os.mkfifo("gate")
    code = """
        held = take(80)
        opener = "be_seen(8); open('gate', 'w').close()"
        os.spawnv(os.P_NOWAIT, sys.executable, [*sys.orig_argv[:3], {prelude!r} + opener])
        opening = os.POSIX_SPAWN_OPEN, 0, "gate", os.O_RDONLY, 0
        os.waitpid(os.posix_spawnp("true", ["true"], {{}}, file_actions=[opening]), 0)
        os.wait()
    """
    assert 80 < peak_mib(run(program(code.format(prelude=program("")[-1])))) < 115


def test_memory_that_is_never_touched_is_only_virtual():
    result = run(program("block = mmap.mmap(-1, 2 << 30); be_seen()"))
    assert peak_mib(result) < 30 and result.summary["virtual_peak_bytes"] > 2 << 30


def test_a_process_is_followed_after_its_first_thread_ends():
    code = """
        import ctypes, threading
        def work():
            until(lambda: open("/proc/self/stat").read().split()[2] == "Z")
            held = take(40)
            be_seen(3)
            os._exit(0)
        threading.Thread(target=work).start()
        ctypes.CDLL(None).pthread_exit(0)
    """
    assert max(int(row["host_bytes"]) for row in run(program(code)).rows) > 40 * MIB


DAEMON = """
    def daemon():
        held = take(50)
        while time.process_time() < 0.2:
            pass
        be_seen()
        open("done", "w").close()
    os.waitpid(fork(lambda: (os.setsid(), fork(daemon))), 0)
"""


def test_a_daemon_is_followed_and_its_time_counted():
    result = run(program(DAEMON + "    until(lambda: os.path.exists('done'))"))
    assert max(int(row["host_bytes"]) for row in result.rows) > 50 * MIB
    assert 0.18 < result.summary["cpu_seconds"] < 2 * result.summary["seconds"]


def test_what_outlives_the_command_is_left_alone_or_waited_for():
    code = "fork(lambda: (os.close(1), os.close(2), until(lambda: os.path.exists('go'))))"
    result = run(program(code))
    Path("go").touch()
    assert result.summary["left_running"] == 1 and "still running" in result.err
    result = run(program(DAEMON + "    sys.exit(3)"), "--wait", status=3)
    assert Path("done").exists() and peak_mib(result) > 50 and result.summary["left_running"] == 0


def test_children_that_come_and_go_cause_no_error():
    script = "for i in $(seq 150); do (sleep 0.01 &); /bin/true; done"
    result = run(["sh", "-c", script], "--interval=2ms", "--quiet")
    assert result.err == "" and 0 < peak_mib(result) < 60


def test_a_tree_larger_than_our_descriptors():
    script = "for i in $(seq 150); do cat <&3 & done; " + '"$@"; exec 4>&-; wait'
    os.mkfifo("pipe")
    script = "exec 4<>pipe 3<pipe; " + script.replace("<&3", "<&3 4>&-")
    command = ["sh", "-c", script, "sh", *program("be_seen()")]
    limited = ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh", RECLAIM, "run"]
    subprocess.run([*limited, "-q", "--log=log.csv", *command], check=True)
    assert max(int(row["processes"]) for row in read_rows("log.csv")) >= 152


# Each is a size in MiB for a time, so a slow step changes nothing.
SHAPES = {
    "growing": "4 * at",
    "levelled": "min(at, 2) * 15",
    "sawtooth": "at % 1.5 * 20",
    "flat": "10",
}
FOLLOW = """
    held, start = [], time.monotonic()
    while (at := time.monotonic() - start) < 8:
        wanted = int(({shape}) * 4)
        del held[wanted:]
        held += [take(0.25) for _ in range(wanted - len(held))]
        time.sleep(0.03)
"""


def test_a_leak_is_told_from_a_warm_up_and_a_sawtooth():
    def follow(name):
        command = program(FOLLOW.format(shape=SHAPES[name]))
        return reclaim("run", "--limit=1G", f"--summary={name}", *command).stderr

    with ThreadPoolExecutor(len(SHAPES)) as pool:
        said = dict(zip(SHAPES, pool.map(follow, SHAPES), strict=True))
    summaries = {name: json.loads(Path(name).read_text()) for name in SHAPES}
    assert [summaries[name]["growing"] for name in SHAPES] == [True, False, False, False], said
    assert summaries["growing"]["growth_bytes_per_second"] == pytest.approx(4 * MIB, rel=0.25)
    assert summaries["growing"]["seconds_to_limit"] == pytest.approx(245, rel=0.35)
    assert re.search(r"growing by [345]\.\d MiB/s, and would reach .* 1.0 GiB in", said["growing"])
    assert summaries["sawtooth"]["trend"] == "sawtooth" and "no leak" in said["flat"]


@pytest.mark.parametrize("variable", ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_the_rank_goes_into_names_and_rows(variable):
    reclaim("run", "--log=l{rank}.jsonl", "--summary=s{rank}.json", "true", env={variable: "7"})
    assert json.loads(Path("s7.json").read_text())["rank"] == 7
    assert {json.loads(line)["rank"] for line in Path("l7.jsonl").read_text().splitlines()} == {7}


def test_ranks_inside_the_tree_have_rows_of_their_own():
    rank = program("held = take(10 + 30 * int(os.environ['PMI_RANK'])); be_seen()")
    script = 'PMI_RANK=1 "$@" & PMI_RANK=0 "$@"; wait'
    result = run(["sh", "-c", script, "sh", *rank], env={"SLURM_PROCID": "0"})
    low, high = result.summary["ranks"]
    assert (low["rank"], high["rank"]) == (0, 1)
    assert (high["host_peak_bytes"] - low["host_peak_bytes"]) / MIB == pytest.approx(30, abs=3)
    assert {row["rank"] for row in result.rows if row["scope"] == "rank"} == {"0", "1"}


@pytest.mark.slow
def test_the_leaking_rank_of_a_fortran_job():
    assert shutil.which("mpif90"), "this needs gfortran and Open MPI"
    subprocess.run(["mpif90", ROOT / "tests/fixtures/leaking_rank.f90", "-o", "job"], check=True)
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
    result = run([*mpirun, "-n", "3", "./job"])
    assert [rank["growing"] for rank in result.summary["ranks"]] == [False, True, False]
    assert result.summary["growing"] and re.search(r"rank 1 +growing by", result.err), result.err


@pytest.mark.slow
def test_a_data_loader_with_workers():
    code = """
        import psutil, torch
        data = torch.utils.data.TensorDataset(torch.ones(100_000, 1024))
        loader = torch.utils.data.DataLoader(data, batch_size=500, num_workers=4)
        for epoch in range(3):
            for step, batch in enumerate(loader):
                if epoch == 1 and step == 100:
                    be_seen(20)
                    workers = psutil.Process().children()
                    own = sum(worker.memory_full_info().uss for worker in workers)
                    print(psutil.Process().memory_info().rss + own)
    """
    result = run(program(code, site=True))
    assert result.summary["processes"] >= 5 and result.summary["growing"] is not True
    assert result.summary["host_peak_bytes"] == pytest.approx(int(result.out), rel=0.12)


def test_formats_of_the_first_release_are_still_written():
    fixtures = ROOT / "tests/fixtures"
    result = run(["true"])
    old = json.loads((fixtures / "run_summary_1.json").read_text())
    assert set(old) <= set(result.summary) and old["version"] == result.summary["version"]
    shutil.copy(fixtures / "run_log_1.csv", "old.csv")
    before = read_rows("old.csv")
    assert reclaim("run", "--log=old.csv", sys.executable, "-Sc", "").returncode == 0
    after = read_rows("old.csv")
    assert after[: len(before)] == before and list(after[-1]) == list(before[0])
    assert len(after) > len(before) and reclaim("report", "old.csv").returncode == 0
    manual = (ROOT / "docs/formats.md").read_text()
    assert [name for name in [*result.summary, *after[0]] if f"`{name}`" not in manual] == []
