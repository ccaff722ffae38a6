"""The panel: memory by cell, the open experiments, the largest names, and buttons to go back."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
from IPython.display import display

from reclaim import _cells, _core, _runs
from reclaim._back.journal import Journal, Step
from reclaim._back.rollback import closing_step, go_back
from reclaim._errors import UsageError
from reclaim._explain.top import largest_in
from reclaim._results import Printout, Result, message, note_names
from reclaim._survive import guard

_MOST_BARS = 60
_MOST_CHOICES = 200
_MOST_NAMES = 6
_ROW = {"align_items": "center", "flex_flow": "row wrap"}


def _summary(step: Step | None) -> str:
    lines = [line.strip() for line in step.source[:2000].splitlines()] if step else []
    text = "; ".join(line for line in lines if line and not line.startswith("#"))
    text = "".join(letter if letter.isprintable() else " " for letter in text[:71])
    return text[:70] + "…" * (len(text) > 70)


def _ram_limit() -> tuple[str, int | None]:
    limit = guard.limit_bytes()
    return ("limit", _core.ram_limit("")[0]) if limit is None else ("guard", limit)


def _html(result: Result) -> str:
    return f'<div style="line-height:1.4">{result._repr_html_()}</div>'


def _button(label: str, action: Callable[[], None], style: str = "") -> Any:
    button = widgets.Button(description=label, button_style=style, layout={"width": "auto"})
    button.on_click(lambda _: action())
    return button


class Panel:
    """It holds numbers and text, and none of the user's objects."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._charts, self._names, self._outcome = (widgets.HTML() for _ in range(3))
        self._experiments = widgets.VBox()
        self._rows: dict[_runs.Run, Any] = {}
        self._cell = widgets.Dropdown(description="Back to", layout={"width": "480px"})
        self._cell.style.description_width = "initial"
        self._cell.observe(lambda _: self._offer(None), "value")
        self._offered: tuple[int, Step | None] | None = None  # the cell, and the head at the time
        self._confirm = _button("", lambda: self._act(self._roll_back), "danger")
        cancel = _button("Cancel", lambda: self._offer(None))
        self._question = widgets.HBox([self._confirm, cancel], layout={"display": "none"})
        preview = _button("Roll back…", lambda: self._act(self._preview))
        refresh = _button("Refresh", lambda: self._act(self._refresh))
        going_back = widgets.HBox([self._cell, preview, refresh], layout=_ROW)
        parts = self._charts, self._names, self._experiments, going_back
        self.box = widgets.VBox([*parts, self._outcome, self._question])
        self.box.add_class("reclaim-panel")
        self._refresh()

    def _draw(self, cells: dict[int, Step]) -> str:
        on_path = {step.number for step in self._journal.path(self._journal.head)}
        shown = _cells.history[-_MOST_BARS:]
        if not shown:
            return _html(message("No cell was measured yet. Each one will get a bar here."))

        def bar(cell: _cells.Cell, usage: Any) -> Any:
            known = usage is not None and usage.end is not None
            figures = (usage.end, usage.start + usage.peak, usage.exact) if known else (None,) * 3
            undone = cell.number not in on_path
            source = _summary(cells.get(cell.number)).encode()
            return cell.number, *figures, bool(cell.error), undone, source

        charts = [_core.cell_chart("RAM", *_ram_limit(), tuple(bar(c, c.host) for c in shown))]
        for ordinal, gpu in sorted(shown[-1].gpus.items()):
            bars = tuple(bar(cell, cell.gpus.get(ordinal)) for cell in shown)
            charts.append(_core.cell_chart(f"GPU {ordinal}", "device", gpu.capacity, bars))
        legend = "Solid: at the cell's end. Pale: its peak. Red: it failed. Grey: rolled back."
        return "".join(charts) + _html(message(legend))

    def _list_experiments(self) -> None:
        for run in self._rows.keys() - _runs.open_runs:
            row = self._rows.pop(run)
            for widget in (*row.children, row):
                widget.close()
        for run in _runs.open_runs:
            if run not in self._rows:
                end = functools.partial(self._act, functools.partial(self._end, run))
                button = _button(f"End {run.label}", end, "warning")
                self._rows[run] = widgets.HBox([button, widgets.HTML()], layout=_ROW)
            sheet = _core.Sheet()
            note_names(sheet, "would delete", sorted(run.doomed_now()) or ["nothing"])
            self._rows[run].children[1].value = _html(Printout(sheet))
        self._experiments.children = list(self._rows.values())

    def update(self) -> None:
        """All that is cheap enough to follow each cell."""
        cells = self._journal.recorded()
        self._charts.value = self._draw(cells)
        self._list_experiments()
        chosen, numbers = self._cell.value, sorted(cells, reverse=True)[:_MOST_CHOICES]
        self._cell.options = [
            (f"[{number}]  {_summary(cells[number])}", number) for number in numbers
        ]
        self._cell.value = chosen if chosen in numbers else next(iter(numbers), None)
        self._offer(None)

    def _refresh(self) -> None:
        self.update()
        sheet = _core.Sheet()
        largest_in(self._journal.namespace, _MOST_NAMES).add_rows(sheet, "largest names")
        self._names.value = _html(Printout(sheet))

    def _act(self, action: Callable[[], None]) -> None:
        """A click may arrive on a thread of its own. No cell can begin until it has been served."""
        try:
            with self._journal.lock:
                if self._journal.running:
                    raise UsageError("a cell is running. Let it finish, and click again.")
                action()
        except Exception as problem:  # a traceback would go to a log that nobody has open
            self._outcome.value = _html(message(f"reclaim: {problem}"))

    def _offer(self, number: int | None) -> None:
        if self._offered:
            self._outcome.value = ""
        self._offered = None if number is None else (number, self._journal.head)
        self._confirm.description = f"Roll back to cell {number}" if number else ""
        self._question.layout.display = "none" if number is None else None

    def _preview(self) -> None:
        result = go_back(self._cell.value, dry_run=True)
        self._offer(result.cell)
        self._outcome.value = _html(result)

    def _roll_back(self) -> None:
        if self._offered and self._offered[1] is self._journal.head:  # only what was shown
            self._report(go_back(self._offered[0], dry_run=False))

    def _end(self, run: _runs.Run) -> None:
        if not run.report:
            self._journal.add(closing_step(self._journal, "end", [run]))
        self._report(run.finish(show=False))

    def _report(self, result: Result) -> None:
        self._refresh()
        self._outcome.value = _html(result)


def show(journal: Journal) -> None:
    """The newest panel follows the cells. An older one has its Refresh button."""
    panel = Panel(journal)
    journal.on_cell = panel.update
    display(panel.box)
