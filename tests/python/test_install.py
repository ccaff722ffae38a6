"""A newcomer's ways in. The installed copies run outside the checkout, with no other package."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from harness import ROOT

JOB = """
import importlib.util, reclaim
assert "site-packages" in reclaim.__file__ and not importlib.util.find_spec("torch")
with reclaim.measure() as m, reclaim.Experiment("job") as exp:
    data = b"x" * (200 << 20)
assert m.host.peak > 199 << 20 and exp.report.host.reclaimed > 195 << 20
print(reclaim.status(), reclaim.free())
"""


def run(*command, cwd):
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in ["init"], ["add", "."], [*identity, "commit", "-m", "All"]:
        run("git", *step, cwd=folder)
    return folder


def assert_installs(source, folder):
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    run(folder / "env/bin/python", "-m", "pip", "install", source, cwd=folder)
    assert "job ended" in run(folder / "env/bin/python", "-c", JOB, cwd=folder)


def test_from_the_git_url(repository, tmp_path):
    assert_installs(f"git+file://{repository}", tmp_path)


def test_from_a_wheel_built_from_the_source_archive(repository, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, cwd=repository)
    (wheel,) = tmp_path.glob("*.whl")
    assert {"reclaim/py.typed", "reclaim/_core.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    assert_installs(wheel, tmp_path)


def test_the_demo_notebook():
    command = sys.executable, "examples/run.py", "examples/experiments.ipynb"
    output = subprocess.check_output(command, cwd=ROOT, text=True)
    assert "wide ended" in output and "narrow ended" in output and "reclaimed" in output
