"""docs/limits.md: what is at a limit is taken, and what is past it is refused with the cause.

Some inputs are so vast that only a quick refusal lets their test end.
"""

import json

import pytest

import reclaim
from made_logs import command

pytestmark = pytest.mark.usefixtures("here")

VAST = [[[[0] * 100] * 100] * 100] * 100
VASTER = [[VAST] * 100] * 100


def nested(depth):
    value = 0
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("at", "past", "cause"),
    [
        ({"a" * 512: 1}, {"a" * 513: 1}, "at most 512 bytes"),
        ({"a": "x" * 1_040_000}, {"a": "x" * (1 << 20) + "x"}, "larger than 1 MiB"),
        ({"a": nested(16)}, {"a": nested(17)}, "nested too deeply"),
        ({"a": [[0] * 100] * 100}, {"a": VASTER}, "more than 524,288 items"),
        ({"a": ["x"]}, {"a": ["x" * (1 << 20)] * 500_000}, "larger than 1 MiB"),
        ({f"c{n}": n for n in range(4000)}, {f"c{n}": n for n in range(4097)}, "4096 columns"),
    ],
    ids=["name", "row", "depth", "items", "text", "columns"],
)
def test_a_row(at, past, cause):
    with reclaim.Log("a.jsonl") as log:
        with pytest.raises(reclaim.UsageError, match=cause):
            log.row(past)
        log.row(at)
    [row] = reclaim.read("a.jsonl")
    assert {name: row[name] for name in at} == at


def test_a_log_to_append_to(tmp_path):
    text = 'host_bytes\n"' + "x" * (16 << 20)
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(reclaim.UsageError, match="a line is too long"):
        reclaim.Log("a.csv")
    assert (tmp_path / "a.csv").read_text() == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: '{"a": ' + "[" * 10**6 + "]" * 10**6 + "}\n", "line 1 is nested too deeply"),
        (lambda: "a,b\n1," + "x" * (5 << 20) + "\n", "field larger than"),
        (lambda: "PK\3\4\0\0weights", "not UTF-8 text"),
    ],
    ids=["depth", "cell", "binary"],
)
def test_a_log_to_read(content, cause, tmp_path):
    (tmp_path / "a.csv").write_text(content())
    with pytest.raises(reclaim.UsageError, match=cause):
        reclaim.read("a.csv")


def test_a_summary(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"format": "x" * (16 << 20)}))
    done = command("compare", "a.json", "a.json")
    assert done.status == 2 and "larger than 16 MiB" in done.err


def test_a_size():
    with pytest.raises(reclaim.UsageError, match="no machine has that much"):
        reclaim.guard("4097P")


def test_a_checkpoints_name_and_folder(monkeypatch):
    with pytest.raises(reclaim.UsageError, match="1 to 200 bytes"):
        reclaim.checkpoint("a" * 201)
    monkeypatch.setenv("RECLAIM_DIR", "a/" * 1900)
    with pytest.raises(reclaim.UsageError, match="path is too long"):
        reclaim.checkpoint("a")


def test_a_sweep():
    with pytest.raises(reclaim.UsageError, match="at most 100,000 trials"):
        reclaim.sweep(max, {name: range(10**12) for name in "abc"})
    [trial] = reclaim.sweep(lambda size: {"vast": VASTER, "loss": 1}, {"size": [VASTER]})
    assert (trial.params, trial.metrics) == ({"size": "<list>"}, {"vast": "<list>", "loss": 1})


def test_an_experiments_parameters():
    from reclaim._experiment import _plain

    assert _plain(VAST) == "<list>"
    assert _plain({"data": [0] * 10**6, "rate": 1}) == {"data": "<list>", "rate": 1}
