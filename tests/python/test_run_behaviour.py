"""`reclaim run` as if it weren't there: statuses, streams, signals, limits and files."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pexpect
import psutil
import pytest

from harness import MIB, TIMEOUT
from running import RECLAIM, is_alive, program, read_rows, reclaim, run, started, until

pytestmark = pytest.mark.usefixtures("here")


def shell(script, *words):
    """Runs bash, with the executable as $0."""
    return subprocess.run(
        ["bash", "-c", script, RECLAIM, *words], capture_output=True, text=True, timeout=TIMEOUT
    )


# Statuses and streams


@pytest.mark.parametrize(
    ("script", "status", "number"),
    [("exit 7", 7, None), ("kill -KILL $$", 137, 9), ("kill -INT $$", 130, 2)],
)
def test_the_status_is_the_commands(script, status, number):
    summary = run(["sh", "-c", script], status=status).summary
    assert (summary["exit"], summary["signal"]) == (status, number)
    assert summary["command"] == ["sh", "-c", script]


def test_commands_are_found_as_a_shell_finds_them():
    Path("plain").write_text("exit 5\n")
    for name, status, cause in [
        ("no-such-\033[2Jthing", 127, "no-such-\\x1b[2Jthing: command not found"),
        ("./plain", 126, "Permission denied"),
        (os.getcwd(), 126, "Permission denied"),
    ]:
        done = reclaim("run", "--summary=s.json", name)
        assert done.returncode == status and cause in done.stderr
        summary = json.loads(Path("s.json").read_text())  # not the one before it
        assert (summary["exit"], summary["host_peak_bytes"]) == (status, None)
        assert summary["command"] == [name] and 0 <= summary["seconds"] < TIMEOUT
    assert reclaim("run", "--summary=-", "true").returncode == 125 and not Path("-").exists()
    Path("plain").chmod(0o755)
    assert reclaim("run", "./plain").returncode == 5


def test_words_and_bytes_pass_unchanged():
    data = bytes(range(256)) * 1000
    words = "sh", "-c", 'cat; printf "%s|" "$@" >&2', "sh", "--limit", "", "--", b"\xff"
    done = reclaim("run", "-q", "--summary=s.json", *words, input=data, text=False)
    assert (done.stdout, done.stderr) == (data, b"--limit||--|\xff|")
    assert json.loads(Path("s.json").read_text())["command"][-1] == "\ufffd"


INHERITED = "env | grep -v ^_= ; ls /proc/$$/fd; umask; cat /proc/$$/limits"


@pytest.mark.parametrize("setup", ["", "exec 7</dev/null <&-", "exec 2>&-"])
def test_the_command_inherits_what_we_did_and_nothing_else(setup):
    plain = shell(f'{setup}\nsh -c "$1"; :', INHERITED)
    ours = shell(f'{setup}\n"$0" run --log l.csv --summary s.json sh -c "$1"; :', INHERITED)
    assert ours.stdout == plain.stdout != ""
    assert "exited" not in Path("l.csv").read_text() and json.loads(Path("s.json").read_text())


def test_ignored_and_blocked_signals_are_inherited():
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        for number in signal.SIGCHLD, signal.SIGHUP:
            signal.signal(number, signal.SIG_IGN)

    words = "grep", "^Sig[BI]", "/proc/self/status"
    plain = subprocess.check_output(words, preexec_fn=prepare, text=True)
    assert reclaim("run", *words, preexec_fn=prepare).stdout == plain
    assert reclaim("run", "false", preexec_fn=prepare).returncode == 1


def test_a_stream_that_the_command_closes_is_closed():
    with started([RECLAIM, "run", "sh", "-c", "exec >&-; read line; exit 4"]) as process:
        assert process.stdout.read() == ""
        process.stdin.close()
        assert process.wait(TIMEOUT) == 4


def test_broken_pipes_keep_their_statuses():
    assert shell('"$0" run yes | head -1; echo ${PIPESTATUS[0]}').stdout == "y\n141\n"
    with started([RECLAIM, "run", "sh", "-c", "read line; exit 4"]) as process:
        process.stderr.close()
        process.stdin.close()
        assert process.wait(TIMEOUT) == 4


# Signals

# Real-time signals queue, so one that came twice is seen twice. The next marks the end.
COUNT = """
    wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    wanted |= {signal.SIGRTMIN + 1, signal.SIGRTMIN + 2}  # musl keeps SIGRTMIN for itself
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    print("ready", os.getpid(), flush=True)
    while (number := signal.sigwait(wanted)) != signal.SIGRTMIN + 2:
        print("got", int(number), flush=True)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("wrapper", [[], ["setsid"]])
def test_a_signal_arrives_once_whether_sent_to_us_or_to_the_group(send, wrapper):
    with started([RECLAIM, "run", *wrapper, *program(COUNT)]) as process:
        pid = int(process.stdout.readline().split()[1])
        try:
            for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGRTMIN + 1:
                send(process.pid, number)
                assert process.stdout.readline() == f"got {int(number)}\n"
            os.kill(process.pid, signal.SIGRTMIN + 2)
            assert process.stdout.read() == "" and process.wait(TIMEOUT) == 0
        finally:
            if process.poll() is None:
                os.kill(pid, signal.SIGKILL)


