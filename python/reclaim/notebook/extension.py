"""Loading and unloading the IPython extension."""

from __future__ import annotations

from typing import Any

from reclaim import frameworks
from reclaim.notebook.cell_guard import CellGuard
from reclaim.notebook.cell_meter import CellMeter
from reclaim.notebook.events import CellListener
from reclaim.notebook.magics import ReclaimMagics
from reclaim.notebook.missing_names import MissingNames
from reclaim.notebook.recorder import Recorder

_LISTENERS = (CellMeter, CellGuard, Recorder, MissingNames)  # they hear in this order


def _loaded(shell: Any) -> ReclaimMagics | None:
    magics: ReclaimMagics | None = shell.magics_manager.registry.get(ReclaimMagics.__name__)
    return magics


def hush_cell_line(shell: Any) -> None:
    """For whoever prints a report of their own on the current cell."""
    magics = _loaded(shell)
    for listener in magics.listeners if magics else ():
        if isinstance(listener, CellMeter):
            listener.hushed = True


def load(shell: Any) -> None:
    if _loaded(shell) is None:
        listeners: list[CellListener] = [kind(shell) for kind in _LISTENERS]
        shell.register_magics(ReclaimMagics(shell, listeners))
        for listener in listeners:
            listener.listen(True)
        frameworks.report_counters()  # hooks go in now, and not at the first cell's expense


def unload(shell: Any) -> None:
    magics = _loaded(shell)
    if magics is not None:
        for listener in magics.listeners:
            listener.listen(False)
        del shell.magics_manager.registry[ReclaimMagics.__name__]
        for kind, names in magics.magics.items():
            for name in names:
                shell.magics_manager.magics[kind].pop(name, None)
        frameworks.unhook()
