"""A report as one page that needs no other file, no script and no network."""

from __future__ import annotations

import html
import os
import time
from collections.abc import Sequence
from pathlib import Path
from string import Template

import reclaim
from reclaim._command import plots, summary
from reclaim._command.series import Series
from reclaim._results import message

MARK = b'<meta name="generator" content="reclaim report">'
NO_PLOTS = "The plots need matplotlib: pip install matplotlib"


def _escape(text: str) -> str:
    return html.escape(repr(message(text)))  # a sheet spells out control characters


def _legend(plot: plots.Plot) -> str:
    keys = {line.label: line.colour for line in plot.lines if line.colour != plots.GREY}
    if greys := len({line.label for line in plot.lines if line.colour == plots.GREY}):
        keys[f"the other {greys}" if keys else f"all {greys}"] = plots.GREY
    keys.pop("", None)
    entries = (f'<i style="color:{colour}"></i>{_escape(label)}' for label, colour in keys.items())
    return "".join(f"<span>{entry}</span>" for entry in entries)


def figures(found: Sequence[Series]) -> str:
    """Raises ImportError without matplotlib."""
    seconds = max(series.track.seconds for series in found)
    drawn = [
        f"<figure><figcaption><b>{_escape(plot.title)}</b>{_legend(plot)}</figcaption>"
        f"{plots.draw(plot, seconds, wide=number == 0)}</figure>"
        for number, plot in enumerate(plots.plots(found))
    ]
    if rest := plots.metrics(found)[plots.MOST_METRICS :]:
        drawn.append(f'<p class="aside">Not plotted: {_escape(", ".join(rest))}.</p>')
    return "\n".join(drawn)


def page(found: Sequence[Series], summary_html: str, figures_html: str) -> str:
    paths = list(dict.fromkeys(series.path for series in found))
    more = f" and {len(paths) - 1} more" if paths[1:] else ""
    names = {series.name for series in found if series.name}
    program = f"{names.pop()} · " if len(names) == 1 else ""
    start = min((t for s in found if (t := s.track.start_time) > 0), default=None)
    all_rows = f"<details><summary>All {len(found)}</summary>{{}}</details>"
    return Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
        subject=_escape(program + os.path.basename(paths[0]) + more),
        started=time.strftime(" · %Y-%m-%d %H:%M UTC", time.gmtime(start)) if start else "",
        finding=_escape(summary.finding(found)),
        summary=summary_html,
        plots=figures_html,
        all_rows=all_rows.format(summary.table(found).html()) if found[summary.MOST_ROWS :] else "",
        version=reclaim.__version__,
    )
