"""Says where a name went, under the NameError of a cell that is run after its end."""

from __future__ import annotations

import traceback
from typing import Any

from reclaim import _bytecode, _frontend, _gone
from reclaim._back import journal
from reclaim._results import message
from reclaim.notebook.events import CellListener
from reclaim.notebook.mark import compile_cell


class MissingNames(CellListener):
    task = "say where a name went"

    def before(self, info: Any) -> None:
        pass

    def after(self, result: Any) -> None:
        _gone.forget_bound(self.shell.user_ns)
        error = result and result.error_in_exec
        if type(error) is not NameError or not (occasion := _gone.occasion_of(error.name or "")):
            return
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        if frames and frames[-1].f_globals is self.shell.user_global_ns:
            number = self._last_cell_to_bind(error.name, result.execution_count)
            origin = f" Cell {number} binds it." if number else ""
            text = f"`{error.name}` was deleted when {occasion}.{origin}"
            _frontend.current().show(message(text))

    def _last_cell_to_bind(self, name: Any, but: int | None) -> int | None:
        for step in reversed(journal.active.steps if journal.active else ()):
            if step.number != but and step.error != "NameError" and name in step.source:
                code = compile_cell(self.shell, step.source)
                if code and name in _bytecode.possible_assignments(code):
                    return step.number
        return None
