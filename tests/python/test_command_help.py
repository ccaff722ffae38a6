"""The executable's help, manual, completions and doctor, and its way to Python."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

import reclaim as package
from harness import ROOT, TIMEOUT
from running import RECLAIM, reclaim

COMMANDS = "run", "watch", "report", "compare", "doctor", "completion", "manual"
PYTHON = {"RECLAIM_PYTHON": sys.executable}

pytestmark = pytest.mark.usefixtures("here")


def options_in(text):
    return set(re.findall(r"^  (?:-\w(?: \S+)?, )?(--[a-z]+)", text, re.M))


def test_the_version_is_the_packages():
    assert reclaim("--version").stdout == f"reclaim {package.__version__}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_that_needs_no_python(name):
    done = reclaim(name, "--help", env={"PATH": ""})
    assert done.returncode == 0 and done.stdout.startswith(f"Usage: reclaim {name}")
    assert done.stdout == reclaim("help", name).stdout and f"  {name} " in reclaim("-h").stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    manual = reclaim("manual").stdout.replace("\\-", "-").split(f".SS {name}\n")[1].split(".SS")[0]
    assert all(option in manual for option in options_in(done.stdout) - {"--help"})


@pytest.mark.parametrize("name", ["report", "compare"])
def test_the_help_has_the_options_that_python_takes(name):
    theirs = subprocess.check_output([sys.executable, "-m", "reclaim", name, "-h"], text=True)
    assert options_in(reclaim(name, "-h").stdout) == options_in(theirs) > {"--help"}


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("python", 2, "reclaim run -- PROGRAM"),
        ("--verbose", 2, "no option"),
        ("run", 125, "needs a command"),
        ("doctor now", 2, "did not expect 'now'"),
        ("completion csh", 2, "bash, zsh or fish"),
        ("watch 12abc", 2, "not a process id"),
        ("watch 0", 2, "not a process id"),
        ("watch 999999999", 2, "no process 999999999"),
    ],
)
def test_bad_usage_names_its_cause(words, status, cause):
    done = reclaim(*words.split())
    assert (done.returncode, done.stdout) == (status, "") and cause in done.stderr


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        done = reclaim("manual", capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_a_folder_called_reclaim_is_not_imported():
    Path("reclaim").mkdir()
    for name in "__init__", "__main__", "_core":
        Path(f"reclaim/{name}.py").write_text("open('imported', 'w')")
    reclaim("run", "--summary=s.json", "true")
    assert reclaim("compare", "s.json", "s.json", env=PYTHON).returncode == 0
    assert not Path("imported").exists()


def test_the_python_beside_the_executable_comes_first():
    copy = shutil.copy(RECLAIM, Path.cwd())
    Path("python3").write_text(f'#!/bin/sh\n: >asked\nexec {shlex.quote(sys.executable)} "$@"\n')
    Path("python3").chmod(0o755)
    subprocess.run([copy, "run", "-q", "--summary=s.json", "true"], check=True)
    subprocess.run([copy, "compare", "s.json", "s.json"], check=True, stdout=subprocess.DEVNULL)
    assert Path("asked").exists()


@pytest.mark.parametrize("env", [{"PATH": "/nowhere"}, {"RECLAIM_PYTHON": "false"}])
def test_without_the_package_compare_does_not_claim_a_regression(env):
    done = reclaim("compare", "a", "b", env=env)
    assert done.returncode == 2 and "pip install" in done.stderr
    done = reclaim("doctor", env=env)
    assert done.returncode == 0 and re.search("missing +report and compare", done.stdout)


def test_the_doctor_has_a_cure_for_each_gap():
    done = reclaim("doctor", env={**PYTHON, "RECLAIM_HOST_PEAK": "sampled"})
    assert done.returncode == 0 and "cure: unset RECLAIM_HOST_PEAK" in done.stdout
    entries = re.split(r"\n(?=\S)", done.stdout)[1:]
    assert all("cure:" in entry for entry in entries if entry.startswith("missing"))
    said = reclaim("doctor", env=PYTHON).stdout
    for line in "exact +RAM peak, one", "exact +RAM peak, cell", "found +report":
        assert re.search(line, said)


def test_the_manuals_commands_run():
    text = (ROOT / "docs/command.md").read_text()
    Path("train.py").write_text("b'x' * 10_000_000")
    path = f"{Path(RECLAIM).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    script = re.search(r"```sh\n(.*?)```", text, re.S)[1]
    subprocess.run(["sh", "-ec", script], env={**os.environ, "PATH": path}, check=True)
    assert Path("train.csv").exists()


COMPLETIONS = [
    ("reclaim wa", "watch"),
    ("reclaim run --lim", "--limit"),
    ("reclaim run --limit 1G --su", "--summary"),
    ("reclaim run --log uni", "unique.csv"),
    ("reclaim run --log=uni", "unique.csv"),
    ("reclaim run --limit 1G -- mkfif", "mkfifo"),
    ("reclaim run cat uni", "unique.csv"),
    ("reclaim report uni", "unique.csv"),
    ("reclaim completion zs", "zsh"),
]
SHELLS = {
    "bash": (["--norc", "-i"], "source ./script"),
    "zsh": (["-f", "-i"], "autoload compinit; compinit -D -u; source ./script"),
}


@pytest.mark.parametrize("shell", ["bash", pytest.param("zsh", marks=pytest.mark.slow)])
def test_the_tab_key(shell):
    Path("unique.csv").touch()
    Path("script").write_text(reclaim("completion", shell).stdout)
    flags, load = SHELLS[shell]
    env = {**os.environ, "HISTFILE": "", "TERM": "vt100", "INPUTRC": "/dev/null"}
    with pexpect.spawn(shell, flags, env=env, timeout=TIMEOUT, encoding="utf-8") as terminal:
        terminal.delaybeforesend = None
        terminal.sendline(f"{load}; PS1='ready'' '; reclaim() {{ echo \"<$*>\"; }}")
        for typed, word in COMPLETIONS:
            terminal.expect("ready ")
            terminal.sendline(typed + "\t")
            terminal.expect(r"<([^<>$]*)>\r")
            assert terminal.match[1].rstrip("=").endswith(word), typed


@pytest.mark.slow
def test_fish_completes():
    Path("unique.csv").touch()
    Path("script").write_text(reclaim("completion", "fish").stdout)
    env = {**os.environ, "PATH": f"{Path(RECLAIM).parent}:{os.environ['PATH']}"}
    for typed, word in COMPLETIONS:
        words = "fish", "-N", "-c", f"source script; complete -C '{typed}'"
        assert word in subprocess.check_output(words, text=True, env=env), typed


@pytest.mark.slow
def test_the_man_page_has_no_faults():
    page = reclaim("manual").stdout
    done = subprocess.run(
        ["man", "--warnings=w", "-l", "-"], input=page, capture_output=True, text=True, check=True
    )
    assert done.stderr == "" and "--limit SIZE" in done.stdout
