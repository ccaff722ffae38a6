"""Sorting the rows of logs into series: one for each run of each rank."""

from __future__ import annotations

import collections
import glob
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from reclaim import _core
from reclaim._command.pieces import rows_of
from reclaim._errors import UsageError
from reclaim._logs.reading import TORN

_GPU_SIZE = re.compile(r"gpu(0|[1-9][0-9]?)_bytes")


class Verdict(NamedTuple):
    shape: str
    rate: float = 0
    level: int = 0
    seconds_left: int | None = None


@dataclass(eq=False)
class Series:
    path: str
    rank: int | None
    name: str  # of the program or the notebook
    scope: str  # as in the logs of `run`; empty for a Log
    is_total: bool = False  # its ranks have series of their own
    label: str = ""
    track: _core.Track = field(default_factory=_core.Track)

    @cached_property
    def curves(self) -> dict[str, _core.Curve]:
        return self.track.curves()

    def figure(self, column: str, which: str) -> int | None:
        return round(getattr(self.curves[column], which)) if column in self.curves else None

    def peak(self, pool: str = "host") -> int | None:
        peaks = (self.figure(f"{pool}{kind}_bytes", "high") for kind in ("", "_peak"))
        return max((peak for peak in peaks if peak is not None), default=None)

    @property
    def is_exact(self) -> bool:
        """A row may miss a spike that stayed below an earlier peak, yet the run's peak stands."""
        return self.figure("run_exact" if "run_exact" in self.curves else "exact", "low") != 0

    @cached_property
    def cards(self) -> list[int]:
        """Those that it used: a log of `run` has columns for all of the machine's."""
        cards = (int(found[1]) for found in map(_GPU_SIZE.fullmatch, self.curves) if found)
        return sorted(card for card in cards if self.peak(f"gpu{card}"))

    @cached_property
    def limit(self) -> int | None:
        return self.figure("limit_bytes", "last") if self.scope == "tree" else None

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """For "RAM", and then for "GPU 0" and so on."""

        def judge(column: str, limit: int | None) -> Verdict:
            if column not in self.curves or self.track.is_jumbled():
                return Verdict("n/a")
            return Verdict(*self.curves[column].judge(limit))

        gpus = {f"GPU {card}": judge(f"gpu{card}_bytes", None) for card in self.cards}
        return {"RAM": judge("host_bytes", self.limit), **gpus}

    @cached_property
    def leaks(self) -> dict[str, Verdict]:
        return {pool: found for pool, found in self.verdicts.items() if found.shape == "growing"}

    @property
    def leak_rate(self) -> float:
        return max((leak.rate for leak in self.leaks.values()), default=0)

    @property
    def is_cut_short(self) -> bool:
        return self.scope == "tree" and bool(self.figure("processes", "last"))


def _whole(value: Any) -> int | None:
    is_whole = type(value) in (int, float) and 0 <= value < 2**31 and value % 1 == 0
    return int(value) if is_whole else None


def _read(path: str, rank: int | None, skipped: list[str], shared: bool = False) -> list[Series]:
    """In a Log, `rank` and `pid` may mean anything, so they count only where it is `shared`."""
    found: list[Series] = []
    current: dict[tuple[Any, ...], Series] = {}
    tree = None
    for row in rows_of(path, skipped):
        if "host_bytes" not in row:
            if found:
                continue
            break
        scope = ""
        if "virtual_bytes" in row and "scope" in row:
            scope = "rank" if row["scope"] in ("rank", "Rank", "RANK") else "tree"
        own = (_whole(row.get("rank")), _whole(row.get("pid"))) if scope or shared else (None, 0)
        series = current.get((scope, own))
        if series is None or not series.track.add(row):
            name = str(row.get("name") or "") if scope == "tree" else ""
            series = Series(path, rank if own[0] is None else own[0], name, scope)
            series.track.add(row)
            found.append(series)
            current[scope, own] = series
        if scope == "tree":
            tree = series
        elif scope == "rank" and tree:
            tree.is_total = True
    else:
        if shared or not any(not s.scope and s.track.is_jumbled() for s in found):
            return found
        return (os.path.isfile(path) and _read(path, rank, [], shared=True)) or found
    cause = "its rows have no host_bytes"
    raise UsageError(f"{path} is not a log of reclaim run --log or reclaim.Log: {cause}.")


def files_named(names: list[str]) -> dict[str, int | None]:
    """Each file once, with its rank where `{rank}` stood for it."""
    files: dict[str, tuple[str, int | None]] = {}
    for name in names:
        matches: list[tuple[str, int | None]] = [(name, None)]
        if "{rank}" in name and not os.path.exists(name):
            parts = name.split("{rank}")
            pattern = re.compile(r"([0-9]+)".join(map(re.escape, parts)))
            paths = glob.glob("*".join(map(glob.escape, parts)))
            matches = [
                (found[0], int(found[1])) for found in map(pattern.fullmatch, paths) if found
            ]
            if not matches:
                raise UsageError(f"no file is called {name}, with a number for {{rank}}.")
        for match in sorted(matches, key=lambda match: match[1] or 0):
            files.setdefault(os.path.realpath(match[0]), match)
    return dict(files.values())


def _name_all(found: list[Series]) -> None:
    """Gives each series the shortest label that tells it from the others."""
    paths = {series.path for series in found}
    homes = {(series.rank, series.path) for series in found}
    ranks = {rank for rank, _ in homes}
    by_rank = len(paths) == 1 or (len(ranks) == len(homes) and None not in ranks)
    short = len({os.path.basename(path) for path in paths}) == len(paths)
    named = len({series.name for series in found if series.name}) > 1
    for series in found:
        file = os.path.basename(series.path) if short else series.path
        rank = "" if series.rank is None else f"rank {series.rank}"
        parts = (
            "" if by_rank else file,
            series.name * named,
            "whole job" if series.is_total else rank,
        )
        series.label = ", ".join(filter(None, parts))
    if by_rank:
        found.sort(key=lambda series: (not series.is_total, series.rank or 0))
    counts, seen = collections.Counter(s.label for s in found), collections.Counter[str]()
    for series in found:
        label = series.label
        seen[label] += 1
        run = f"run {seen[label]}" if counts[label] > 1 else ""
        both = f"{label} ({run})" if label and run else ""
        series.label = both or label or run or os.path.basename(series.path)


def load(files: dict[str, int | None]) -> tuple[list[Series], list[str]]:
    """The series, and what was left out."""
    found, left_out = [], []
    for path, rank in files.items():
        skipped: list[str] = []
        own = _read(path, rank, skipped)
        if not own and skipped and not skipped[0].endswith(TORN):
            raise UsageError(f"can't read {path}: {skipped[0]}.")
        more = f", and {len(skipped) - 1} more are no rows" if skipped[1:] else ""
        if skipped or not own:
            left_out.append(f"{path}: {skipped[0] if own else 'it has no rows'}{more}")
        found += own
    if not found:
        raise UsageError(f"nothing to report. {left_out[0]}.")
    _name_all(found)
    return found, left_out
