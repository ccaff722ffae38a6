"""`reclaim watch`, in a pipe, a terminal and tmux."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pexpect
import pytest

from harness import MIB, TIMEOUT
from running import RECLAIM, Island, program, read_rows, reclaim, started, until

ODD_NAME = "\033[2J\r\n\033]0;x\a"
HOLD = f"""
    import ctypes
    held = take(40)
    name = ctypes.CDLL(None).prctl
    fork(lambda: (name(15, {ODD_NAME.encode()}), print(flush=True), os.read(0, 1)))
    os.wait()
"""


@pytest.fixture(scope="module", autouse=True)
def here(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("watch"))
        yield


@pytest.fixture(scope="module")
def island(here):
    with Island() as island:
        assert "No Jupyter kernel" in island.watch()
        code = "held = take(100); fork(lambda: time.sleep(600))"
        island.kernel(code, "a.json", {"JPY_SESSION_NAME": "/home/x/my 学習.ipynb"})
        island.kernel("")
        island.start(
            ["sh", "-c", "echo; read line", "pip", "install", "ipykernel", "kernel-1.json"]
        )
        yield island


@pytest.fixture
def holder():
    with started(program(HOLD)) as process:
        process.stdout.readline()
        yield process


def row_of(name, text):
    return next(line for line in text.splitlines() if name in line)


def mib(row):
    return int(re.search(r" (\d+) MiB", row)[1])


def test_kernels_are_listed_by_notebook_largest_first(island):
    heading, first, second = island.watch().split("\n\n")[1].splitlines()
    assert heading.split()[:3] == ["NOTEBOOK", "PID", "RAM"] and "GPU" not in heading
    assert first.startswith("my 学習.ipynb +1 ") and second.startswith("kernel 01234567 ")
    assert mib(first) - mib(second) == pytest.approx(100, abs=20)
    assert first.endswith(os.getcwd().replace(os.environ["HOME"], "~", 1))


def test_kernels_are_logged_by_notebook(island):
    island.watch("--once", f"--log={Path.cwd()}/kernels.jsonl")  # musl finds no cwd after nsenter
    rows = [json.loads(line) for line in Path("kernels.jsonl").read_text().splitlines()]
    assert {row["name"] for row in rows} == {"my 学習.ipynb", "kernel 01234567"}


def test_vs_codes_kernels_are_found_and_told_apart():
    files = [
        "/run/jupyter/runtime/kernel-v2-4321AAAAaaaa0001.json",
        '"/home/first last/jupyter/runtime/kernel-v2-4321AAAAaaaa0002.json"',
        f"/tmp/kernel-v3{'b' * 36}0003.json",
    ]
    with Island() as island:
        for file in files:
            island.start(["sh", "-c", "echo; read line", "-m", "ipykernel_launcher", f"--f={file}"])
        names = re.findall(r"^kernel (\w+) \(VS Code\) ", island.watch(), re.M)
    assert sorted(names) == ["aaaa0001", "aaaa0002", "bbbb0003"]


def test_a_process_is_followed_to_its_end(holder):
    words = [RECLAIM, "watch", str(holder.pid), "--interval", "20ms", "--log", "one.csv"]
    with started(words) as watch:
        until(lambda: Path("one.csv").exists() and len(read_rows("one.csv")) > 3)
        holder.stdin.close()
        out, err = watch.communicate(timeout=TIMEOUT)
    assert watch.returncode == 0 and "has ended" in err and out.count("PROCESS") > 1
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", out) and "\\x1b[2J\\x0d\\x0a" in out
    rows = read_rows("one.csv")
    assert 40 < int(rows[1]["host_bytes"]) / MIB < 65 and rows[1]["processes"] == "2"
    assert rows[-1]["processes"] == "0"


def test_it_ends_with_its_reader_or_a_signal(holder):
    words = [RECLAIM, "watch", str(holder.pid), "--interval=1h"]
    for end in lambda watch: watch.stdout.close(), lambda watch: watch.send_signal(signal.SIGINT):
        with started(words) as watch:
            watch.stdout.readline()
            end(watch)
            assert watch.wait(TIMEOUT) == 0 and watch.stderr.read() == ""
    assert holder.poll() is None


def test_a_log_that_cannot_be_written_is_an_error(holder):
    done = reclaim("watch", str(holder.pid), "--log=/dev/full")
    assert done.returncode == 1 and "No space left" in done.stderr


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}, {"LC_ALL": "C"}])
def test_a_terminal_of_any_size_is_filled_and_given_back(holder, env):
    env = {**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **env}
    words = ["watch", str(holder.pid), "--interval=1h"]
    with pexpect.spawn(RECLAIM, words, env=env, timeout=TIMEOUT, encoding="utf-8") as terminal:
        terminal.expect(r"q quits.*\033\[J")
        assert bool(re.search(r"\033\[\d*m", terminal.before)) == (not env["NO_COLOR"])
        assert terminal.before.isascii() == (env["LC_ALL"] == "C")
        assert "\033[2J" not in terminal.before and not terminal.getecho()
        for lines, columns in (10, 30), (1, 1), (3, 12), (9, 200):
            terminal.setwinsize(lines, columns)
            terminal.expect(r"\033\[1H")
        terminal.setwinsize(12, 40)
        terminal.expect(r"\033\[\d+H\033\[K(\033\[2m)?q quits[^\033]*(\033\[m)?\033\[\d+H\033\[J$")
        terminal.send("q")
        terminal.expect_exact("\033[?25h\033[?1049l")
        frame = terminal.before.rpartition("\033[1H")[2]
        shown = [re.sub(r"\033\[\d*[KJm]", "", line) for line in re.split(r"\033\[\d+H", frame)]
        assert max(map(len, shown)) <= 40 and "MiB" in row_of("python", "\n".join(shown))
        assert terminal.wait() == 0
        assert termios.tcgetattr(terminal.child_fd)[3] & termios.ECHO


@pytest.mark.slow
def test_in_tmux(island):
    def tmux(*words):
        server = "tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null"
        return subprocess.check_output([*server, *words], text=True)

    def screen(*wanted):
        def look():
            text = tmux("capture-pane", "-p")
            return all(word in text for word in wanted) and text

        return until(look)

    shell = shlex.join([*island.enter, "env", "LC_ALL=C.UTF-8", "HISTFILE=", "bash", "--norc"])
    tmux("new-session", "-d", "-x", "110", "-y", "12", shell)
    try:
        tmux("send-keys", f"echo before; {RECLAIM} watch --interval 100ms", "Enter")
        assert "before" not in screen("my 学習.ipynb", "CPU", "▁", "q quits")
        tmux("resize-window", "-x", "38", "-y", "8")
        until(lambda: "TREND" not in screen("my 学習.ipynb", "MiB", "q quits"))
        tmux("send-keys", "C-z")
        screen("Stopped")
        tmux("send-keys", "fg", "Enter")
        screen("NOTEBOOK")
        tmux("send-keys", "C-c")
        until(lambda: "NOTEBOOK" not in screen("Stopped"))
    finally:
        tmux("kill-server")


@pytest.mark.browser
def test_a_real_server_and_a_runner_name_their_notebooks():
    cell = {"cell_type": "code", "id": "a", "metadata": {}, "outputs": [], "execution_count": None}
    cell["source"] = "import time; time.sleep(600)"
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    Path("batch.ipynb").write_text(json.dumps(notebook))
    folder = Path(sys.executable).parent
    env = {f"JUPYTER_{name}_DIR": os.getcwd() for name in ("CONFIG", "RUNTIME", "DATA")}
    env["PATH"] = f"{folder}:{os.environ['PATH']}"
    server = "jupyter server --allow-root --sock $PWD/server.socket --IdentityProvider.token=t"
    session = {"path": "lab.ipynb", "name": "lab.ipynb", "type": "notebook", "kernel": {}}
    ask = ["curl", "-sf", "--unix-socket", "server.socket", "-H", "Authorization: token t"]
    ask += ["-d", json.dumps(session), "http://localhost/api/sessions"]
    with Island() as island:
        for command in server, "jupyter execute batch.ipynb":
            island.start(["sh", "-c", f"echo; exec {command} >/dev/null 2>&1"], env)
        until(lambda: subprocess.run(ask, capture_output=True).returncode == 0)
        until(lambda: all(name in island.watch() for name in ("lab.ipynb", "batch.ipynb")))
