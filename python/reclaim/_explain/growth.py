"""The types whose live objects grew between two looks."""

from __future__ import annotations

import collections
import functools
import sys
from dataclasses import dataclass
from types import FrameType

from reclaim._core import Sheet
from reclaim._errors import whole_number
from reclaim._explain.spelling import type_name
from reclaim._explain.survey import FOLD_NOTHING, Survey, callers_namespace
from reclaim._results import Rows

# A running kernel makes and drops objects all the time. Under a holder that is not the user's,
# growth counts only from here on.
_LEAST_FOREIGN_COUNT = 1000
_LEAST_FOREIGN_BYTES = 1 << 20
_NEARLY_ALL = 0.95

_Figures = tuple[int, int, int]  # count, host, gpu
_NONE = (0, 0, 0)
_FOREIGN = " "  # what the label of such a holder begins with


@dataclass(frozen=True, slots=True)
class Grown:
    """One type's increase. Bytes are those of the objects themselves and of their buffers."""

    type: str
    count: int
    host: int
    gpu: int
    path: str  # the holder under which it grew most
    path_count: int = 0  # how much of `count` is under it


def _holder_text(row: Grown) -> str:
    is_part = row.path_count < _NEARLY_ALL * row.count
    return f"{row.path} ({row.path_count:,} of them)" if is_part else row.path


class Growth(Rows[Grown]):
    is_first: bool = False

    def _fill(self, sheet: Sheet) -> None:
        if not self:
            first = "Counted. Run the suspect code, then ask again to see what grew."
            sheet.title(first if self.is_first else "Nothing grew.")
            return
        more = {"more": [f"{r.count:+,}" for r in self], "held by": [*map(_holder_text, self)]}
        self._add_sizes(sheet, "type", [row.type for row in self], self, more)


# By type's name, then by holder's. Names, because the record may keep no class alive.
_last: dict[str, dict[str, _Figures]] | None = None


def _add(a: _Figures, b: _Figures, sign: int = 1) -> _Figures:
    return a[0] + sign * b[0], a[1] + sign * b[1], a[2] + sign * b[2]


def _is_notable(figures: _Figures) -> bool:
    return (
        figures[0] >= _LEAST_FOREIGN_COUNT or figures[1] >= _LEAST_FOREIGN_BYTES or figures[2] > 0
    )


class _Census:
    def __init__(self, survey: Survey) -> None:
        self.figures: dict[str, dict[str, _Figures]] = collections.defaultdict(dict)
        self.places: dict[tuple[str, str], tuple[type, int]] = {}  # a type and a root to trace
        parts = [kind for inspector in survey.inspectors for kind in inspector.parts()]
        # By count, so that of two types with one name, the commoner is traced.
        for kind, root, count, host, gpu in sorted(survey.heap.census(parts), key=lambda r: r[2]):
            name, known = type_name(kind), survey.roots[root]
            if 0 <= root < survey.roots.named:
                holder = known.label
            elif known.label.partition(".")[0] == "reclaim":
                continue
            elif root >= 0 and _is_notable((count, host, gpu)):
                holder = _FOREIGN + survey.label(root)
            else:
                holder, root = _FOREIGN, -1
            self.figures[name][holder] = _add(
                self.figures[name].get(holder, _NONE), (count, host, gpu)
            )
            self.places[name, holder] = kind, root


def _increase(old: dict[str, _Figures], new: dict[str, _Figures]) -> tuple[_Figures, str]:
    """The increase of one type that is worth telling, and the holder with most of it."""
    changes = {h: _add(new.get(h, _NONE), old.get(h, _NONE), -1) for h in {*new, *old}}
    own = [holder for holder in changes if not holder.startswith(_FOREIGN)]
    whole = functools.reduce(_add, changes.values(), _NONE)
    users = functools.reduce(_add, map(changes.__getitem__, own), _NONE)
    if _is_notable(_add(whole, users, -1)):
        return whole, max(new, key=lambda holder: changes[holder][0])
    # What merely moved from a library to the user has not grown.
    return users if whole[0] > 0 else _NONE, max(own or new, key=lambda holder: changes[holder][0])


def _look(survey: Survey, n: int) -> list[Grown]:
    global _last
    census = _Census(survey)
    before, _last = _last, census.figures
    if before is None:
        return []
    grown = [(name, *_increase(before.get(name, {}), new)) for name, new in _last.items()]
    grown = [row for row in grown if row[1][0] > 0]
    grown.sort(key=lambda row: (-row[1][1] - row[1][2], -row[1][0]))
    return [
        Grown(
            name,
            count,
            max(host, 0),
            max(gpu, 0),
            _main_holder(survey, *census.places[name, holder]),
            min(count, _last[name][holder][0] - before.get(name, {}).get(holder, _NONE)[0]),
        )
        for name, (count, host, gpu), holder in grown[:n]
    ]


def _main_holder(survey: Survey, kind: type, root: int) -> str:
    traces = survey.heap.trace(kind, 1, root) if root >= 0 else []
    return survey.spell(traces[0][0], brief=True) if traces else "libraries or native code"


def growth_for(caller: FrameType, n: int) -> Growth:
    whole_number("n", n)
    is_first = _last is None
    with Survey(callers_namespace(caller), FOLD_NOTHING, caller=caller) as survey:
        result = Growth(_look(survey, n))
    result.is_first = is_first
    return result


def growth(n: int = 20) -> Growth:
    """The `n` types whose live objects grew most since the last call. The first call only counts.

    Rows have `.type`, the increases `.count`, `.host` and `.gpu`, and the main holder's `.path`.
    """
    return growth_for(sys._getframe(1), n)
