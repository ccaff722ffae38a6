"""Records the namespace after each cell."""

from __future__ import annotations

from typing import Any

from reclaim.notebook.events import CellListener


class Recorder(CellListener):
    task = "record a cell"

    def before(self, info: Any) -> None:
        pass

    def after(self, result: Any) -> None:
        pass
