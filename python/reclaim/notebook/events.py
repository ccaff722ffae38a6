"""IPython's cell events, sorted out.

As IPython fires them they don't pair up: a blank cell, and the one that registers, get only the
later event, and `%%capture` fires a second set inside the first. Subshells fire them on threads.
"""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from reclaim._errors import contained


def cells_running() -> int:
    """Counted on this thread's stack, since an interrupt could leave a counter wrong for good."""
    count = 0
    frame: FrameType | None = sys._getframe()
    while frame:
        count += frame.f_code.co_name == "run_cell_async"
        frame = frame.f_back
    return count


class CellListener:
    """Hears of outermost cells only. A failure in it never reaches the cell."""

    task: str  # what could not be done, if it fails

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self._listening = False

    def before(self, info: Any) -> None:
        raise NotImplementedError

    def after(self, result: Any) -> None:
        """`result` may be None, and there may have been no `before`."""
        raise NotImplementedError

    def _pre_run_cell(self, info: Any) -> None:
        if cells_running() <= 1:
            with contained(self.task):
                self.before(info)

    def _post_run_cell(self, result: Any) -> None:
        if cells_running() == 0:
            with contained(self.task):
                self.after(result)

    def listen(self, wanted: bool) -> None:
        if wanted != self._listening:
            self._listening = wanted
            change = self.shell.events.register if wanted else self.shell.events.unregister
            change("pre_run_cell", self._pre_run_cell)
            change("post_run_cell", self._post_run_cell)
