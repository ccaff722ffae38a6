"""Commands that show measurements."""

from __future__ import annotations

from reclaim._cells import cells
from reclaim._measure import status
from reclaim._results import Result
from reclaim.notebook.cell_meter import MODES, CellMeter
from reclaim.notebook.commands import Call, command


@command("status", "", "where RAM and GPU memory stand")
def _status(call: Call) -> Result:
    call.words(most=0)
    return status()


@command("cells", f"[{'|'.join(MODES)}]", "list the measured cells, or choose which print a line")
def _cells(call: Call) -> Result | None:
    words = call.words(most=1)
    if not words:
        return cells()
    if words[0] not in MODES:
        raise call.misuse(f"there is no mode {words[0]!r}")
    call.listener(CellMeter).mode = words[0]
    return None
