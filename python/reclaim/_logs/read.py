"""Reading logs, also after a kill, an editor or a spreadsheet."""

from __future__ import annotations

import codecs
import io
import json
import os
import re
import warnings
from collections.abc import Callable

from reclaim import _core
from reclaim._errors import UsageError
from reclaim._logs.errors import file_error, file_name
from reclaim._logs.read_csv import read_csv
from reclaim._logs.reading import TORN, Reading
from reclaim._logs.rows import LogRows

_VERSION_COLUMN = "reclaim_format"
_JSON_ROW = re.compile(r'^[ \t]*\{[ \t]*"(?!")', re.MULTILINE)  # CSV would double that quote
_LINES_AT_ONCE = 1 << 16  # characters' worth


def _read_json_lines(text: io.TextIOBase) -> Reading:
    found = Reading()
    number = 0
    while lines := text.readlines(_LINES_AT_ONCE):
        try:  # many at once share their keys, which halves the time and the memory
            rows = json.loads(f"[{','.join(lines)}]".encode())
        except (ValueError, RecursionError):
            rows = []
        whole = len(rows) == len(lines)
        if whole and {line[0] for line in lines} == {"{"} and set(map(type, rows)) == {dict}:
            found.rows += _core.unmark_json(rows)
            number += len(lines)
            continue
        for at, line in enumerate(lines):
            number += 1
            try:
                row = rows[at] if whole else json.loads(line.encode().strip(b", \t\r\n") or "null")
            except (ValueError, RecursionError) as error:
                found.skip(number, line, error)
                continue
            if isinstance(row, dict) and line.lstrip()[0] == "{":
                found.rows.append(_core.unmark_json(row))
            elif line.strip():
                found.skip(number, line, "is not a JSON object")
    return found


def _text_of(data: bytes) -> Callable[[], io.TextIOBase]:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding, errors = ("utf-16", "replace") if wide else ("utf-8-sig", "surrogateescape")
    return lambda: io.TextIOWrapper(io.BytesIO(data), encoding, errors, newline="")


def _start_of(data: bytes) -> str:
    start = _text_of(data)().read(1024)
    if "\0" in start.partition("\n")[0].rstrip("\0"):
        raise UsageError("it is not UTF-8 text. Save it as CSV in UTF-8.")
    return start


def _parse(data: bytes) -> Reading:
    text, start = _text_of(data), _start_of(data)
    first = next(
        (s for line in start.splitlines() if (s := line.strip()) and s[0] not in "#/`"), ""
    )
    if re.match(r'\[\{\s*["}]', first) or (first in ("[", "{", "[{") and "\n" in start):
        raise UsageError("it is one JSON document, and a log has one JSON object on each line.")
    is_json = first[:2] in ("{", "{}", "{'", '{"') or _JSON_ROW.search(start)
    found = _read_json_lines(text()) if is_json else read_csv(text)
    if any(row[_VERSION_COLUMN] not in (1, None) for row in found.rows if _VERSION_COLUMN in row):
        raise UsageError("a later release of reclaim wrote it. Upgrade reclaim to read it.")
    return found


def read(path: str | os.PathLike[str]) -> LogRows:
    """The rows of a CSV or JSON Lines log, as dicts. They print as a table.

    A last line that a kill cut short is left out. So, with a warning, is any other line that is
    not a row; the result's `skipped` lists them all.
    """
    name = file_name(path)
    try:
        with open(name, "rb") as file:
            _start_of(file.peek())  # so that a model's weights are not read whole to be refused
            found = _parse(file.read())
    except OSError as error:
        raise file_error(error, f"can't read {name}: {error.strerror}.") from None
    except UsageError as error:
        raise UsageError(f"can't read {name}: {error}") from None
    odd = [cause for cause in found.skipped if not cause.endswith(TORN)]
    if odd and not found.rows:
        raise UsageError(f"can't read {name}: {odd[0]}.")
    if odd:
        more = f", and so are {len(odd) - 1} more" if len(odd) > 1 else ""
        warnings.warn(f"{name}: {odd[0]}. It is left out{more}.", stacklevel=2)
    rows = LogRows(found.rows)
    rows.skipped = found.skipped
    return rows
