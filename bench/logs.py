"""The cost of a row beside a log made by hand, and reading beside the csv module and pandas."""

import contextlib
import csv
import json
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas
import psutil

import reclaim
from table import print_table
from turns import beside, seconds, take_turns

ROWS, ROUNDS = 200, 31


@contextlib.contextmanager
def by_hand(path, durable=False):
    """What people write themselves. It has no peak, and can't take a new column."""
    process = psutil.Process()
    with open(path, "a", newline="") as file:
        writer, is_csv = csv.writer(file), path.suffix == ".csv"

        def row(**values):
            values["time"], values["cpu_percent"] = time.time(), process.cpu_percent()
            values["host_bytes"] = process.memory_info().rss
            if is_csv:
                writer.writerow(values.values())
            else:
                file.write(json.dumps(values) + "\n")
            file.flush()
            if durable:
                os.fsync(file)

        yield row


@contextlib.contextmanager
def with_log(path):
    with reclaim.Log(path) as log:
        yield log.row


def add_rows(row, count):
    for step in range(count):
        row(step=step, loss=1 / (step + 3), accuracy=step / count)


def each_row(row):
    return seconds(add_rows, row, ROWS) / ROWS


def first_row(opener, *arguments):
    """A log's first row waits for the disk, and after that one in each second does."""
    with opener(*arguments) as row:
        return seconds(add_rows, row, 1)


def writing(folder):
    with contextlib.ExitStack() as stack:
        writers = {
            name: stack.enter_context(opener(folder / name))
            for stem, opener in (("a", with_log), ("hand", by_hand))
            for name in (f"{stem}.csv", f"{stem}.jsonl")
        }
        writers["exp"] = stack.enter_context(reclaim.Experiment(show=False)).log
        times = take_turns({name: partial(each_row, row) for name, row in writers.items()}, ROUNDS)
    firsts = {
        "ours": partial(first_row, with_log, folder / "first.csv"),
        "hand": partial(first_row, by_hand, folder / "first-hand.csv", True),
    }
    times |= take_turns(firsts, ROUNDS)
    cases = [
        ("Log, CSV", "a.csv", "csv and psutil", "hand.csv"),
        ("Log, JSON Lines", "a.jsonl", "json and psutil", "hand.jsonl"),
        ("exp.log", "exp", "csv and psutil", "hand.csv"),
        ("Log, a row that waits for the disk", "ours", "csv, psutil and fsync", "hand"),
    ]
    rows = [beside(case, times[ours], peer, times[theirs]) for case, ours, peer, theirs in cases]
    print_table(["A row of 3 values", "reclaim", "peer, by hand", "its time", "ratio"], rows)


def dict_reader(path):
    with open(path, newline="") as file:
        return [
            {name: text == "true" if name == "exact" else float(text) for name, text in row.items()}
            for row in csv.DictReader(file)
        ]


def json_loads(path):
    with open(path) as file:
        return [json.loads(line) for line in file]


def pandas_records(path):
    return pandas.read_csv(path).to_dict("records")


READINGS = [  # the file, its rows, the rounds and the peers
    ("a.csv", 100_000, 5, {"csv.DictReader": dict_reader, "pandas, to dicts": pandas_records}),
    ("a.csv", 1_000_000, 3, {"pandas, to dicts": pandas_records}),
    ("a.jsonl", 100_000, 5, {"json.loads": json_loads}),
    ("a.jsonl", 1_000_000, 1, {"json.loads": json_loads}),
]


def reading(folder):
    rows = []
    for file, count, rounds, peers in READINGS:
        lines = (folder / file).read_text().splitlines(keepends=True)
        head, body = lines[: file == "a.csv"], lines[-1000:]
        path = folder / f"long-{file}"
        path.write_text("".join(head + body * (count // len(body))))
        readers = {"reclaim": reclaim.read, **peers}
        times = take_turns({name: partial(seconds, f, path) for name, f in readers.items()}, rounds)
        case = f"{count:,} rows, {path.suffix}"
        rows += [beside(case, times["reclaim"], peer, times[peer]) for peer in peers]
    print_table(["Reading", "reclaim", "peer", "its time", "ratio"], rows)


def main():
    with tempfile.TemporaryDirectory() as folder:
        writing(Path(folder))
        reading(Path(folder))
