"""The readers that are written in Python, on damaged files: they give an answer or a cause."""

import contextlib
import json
import random
import warnings

import pytest

import reclaim
from made_logs import command
from reclaim._command.pieces import rows_of

LOGS = [
    b'step,note,time,seconds,host_bytes,exact\n1,"\'a,""b",1.5,0.5,100,true\n2,[1],2.0,0.5,9,\n',
    b"\xef\xbb\xbfstep;time;loss;host_bytes\r\n1;1,5;1.234,5;1 000\r\n2;2,5;nan;7\r\n",
    b'{"a":{"b":["NaN","\'x"]},"time":1.0,"host_bytes":5}\n{"a":null,"reclaim_format":1}\n',
    b"time,seconds,host_bytes\n1,1,1\ntime,seconds,host_bytes,a\0\n",
    "title\na\tb\n1\t2\n".encode("utf-16"),
]
SUMMARY = {"format": "reclaim-summary", "version": 1, "command": ["a"], "exit": 0, "exact": True}
SUMMARY |= {"host_peak_bytes": 1 << 30, "gpu_peak_bytes": None, "signal": None}
EDGES = [
    b"\n",
    b"\r",
    b'"',
    b",",
    b"\0",
    b"\xff",
    b"-",
    b"1e999",
    b"9" * 5000,
    b"[]",
    b"{}",
    b"null",
]
ROUNDS = [300, pytest.param(5000, marks=pytest.mark.slow)]


def damaged(seeds, rounds):
    dice = random.Random(0)
    for _ in range(rounds):
        data = bytearray(dice.choice(seeds))
        for _ in range(dice.randint(1, 4)):
            at, other = dice.randint(0, len(data)), dice.choice(seeds)
            piece = other[dice.randrange(len(other)) :][: dice.randrange(20)]
            data[at : at + dice.randrange(4)] = dice.choice([piece, dice.choice(EDGES), b""])
        yield bytes(data)


@pytest.mark.parametrize("rounds", ROUNDS)
def test_a_log_is_read_alike_whole_and_in_pieces_or_refused(rounds, tmp_path):
    path, accepted = tmp_path / "a.csv", 0
    for data in damaged(LOGS, rounds):
        path.write_bytes(data)
        with contextlib.suppress(reclaim.UsageError), warnings.catch_warnings(action="ignore"):
            rows = reclaim.read(path)
            accepted += 1
            assert repr(list(rows)) == repr(list(rows_of(str(path), []))), data
            assert "\0" not in repr(rows), data
    assert accepted > rounds / 10


@pytest.mark.parametrize("rounds", [100, ROUNDS[1]])
def test_a_summary_is_compared_or_refused(rounds, tmp_path):
    old, new, whole = tmp_path / "old", tmp_path / "new", json.dumps(SUMMARY).encode()
    old.write_bytes(whole)
    for data in damaged([whole], rounds):
        new.write_bytes(data)
        done = command("compare", old, new)
        assert done.status in (0, 1) or (done.status == 2 and done.err), data
        if done.status == 0:
            assert json.loads(data)["host_peak_bytes"] <= 1.1 * SUMMARY["host_peak_bytes"], data
