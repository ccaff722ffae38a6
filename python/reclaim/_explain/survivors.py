"""Who holds the memory that an experiment's end did not bring back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reclaim import _core, frameworks
from reclaim._core import Sheet, size_text
from reclaim._explain.roots import Root
from reclaim._explain.survey import FOLD_LEAVES, MIB, Baseline, Survey
from reclaim._results import Rows

_MOST_PRINTED = 8
_TABLE_DIVISOR = 20
_GLOBAL = "a module's global"

# A kernel touches this many new pages in any case, and a share of all that passed through.
_NOISE_BYTES = 3 * MIB
_NOISE_DIVISOR = 200


@dataclass(frozen=True, slots=True)
class Survivor:
    """Memory that came into use during the experiment, and is still held."""

    path: str
    host: int
    gpu: int
    reason: str  # why its holder is still there


class Survivors(Rows[Survivor]):
    def _fill(self, sheet: Sheet) -> None:
        if self:
            reasons = {"": [row.reason for row in self]}
            self._add_sizes(sheet, "not back", [row.path for row in self], self, reasons)
        else:
            sheet.title("No object holds memory that did not come back.")

    def _add_notes(self, sheet: Sheet, host: int, gpus: dict[int, int], imported: bool) -> None:
        """`host` and `gpus` are all that did not come back."""
        # Where a library was loaded, its many small tables say nothing that "imported" doesn't.
        least = host // _TABLE_DIVISOR if imported else 0
        rows = [row for row in self if row.gpu or row.host >= least or row.reason != _GLOBAL]
        ordinals = [ordinal for ordinal in gpus if gpus[ordinal]] or list(gpus)
        device = f"GPU {ordinals[0]}" if len(ordinals) == 1 else "GPU"
        for row in rows[:_MOST_PRINTED]:
            sizes = [f"RAM, {size_text(row.host)}"] if row.host >= MIB else []
            sizes += [f"{device}, {size_text(row.gpu)}"] if row.gpu else []
            sheet.note("not back", f"{' and '.join(sizes)}: {row.path}  ({row.reason})")
        if len(rows) > _MOST_PRINTED:
            sheet.note("not back", f"and {len(rows) - _MOST_PRINTED} more in .survivors")
        rest = host - sum(row.host for row in rows)
        if rest >= max(2 * MIB, host // 10):
            meaning = f"{'new imports, ' * imported}libraries' own, or gaps in the heap"
            sheet.note("not back", f"RAM, {size_text(rest)}: {meaning}")
        rest = sum(gpus.values()) - sum(row.gpu for row in self)
        if rest >= MIB:
            meaning = "libraries' own, or cached next to a tensor that is alive"
            sheet.note("not back", f"{device}, {size_text(rest)}: {meaning}")


def _reason(root: Root, fates: Mapping[str, str]) -> str:
    if root.kind == "name" and root.label in fates:
        return f"{root.label} {fates[root.label]}"
    if root.kind in ("name", "output"):
        return f"{root.label} is older than the experiment"
    return {"module": _GLOBAL, "local": "a running call"}.get(root.kind, "no name")


def _trace(survey: Survey, pools: list[str]) -> dict[tuple[str, Root], dict[str, int]]:
    found: dict[tuple[str, Root], dict[str, int]] = {}
    for pool in pools:
        for path, size in survey.heap.trace(pool, MIB if pool == "host" else 1):
            key = survey.spell(path, brief=True), survey.roots[path[0]]
            found.setdefault(key, {"host": 0, "gpu": 0})[pool] += size
    return found


def find(
    namespace: dict[str, Any],
    since: Baseline,
    consumed: int,
    fates: Mapping[str, str],
) -> Survivors:
    """It walks the heap only if new pages or buffers are left, which is quick to tell.

    The account can't say so: older garbage that the end has freed may outweigh them.
    `fates` says of some names why they are still there.
    """
    noise = max(_NOISE_BYTES, consumed // _NOISE_DIVISOR)
    pools = ["host"] if since.pages is not None and since.pages.growth() >= noise else []
    if any(a.has_newer_buffers(since.blocks.get(a.module)) for a in frameworks.awake()):
        pools.append("gpu")
    if not pools:
        return Survivors()
    with Survey(namespace, FOLD_LEAVES, since=since) as survey:
        found = _trace(survey, pools)
    _core.trim_heap()  # the walk may have touched free pages that the end had just given back
    rows = (
        Survivor(path, sizes["host"], sizes["gpu"], _reason(root, fates))
        for (path, root), sizes in found.items()
    )
    return Survivors(sorted(rows, key=lambda row: -row.host - row.gpu))
