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


TEST = """
import pytest
@pytest.mark.memory_limit(host="20M")
def test_too_large():
    b"x" * (100 << 20)
"""


def run(*command, cwd, status=0):
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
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


def install(source, folder):
    pip = sys.executable, "-m", "pip", "--python", "env"
    run(*pip, "install", "--no-compile", source, cwd=folder)


def assert_installs(source, folder):
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    install(source, folder)
    assert "job ended" in run(folder / "env/bin/python", "-c", JOB, cwd=folder)

    # The environment is not activated, so the executable has to find its own Python.
    reclaim = folder / "env/bin/reclaim"
    assert reclaim.read_bytes().startswith(b"\x7fELF")
    run(reclaim, "run", "--log", "a.csv", "--summary", "a.json", "--", "sleep", "0.3", cwd=folder)
    assert "Too short to judge" in run(reclaim, "report", "a.csv", cwd=folder)
    assert "pip install matplotlib" in (folder / "a.html").read_text()
    assert "No peak grew" in run(reclaim, "compare", "a.json", "a.json", cwd=folder)
    assert "reclaim" in run(folder / "env/bin/python", "-m", "reclaim", "--version", cwd=folder)


@pytest.mark.slow
def test_from_the_git_url(repository, tmp_path):
    assert_installs(f"git+file://{repository}", tmp_path)


def test_from_a_wheel_built_from_the_source_archive(repository, tmp_path):
    quickly = "-Ccmake.build-type=Debug"  # the install from git is built as a user's is
    run(sys.executable, "-m", "build", quickly, "--outdir", tmp_path, cwd=repository)
    (wheel,) = tmp_path.glob("*.whl")
    assert {"reclaim/py.typed", "reclaim/_core.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    assert_installs(wheel, tmp_path)

    python = tmp_path / "env/bin/python"
    install("pytest", tmp_path)
    (tmp_path / "test_mine.py").write_text(TEST)
    output = run(python, "-m", "pytest", "--strict-markers", "test_mine.py", cwd=tmp_path, status=1)
    assert "plugins: reclaim" in output and "20 MiB" in output


def test_the_demo_notebook():
    command = sys.executable, "examples/run.py", "examples/experiments.ipynb"
    output = subprocess.check_output(command, cwd=ROOT, text=True)
    assert "wide ended" in output and "narrow ended" in output and "reclaimed" in output
