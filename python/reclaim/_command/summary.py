"""What a report says in words: its finding, a row for each series, and notes."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence

from reclaim._command.series import Series, Verdict
from reclaim._core import Sheet, is_starved, rate_text, size_text, span_text
from reclaim._logs.rows import add_table, peak_text
from reclaim._results import note_names

MOST_ROWS = 16
_ROWS_OF_MANY = 8
_MOST_NAMED = 3
_MOST_LEAK_NOTES = 8
_OUTLIER_SHARE, _OUTLIER_BYTES = 1.25, 16 << 20


def _verdict_text(verdict: Verdict) -> str:
    if verdict.shape == "growing":
        return f"growing, {rate_text(verdict.rate)}"
    return verdict.shape.replace("-", " ")


def members(found: Sequence[Series]) -> list[Series]:
    """Those that can be set against each other."""
    return [series for series in found if not series.is_total]


def outlier(found: Sequence[Series]) -> tuple[Series, int] | None:
    """The one whose peak is far above the others', and their median."""
    peaks = sorted(((s.peak() or 0, n) for n, s in enumerate(found) if s.peak()), reverse=True)
    if len(peaks) < 2:
        return None
    usual = int(statistics.median(peak for peak, _ in peaks[1:]))
    far = peaks[0][0] > max(usual * _OUTLIER_SHARE, usual + _OUTLIER_BYTES)
    return (found[peaks[0][1]], usual) if far else None


def notable(found: Sequence[Series]) -> list[Series]:
    """Those that grow, the fastest first, and then one that is far larger than the rest."""
    growing = sorted((series for series in found if series.leaks), key=lambda s: -s.leak_rate)
    large = outlier(found)
    return growing + ([large[0]] if large and not large[0].leaks else [])


def _leak_text(series: Series) -> str:
    leaks = series.leaks.items()
    return " and ".join(
        f"{pool}{' memory' * (pool != 'RAM')} is growing by {rate_text(leak.rate)}"
        for pool, leak in leaks
    )


def finding(found: Sequence[Series]) -> str:
    peers = members(found)
    growing = [series for series in notable(peers) if series.leaks]
    if len(peers) > 1 and growing:
        names = "; ".join(series.label for series in growing[:_MOST_NAMED])
        rest = len(growing) - _MOST_NAMED
        if len(growing) == 1:
            return f"{names} stands out among {len(peers)}: {_leak_text(growing[0])}."
        rest_text = f"; and {rest} more" if rest > 0 else ""
        return f"{len(growing)} of {len(peers)} are growing, the fastest first: {names}{rest_text}."
    if leaking := growing or [series for series in found if series.leaks]:
        return f"{leaking[0].label}: {_leak_text(leaking[0])}."
    shapes = [series.verdicts["RAM"].shape for series in peers]
    unjudged = shapes.count("too-short") + shapes.count("n/a")
    if unjudged < len(peers):
        return "No leak was found" + (f"; {unjudged} can't be judged." if unjudged else ".")
    if "too-short" in shapes:
        return "Too short to judge: telling a leak takes 5 s and 6 rows."
    return "These rows don't tell whether memory leaks."


def _largest_card(series: Series) -> int | None:
    return max(series.cards, key=lambda card: series.peak(f"gpu{card}") or 0, default=None)


def _gpu_peak(series: Series) -> str:
    card = _largest_card(series)
    if card is None:
        return ""
    return size_text(series.peak(f"gpu{card}")) + f" on GPU {card}" * (len(series.cards) > 1)


def _gpu_trend(series: Series) -> str:
    leaks = (
        f"{pool} {_verdict_text(leak)}" for pool, leak in series.leaks.items() if pool != "RAM"
    )
    verdict = series.verdicts.get(f"GPU {_largest_card(series)}")
    return "; ".join(leaks) or (_verdict_text(verdict) if verdict else "")


def _percent(series: Series, column: str) -> str:
    mean = series.figure(column, "mean")
    return "" if mean is None else f"{mean}%"


def _end(series: Series) -> str:
    """Before the fall as a program winds down, which would belie a leak."""
    last = series.figure("host_bytes", "last")
    return size_text(last and max(last, series.verdicts["RAM"].level))


