"""Measures each cell, and prints its line."""

from __future__ import annotations

import threading
from typing import Any

from reclaim import _cells, _core, _frontend
from reclaim._measure import begin_scope, read_scope
from reclaim._results import Printout
from reclaim.notebook.events import CellListener

MODES = ("auto", "all", "off")


def error_name(result: Any) -> str | None:
    for error in (result.error_before_exec, result.error_in_exec):
        if error is not None:
            return type(error).__name__
    return None


class CellMeter(CellListener):
    task = "measure a cell"

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self.mode = "auto"
        self.hushed = False  # something else reports the current cell, so "auto" does not
        self._scopes: dict[int, _core.Scope] = {}  # by thread: subshells' cells overlap

    def listen(self, wanted: bool) -> None:
        super().listen(wanted)
        self._scopes.clear()

    def before(self, info: Any) -> None:
        self._scopes.pop(threading.get_ident(), None)
        if info.store_history:  # editors send requests of their own, which are not silent
            self._scopes[threading.get_ident()] = begin_scope()

    def after(self, result: Any) -> None:
        scope = self._scopes.pop(threading.get_ident(), None)
        hushed, self.hushed = self.hushed, False
        if scope is None or result is None:
            return
        fields = read_scope(scope.end)
        number = result.execution_count or self.shell.execution_count - 1
        cell = _cells.Cell(**fields, number=number, error=error_name(result))
        _cells.history.append(cell)
        if self.mode == "all" or (self.mode == "auto" and not hushed and _core.is_notable(cell)):
            sheet = _core.Sheet()
            sheet.add_line(cell)
            _frontend.current().show(Printout(sheet))
