"""What all results share: they are plain data, and print as text or as HTML."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

from reclaim._core import Sheet, size_text
from reclaim._errors import UsageError

_Row = TypeVar("_Row")
_MOST_NAMES = 30


class Result:
    __slots__ = ()

    def _fill(self, sheet: Sheet) -> None:
        raise NotImplementedError

    def _sheet(self) -> Sheet:
        sheet = Sheet()
        self._fill(sheet)
        return sheet

    def __repr__(self) -> str:
        return self._sheet().text()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return self._sheet().html()


class Rows(Result, list[_Row]):
    """A list that prints as a table."""

    def _record(self, row: _Row) -> dict[str, Any]:
        return dataclasses.asdict(cast(Any, row))

    @staticmethod
    def _add_sizes(
        sheet: Sheet,
        heading: str,
        labels: Sequence[str],
        rows: Sequence[Any],
        more: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """A table of each row's RAM, its GPU memory if any has some, its label, and `more`."""
        columns = {"RAM": [size_text(row.host) for row in rows]}
        if any(row.gpu for row in rows):
            columns["GPU"] = [size_text(row.gpu) for row in rows]
        kinds = "r" * len(columns) + "c" + "l" * len(more or {})
        table = {**columns, heading: labels, **(more or {})}
        sheet.header(kinds, tuple(table))
        for cells in zip(*table.values(), strict=True):
            sheet.row(*cells)

    def to_pandas(self) -> Any:
        """The rows as a pandas DataFrame, with sizes in bytes."""
        try:
            import pandas
        except ImportError:
            raise UsageError("to_pandas() needs pandas: pip install pandas") from None
        return pandas.DataFrame([self._record(row) for row in self])


class Printout(Result):
    """A report that is only for reading."""

    def __init__(self, sheet: Sheet) -> None:
        self._text, self._html = sheet.text(), sheet.html()

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self._html


def message(text: str) -> Printout:
    sheet = Sheet()
    sheet.title(text)
    return Printout(sheet)


def names_text(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def note_names(sheet: Sheet, label: str, names: Sequence[str]) -> None:
    """Adds a note that lists the names, unless there are none."""
    if names:
        sheet.note(label, names_text(names))


def note_unreset(sheet: Sheet, libraries: Sequence[str]) -> None:
    for library in libraries:
        sheet.note("careful", f"the random numbers of {library} can't be put back: seed it again")


def with_parts(fields: dict[str, Any], host_class: type, gpu_class: type) -> dict[str, Any]:
    """The core's fields for a result, with those for RAM and for each GPU made into objects."""
    gpus = {ordinal: gpu_class(**gpu) for ordinal, gpu in fields["gpus"].items()}
    return {**fields, "host": host_class(**fields["host"]), "gpus": gpus}
