"""`reclaim compare`: 0 only where no peak is known to have grown, and both runs are whole."""

import json
import subprocess
import sys

import pytest

from harness import MIB, ROOT
from made_logs import command

SUMMARY = {
    "format": "reclaim-summary",
    "version": 1,
    "command": ["./solver"],
    "exit": 0,
    "host_peak_bytes": 1000 * MIB,
    "gpu_peak_bytes": None,
    "exact": True,
}


@pytest.fixture
def compare(tmp_path):
    """Each side is a file's content, or the fields in which it differs from SUMMARY."""

    def run(old, new, *options):
        for name, given in ("old.json", old), ("new.json", new):
            content = given if isinstance(given, bytes) else json.dumps(SUMMARY | given).encode()
            (tmp_path / name).write_bytes(content)
        return command("compare", tmp_path / "old.json", tmp_path / "new.json", *options)

    return run


def host(size):
    return {"host_peak_bytes": size}


def gpu(size):
    return {"gpu_peak_bytes": size}


@pytest.mark.parametrize(
    ("tolerance", "allowed"),
    [(None, 1100), ("0%", 1000), ("0", 1000), ("2.5 %", 1025), ("300%", 4000), ("64M", 1064)],
)
@pytest.mark.parametrize("pool", [host, gpu])
def test_the_tolerance_holds_to_the_byte(compare, pool, tolerance, allowed):
    options = ["--tolerance", tolerance] if tolerance else []
    sizes = 1, allowed * MIB, allowed * MIB + 1
    assert [compare(pool(1000 * MIB), pool(size), *options).status for size in sizes] == [0, 0, 1]


def test_what_it_prints(compare):
    outcome = compare(gpu(2048 * MIB), host(900 * MIB) | gpu(3072 * MIB))
    assert outcome.title == "The GPU peak grew past the tolerance of 10%."
    assert outcome.line("RAM") == "RAM 1000 MiB 900 MiB -100 MiB -10.0% 1.1 GiB"
    assert outcome.line("GPU") == "GPU 2.0 GiB 3.0 GiB +1.0 GiB +50.0% 2.2 GiB GREW"


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        (gpu(0), gpu(0), 0, "No peak grew"),
        (gpu(0), gpu(MIB), 1, "from 0"),
        (gpu(None), gpu(MIB), 0, "not compared: the old run has no figure"),
        (gpu(MIB), gpu(None), 0, "not compared: the new run has no figure"),
        (host(None), {}, 2, "old run's RAM peak could not be read"),
        ({}, host(None), 2, "new run's RAM peak could not be read"),
        (gpu(MIB), host(None) | gpu(9 * MIB), 1, "RAM peak could not be read"),
        ({}, {"exit": 137}, 2, "new run failed with status 137"),
        ({}, {"exit": 137} | host(2000 * MIB), 1, "new run failed with status 137"),
        ({}, {"exit": 124, "stopped_at_limit": True}, 2, "stopped at its limit"),
        ({"exit": 1}, host(2000 * MIB), 2, "old run failed"),
        ({"exact": False}, {}, 0, "old run's RAM peak is not exact"),
        ({}, {"growing": True}, 0, "still growing"),
        ({}, {"command": ["./other"]}, 0, "different commands"),
        ({}, {"a later field": 1}, 0, "No peak grew"),
        ({}, {"version": 2}, 2, "Upgrade reclaim"),
        ({}, {"format": "other"}, 2, "not a summary"),
        ({}, json.dumps(SUMMARY).encode("utf-16"), 0, "No peak grew"),
        ({}, json.dumps(SUMMARY).encode("utf-8-sig"), 0, "No peak grew"),
        ({}, b"", 2, "is empty"),
        ({}, b'{"host_peak_bytes": 10', 2, "not one JSON object"),
        ({}, b"[" * 99, 2, "not one JSON object"),
        ({}, b"[1]", 2, "not a summary"),
        ({}, b'{"host_bytes": 1, "host_peak_bytes": 1}', 2, "not a summary"),
        *(({}, host(odd), 2, "number of bytes") for odd in (-1, "1G", True, float("nan"), 1e30)),
    ],
)
def test_doubtful_runs_and_bad_files(compare, old, new, status, words):
    outcome = compare(old, new)
    assert outcome.status == status and words in outcome.words + outcome.err
    assert ("No peak grew" in outcome.out) == (status == 0)


@pytest.mark.parametrize("tolerance", ["10", "0.1", "-5%", "1,5%", "nan%", "%", ""])
def test_an_ambiguous_tolerance_is_refused(compare, tolerance):
    outcome = compare({}, {}, f"--tolerance={tolerance}")
    assert outcome.status == 2 and "such as 10%" in outcome.err


def test_real_runs_through_the_executable(tmp_path):
    def reclaim(*words):
        return subprocess.run(
            [ROOT / "python/reclaim/bin/reclaim", *words], cwd=tmp_path
        ).returncode

    for name, size in ("small", 100), ("large", 150):
        assert (
            reclaim("run", "--summary", name, "--", sys.executable, "-c", f"b'x' * ({size} << 20)")
            == 0
        )
    assert reclaim("compare", "small", "large") == 1
    assert reclaim("compare", "small", "large", "--tolerance", "60%") == 0
    assert reclaim("compare", "small", "missing") == reclaim("compare", "small") == 2
