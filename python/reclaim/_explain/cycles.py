"""The cycles that only the collector would free."""

from __future__ import annotations

import gc
import sys
import types
from collections.abc import Callable, Collection
from dataclasses import dataclass
from types import FrameType
from typing import Any

from reclaim import _core
from reclaim._errors import UsageError
from reclaim._explain.roots import is_library
from reclaim._explain.spelling import Step, join, type_name
from reclaim._explain.survey import FOLD_LEAVES, MIB, Survey, callers_namespace
from reclaim._results import Rows

_CONTAINERS = (dict, list, tuple, set, frozenset, types.CellType, types.MethodType)
_MOST_TURNS = 12  # the starting points tried for one cycle


@dataclass(frozen=True, slots=True)
class Cycle:
    """Cycles of one shape, and the bytes that wait on them."""

    path: str  # from an object's type, round to that object
    host: int
    gpu: int
    count: int
    link: str  # the reference to make weak


class Cycles(Rows[Cycle]):
    def _fill(self, sheet: _core.Sheet) -> None:
        if not self:
            sheet.title("No cycles: all that it made is freed at once.")
            return
        labels = [row.path + (f"  ({row.count} times)" if row.count > 1 else "") for row in self]
        self._add_sizes(sheet, "cycle", labels, self, {"weaken": [row.link for row in self]})
        sheet.note("", "Store weakref.proxy(obj) or weakref.ref(obj) at that link, or clear it.")
        if any(row.link.endswith(".__self__") for row in self):
            sheet.note("", "For __self__, store a weakref.WeakMethod of the method.")


def _is_container(value: Any) -> bool:
    return any(type(value) is kind for kind in _CONTAINERS)


def _title(value: Any) -> str:
    if type(value) is types.FrameType:
        return f"<a call of {value.f_code.co_name}>"
    return str(value.__name__) if type(value) is types.FunctionType else type_name(type(value))


def _spell(survey: Survey, ring: list[Any]) -> tuple[str, str]:
    """The path and the link. It starts at an owner, and ends in an attribute that points back."""
    best: tuple[tuple[bool, ...], str, str] | None = None
    owners = [at for at, value in enumerate(ring) if not _is_container(value)] or [0]
    # The first in the ring holds the most, or else its owner, which comes last, does.
    for start in sorted(owners, key=lambda at: -at % len(ring))[:_MOST_TURNS]:
        objects = [*ring[start:], *ring[: start + 1]]
        steps = list(survey.steps(objects))
        holder, tail = objects[0], list[Step]()
        for step, at in steps[:-1]:
            holder, tail = (
                (holder, [*tail, step]) if _is_container(objects[at]) else (objects[at], [])
            )
        last = steps[-1][0]
        link = join(_title(holder), [*tail, last])
        rank = (
            last.suffix.startswith(".f_locals"),
            not tail and last.suffix.startswith("."),
            not last.prefix,
        )
        if best is None or rank > best[0]:
            best = rank, join(_title(objects[0]), [step for step, _ in steps]), link
    assert best is not None
    return best[1:]


def _is_a_librarys(ring: list[Any]) -> bool:
    homes = (_core.instance_dict(type(value)).get("__module__") for value in ring)
    return any(type(home) is str and is_library(home) for home in homes)


def find(survey: Survey, least: int = 0, least_of_libraries: int = 0) -> list[Cycle]:
    """Every class is a cycle, so one that has a class counts only if it holds much."""
    shapes: dict[str, Cycle] = {}
    spelt: dict[tuple[int, ...], tuple[str, str]] = {}
    for (_, ring), host, gpu in survey.heap.cycles():
        has_class = any(issubclass(type(value), type) for value in ring)
        if not ring or (has_class and host < MIB and not gpu):
            continue
        if host < least_of_libraries and not gpu and _is_a_librarys(ring):
            continue
        kinds = tuple(id(type(value)) for value in ring)
        if len(shapes) < 1000 or kinds not in spelt:
            spelt[kinds] = _spell(survey, ring)
        path, link = spelt[kinds]
        old = shapes.get(path, Cycle(path, 0, 0, 0, link))
        shapes[path] = Cycle(path, old.host + host, old.gpu + gpu, old.count + 1, link)
    found = (cycle for cycle in shapes.values() if cycle.host >= least or cycle.gpu)
    return sorted(found, key=lambda cycle: -cycle.host - cycle.gpu)


def cycles_for(caller: FrameType, run: Callable[[], Collection[str]]) -> Cycles:
    """`run` returns the names that are to count as deleted."""
    enabled = gc.isenabled()
    gc.collect()  # so that what is found afterwards is the call's
    try:
        gc.disable()
        gone = run()
        with Survey(callers_namespace(caller), FOLD_LEAVES, caller=caller, without=gone) as survey:
            return Cycles(find(survey))
    finally:
        if enabled:
            gc.enable()


def cycles(fn: Callable[[], object]) -> Cycles:
    """Calls `fn`, drops its result, and lists the cycles that only the collector would free.

    Rows have `.path`, `.host`, `.gpu`, and the `.link` to weaken. It collects garbage first.
    """
    if not callable(fn):
        raise UsageError("cycles() takes a function to call, such as cycles(lambda: Learner()).")

    def run() -> Collection[str]:
        fn()
        return ()

    return cycles_for(sys._getframe(1), run)
