"""`reclaim report`: prints a summary of logs, and writes their page."""

from __future__ import annotations

import sys
from pathlib import Path

from reclaim import _core
from reclaim._command import page, series, summary
from reclaim._errors import UsageError
from reclaim._results import message


def _default_name(names: list[str]) -> str:
    stem = Path(names[0]).stem.replace("{rank}", "").rstrip("0123456789" if names[1:] else "")
    return f"{stem.strip('-_. ') or 'report'}.html"


def _check_free(path: Path) -> None:
    """Only an earlier report may be replaced, or an empty file that is named as a page."""
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise UsageError(f"can't write {path}: {cause}.")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(256)
        is_ours = start.startswith(b"<!doctype html>") and page.MARK in start
        if not is_ours and (start or path.suffix in (".csv", ".jsonl", ".ndjson")):
            raise UsageError(f"{path} is not a report, so it is left alone. Name another with -o.")


def _write(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device
        path.write_bytes(content)
        return
    _check_free(path)  # again: the logs may have taken minutes to read
    _core.replace_file(path.resolve(), content)


def report(names: list[str], output: str | None) -> None:
    path = Path(_default_name(names) if output is None else output)
    words = sys.stderr if output == "-" else sys.stdout
    try:
        if output != "-":
            _check_free(path)
        found, left_out = series.load(series.files_named(names))
        sheet = summary.summarise(found, left_out)
        print(message(summary.finding(found)), sheet.text(), sep="\n", file=words, flush=True)
        try:
            figures = page.figures(found)
        except ImportError:
            figures = f"<p>{page.NO_PLOTS}</p>"
            print(f"reclaim: {page.NO_PLOTS}", file=sys.stderr)
        content = page.page(found, sheet.html(), figures).encode()
        if output == "-":
            sys.stdout.buffer.write(content)
        else:
            _write(path, content)
            print(message(f"Wrote {path}"))
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}.") from None
