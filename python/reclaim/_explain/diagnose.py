"""Recognising the usual causes. Those that belong to one library are in its adapter."""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from reclaim import _bytecode, _core, frameworks
from reclaim._explain import cycles
from reclaim._explain.calls import locals_of
from reclaim._explain.findings import Diagnosis, Finding
from reclaim._explain.roots import is_library
from reclaim._explain.survey import FOLD_LEAVES, MIB, Survey, callers_namespace
from reclaim._oom import is_oom, last_error

_VIEW_SHARE = 4  # views that together use under a quarter of their base waste it
_LIBRARY_CYCLE_BYTES = 128 * MIB  # each figure that matplotlib has drawn leaves a smaller one
_MOST_VIEW_HOLDERS = 50  # each takes a pass over the graph
_CONTEXT_MOST_BYTES = 1024 * MIB


def _hidden_holders(survey: Survey) -> Iterator[Finding]:
    totals: dict[tuple[str, str], list[int]] = collections.defaultdict(lambda: [0, 0])
    for indices, host, gpu in survey.heap.owners(MIB):
        roots = [survey.roots[index] for index in indices]
        if roots and all(root.kind in ("output", "traceback") for root in roots):
            alike = [root.label for root in roots if root.kind == roots[-1].kind]
            total = totals[roots[-1].kind, " + ".join(alike)]
            total[:] = total[0] + host, total[1] + gpu
    for (kind, label), (host, gpu) in totals.items():
        if kind == "traceback" and (host >= MIB or gpu):
            advice = "The last error keeps the locals of each call in it. `%reclaim` drops it."
            yield Finding("traceback", label, host, gpu, advice)
        elif host >= MIB or gpu >= MIB:
            advice = (
                "IPython keeps what a cell displays. `%reclaim` drops it; "
                "a `;` at the end of the cell prevents it."
            )
            yield Finding("output-cache", label, host, gpu, advice)


def _cycles(survey: Survey) -> Iterator[Finding]:
    for cycle in cycles.find(survey, MIB, _LIBRARY_CYCLE_BYTES):
        advice = (
            "No name holds this, but it holds itself until the collector runs. "
            f"`%reclaim` frees it; a weakref.proxy at {cycle.link} prevents it."
        )
        yield Finding("cycle", cycle.path, cycle.host, cycle.gpu, advice)


def _views(survey: Survey) -> Iterator[Finding]:
    for inspector in survey.inspectors:
        by_root = collections.defaultdict(list)
        for root, view, used in inspector.small_views(survey, _VIEW_SHARE):
            by_root[root].append((view, used))
        groups = list(by_root.values())
        found = [
            row
            for group in groups[:_MOST_VIEW_HOLDERS]
            for row in _view(survey, inspector.copy, group)
        ]
        if not found and len(groups) > 1:  # views under several names may share their base
            found += _view(survey, inspector.copy, [pair for group in groups for pair in group])
        yield from found


def _view(survey: Survey, cure: str, group: list[tuple[Any, int]]) -> Iterator[Finding]:
    views, used = [view for view, _ in group], sum(size for _, size in group)
    host, gpu = survey.heap.freed_by(views)
    if host + gpu >= max(MIB, _VIEW_SHARE * used):
        advice = (
            f"A slice of {_core.size_text(used)} keeps the whole of what it was cut from. "
            f"Keep its {cure} instead."
        )
        yield Finding("view", survey.spell_holder(views), host, gpu, advice)


def _previous_step(survey: Survey) -> Iterator[Finding]:
    """Variables that the failed loop assigns further down still have the last round's values."""
    error = last_error()
    traceback = error.__traceback__ if error is not None and is_oom(error) else None
    while traceback:
        frame, offset, traceback = traceback.tb_frame, traceback.tb_lasti, traceback.tb_next
        if is_library(str(frame.f_globals.get("__name__"))):
            continue
        variables = locals_of(frame) if _bytecode.in_function(frame) else frame.f_globals
        names = [
            n for n in _bytecode.assigned_later_in_loop(frame.f_code, offset) if n in variables
        ]
        host, gpu = survey.heap.freed_by([variables[name] for name in names]) if names else (0, 0)
        if host + gpu < MIB:
            continue
        sizes = {name: sum(survey.heap.freed_by([variables[name]])) for name in names}
        names = (
            sorted((name for name in names if sizes[name] >= 512), key=lambda n: -sizes[n]) or names
        )
        where = f"last traceback: {frame.f_code.co_name}() local " * _bytecode.in_function(frame)
        advice = (
            "The previous iteration's values were still alive when this one ran out of memory. "
            f"End the loop's body with `del {', '.join(names)}`, or move the body into a function."
        )
        yield Finding("previous-step", where + names[0], host, gpu, advice)


def _process_name(pid: int) -> str:
    try:
        command = _core.process_arguments(pid)
    except OSError:
        return f"process {pid}"
    what = "a Jupyter kernel" if "ipykernel" in command else Path(command.split("\0")[0]).name
    return f"process {pid} ({what})"


def _other_processes() -> Iterator[Finding]:
    for title, capacity, used, own, held, pid in _core.cards():
        if capacity is None or used is None:
            continue
        # Where the driver doesn't list us, our context may be among the rest.
        known = own is not None or held is None
        others = used - ((own or 0) if known else (held or 0) + _CONTEXT_MOST_BYTES)
        if others >= min(1024 * MIB, capacity // 10):
            who = f"; the most, {_process_name(pid)}" if pid and known else ""
            advice = (
                f"Other processes hold this on {title}{who}. Shut down the notebooks that you "
                "have finished with, or choose another card with CUDA_VISIBLE_DEVICES."
            )
            yield Finding("other-process", "", 0, others if known else None, advice)


def _examine(survey: Survey) -> list[Finding]:
    found = [*_previous_step(survey), *_hidden_holders(survey), *_cycles(survey), *_views(survey)]
    return found + [row for inspector in survey.inspectors for row in inspector.findings(survey)]


def diagnose_for(caller: FrameType) -> Diagnosis:
    frameworks.report_counters()
    with Survey(callers_namespace(caller), FOLD_LEAVES, caller=caller) as survey:
        found = _examine(survey)
    if any(inspector.wants_gpu() for inspector in survey.inspectors):
        found += _other_processes()
    found.sort(key=lambda row: (row.kind != "broken-context", -(row.host or 0) - (row.gpu or 0)))
    return Diagnosis(found)


def diagnose() -> Diagnosis:
    """Looks for the usual causes of lost memory. A healthy notebook gives no rows.

    Rows have `.kind`, `.path`, `.host`, `.gpu` and `.advice`.
    """
    return diagnose_for(sys._getframe(1))
