"""The ways by which one object is held."""

from __future__ import annotations

import re
import sys
import weakref
from dataclasses import dataclass
from types import CellType, FrameType
from typing import Any

from reclaim._core import Sheet, Timeline, referent
from reclaim._explain.spelling import LENT, join, type_name
from reclaim._explain.survey import FOLD_LEAVES, Path, Survey, callers_namespace
from reclaim._results import Rows

_MOST_PATHS = 50
_MOST_CANDIDATES = 200
_THROUGH_GRAPH = re.compile(r"\.grad_fn(\.next_functions\[\d+\]\[0\]){2}.*")


@dataclass(frozen=True, slots=True)
class Hold:
    """One way by which the object is held."""

    path: str
    steps: tuple[tuple[str, str], ...]  # each part of the path, with the type that it leads to


class Why(Rows[Hold]):
    subject: str  # the object's type
    remark: str

    def _fill(self, sheet: Sheet) -> None:
        if self:
            sheet.header("c", (f"this {self.subject} is held by",))
        for row in self:
            sheet.row(_THROUGH_GRAPH.sub(".grad_fn  (through its autograd graph)", row.path))
        if self.remark:
            sheet.note("", self.remark)

    def plot(self) -> Any:
        """Draws the paths, and returns the matplotlib figure."""
        from reclaim._explain.plot import draw

        return draw(self)


def _hold(survey: Survey, path: Path) -> Hold:
    base, steps, first = survey.parts(path)
    labels = [
        (base, first),
        *((step.prefix + "…" * bool(step.prefix) + step.suffix, at) for step, at in steps),
    ]
    typed = tuple((label, type_name(type(path[1][at]))) for label, at in labels)
    return Hold(join(base, [step for step, _ in steps]), typed)


def _explain(survey: Survey, box: list[Any]) -> tuple[list[Hold], str]:
    paths = survey.heap.paths(box[0], _MOST_CANDIDATES)
    # The record of cells holds small constants, such as NumPy's numbers, as its copies of them.
    paths = [path for path in paths if not any(type(each) is Timeline for each in path[1])]
    direct = [path for path in paths if path[0] < 0 and len(path[1]) == 1]
    # A running function's cell is another way to spell one of its locals.
    rest = [p for p in paths if p[0] >= 0 or (len(p[1]) > 1 and type(p[1][0]) is not CellType)]
    found: dict[object, Hold] = {}
    for path in rest:
        row = _hold(survey, path)
        # A graph holds a weight in many places, which nobody can cut one by one.
        found.setdefault(path[0] if _THROUGH_GRAPH.search(row.path) else row.path, row)
    # A lent buffer has no expression, and says nothing new beside a path that has one.
    spelt = {row.steps[0] for row in found.values() if LENT not in row.path}
    rows = [row for row in found.values() if LENT not in row.path or row.steps[0] not in spelt]
    if len(rows) > _MOST_PATHS or len(rest) >= _MOST_CANDIDATES:
        return rows[:_MOST_PATHS], "There are more ways than these."
    if direct and not rows:
        return [Hold("native code", (("native code", type_name(type(box[0]))),))], ""
    if direct:
        return rows, "Native code, or an expression that is being evaluated, holds it too."
    return rows, "" if rows else "No name holds it. If it is in a cycle, `%reclaim` frees it."


def why_for(caller: FrameType, box: list[Any]) -> Why:
    """`box` holds the object, as no variable of ours may."""
    try:
        weak = issubclass(type(box[0]), (weakref.ref, *weakref.ProxyTypes))
        if weak:
            box[0] = referent(box[0])
        rows: list[Hold] = []
        if weak and box[0] is None:
            remark = "That object has been freed."
        elif box[0] is None or sys.getrefcount(box[0]) > 1 << 28 or type(box[0]) is bool:
            remark = "Python itself keeps that object, for good."
        else:
            with Survey(callers_namespace(caller), FOLD_LEAVES, caller=caller, held=box) as survey:
                rows, remark = _explain(survey, box)
        result = Why(rows)
        result.subject, result.remark = type_name(type(box[0])), remark
        return result
    finally:
        box.clear()


def why(obj: object) -> Why:
    """Each independent way that `obj` is held, as an expression that can be pasted.

    `obj` may be a weak reference. Rows have `.path`, and `.plot()` draws them.
    """
    box = [obj]
    del obj
    return why_for(sys._getframe(1), box)
