"""A log's rows, and how they print."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from reclaim._core import Sheet, duration_text, is_measured_column, size_text
from reclaim._logs.idle import idle_text
from reclaim._results import Rows, note_names

_MOST_ROWS = 20
MOST_COLUMNS = 16  # a sheet's
_MOST_CHARACTERS = 40

Column = tuple[str, str, Sequence[str]]  # a heading, its alignment, and its cells


def value_text(value: Any) -> str:
    text = f"{value:.5g}" if isinstance(value, float) else "" if value is None else str(value)
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"


def peak_text(size: int | None, exact: bool | None) -> str:
    return size_text(size) + (" or more" if exact is False and size is not None else "")


def names_in(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def add_table(sheet: Sheet, columns: Sequence[Column]) -> None:
    headings, kinds, cells = zip(*columns, strict=True)
    sheet.header("".join(kinds), headings)
    for row in zip(*cells, strict=True):
        sheet.row(*row)


def value_columns(rows: Sequence[Mapping[str, Any]], names: Iterable[str]) -> list[Column]:
    columns: list[Column] = []
    for name in names:
        kind = "l" if any(isinstance(row.get(name), str) for row in rows) else "r"
        columns.append((value_text(name), kind, [value_text(row.get(name)) for row in rows]))
    return columns


def _figure_text(name: str, row: Mapping[str, Any]) -> str:
    value = row.get(name)
    if not isinstance(value, int | float) or not 0 <= value < 2**63:
        return "n/a"
    if name.endswith("_bytes"):
        return peak_text(int(value), row.get("exact") if "peak" in name else None)
    return duration_text(value) if name == "seconds" else f"{value:.0f}%"


def _heading(name: str) -> str:
    pool, _, rest = name.removesuffix("_bytes").removesuffix("_percent").partition("_")
    pool = {"seconds": "took", "host": "RAM"}.get(pool) or pool.upper().replace("GPU", "GPU ")
    return rest.replace("_", " ") or pool


class LogRows(Rows[dict[str, Any]]):
    """A log's rows, as dicts. `skipped` says why each line that is not among them was left out."""

    skipped: Sequence[str] = ()

    def _record(self, row: dict[str, Any]) -> dict[str, Any]:
        return row

    def _fill(self, sheet: Sheet) -> None:
        shown = self[-_MOST_ROWS:]
        names = names_in(shown)
        ours = [name for name in names if "host_bytes" in names and is_measured_column(name)]
        theirs = [name for name in names if name not in ours]
        ours = [name for name in ours if name not in ("time", "exact")][:12]
        room = MOST_COLUMNS - len(ours)
        if names:
            figures = [(_heading(n), "r", [_figure_text(n, row) for row in shown]) for n in ours]
            add_table(sheet, [*value_columns(shown, theirs[:room]), *figures])
        else:
            sheet.title("The log has no rows yet.")
        if len(shown) < len(self):
            sheet.note(
                "", f"The last {len(shown)} of {len(self):,} rows; to_pandas() has them all."
            )
        note_names(sheet, "not shown", theirs[room:])
        note_names(sheet, "skipped", self.skipped)
        if idle := idle_text(self):
            sheet.note("idle", idle)
