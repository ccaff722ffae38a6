"""A figure of logs, of experiments, or of the notebook's cells."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reclaim import _cells
from reclaim._errors import UsageError, suggest
from reclaim._experiment import Experiment
from reclaim._explain.plot import new_figure
from reclaim._logs.curves import MEASURED_PANELS, SIZE_PANELS, Curve, Row, choose_axis, curves
from reclaim._logs.read import read
from reclaim._logs.record import Record
from reclaim._logs.rows import names_in, value_text

_MOST_PANELS = 18
_MOST_LEGEND_LINES = 12
_MOST_MARKERS = 60
_ACROSS = 3
_PANEL_INCHES = 3.7, 2.7
_DASHES = ("-", "--", ":", "-.")


def _cell_row(cell: _cells.Cell) -> Row:
    row: dict[str, Any] = {"cell": cell.number, "seconds": cell.seconds}
    pools: dict[str, Any] = {"host": cell.host, **{f"gpu{i}": g for i, g in cell.gpus.items()}}
    for name, pool in pools.items():
        if pool.end is not None:
            row |= {f"{name}_bytes": pool.end, f"{name}_peak_bytes": pool.start + pool.peak}
    return row


def _logs(source: Any) -> Iterator[tuple[str, Sequence[Row]]]:
    """Each log in `source`, with its name."""
    if isinstance(source, str | os.PathLike):
        name, ranks = os.path.relpath(source), dict[Any, list[Row]]()
        for row in read(source):
            ranks.setdefault(row.get("rank") if row.get("scope") == "rank" else None, []).append(
                row
            )
        for rank, rows in ranks.items():
            yield name if rank is None else f"rank {rank}", rows
    elif isinstance(source, Experiment | Record):
        yield source.name or "(no name)", source.rows
    elif isinstance(source, _cells.Cells):
        yield "cells", [_cell_row(cell) for cell in source]
    elif isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        yield "", source
    elif isinstance(source, list | tuple):
        yield from (log for each in source for log in _logs(each))
    else:
        kinds = "a log's name, its rows, an experiment, experiments() or cells()"
        raise UsageError(f"plot takes {kinds}, not a {type(source).__name__}.")


def _printable(text: str) -> str:
    return value_text(text if text.isprintable() else ascii(text)[1:-1])


def _draw(axes: Any, title: str, lines: list[tuple[int, Curve]], names: list[str]) -> None:
    """With one log, colours tell its curves apart. With more, they tell the logs apart."""
    scale = 1
    if title in SIZE_PANELS:
        unit, scale = ("GiB", 2**30) if any(max(c.y) >= 2**30 for _, c in lines) else ("MiB", 2**20)
        title += f", {unit}"
    kinds = list(dict.fromkeys(curve.label for _, curve in lines))
    legend = []
    for log, curve in lines:
        kind, several = kinds.index(curve.label), len(names) > 1
        (line,) = axes.plot(
            curve.x,
            [y / scale for y in curve.y],
            color=f"C{log if several else kind}",
            linestyle=_DASHES[kind % len(_DASHES)],
            marker="." if len(curve.x) <= _MOST_MARKERS else "",
        )
        if label := f"{_printable(names[log]) if several else ''} {curve.label}".strip():
            legend.append((line, label))
    if legend:
        for text in axes.legend(*zip(*legend[:_MOST_LEGEND_LINES], strict=True), fontsize=7).texts:
            text.set_parse_math(False)
    texts = sum(curve.texts for _, curve in lines)
    left_out = f"\n({texts} left out: text, not a number)" if texts else ""
    axes.set_title(_printable(title) + left_out, size=10, parse_math=False)
    if lines[0][1].panel in MEASURED_PANELS:
        axes.set_ylim(0, axes.get_ylim()[1] * 1.08)
    axes.grid(alpha=0.3)


def plot(*sources: Any, columns: str | Sequence[str] | None = None, x: str | None = None) -> Any:
    """A matplotlib figure with a panel for each metric, and for RAM, GPU memory and time.

    A source is a log's name, its rows, an experiment or `experiments()`; several are drawn over
    each other. With none it shows the notebook's cells. `columns` picks what to draw, and `x` what
    to draw it against. A notebook shows the figure; elsewhere, call its `savefig`.
    """
    logs = [log for source in sources or [_cells.cells()] for log in _logs(source) if log[1]]
    if not logs:
        raise UsageError(f"there is nothing to plot: no {'row' if sources else 'cell'} yet.")
    columns = [columns] if isinstance(columns, str) else columns
    known = names_in(row for _, rows in logs for row in rows)
    for name in [*(columns or ()), *([x] if x not in (None, "row") else [])]:
        if name not in known:
            raise UsageError(f"there is no column {name!r}.{suggest(str(name), known)}")
    axis = x or choose_axis([rows for _, rows in logs])
    panels: dict[str, list[tuple[int, Curve]]] = {}
    for number, (_, rows) in enumerate(logs):
        for curve in curves(rows, axis, columns):
            panels.setdefault(curve.panel, []).append((number, curve))
    if not panels:
        raise UsageError("there is nothing to plot: those columns hold no numbers.")
    return _lay_out(panels, axis, [name or f"log {i}" for i, (name, _) in enumerate(logs, 1)])


def _lay_out(panels: dict[str, list[tuple[int, Curve]]], axis: str, names: list[str]) -> Any:
    ours = [title for title in MEASURED_PANELS if title in panels]
    titles = [title for title in panels if title not in ours][: _MOST_PANELS - len(ours)] + ours
    across = 2 if len(titles) == 4 else min(_ACROSS, len(titles))
    down = math.ceil(len(titles) / across)
    figure = new_figure(across * _PANEL_INCHES[0], down * _PANEL_INCHES[1])
    figure.set_layout_engine("constrained")
    for place, title in enumerate(titles, 1):
        axes = figure.add_subplot(down, across, place, sharex=next(iter(figure.axes), None))
        _draw(axes, title, panels[title], names)
        label = "seconds since the first row" if axis == "time" else _printable(axis)
        axes.set_xlabel(label, size=9, parse_math=False)
        axes.tick_params(labelsize=8)
        axes.xaxis.get_major_locator().set_params(integer=True, nbins=6)
    if left_out := len(panels) - len(titles):
        figure.supxlabel(f"{left_out} more are not shown: choose them with columns=[...]", size=9)
    return figure
