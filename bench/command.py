"""`reclaim run` beside other monitors: how wrong each is, and what each costs."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from harness import MIB, ROOT
from table import print_table

RECLAIM = ROOT / "python/reclaim/bin/reclaim"
BIN = Path(sys.executable).parent
HELD_MIB = int(os.environ.get("RECLAIM_BENCH_MIB", 8192))
SPIKE_MIB, SHARED_MIB, WORKERS = 64, 1024, 10
TURNS, PAIRS = 12, 12

PRELUDE = """#!{python} -S
import mmap, os, re, sys, time
def take(mib):
    return mmap.mmap(-1, mib << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
def field(pid, file, key):
    return int(re.search(key + r":\\s+(\\d+)", open(f"/proc/{{pid}}/{{file}}").read())[1]) << 10
def tell(*words):
    print(*words, file=open("told", "a"), flush=True)
"""

# Each tells its own true peak.
SPIKE = f"""
time.sleep(0.33); take({SPIKE_MIB}); time.sleep(0.33)
tell(field("self", "status", "VmHWM"))
"""
SHARED = f"""
data, workers, (gate, done) = take({SHARED_MIB}), [], os.pipe()
for _ in range({WORKERS}):
    workers.append(os.fork() or (os.close(done), os.read(gate, 1), os._exit(0)))
time.sleep(1)
own = sum(field(pid, "smaps_rollup", "Private_Dirty") for pid in workers)
tell(field("self", "status", "VmRSS") + own)
os.close(done)
for pid in workers:
    os.waitpid(pid, 0)
"""

# It maps and unmaps without pause, which is what a monitor can stall. The monitor is stopped for
# every other turn, so that both kinds of turn have the same memory and the same machine.
HOLDER = f"""
data = take({HELD_MIB})
print("ready", flush=True)
def turn():
    end, count = time.perf_counter() + 0.2, 0
    while time.perf_counter() < end:
        take(1)
        count += 1
    return count
for line in sys.stdin:
    print(turn(), flush=True)
"""


def highest(file, column, prefix=""):
    lines = Path(file).read_text().splitlines()
    rows = [line.split() for line in lines if line.startswith(prefix) and line[0] != "#"]
    return max(float(row[column]) for row in rows) * MIB


# Each at 100 ms, with a log and with children. The second part reads the peak that it found.
TOOLS = {
    "reclaim run": (
        [RECLAIM, "run", "--log=out.csv", "--summary=out"],
        lambda: json.loads(Path("out").read_text())["host_peak_bytes"],
    ),
    "psrecord": (
        [BIN / "psrecord", "--log=out", "--interval=0.1", "--include-children"],
        lambda: highest("out", 2),
    ),
    "mprof": (
        [BIN / "mprof", "run", "--nopython", "--include-children", "-T0.1", "-oout"],
        lambda: highest("out", 1, "MEM"),
    ),
    "GNU time": (["/usr/bin/time", "-f%M", "-oout"], lambda: int(Path("out").read_text()) * 1024),
}


def write_program(code):
    for name in "told", "out", "out.csv":
        Path(name).unlink(missing_ok=True)
    Path("program").write_text(PRELUDE.format(python=sys.executable) + code)
    Path("program").chmod(0o755)
    return "./program"


def error(tool, code):
    words, peak = TOOLS[tool]
    subprocess.run([*words, write_program(code)], check=True, capture_output=True)
    return f"{peak() / int(Path('told').read_text()) - 1:+.1%}"


def cpu_seconds(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def resident(monitor):
    """With the private pages of any process that it keeps for itself."""
    own = [child for child in monitor.children() if child.name() == "signal-witness"]
    return monitor.memory_info().rss + sum(child.memory_full_info().uss for child in own)


def slowdown(process, monitor):
    def turn():
        print(file=process.stdin, flush=True)
        return int(process.stdout.readline())

    ratios = []
    for _ in range(PAIRS):
        monitor.suspend()
        alone = turn()
        monitor.resume()
        time.sleep(0.02)  # for the sample that fell due meanwhile
        ratios.append(alone / turn() - 1)
    low, _, high = statistics.quantiles(ratios)
    return f"{statistics.median(ratios):+.1%} ({low:+.1%} to {high:+.1%})"


def costs(tool):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*TOOLS[tool][0], write_program(HOLDER)], text=True, **pipes) as process:
        monitor = psutil.Process(process.pid)
        while process.stdout.readline() not in ("ready\n", ""):
            pass
        start, used = time.monotonic(), cpu_seconds(monitor)
        process.stdin.write("\n" * TURNS)
        process.stdin.flush()
        for _ in range(TURNS):
            process.stdout.readline()
        share = (cpu_seconds(monitor) - used) / (time.monotonic() - start)
        found = [f"{share:.2%}", f"{resident(monitor) / MIB:.1f} MiB", slowdown(process, monitor)]
        process.communicate()
    return found


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        rows = [[tool, error(tool, SPIKE), error(tool, SHARED), *costs(tool)] for tool in TOOLS]
    header = ["monitor", f"error on a {SPIKE_MIB} MiB spike"]
    header += [f"error on {SHARED_MIB} MiB shared with {WORKERS} workers", "share of a core", "RAM"]
    print_table([*header, f"slowdown holding {HELD_MIB} MiB (quartiles)"], rows)
