"""Logs of known shapes, in the format of `reclaim run`, and the command that reads them."""

import contextlib
import csv
import io
import math
import signal
from dataclasses import dataclass

from harness import MIB
from reclaim._command.main import main

START = 1_760_000_000


def flat(seconds):
    return 200 * MIB + int(math.sin(seconds * 7) * 100_000)


def leak(mib_per_second):
    return lambda seconds: int((200 + mib_per_second * seconds) * MIB)


def warm_up(seconds):
    return int((200 + 100 * min(seconds, 10)) * MIB)


def sawtooth(seconds):
    return int((200 + 50 * (seconds % 7)) * MIB)


def run_rows(size, *, seconds=60, step=0.5, start=START, ended=True, **columns):
    """A value among `columns` may be a function of the time, as `size` is."""
    count = round(seconds / step)
    for number in range(1, count + 1):
        at = number * step
        yield {
            "scope": "tree",
            "rank": None,
            "pid": 41,
            "name": "solver",
            "processes": int(number < count or not ended),
            "virtual_bytes": 4 << 30,
            "limit_bytes": 8 << 30,
            "time": round(start + at, 3),
            "seconds": step,
            "cpu_percent": 95.5,
            "host_bytes": size(at),
            "host_peak_bytes": size(at),
            "exact": True,
            **{name: value(at) if callable(value) else value for name, value in columns.items()},
        }


def write(path, *runs):
    with open(path, "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for number, row in enumerate(row for run in runs for row in run):
            if number == 0:
                writer.writerow(row)
            writer.writerow(str(v).lower() if type(v) is bool else v for v in row.values())
    return path


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def line(self, start):
        (found,) = [line for line in self.out.splitlines()[1:] if line.startswith(start + "  ")]
        return " ".join(found.split())

    @property
    def title(self):
        return self.out.splitlines()[0]

    @property
    def words(self):
        return " ".join(self.out.split())


def command(*words):
    """`python -m reclaim`, in this process."""
    out, err, on_pipe = io.StringIO(), io.StringIO(), signal.getsignal(signal.SIGPIPE)
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main(list(map(str, words)))
    finally:
        signal.signal(signal.SIGPIPE, on_pipe)
    assert "Traceback" not in err.getvalue(), err.getvalue()
    return Outcome(status, out.getvalue(), err.getvalue())
