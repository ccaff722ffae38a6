"""With any allocation failing, a call raises or is right, and nothing is lost. See scenarios.py."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT
from reclaim import _core

HERE = Path(__file__).parent
SCENARIOS = ["record", "save", "restore", "rollback", "top", "why"]

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="it forks, and rewrites ELF imports"
)


@pytest.fixture(scope="module")
def c_heap(tmp_path_factory):
    library = tmp_path_factory.mktemp("famine") / "famine.so"
    sources = HERE / "famine.c", "src/os/linux/imports.c", "src/base/status.c"
    options = "-shared", "-fPIC", "-D_GNU_SOURCE", "-Isrc", "-Iinclude"
    subprocess.run(["cc", *options, *sources, "-o", library], cwd=ROOT, check=True)
    return library


def starve(scenario, heap, rounds, folder):
    command = sys.executable, HERE / "scenarios.py", scenario, heap, str(rounds)
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[0]) > 0  # or nothing was made to fail


@pytest.mark.parametrize("scenario", ["save", "top"])
def test_a_sample_of_the_c_heap(scenario, c_heap, tmp_path):
    starve(scenario, c_heap, 8, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_c_heap(scenario, c_heap, tmp_path):
    starve(scenario, c_heap, 100, tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(
    not importlib.util.find_spec("_testcapi"), reason="this Python has no _testcapi"
)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_pythons_heap(scenario, tmp_path):
    starve(scenario, "python", 3000, tmp_path)


@pytest.mark.parametrize("allowed", range(4))
def test_a_namespace_is_never_left_empty(allowed):
    testing = pytest.importorskip("_testcapi")
    target, source = ({f"{side}{n}": [n] for n in range(100)} for side in "ab")
    expected, raised = list(source.items()), False
    try:
        testing.set_nomemory(allowed, allowed + 4)
        _core.replace_items(target, source)
        testing.remove_mem_hooks()
    except MemoryError:
        testing.remove_mem_hooks()
        raised = True
    assert list(target.items()) == expected
    assert bool(source) != raised and (raised or allowed)
