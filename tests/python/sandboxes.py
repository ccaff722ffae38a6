"""Ways in which a Linux can be restricted, each as a command that runs another inside it."""

import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest

from harness import ROOT, TIMEOUT
from running import PRELUDE, RECLAIM


@dataclass(frozen=True)
class Sandbox:
    words: tuple
    lacks: str = ""  # of: restart, pages, sharing, others, memory

    def has(self, ability):
        return ability not in self.lacks.split()

    def python(self, code):
        """Runs a script in a new folder. It has running.py's helpers, and knows what is lacking."""
        head = f"PRELUDE, RECLAIM, LACKS = {PRELUDE!r}, {RECLAIM!r}, {self.lacks.split()}"
        head += "\nimport tempfile; folder = tempfile.TemporaryDirectory(); os.chdir(folder.name)"
        head += "\nos.environ.update(IPYTHONDIR=folder.name, XDG_STATE_HOME=folder.name)\n"
        script = PRELUDE + head + textwrap.dedent(code)
        done = subprocess.run(
            [*self.words, sys.executable, "-c", script],
            capture_output=True,
            text=True,
            timeout=4 * TIMEOUT,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "reclaim: could not" not in done.stdout + done.stderr, done.stdout + done.stderr
        return done.stdout

    def require(self):
        if not shutil.which(self.words[0]):
            pytest.skip(f"{self.words[0]} is not installed")
        if (tried := subprocess.run([*self.words, "true"], capture_output=True)).returncode:
            pytest.skip(f"this sandbox can't be made here: {tried.stderr.decode()}")


def container(setup, lacks="", then=""):
    """With process ids of its own. The shell stays, as the first process takes no signals."""
    script = f'{setup} && {then} "$@"; exit'
    return Sandbox(("unshare", "-Urmpf", "--kill-child", "sh", "-c", script, "sh"), lacks)


PROC = "mount -t proc proc /proc"
AS_A_USER = "unshare -U --map-user=1000 --map-group=1000"
DENY = f'deny=$(mktemp) && trap \'rm "$deny"\' EXIT && cc {ROOT}/tests/c/users/deny.c -o "$deny"'

MASKED = " && ".join(
    [f"mount --bind /dev/null /proc/{name}" for name in ("meminfo", "loadavg")]
    + ["mount -t tmpfs none /sys"]
)

SANDBOXES = {
    "gvisor": Sandbox(
        ("runsc", "--network=none", "--rootless", "do", f"--cwd={os.getcwd()}"),
        "restart pages sharing",
    ),
    "read_only": container(f"{PROC} -o ro", "restart"),
    "hidepid": container(f"{PROC} -o hidepid=2,subset=pid", then=AS_A_USER),
    "masked": container(f"{PROC} && {MASKED}"),
    "denied_calls": container(f"{PROC} && {DENY}", then='"$deny"'),
    "foreign_ids": container("true", "others sharing"),
    "no_proc": container("mount -t tmpfs none /proc", "restart pages sharing others memory"),
}
