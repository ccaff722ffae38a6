"""Records each cell, and the namespace after it."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Collection
from typing import Any

from reclaim._back import journal
from reclaim._back.journal import Journal, Step
from reclaim._errors import contained
from reclaim.notebook import frontend, holders, mark, outputs
from reclaim.notebook.cell_meter import error_name
from reclaim.notebook.events import CellListener

_WORD = re.compile(r"[^\W\d]\w*")


class _NotebookJournal(Journal):
    def __init__(self, shell: Any) -> None:
        super().__init__(shell.user_ns, shell.user_ns_hidden)
        self.shell = shell
        self.last_number = 0

    def translate(self, source: str) -> str:
        return str(self.shell.input_transformer_manager.transform_cell(source))

    def bare_python(self, source: str) -> str:
        try:
            return mark.bare_python(self.shell, source)
        except (SyntaxError, RuntimeError):  # then it didn't run either
            return ""

    def drop_outputs(self, but: Collection[int | None]) -> None:
        shell = self.shell
        with contained("drop IPython's outputs"):
            later = [number for number in outputs.stored(shell) if number not in but]
            outputs.drop(shell, later, outputs.users_underscores(shell))
        with contained("drop IPython's caches"):
            holders.drop_rendered(shell, holders.rendered_cells(shell).difference(but))
            holders.drop_caches(shell)

    def catch_up(self, number: int) -> None:
        """Takes the cells before this one that went unrecorded from IPython's history."""
        history = self.shell.history_manager
        for missed in range(self.last_number + 1, number if history else 0):
            if missed < min(len(history.input_hist_raw), len(history.input_hist_parsed)):
                step = Step(
                    missed, history.input_hist_raw[missed], history.input_hist_parsed[missed]
                )
                step.error = getattr(history, "exceptions", {}).get(missed, {}).get("ename")
                self.add(step)
        self.last_number = max(self.last_number, number - 1)


_kept: _NotebookJournal | None = None  # over a reload, so that an export stays true


class Recorder(CellListener):
    task = "record a cell"

    def __init__(self, shell: Any) -> None:
        global _kept
        super().__init__(shell)
        if _kept is None or _kept.shell is not shell:
            _kept = _NotebookJournal(shell)
        self.journal = _kept
        self._began = time.monotonic()

    def listen(self, wanted: bool) -> None:
        super().listen(wanted)
        journal.active = self.journal if wanted else None
        self.journal.running.clear()
        if wanted:
            self.journal.catch_up(len(self.shell.history_manager.input_hist_raw) - 1)
        else:
            self.journal.forget_states()

    def _step(self, info: Any) -> Step:
        source = info.raw_cell
        python = getattr(info, "transformed_cell", None) or self.journal.translate(source)
        return Step(None, source, source if python.rstrip() == source.rstrip() else python)

    def before(self, info: Any) -> None:
        record = self.journal
        with record.lock:
            record.running.pop(threading.get_ident(), None)
            if info.store_history:  # editors send requests of their own, which are not silent
                step = record.running[threading.get_ident()] = self._step(info)
                step.number = len(self.shell.history_manager.input_hist_raw)
                record.timeline.confirm(record.view(), _WORD.findall(step.source))
                self._began = time.monotonic()

    def after(self, result: Any) -> None:
        record = self.journal
        step = record.running.pop(threading.get_ident(), None)
        if result is None or not (step or (result.info.store_history and result.execution_count)):
            return
        notebook = frontend.running()
        if notebook:
            notebook.follow_experiments(result)
        step = step or self._step(result.info)  # the cell that loads the extension
        step.number = number = result.execution_count or self.shell.execution_count - 1
        step.error = error_name(result)
        with record.lock:
            record.catch_up(number)
            record.add(step)
            record.last_number = number
            seconds = time.monotonic() - self._began
            step.state = record.take_state(_WORD.findall(step.source), seconds)
        if record.on_cell:
            with contained("update the panel"):
                record.on_cell()