def test_a_terminated_run_has_its_summary_and_leaves_no_process():
    with started([RECLAIM, "run", "--summary=s.json", "sh", "-c", "echo; exec cat"]) as process:
        process.stdout.readline()
        family = psutil.Process(process.pid).children()
        until(lambda: not any("reclaim" in " ".join([p.name(), *p.cmdline()]) for p in family))
        process.terminate()
        assert process.wait(TIMEOUT) == 143 == json.loads(Path("s.json").read_text())["exit"]
        assert not any(is_alive(member.pid) for member in family)


def test_the_job_survives_its_monitor():
    with started([RECLAIM, "run", "--log=l.csv", "sh", "-c", "echo; exec cat"]) as process:
        process.stdout.readline()
        until(lambda: len(read_rows("l.csv")) > 2)
        os.kill(process.pid, signal.SIGKILL)
        assert process.communicate("still here\n", TIMEOUT)[0] == "still here\n"
    assert read_rows("l.csv")[-1]["processes"] == "1"


@pytest.fixture
def terminal():
    Path("count.py").write_text(program(COUNT)[-1])
    env = {**os.environ, "PS1": "prompt> ", "TERM": "dumb", "HISTFILE": "", "R": RECLAIM}
    env["PY"] = program("")[0]
    bash = pexpect.spawn("bash", ["--norc", "-i"], env=env, timeout=TIMEOUT, encoding="utf-8")
    bash.delaybeforesend = None
    bash.expect("prompt> ")
    yield bash
    bash.close(force=True)


def test_ctrl_c_arrives_once_and_ctrl_z_suspends(terminal):
    terminal.sendline("$R run $PY -S count.py; echo status $?")
    terminal.expect(r"ready (\d+)\r")
    command = psutil.Process(int(terminal.match[1]))
    monitor = command.parent()
    terminal.sendintr()
    terminal.expect("got 2")
    terminal.sendcontrol("z")
    terminal.expect(r"Stopped[\s\S]*prompt> ")
    assert command.status() == monitor.status() == psutil.STATUS_STOPPED
    terminal.sendline("fg; echo status $?")
    until(lambda: psutil.STATUS_STOPPED not in (command.status(), monitor.status()))
    monitor.send_signal(signal.SIGRTMIN + 2)
    assert terminal.expect(["got", "status 0"]) == 1


def test_ctrl_c_ends_a_shells_loop(terminal):
    terminal.sendline("for i in 1 2; do $R run sh -c 'echo round $0; exec cat' $i; done")
    terminal.expect("round 1")
    terminal.sendintr()
    assert terminal.expect(["round 2", r"signal 2[\s\S]*prompt> "]) == 1
    terminal.sendline("echo status $?")
    terminal.expect("status 130")


def test_the_command_has_the_terminal_and_waits_for_it_in_the_background(terminal):
    terminal.sendline("set -b; $R run sh -c 'read x </dev/tty; test -t 1 && echo read $x' &")
    terminal.expect("Stopped")
    terminal.sendline("fg\nhello")
    terminal.expect("read hello")


def test_we_wake_when_the_command_alone_is_continued():
    code = "print(os.getpid(), flush=True); os.kill(os.getpid(), signal.SIGTSTP); sys.exit(6)"
    with started([RECLAIM, "run", *program(code)]) as process:
        pid = int(process.stdout.readline())
        until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
        os.kill(pid, signal.SIGCONT)
        assert process.wait(TIMEOUT) == 6


# The limit

GROW = """
    def grow():
        held = []
        while len(held) < 75:
            held.append(take(2))
            if len(held) >= 20:
                be_seen(1)
        time.sleep(120)
    def note():
        open(f"pid{os.getpid()}", "w").close()
"""


def noted():
    return [int(path.name[3:]) for path in Path().glob("pid*")]


def test_the_limit_stops_the_whole_tree_and_nothing_else():
    code = f"""{GROW}
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    def linger():
        note()
        time.sleep(120)
    fork(lambda: (os.setsid(), fork(linger)))
    fork(lambda: (note(), os.kill(os.getpid(), signal.SIGSTOP)))
    until(lambda: sum(name.startswith("pid") for name in os.listdir()) == 2)
    note()
    grow()
    """
    # A job of the same group, and an orphan of a child that the monitor was started with.
    script = """
        sleep 120 >&- 2>&- & echo $!
        (until [ -s log.csv ]; do sleep 0.02; done; sleep 120 & echo $! >stranger) >&- 2>&- &
        exec "$0" run --limit 60M --grace 50ms --log log.csv --summary s.json \\
            sh -c 'until [ -s stranger ]; do sleep 0.02; done; exec "$@"' sh "$@"
    """
    with started(["bash", "-c", script, RECLAIM, *program(code)]) as process:
        sibling = int(process.stdout.readline())
        assert process.wait(TIMEOUT) == 124
        assert is_alive(sibling) and is_alive(int(Path("stranger").read_text()))
        assert len(noted()) == 3 and not any(map(is_alive, noted()))
        assert "past the limit of 60 MiB" in process.stderr.read()
    summary = json.loads(Path("s.json").read_text())
    assert summary["exit"] == 124 and summary["stopped_at_limit"] and not summary["left_running"]
    assert 60 < summary["host_peak_bytes"] / MIB < 80


