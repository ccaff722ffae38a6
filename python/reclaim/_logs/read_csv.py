"""Reading a CSV log, with any separator and either decimal sign."""

from __future__ import annotations

import collections
import contextlib
import csv
import io
import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any

from reclaim import _core
from reclaim._errors import UsageError
from reclaim._logs.reading import TORN, Reading

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 20
_LONGEST_CELL = 4 << 20
_UNKNOWN = {"n/a", "#n/a", "na", "null", "none"}  # as other programs write an empty figure
_OURS = {"seconds", "host_bytes"}


def _name(cell: str) -> str:
    cell = cell.lstrip(" \t")
    return cell[1:] if cell.startswith("'") else cell.rstrip(" \t")


def _names(cells: list[str]) -> tuple[str, ...]:
    """Ours are known also after a change of dress, such as to "Host Bytes"."""
    names = tuple(map(_name, cells))
    plain = [name.lower().replace(" ", "_") for name in names]
    if not {"host_bytes", "host_peak_bytes"}.issubset(plain):
        return names
    pairs = zip(names, plain, strict=True)
    return tuple(p if p not in names and _core.is_measured_column(p) else n for n, p in pairs)


def _find_header(text: io.TextIOBase) -> tuple[int, str]:
    """How many lines come before it, and its separator."""
    lines = list(itertools.islice(text, _MOST_TITLE_LINES))
    for number, separator in itertools.product(range(len(lines)), _SEPARATORS):
        cells = next(csv.reader(lines[number:], delimiter=separator), [])
        if len(cells) > 1 and not _OURS.isdisjoint(_names(cells)):
            return number, separator
    number = next((n for n, line in enumerate(lines) if line.strip()), 0)
    return number, max(_SEPARATORS, key="".join(lines[number : number + 1]).count)


def _reader(point: str) -> _core.CellReader:
    return _core.CellReader(point, lambda cell: _core.unmark_json(json.loads(cell)))


def _refuse_if_unsure(seen: _core.CellReader, either: str | None) -> None:
    if either and seen.saw_comma == seen.saw_point:
        sign = "comma" if "," in either else "point"
        cure = "Save it with decimal points, and without separators for thousands"
        raise UsageError(f"{either!r} may or may not have a decimal {sign}. {cure}.")


class _ByColumn:
    """For a file with both decimal signs: each column goes by what it has shown so far."""

    def __init__(self) -> None:
        self.readers = collections.defaultdict[str, Any](lambda: (_reader("."), _reader(",")))

    def row(self, names: tuple[str, ...], cells: list[str]) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for at, name in enumerate(names):
            point, comma = self.readers[name]
            ways = [reader.row((name,), cells[at : at + 1]) for reader in (point, comma)]
            row |= ways[point.saw_comma and not point.saw_point]
        return row


