"""A pytest process of its own, with the plugin loaded."""

import json
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass

from harness import TIMEOUT

PRELUDE = """
import asyncio, ctypes, logging, os, sys, unittest, warnings
import pytest
from pytest import mark
def take(mib):
    return b"x" * (mib << 20)
"""


@dataclass
class Run:
    status: int
    text: str

    @property
    def outcomes(self):
        found = re.findall(r"^(PASSED|FAILED|ERROR|XFAIL) \S+?::(\S+)", self.text, re.M)
        return {name: outcome for outcome, name in found}

    def failure(self, name):
        return re.search(rf"_ {re.escape(name)} _+\n(.*?)\n[_=-]{{3}}", self.text, re.S)[1]


def run(folder, *arguments, source=None, plugins=(), env=None):
    if source:
        (folder / "test_a.py").write_text(PRELUDE + textwrap.dedent(source))
    loaded = [word for name in ("reclaim.pytest_plugin", *plugins) for word in ("-p", name)]
    own = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-rA", "--strict-markers", *loaded, *arguments],
        cwd=folder,
        env={**own, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200", **(env or {})},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    return Run(done.returncode, done.stdout + done.stderr)


def assert_as_named(result, count):
    """Tests with "bad" in their names fail, and the others pass."""
    expected = {name: "FAILED" if "bad" in name else "PASSED" for name in result.outcomes}
    assert result.outcomes == expected and len(expected) == count, result.text


def saved(path):
    return json.loads(path.read_text())["tests"]