def test_a_program_may_save_its_work_at_the_limit():
    code = "signal.signal(signal.SIGTERM, lambda *_: (print('saved'), sys.exit(0))); grow()"
    result = run(program(f"{GROW}    {code}"), "--limit=50M", "--grace=2min", status=124)
    assert result.out == "saved\n"


def test_but_not_go_on_growing():
    code = """
        held = []
        signal.signal(signal.SIGTERM, lambda *_: held.append(take(30)))
        held.append(take(50))
        time.sleep(120)
    """
    result = run(program(code), "--limit=50M", "--grace=1h", status=124)
    assert result.summary["signal"] == signal.SIGKILL


def test_a_spike_past_the_limit_counts_though_no_sample_saw_it():
    code = """
    be_seen()
    os.kill(os.getppid(), signal.SIGSTOP)
    take(70).close()
    os.kill(os.getppid(), signal.SIGCONT)
    be_seen()
    """
    assert run(program(code), "--limit=50M", status=124).summary["stopped_at_limit"]


def test_a_tree_that_forks_while_it_is_stopped():
    code = """
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        def hop():
            end = time.monotonic() + 45
            while time.monotonic() < end:
                time.sleep(0.005)
                os.fork() and os._exit(0)
            print("escaped")
        for _ in range(3):
            fork(hop)
        held = take(50)
        time.sleep(120)
    """
    assert run(program(code), "--limit=40M", "--grace=20ms", status=124).out == ""


def test_shared_pages_do_not_trip_the_limit_but_their_copies_do():
    code = """
        data = take(40)
        def work():
            {work}
            be_seen({rows})
        for pid in [fork(work) for _ in range(4)]:
            os.waitpid(pid, 0)
    """
    run(program(code.format(work="pass", rows=4)), "--limit=90M")
    work = "data[::4096] = bytes(10240)"
    run(program(code.format(work=work, rows=1000)), "--limit=90M", status=124)


# Files


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--log missing/l.csv", "missing/l.csv"),
        ("--log /dev/full", "No space left"),
        ("--log l.txt", ".csv or .jsonl"),
        ("--log data.csv", "left as it is"),
        ("--summary missing/s.json", "No such file"),
        ("--summary data.csv", "left as it is"),
        ("--summary .", "folder"),
        ("--summary same.jsonl --log ./same.jsonl", "the log"),
        ("--limit 8", "--limit 8"),
        ("--limit 1,500M", "--limit 1,500M"),
        ("--limit -1G", "--limit -1G"),
        ("--interval 100", "needs a unit"),
        ("--interval 0ms", "between 1ms and 24h"),
        ("--interval 1e3s", "not a time"),
        ("--interval=nan", "not a time"),
        ("--limt 1G", "no option --limt"),
        ("--wait=yes", "no value"),
        ("--log", "takes a FILE"),
    ],
)
def test_a_mistake_is_reported_before_the_command_starts(options, cause):
    Path("data.csv").write_text("x,y\n1,2\n")
    done = reclaim("run", *options.split(), "--", "touch", "ran")
    assert done.returncode == 125 and cause in done.stderr and done.stderr.count("\n") == 1
    assert not Path("ran").exists() and Path("data.csv").read_text() == "x,y\n1,2\n"


def test_a_disk_that_fills_later_never_kills_the_job():
    code = "until(lambda: 'goes on' in open('err').read()); print('finished'); sys.exit(3)"
    script = 'ulimit -f 4; "$0" run --log l.csv --interval 2ms "$@" 2>err'
    done = shell(script, *program(code))
    assert (done.returncode, done.stdout) == (3, "finished\n")
    said = Path("err").read_text()
    assert said.count("The command goes on") == 1 and re.search("rows? (is|are) lost", said)
    assert all(row["exact"] in ("true", "false") for row in read_rows("l.csv"))


def test_a_log_that_nobody_reads_holds_nothing_up():
    words = [RECLAIM, "run", "--log=/dev/stdout", "--interval=1ms", "sleep", "120"]
    with started(words, pipesize=4096) as process:
        until(lambda: psutil.Process(process.pid).num_ctx_switches().voluntary > 300)
        process.terminate()
        assert process.wait(TIMEOUT) == 143


def test_a_summary_replaces_only_a_summary():
    assert run(["false"], status=1).summary["exit"] == 1 and run(["true"]).summary["exit"] == 0
    done = reclaim("run", "--summary=out.json", "sh", "-c", "echo results >out.json")
    assert done.returncode == 0 and "left as it is" in done.stderr
    assert Path("out.json").read_text() == "results\n"
    assert json.loads(reclaim("run", "--summary=/dev/stdout", "true").stdout)["exit"] == 0
    assert sorted(os.listdir()) == ["log.csv", "out.json", "s.json"]
