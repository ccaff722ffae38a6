"""Saying that a GPU sat idle behind a busy CPU."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from reclaim import _core
from reclaim._logs.errors import say

_BUSY = re.compile(r"gpu(\d+)_busy_percent")


def idle_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """What to tell the user if even the busiest GPU was starved over these rows, or nothing."""
    averages = []
    for match in filter(None, map(_BUSY.fullmatch, rows[-1] if rows else ())):
        figures = ((row.get("seconds"), row.get("cpu_percent"), row.get(match[0])) for row in rows)
        known: list[Any] = [f for f in figures if all(isinstance(x, int | float) for x in f)]
        if seconds := sum(f[0] for f in known):
            cpu, busy = (sum(f[0] * f[i] for f in known) / seconds for i in (1, 2))
            averages.append((busy, cpu, seconds, match[1]))
    if not averages:
        return ""
    busy, cpu, seconds, ordinal = max(averages)
    return _sentence(int(ordinal), busy, cpu) if _core.is_starved(seconds, cpu, busy) else ""


def say_idle(found: tuple[int, float, float] | None) -> None:
    if found:
        say(_sentence(*found))


def _sentence(ordinal: int, busy: float, cpu: float) -> str:
    return (
        f"GPU {ordinal} was busy {busy:.0f}% of the time while the CPU ran at {cpu:.0f}%: it sits "
        "idle, waiting for the CPU. Try more loader workers, cheaper preprocessing or larger "
        "batches."
    )