class _Table:
    """One pass over the file."""

    def __init__(self, cells: _core.CellReader | _ByColumn, titles: int, separator: str) -> None:
        self._found = Reading()
        self._cells, self._separator = cells, separator
        self._names: tuple[str, ...] = ()
        self._blank_row: dict[str, None] = {}
        self._line = ""  # the last that was read
        self._lines_read = self._lines_done = titles  # they differ in the middle of a row
        self._sound_shapes: set[tuple[type, ...]] = set()  # of rows that passed every check

    def _next_line(self, text: Iterator[str]) -> str:
        """For the csv module. Nearly every line is like an earlier one, and needs none of it."""
        between_rows = self._lines_read == self._lines_done
        if between_rows and self._sound_shapes and type(self._cells) is _core.CellReader:
            rows, count = self._found.rows, len(self._found.rows)
            line = self._cells.add_plain_rows(
                text, self._separator, self._blank_row, self._sound_shapes, rows
            )
            self._lines_read = self._lines_done = self._lines_done + len(rows) - count
        else:
            line = next(text, "")
        if line:
            self._line, self._lines_read = line, self._lines_read + 1
        return line

    def read(self, text: io.TextIOBase) -> Reading:
        rest = itertools.islice(text, self._lines_read, None)
        lines = iter(lambda: self._next_line(rest), "")
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                try:
                    self._take(cells, self._lines_done + 1)
                except UnicodeError as error:
                    self._found.skip(self._lines_done + 1, self._line, error)
                self._lines_done = self._lines_read
        except csv.Error as error:
            # Only rows after it tell a stray quote from a row that was cut short inside one.
            number = self._lines_done + 1
            swallowed = self._line.count(self._separator) >= len(self._names) - 1
            if "end of data" not in str(error) or (swallowed and self._lines_read > number):
                raise UsageError(f"line {number} has a quote that is out of place.") from None
            self._found.skipped.append(f"line {number} {TORN}")
        return self._found

    def _set_header(self, cells: list[str]) -> None:
        while not cells[-1].strip():
            cells.pop()
        "".join(cells).encode()  # raises for bytes that were not UTF-8
        self._names = names = _names(cells)
        twice = [name for name, count in collections.Counter(names).items() if name and count > 1]
        if twice:
            raise UsageError(f"two columns are called {twice[0]!r}. Rename one.")
        self._sound_shapes.clear()
        self._blank_row = dict.fromkeys(names)
        measured = "host_bytes" in names
        self._figures = [
            n for n in names if measured and n != "time" and _core.is_measured_column(n)
        ]
        self._timed = measured and "time" in names
        # A spreadsheet may drop a line's last cells if they are empty, as these can be.
        self._fewest = max(n for n, name in enumerate(names, 1) if n == 1 or name[:3] != "gpu")

    def _take(self, cells: list[str], number: int) -> None:
        row = self._cells.row(self._names, cells)
        whole = len(cells) == len(row) == len(self._names) and self._line[-1] in "\r\n"
        shape = tuple(map(type, row.values()))
        if whole and shape in self._sound_shapes:
            self._found.rows.append(row)
        elif not "".join(cells).strip():
            return
        elif not self._names or (_OURS.issubset(cells) and _OURS.issubset(self._names)):
            self._set_header(cells)  # again, where logs were joined
        elif cause := self._flaw(cells):
            self._found.skipped.append(f"line {number} {cause}")
        elif cause := self._not_a_row(row):
            self._found.skip(number, self._line, cause)
        else:
            self._found.rows.append(row)
            if not self._mend(row) and whole:
                self._sound_shapes.add(shape)

    def _mend(self, row: dict[str, Any]) -> bool:
        """Undoes what a spreadsheet did, and says whether there was anything to undo."""
        empty_column = row.get("", 0) is None
        if empty_column:
            del row[""]
        counted = self._timed and type(row.get("exact")) in (int, float)
        if counted:
            row["exact"] = bool(row["exact"])
        unknown = [name for name in self._figures if type(row[name]) is str]
        row.update(dict.fromkeys(unknown))
        return empty_column or counted or bool(unknown)

    def _flaw(self, cells: list[str]) -> str | None:
        count = len(self._names)
        if not self._line.endswith(("\n", "\r")) and not _OURS.isdisjoint(self._names):
            if len(cells) < count:
                return TORN
            if len(cells) == count and not _core.cell_is_whole(self._names[-1], cells[-1]):
                doubt = "has no line end, so its last value may be cut short; add one if it is not"
                return TORN if self._names[-1] == "exact" else doubt
        if len(cells) < self._fewest or "".join(cells[count:]).strip():
            return f"has {len(cells)} cells, but there are {count} columns"
        return None

    def _not_a_row(self, row: dict[str, Any]) -> str | None:
        if self._timed and row["time"] is None:
            return "has no time"
        for name in self._figures:
            if type(row[name]) is str and row[name].lower() not in _UNKNOWN:
                kind = "true or false" if name == "exact" else "a number"
                return f"has {row[name]!r:.40} for {name}, which should be {kind}"
        return None


@contextlib.contextmanager
def _long_cells() -> Iterator[None]:
    limit = csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    try:
        yield
    except csv.Error as error:
        raise UsageError(f"it is not a table ({error}).") from None
    finally:
        csv.field_size_limit(limit)


def read_csv(text: Callable[[], io.TextIOBase]) -> Reading:
    """`text` gives the file from its start. Its other numbers decide what 1,234 means."""

    def read_with(cells: _core.CellReader | _ByColumn) -> Reading:
        return _Table(cells, *header).read(text())

    with _long_cells():
        header, seen = _find_header(text()), _reader(".")
        found = read_with(seen)
        if not seen.saw_comma:
            _refuse_if_unsure(seen, seen.either)
            return found
        if not seen.saw_point:
            return read_with(_reader(","))
        read_with(columns := _ByColumn())
        for point, comma in columns.readers.values():
            _refuse_if_unsure(point, point.either or comma.either)
        return read_with(columns)