def _virtual_peak(series: Series) -> str:
    return size_text(peak) if series.scope and (peak := series.peak("virtual")) else ""


_COLUMNS: list[tuple[str, str, Callable[[Series], str]]] = [
    ("", "l", lambda s: s.label),
    ("took", "r", lambda s: span_text(s.track.seconds)),
    ("CPU", "r", lambda s: _percent(s, "cpu_percent")),
    ("virtual", "r", _virtual_peak),
    ("RAM peak", "r", lambda s: peak_text(s.peak(), s.is_exact)),
    ("at end", "r", _end),
    ("trend", "l", lambda s: _verdict_text(s.verdicts["RAM"])),
    ("GPU peak", "r", _gpu_peak),
    ("busy", "r", lambda s: _percent(s, f"gpu{_largest_card(s)}_busy_percent")),
    ("GPU trend", "l", _gpu_trend),
]


def table(found: Sequence[Series]) -> Sheet:
    sheet = Sheet()
    columns = [(name, kind, list(map(cell, found))) for name, kind, cell in _COLUMNS]
    add_table(sheet, [(n, k, [c or "n/a" for c in cells]) for n, k, cells in columns if any(cells)])
    return sheet


def _note_leaks(sheet: Sheet, found: Sequence[Series]) -> None:
    pressed = [(left, s) for s in found if (left := s.verdicts["RAM"].seconds_left) is not None]
    for left, series in sorted(pressed, key=lambda pair: pair[0])[:_MOST_LEAK_NOTES]:
        limit = f"the limit of {size_text(series.limit)}"
        when = f"would reach {limit} in another {span_text(left)}"
        sheet.note("limit", f"{series.label} {when if left else f'has reached {limit}'}.")
    if large := outlier(members(found)):
        sizes = f"{size_text(large[0].peak())}, where the others' median is {size_text(large[1])}"
        sheet.note("largest", f"{large[0].label} peaked at {sizes}.")


def _is_idle(series: Series) -> bool:
    busy = [series.figure(f"gpu{card}_busy_percent", "mean") for card in series.cards]
    known = [percent for percent in busy if percent is not None]
    cpu = series.figure("cpu_percent", "mean") or 0
    return bool(known) and is_starved(series.track.seconds, cpu, max(known))


def _note_on(sheet: Sheet, label: str, found: Sequence[Series], text: str) -> None:
    if found:
        rest = f" and {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
        sheet.note(label, f"{'; '.join(s.label for s in found[:_MOST_NAMED])}{rest}: {text}.")


def summarise(found: Sequence[Series], left_out: Sequence[str]) -> Sheet:
    """The table and the notes. Of many series it shows those that matter."""
    shown = found
    if len(found) > MOST_ROWS:
        totals = [series for series in found if series.is_total][-2:]
        largest = sorted(members(found), key=lambda series: -(series.peak() or 0))
        shown = list(dict.fromkeys([*totals, *notable(members(found)), *largest]))[:_ROWS_OF_MANY]
    sheet = table(shown)
    if len(shown) < len(found):
        sheet.note("", f"The {len(shown)} of {len(found)} that grow fastest or are largest.")
    _note_leaks(sheet, found)
    idle = "the GPU sat idle behind a busy CPU. Load data in workers, or use larger batches"
    _note_on(sheet, "idle", list(filter(_is_idle, found)), idle)
    unfinished = "the log has no last row. The run was killed, or is still going"
    _note_on(sheet, "cut short", [s for s in found if s.is_cut_short], unfinished)
    jumbled = (
        "the rows overlap or are out of order. Give each process a log, with {rank} in its name"
    )
    _note_on(sheet, "not judged", [s for s in found if s.track.is_jumbled()], jumbled)
    ranks = {series.rank for series in found if series.rank is not None}
    if len(ranks) > 1:
        missing = [str(rank) for rank in range(min(max(ranks), 1 << 20)) if rank not in ranks]
        note_names(sheet, "ranks not seen", missing)
    note_names(sheet, "left out", left_out)
    return sheet
