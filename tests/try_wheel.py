"""Tries an installed wheel, on any system, with no package but those that it requires."""

import importlib.metadata
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import reclaim

MIB = 1 << 20


def check_files():
    home = Path(reclaim.__file__).parent
    assert home.parent.samefile(sysconfig.get_path("platlib")), f"{home} is not the installed copy"
    assert (home / "py.typed").exists() and (home / "_core.pyi").exists()
    assert importlib.metadata.version("reclaim") == reclaim.__version__


def check_command():
    installed = [Path(sysconfig.get_path("scripts"), "reclaim")]
    for command in installed, [sys.executable, "-m", "reclaim"]:
        assert reclaim.__version__ in subprocess.check_output([*command, "--version"], text=True)
    for status in 3, 0:
        job = [sys.executable, "-c", f"raise SystemExit({status})"]
        run = [*installed, "run", "--summary", f"{status}.json", "--", *job]
        assert subprocess.call(run) == status
    subprocess.check_call([*installed, "compare", "0.json", "0.json"])  # this needs its Python


check_files()
with reclaim.measure() as m, reclaim.Experiment("wheel") as exp:
    data = b"x" * (200 * MIB)
    largest = reclaim.top()[0]
    exp.keep("largest")
assert largest.name == "data" and largest.host > 190 * MIB, largest
assert m.host.peak > 190 * MIB and exp.report.host.reclaimed > 190 * MIB
assert "data" not in globals()

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    try:
        check_command()
        numbers = [1, 2, 3]
        reclaim.checkpoint("wheel")
        numbers.clear()
        reclaim.restore("wheel")
        assert numbers == [1, 2, 3]
    finally:
        os.chdir(os.pardir)  # Windows won't remove the current folder
print("The wheel works.")
