"""The executable, on Windows."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import reclaim
from harness import MIB, TIMEOUT, Kernel
from running import PIPES, until

RECLAIM = str(Path(reclaim.__file__).parent / "bin" / "reclaim.exe")
PYTHON = [sys.executable, "-S", "-X", "utf8", "-c"]
HOLD = "import sys; a = b'x' * (%d << 20); print(flush=True); sys.stdin.read()"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    own = tmp_path / "é 日本"
    own.mkdir()
    monkeypatch.chdir(own)
    return own


def command(*words, given=b"", line=None, **options):
    done = subprocess.run(
        line or [RECLAIM, *words], input=given, capture_output=True, timeout=TIMEOUT, **options
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def run(code, *options):
    status, _, said = command("run", "--summary", "s.json", *options, *PYTHON, code)
    return status, json.loads(Path("s.json").read_bytes()), said


def is_alive(pid):
    try:
        psutil.Process(pid).wait(0)
    except psutil.TimeoutExpired:
        return True
    except psutil.NoSuchProcess:
        pass
    return False


@pytest.mark.parametrize("status", [0, 3, 70000])
def test_the_exit_status_is_the_commands(status):
    ours, summary, said = run(f"raise SystemExit({status})")
    assert ours == summary["exit"] == status and f"exited with {status}" in said


@pytest.mark.parametrize("start", [[RECLAIM], [sys.executable, "-m", "reclaim"]])
def test_a_crash_keeps_its_status_and_is_named(start):
    crash = "import os; os._exit(0xC0000005 - (1 << 32))"
    status, _, said = command(line=[*start, "run", *PYTHON, crash])
    assert status == 0xC0000005 and "0xC0000005 (access violation)" in said


def test_a_command_that_cannot_be_run():
    status, _, said = command("run", "--summary", "s.json", "no-such-program")
    assert status == 127 and "command not found" in said
    summary = json.loads(Path("s.json").read_bytes())
    assert (summary["exit"], summary["host_peak_bytes"]) == (127, None)
    Path("notes.txt").write_text("no program")
    assert command("run", r".\notes.txt")[0] == 126


def test_a_log_that_cannot_be_written_starts_nothing():
    status, _, said = command("run", "--log", "no/a.csv", *PYTHON, "open('ran', 'w')")
    assert status == 125 and "folder doesn't exist" in said and not os.listdir()


def test_arguments_arrive_as_they_were():
    words = ["", "a b", 'say "hi"', "end\\", "a b\\", '\\"', "*", "%PATH%", "a&b", "é日本😀", "-q"]
    echo = "import json, sys; print(json.dumps(sys.argv[1:]))"
    _, out, _ = command("run", "--summary", "概要.json", *PYTHON, echo, *words)
    assert json.loads(out) == words
    assert json.loads(Path("概要.json").read_bytes())["command"][-len(words) :] == words


def test_a_line_for_another_parser_is_passed_on_as_it_came():
    assert command(line=f'"{RECLAIM}" run -q cmd /c echo "a"  b\\"')[1] == '"a"  b\\"\r\n'


def test_a_batch_file_is_found_on_the_path_before_the_working_folder(tmp_path):
    tools = tmp_path / "my tools"
    tools.mkdir()
    (tools / "job.cmd").write_text("@echo %1\n@exit /b 7\n")
    Path("job.cmd").write_text("@exit /b 1\n")
    env = {**os.environ, "PATH": f'{os.environ["PATH"]};;"{tools}"'}
    assert command("run", "-q", "job", "a b", env=env)[:2] == (7, '"a b"\r\n')
    assert command("run", "-q", "job")[0] == 1


def test_streams_pass_untouched():
    data = "é\r\n\n\x1a\0" * 50_000
    copy = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read()); sys.stderr.write('e')"
    assert command("run", "-q", *PYTHON, copy, given=data.encode()) == (0, data, "e")


def test_a_reader_sees_the_end_when_the_command_closes_its_output():
    code = "import os, sys; os.close(1); sys.stdin.read()"
    with subprocess.Popen([RECLAIM, "run", *PYTHON, code], **PIPES) as monitor:
        assert monitor.stdout.read() == b"" and monitor.poll() is None
        monitor.communicate()


def test_a_spike_between_two_samples_is_seen():
    stay = "import time; time.sleep(0.3); %s; time.sleep(3)"
    base = run(stay % "pass", "--interval", "2s")[1]["host_peak_bytes"]
    peak = run(stay % "b'x' * (200 << 20)", "--interval", "2s")[1]["host_peak_bytes"]
    assert peak - base == pytest.approx(200 * MIB, abs=8 * MIB)


def family(child_code, rest):
    return (
        "import subprocess as s, sys, time\n"
        f"start = lambda: s.Popen({[*PYTHON, child_code]!r}, stdin=s.PIPE, stdout=s.PIPE)\n{rest}"
    )


def test_children_are_added_up_and_logged():
    rest = "both = start(), start()\nfor c in both: c.stdout.readline()\ntime.sleep(3)"
    _, summary, _ = run(family(HOLD % 100, rest), "--log", "журнал.csv")
    assert summary["processes"] >= 3 and not summary["exact"]
    assert 200 * MIB < summary["host_peak_bytes"] < 300 * MIB
    with open("журнал.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 2 and max(int(row["host_bytes"]) for row in rows) > 200 * MIB


ORPHAN = "import time; time.sleep(2); a = b'x' * (150 << 20); time.sleep(2); open('done', 'w')"


def test_an_orphan_is_waited_for_if_asked():
    _, summary, _ = run(family(ORPHAN, "start()"), "--wait")
    assert Path("done").exists() and summary["host_peak_bytes"] > 150 * MIB


def test_an_orphan_is_otherwise_left_running():
    wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.1)\nopen('done', 'w')"
    code = family(wait, "start()").replace("stdout=s.PIPE", "stdout=s.PIPE, stderr=s.PIPE")
    with open("said", "w") as said:
        words = [RECLAIM, "run", *PYTHON, code]
        assert subprocess.run(words, input=b"", stdout=said, stderr=said).returncode == 0
    Path("go").touch()
    until(Path("done").exists)
    assert "still running" in Path("said").read_text()


def test_the_limit_stops_the_whole_tree():
    grow = "import time\nall = []\nfor _ in range(60): all += [b'x' * (10 << 20)]; time.sleep(0.1)"
    rest = "c = start(); print(c.pid, file=open('pid', 'w'), flush=True); time.sleep(100)"
    status, summary, said = run(family(grow + "\ntime.sleep(100)", rest), "--limit", "200M")
    assert status == 124 and summary["stopped_at_limit"] and "past the limit" in said
    assert summary["left_running"] == 0 and not is_alive(int(Path("pid").read_text()))


def test_the_command_ends_if_we_are_killed():
    code = "import os, time; print(os.getpid(), flush=True); time.sleep(1000)"
    with subprocess.Popen([RECLAIM, "run", *PYTHON, code], **PIPES) as monitor:
        pid = int(monitor.stdout.readline())
        monitor.kill()
        until(lambda: not is_alive(pid))


def test_ranks_are_read_from_the_childrens_environments():
    rest = (
        "import os\nall = []\nfor rank in '01': os.environ['RANK'] = rank; all += [start()]\n"
        "for c in all: c.stdout.readline()\ntime.sleep(3)"
    )
    assert [rank["rank"] for rank in run(family(HOLD % 20, rest))[1]["ranks"]] == [0, 1]


def test_the_summary_can_go_to_standard_output():
    _, out, _ = command("run", "--summary", "/dev/stdout", "--log", "NUL", *PYTHON, "pass")
    assert json.loads(out)["exit"] == 0 and not os.listdir()


def test_compare_goes_through_python():
    run("import time; a = b'x' * (100 << 20); time.sleep(2)")
    os.rename("s.json", "grown é.json")
    run("import time; time.sleep(1)")
    env = {**os.environ, "RECLAIM_PYTHON": sys.executable, "PYTHONUTF8": "1"}
    assert command("compare", "s.json", "grown é.json", env=env)[0] == 1
    assert command("compare", "grown é.json", "s.json", env=env)[0] == 0


def test_watch_shows_a_process_as_windows_counts_it():
    with subprocess.Popen([*PYTHON, HOLD % 150], **PIPES) as held:
        held.stdout.readline()
        status, out, _ = command("watch", "--once", "--log", "w.jsonl", str(held.pid))
        resident = psutil.Process(held.pid).memory_info().rss
        held.communicate()
    row = json.loads(Path("w.jsonl").read_text("utf-8").splitlines()[-1])
    assert status == 0 and "python" in out and str(held.pid) in out
    assert row["host_bytes"] == pytest.approx(resident, abs=2 * MIB) and resident > 150 * MIB
    assert "there is no process" in command("watch", str(held.pid + 1))[2]


def test_watch_finds_a_kernel_by_its_notebook(folder):
    kernel = Kernel(folder, {"JPY_SESSION_NAME": r"C:\work\données.ipynb"})
    try:
        out = command("watch", "--once")[1]
    finally:
        kernel.close()
    (row,) = (line for line in out.splitlines() if f" {kernel.process.pid} " in line)
    assert row.startswith("données.ipynb") and row.endswith(folder.name)


def test_doctor_speaks_of_windows_and_not_of_linux():
    status, out, _ = command("doctor")
    assert status == 0 and "working set" in out
    assert not any(word in out for word in ("/proc", "Linux", "cgroup", ".so", "docker"))


@pytest.mark.skipif("RECLAIM_STAND_IN_NVML" not in os.environ, reason="only for a Wine prefix")
@pytest.mark.parametrize(
    ("place", "found"),
    [
        (r"%SystemRoot%\System32", True),
        (r"%ProgramW6432%\NVIDIA Corporation\NVSMI", True),
        (".", False),
    ],
)
def test_nvml_is_found_where_drivers_put_it_and_nowhere_else(place, found, folder):
    library = Path(os.path.expandvars(place), "nvml.dll")
    library.parent.mkdir(parents=True, exist_ok=True)
    with library.open("xb") as file:
        file.write(Path(os.environ["RECLAIM_STAND_IN_NVML"]).read_bytes())
    shutil.copy(RECLAIM, folder)
    env = {**os.environ, "PATH": f"{folder};{os.environ['PATH']}"}
    try:
        out = command(line=[folder / "reclaim.exe", "doctor"], env=env)[1]
        said = command("run", *PYTHON, "pass")[2]
    finally:
        library.unlink()
    assert ("Stand-in, 8" in out) == found
    assert ("missing  GPU 0, memory by process" in out) == found
    assert ("GPU" in said and "n/a" in said) == found
