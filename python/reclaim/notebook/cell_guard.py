"""Guards each cell, and explains one that ran out of memory."""

from __future__ import annotations

import threading
from typing import Any

from reclaim import _bytecode, _core, _frontend, frameworks
from reclaim._errors import UsageError, contained
from reclaim._oom import gpu_oom_behind
from reclaim._results import message
from reclaim._survive import gpu_note, guard, holders, stop, wording
from reclaim._survive.record import Record, reports_of_killed_kernels
from reclaim.notebook.events import CellListener
from reclaim.notebook.mark import compile_cell


class CellGuard(CellListener):
    task = "guard a cell"

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self._record: Record | None = None
        self._number: int | None = None  # of the next cell; IPython's versions disagree on it
        self._note: str | None = None  # waits for a cell, as nobody reads an editor's own requests

    def listen(self, wanted: bool) -> None:
        super().listen(wanted)
        if not wanted:
            guard.apply(None)
            holders.cell_start = None
            if self._record:
                self._record.close()
            return
        for report in reports_of_killed_kernels():
            _frontend.current().show(report)
        self._record = Record()
        try:
            if guard.setting() is None:
                guard.apply("auto")
        except UsageError as problem:
            _frontend.current().show(message(f"reclaim: {problem}"))

    def before(self, info: Any) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if self._record and info.store_history:
            self._record.set_cell(self._number or self.shell.execution_count, info.raw_cell)
        holders.cell_start = holders.CellStart(self.shell.user_ns, info.raw_cell)
        if guard.setting() not in (None, "off"):
            stop.listen(True)
            frameworks.gate_allocators(True)
            _core.guard_begin()
            self._note = stop.start_afresh() or self._note
        if self._note and info.store_history:
            note, self._note = self._note, None
            _frontend.current().show(message(note))

    def after(self, result: Any) -> None:
        if self._record and threading.current_thread() is threading.main_thread():
            self._record.set_cell(None, "")
        if result is None:
            return
        if result.execution_count:
            self._number = result.execution_count + 1
        if stop.has_dropped_traceback() and result.error_in_exec is None:
            _frontend.current().show(message(wording.TRACEBACK_WENT))
        if result.error_in_exec is not None:
            with contained("explain running out of memory"):
                self._explain(result)

    def _assigned(self, cell: str) -> set[str]:
        code = compile_cell(self.shell, cell)
        return set(_bytecode.possible_assignments(code) if code else ())

    def _explain(self, result: Any) -> None:
        if refusal := stop.refusal_behind(result.error_in_exec):
            _frontend.current().show(wording.as_note(str(refusal)))
        elif gpu_oom_behind(result.error_in_exec) is not None:
            box = [result.error_in_exec]
            try:
                result.error_in_exec = None  # IPython's running calls hold `result`
                note = gpu_note.explain(
                    box, self.shell.user_ns, self._assigned(result.info.raw_cell)
                )
            finally:
                result.error_in_exec = box[0]
            _frontend.current().show(note)
