"""The note under a cell that ran out of GPU memory."""

from __future__ import annotations

import re
from typing import Any

from reclaim import _core, frameworks
from reclaim._core import size_text
from reclaim._measure import GpuUsage, measure
from reclaim._oom import gpu_oom_behind, message_of, requested_bytes
from reclaim._results import Printout
from reclaim._survive import holders

_TRACEBACK = "last traceback"
_MOST_HOLDERS = 4
_SMALL = 100  # a holder of less than this part of the live bytes is not worth naming


def _room(ordinal: int, gpu: GpuUsage) -> str:
    for adapter in frameworks.awake():
        if cap := adapter.cap_of(ordinal):
            return f"the {size_text(cap[0])} that `{cap[1]}` allows"
    return f"its {size_text(gpu.capacity)}"


def _outside_tensors(ordinal: int, gpu: GpuUsage) -> list[str]:
    cached = gpu.cached or 0
    parts = [f"the cache {size_text(cached)}"] if cached * _SMALL > gpu.end else []
    parts += [f"context and libraries {size_text(gpu.other)}"] if gpu.other else []
    for title, _, used, own, _, _ in _core.cards():
        if title == f"GPU {ordinal}" and used and own and (used - own) * _SMALL > used:
            parts.append(f"other processes {size_text(used - own)}")
    return parts


def _cure(sheet: _core.Sheet, rows: list[holders.Held], assigned: set[str], live: int) -> None:
    hidden = sum(row.gpu for row in rows if row.kinds <= {"traceback", "output"})
    freed = f"frees the {size_text(hidden)} that no name holds" if hidden else "empties the cache"
    sheet.note("type", f"`%reclaim`, which {freed}, and run the cell with a smaller batch")
    own = [
        row
        for row in rows
        if (names := set(row.names) - {_TRACEBACK}) and names <= assigned and row.gpu * 10 > live
    ]
    if own:
        names_text = ", ".join(sorted({n for row in own for n in row.names if n in assigned}))
        size = size_text(sum(row.gpu for row in own))
        sheet.note(
            "also", f"`del {names_text}` before that frees {size} more, if the cell makes them anew"
        )
    sheet.note("or first", "`%debug`, which works until then")


def _label(row: holders.Held) -> str:
    """What a name holds is no freer for the traceback's holding it too."""
    return " + ".join([name for name in row.names if name != _TRACEBACK] or row.names)


def _request_in(error: BaseException) -> tuple[int | None, int | None]:
    """Its device and its size."""
    error = gpu_oom_behind(error) or error
    named = re.search(r"GPU (\d+)", message_of(error))
    return int(named[1]) if named else None, requested_bytes(error)


def explain(box: list[BaseException], namespace: dict[str, Any], assigned: set[str]) -> Printout:
    """What was asked for, what holds the rest, and what to type. It frees nothing.

    `assigned` are the names that the cell binds.
    No running call may hold the error but in `box`, or what it holds would seem to be that call's.
    """
    with measure() as now:
        pass
    named, request = _request_in(box[0])
    ordinal = next(iter(now.gpus), 0) if named is None else named
    gpu = now.gpus.get(ordinal)
    sheet = _core.Sheet()
    asked = f" at a request for {size_text(request)}" if request else ""
    holding = f"; tensors hold {size_text(gpu.end)} of {_room(ordinal, gpu)}" if gpu else ""
    sheet.title(f"GPU {ordinal} ran out of memory{asked}{holding}")

    live = sum(each.end for each in now.gpus.values())
    rows = sorted(holders.survey(namespace, box), key=lambda row: -row.gpu)
    shown = [row for row in rows[:_MOST_HOLDERS] if row.gpu * _SMALL > live]
    if shown:
        label = "held by" if len(now.gpus) == 1 else "on all GPUs"
        sheet.note(label, ", ".join(f"{_label(r)} {size_text(r.gpu)}" for r in shown))
    if gpu and (rest := _outside_tensors(ordinal, gpu)):
        sheet.note("besides", ", ".join(rest))
    _cure(sheet, rows, assigned, live)
    return Printout(sheet)
