"""The built executable, and small programs to run under it."""

import csv
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from harness import ROOT, TIMEOUT

RECLAIM = os.environ.get("RECLAIM_TEST_COMMAND", str(ROOT / "python/reclaim/bin/reclaim"))
PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)

# The programs wait to be seen, not for a time, so a busy machine only makes them slower.
PRELUDE = """
import mmap, os, signal, sys, time
MIB = 1 << 20
def take(mib, flags=mmap.MAP_PRIVATE):
    block = mmap.mmap(-1, int(mib * MIB), flags)
    block[::4096] = b"x" * len(range(0, len(block), 4096))
    return block
def logged():
    with open("log.csv") as log:
        return [line.split(",") for line in log if line.startswith("tree") and line[-1] == "\\n"]
def until(condition):
    end = time.monotonic() + 120
    while not condition():
        time.monotonic() < end or os._exit(99)
        time.sleep(0.02)
def be_seen(rows=2):
    now = time.time()
    until(lambda: sum(float(row[8]) > now for row in logged()) >= rows)
def fork(work):
    pid = os.fork()
    if not pid:
        work()
        os._exit(0)
    return pid
"""


def program(code, site=False):
    return [sys.executable, *([] if site else ["-S"]), "-c", PRELUDE + textwrap.dedent(code)]


def reclaim(*words, env=None, **options):
    return subprocess.run(
        [RECLAIM, *words],
        env={**os.environ, **(env or {})},
        **{"capture_output": True, "text": True, "timeout": TIMEOUT, **options},
    )


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@dataclass
class Run:
    status: int
    out: str
    err: str
    summary: dict
    rows: list


def run(command, *options, status=0, **more):
    """Runs it in the working folder, with a summary and a log."""
    Path("log.csv").unlink(missing_ok=True)
    done = reclaim("run", "--summary=s.json", "--log=log.csv", *options, "--", *command, **more)
    assert done.returncode == status, done.stderr
    summary = json.loads(Path("s.json").read_text())
    return Run(done.returncode, done.stdout, done.stderr, summary, read_rows("log.csv"))


def until(condition):
    end = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return result


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def started(words, **options):
    """A process in a group of its own, of which nothing is left afterwards."""
    with subprocess.Popen(words, text=True, process_group=0, **{**PIPES, **options}) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Island:
    """A process namespace, in which `reclaim watch` sees only the kernels that a test starts."""

    def __init__(self):
        words = ["unshare", "-Urpf", "--mount-proc", "--kill-child", "sh", "-c", "echo; read line"]
        self.processes = [holder := subprocess.Popen(words, **PIPES)]
        if not holder.stdout.readline():
            pytest.skip(f"no namespaces here: {holder.communicate()[1].decode()}")
        [first] = psutil.Process(holder.pid).children()
        self.enter = ["nsenter", f"-t{first.pid}", "-U", "-p", "-m", "--preserve-credentials"]
        self.enter.append(f"--wd={os.getcwd()}")

    def start(self, words, env=None):
        """Returns once the program has printed a line."""
        pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
        env = {**os.environ, **(env or {})}
        self.processes.append(subprocess.Popen([*self.enter, *words], env=env, **pipes))
        assert self.processes[-1].stdout.readline()
        return self.processes[-1]

    def kernel(self, code, file="kernel-0123456789.json", env=None):
        """A real kernel, which has run `code`."""
        Path(file + ".py").write_text(PRELUDE + textwrap.dedent(code) + "\nos.write(9, b'\\n')")
        words = [sys.executable, "-m", "ipykernel_launcher", "-f", str(Path(file).absolute())]
        words += ["--transport=ipc", f"--ip={file}", f"--IPKernelApp.exec_files={file}.py"]
        words = ["sh", "-c", 'exec "$@" 9>&1 >/dev/null', "sh", *words]
        return self.start(words, {"IPYTHONDIR": str(Path("ipython").absolute()), **(env or {})})

    def watch(self, *words, env=None):
        command = [*self.enter, RECLAIM, "watch", *words]
        env = {**os.environ, **(env or {})}
        return subprocess.check_output(command, env=env, text=True, timeout=TIMEOUT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:  # all end with the first
            process.communicate(timeout=TIMEOUT)
