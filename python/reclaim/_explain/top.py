"""What deleting each name would free."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any

from reclaim._core import Pages, Sheet, size_text
from reclaim._errors import whole_number
from reclaim._explain.survey import FOLD_ALL, MIB, Survey, callers_namespace
from reclaim._measure import measure
from reclaim._results import Rows

_LEAST_PRINTED = MIB // 10


@dataclass(frozen=True, slots=True)
class Size:
    host: int | None
    gpu: int | None


@dataclass(frozen=True, slots=True)
class Holder:
    """A name, a hidden holder, or a group that frees this memory only if all of it goes."""

    name: str
    host: int
    gpu: int
    names: tuple[str, ...]  # the members of a group; else the name alone


class Top(Rows[Holder]):
    """The largest holders, and the memory that no row accounts for."""

    shared: Size  # objects that libraries or native code hold too, which no name frees
    garbage: Size  # objects that only wait for the collector
    unattributed: Size  # the rest of the resident size, and of the GPUs' live bytes
    resident: bool  # False where the system can't tell, and sizes in RAM are as allocated

    def add_rows(self, sheet: Sheet, heading: str) -> None:
        rows = [row for row in self if row.host >= _LEAST_PRINTED or row.gpu]
        if rows:
            self._add_sizes(sheet, heading, [row.name for row in rows], rows)
        else:
            sheet.title("No name holds 0.1 MiB by itself.")
        if any(len(row.names) > 1 for row in rows):
            sheet.note("a + b", "shared, and freed only once all of them are gone")
        if rows and not self.resident:
            sheet.note("RAM", "as allocated: this system doesn't tell which pages were touched")

    def _fill(self, sheet: Sheet) -> None:
        self.add_rows(sheet, "deleting")
        for label, size, meaning in (
            ("garbage", self.garbage, "in cycles that `%reclaim` collects"),
            ("libraries", self.shared, "in objects that modules or native code hold"),
            ("unattributed", self.unattributed, "in no object: code, workspaces, free heap"),
        ):
            parts = [f"RAM {size_text(size.host)}"] if (size.host or 0) >= MIB else []
            parts += [f"GPU {size_text(size.gpu)}"] if size.gpu else []
            if parts:
                sheet.note(label, f"{' and '.join(parts)} {meaning}")


def top_for(caller: FrameType, n: int) -> Top:
    whole_number("n", n)
    return largest_in(callers_namespace(caller), n, caller)


def largest_in(namespace: dict[str, Any], n: int, caller: FrameType | None = None) -> Top:
    with measure() as now:
        pass
    with Survey(namespace, FOLD_ALL, caller=caller) as survey:
        garbage, shared, crowd, *owned = survey.heap.owners(MIB)
        rows = [Holder("many names together", *crowd[1:], ())]
        for roots, host, gpu in owned:
            names = tuple(survey.label(root) for root in roots)
            rows.append(Holder(" + ".join(names), host, gpu, names))
        found_host, found_gpu = survey.heap.total()

    rows.sort(key=lambda row: -row.host - row.gpu)
    result = Top(row for row in rows[:n] if row.host or row.gpu)
    result.resident = Pages.are_told()
    result.garbage, result.shared = Size(*garbage[1:]), Size(*shared[1:])
    live = sum(gpu.end for gpu in now.gpus.values())
    # Whether such a GPU's tensors count as the process's RAM too is up to the system.
    mixed = any(gpu.shares_ram and gpu.end for gpu in now.gpus.values())
    unknown = mixed or not result.resident
    result.unattributed = Size(
        None if now.host.end is None or unknown else max(0, now.host.end - found_host),
        max(0, live - found_gpu),
    )
    return result


def top(n: int = 20) -> Top:
    """The `n` largest holders of memory: what deleting each name alone would free.

    Outputs, the last traceback and modules' globals have rows too, and so has memory that only a
    group of names frees. Rows have `.name`, `.host` and `.gpu`, in bytes.
    """
    return top_for(sys._getframe(1), n)


def large_outputs(namespace: dict[str, Any]) -> set[str]:
    """The outputs that hold 1 MiB, or any GPU memory, which nothing but outputs holds."""
    found: set[str] = set()
    with Survey(namespace, FOLD_ALL) as survey:
        for indices, host, gpu in survey.heap.owners(MIB):
            roots = [survey.roots[index] for index in indices]
            if (host >= MIB or gpu) and all(root.kind == "output" for root in roots):
                found.update(root.label for root in roots)
    return found
