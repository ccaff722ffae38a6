"""The cost of a row beside a log made by hand, and reading beside the csv module and pandas."""

import contextlib
import csv
import json
import statistics
import tempfile
import time
from pathlib import Path

import pandas
import psutil

import reclaim
from table import print_table

ROWS, ROUNDS = 2000, 7


@contextlib.contextmanager
def by_hand(path):
    """What people write themselves. It has no peak, and can't take a new column."""
    process = psutil.Process()
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)

        def row(**values):
            figures = time.time(), process.cpu_percent(), process.memory_info().rss
            writer.writerow([*values.values(), *figures])
            file.flush()

        yield row


@contextlib.contextmanager
def with_log(path):
    with reclaim.Log(path) as log:
        yield log.row


@contextlib.contextmanager
def in_experiment(path):
    with reclaim.Experiment(show=False) as experiment:
        yield experiment.log


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def add_rows(row, count):
    for step in range(count):
        row(step=step, loss=1 / (step + 3), accuracy=step / count)


def writing(folder):
    tools = {
        "csv and psutil, by hand": (by_hand, "hand.csv"),
        "Log, CSV": (with_log, "a.csv"),
        "Log, JSON Lines": (with_log, "a.jsonl"),
        "exp.log": (in_experiment, ""),
    }
    times = {name: [] for name in tools}
    for _ in range(ROUNDS):
        for name, (opener, file) in tools.items():
            with opener(folder / file) as row:
                add_rows(row, 1)
                times[name].append(seconds(add_rows, row, ROWS) / ROWS)
    medians = {name: statistics.median(each) for name, each in times.items()}
    peer = next(iter(medians.values()))
    rows = [[name, f"{each * 1e6:.0f} µs", f"{each / peer:.2f}"] for name, each in medians.items()]
    waits = []
    for _ in range(ROUNDS):
        with with_log(folder / "a.csv") as row:
            waits.append(seconds(add_rows, row, 1))
    rows.append(
        ["Log, a row that waits for the disk", f"{statistics.median(waits) * 1e6:.0f} µs", ""]
    )
    print_table(["A row of 3 values", "time", "against by hand"], rows)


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


def reading(folder):
    peers = {
        "a.csv": {"csv.DictReader": dict_reader, "pandas, to dicts": pandas_records},
        "a.jsonl": {"json.loads": json_loads},
    }
    rows = []
    for file, readers in peers.items():
        lines = (folder / file).read_text().splitlines(keepends=True)
        head, body = lines[: file == "a.csv"], lines[-1000:]
        for count in (100_000, 1_000_000):
            path = folder / f"long-{file}"
            path.write_text("".join(head + body * (count // len(body))))
            ours = seconds(reclaim.read, path)
            ratios = [
                f"{ours / seconds(read, path):.2f} of {name}" for name, read in readers.items()
            ]
            rows.append([f"{count:,} rows, {path.suffix}", f"{ours:.2f} s", ", ".join(ratios)])
    print_table(["read", "time", "against"], rows)


def main():
    with tempfile.TemporaryDirectory() as folder:
        writing(Path(folder))
        reading(Path(folder))
