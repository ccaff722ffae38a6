"""A report's plots, as SVG that takes its colours from the page. No user's text goes into one."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from reclaim._command.series import Series
from reclaim._command.summary import members, notable
from reclaim._core import Curve, is_measured_column

# Each can be read on white and on black. The first is for the one that grows.
_COLOURS = ["#e8590c", "#1c7ed6", "#2f9e44", "#be4bdb", "#0c99a8", "#b08900"]
GREY = "#8a8f98"
_INK = "#010203"  # stands for the page's text colour
_POINTS_A_PLOT, _FEWEST_POINTS, _MOST_POINTS = 6000, 8, 400
MOST_METRICS = 8
_COUNTERS = {"epoch", "step", "iteration", "rank", "pid"}
_GPU_PLOTS = {
    "bytes": "GPU memory",
    "busy_percent": "GPU busy",
    "memory_busy_percent": "GPU memory bus busy",
}
_TIME_UNITS = ("d", 86400), ("h", 3600), ("min", 60), ("s", 1)
_STYLE: Any = {
    **dict.fromkeys(("axes.edgecolor", "grid.color", "xtick.color", "ytick.color"), _INK),
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "font.size": 9,
    "grid.alpha": 0.15,
    "svg.fonttype": "none",
    "svg.hashsalt": "reclaim",  # so that the same logs give the same page
    "ytick.left": False,
}


@dataclass
class Line:
    label: str
    colour: str
    curve: Curve
    peak: Curve | None


@dataclass
class Plot:
    title: str
    unit: str  # empty for a user's column
    lines: list[Line]


def _colours(found: Sequence[Series]) -> dict[Series, str]:
    """A few all get a colour. Among many, only those that stand out do."""
    first = notable(found) if found[1:] else [series for series in found if series.leaks]
    palette = _COLOURS if first else _COLOURS[1:]
    rest = [series for series in found if series not in first] if len(found) <= len(palette) else []
    colours = dict(zip([*first, *rest], palette, strict=False))
    return {series: colours.get(series, GREY) for series in found}


def _line(series: Series, column: str, label: str, colour: str) -> list[Line]:
    if column not in series.curves:
        return []
    has_peak = is_measured_column(column) and column.endswith("_bytes")
    peak = series.curves.get(column.replace("_", "_peak_")) if has_peak else None
    return [Line(label, colour, series.curves[column], peak)]


def _lines(column: str, colours: dict[Series, str]) -> list[Line]:
    labelled = len(colours) > 1
    return [line for s in colours for line in _line(s, column, s.label * labelled, colours[s])]


def _card_lines(kind: str, colours: dict[Series, str]) -> list[Line]:
    """The colours tell the series apart, or the cards if there is only one."""
    lines = []
    for series, colour in colours.items():
        for card, own in zip(series.cards, itertools.cycle([*_COLOURS[1:], _COLOURS[0]])):
            key = (series.label, colour) if len(colours) > 1 else (f"GPU {card}", own)
            lines += _line(series, f"gpu{card}_{kind}", *key)
    return lines


def metrics(found: Sequence[Series]) -> list[str]:
    """The user's own columns that hold numbers which change."""
    curves = (item for series in found if not series.scope for item in series.curves.items())
    names = dict.fromkeys(name for name, curve in curves if curve.low < curve.high)
    return [name for name in names if name not in _COUNTERS and not is_measured_column(name)]


def _candidates(found: Sequence[Series]) -> Iterator[Plot]:
    peers, totals = _colours(members(found)), _colours([s for s in found if s.is_total])
    yield Plot("RAM of each rank" if totals else "RAM", "bytes", _lines("host_bytes", peers))
    yield Plot("RAM of the whole job", "bytes", _lines("host_bytes", totals))
    on_cards = {**totals, **{series: peers[series] for series in peers if series.cards}}
    for kind, title in _GPU_PLOTS.items():
        yield Plot(title, kind.rpartition("_")[2], _card_lines(kind, on_cards))
    yield Plot("CPU, where 100% is one core", "percent", _lines("cpu_percent", peers))
    for name in metrics(found)[:MOST_METRICS]:
        yield Plot(name, "", _lines(name, peers))


def plots(found: Sequence[Series]) -> list[Plot]:
    return [plot for plot in _candidates(found) if plot.lines]


def _scale_values(axes: Any, plot: Plot) -> None:
    from matplotlib.ticker import MaxNLocator

    low = min(line.curve.low for line in plot.lines)
    high = max(max(line.curve.high, (line.peak or line.curve).high) for line in plot.lines)
    if plot.unit == "percent":
        axes.set_ylim(0, max(high, 100) * 1.05)
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}%")
    elif plot.unit == "bytes":
        # Never so close that noise looks like a trend.
        bottom, top = (0 if low < high / 2 else low - high / 20), max(high, 1 << 20) * 1.05
        name, unit = ("GiB", 1 << 30) if high >= 2 << 30 else ("MiB", 1 << 20)
        ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(bottom / unit, top / unit)
        axes.set_yticks([tick * unit for tick in ticks], [f"{tick:g} {name}" for tick in ticks])
        axes.set_ylim(bottom, top)


def _draw_lines(axes: Any, plot: Plot, unit: int) -> None:
    import numpy

    thinned = max(_FEWEST_POINTS, min(_POINTS_A_PLOT // len(plot.lines), _MOST_POINTS))
    for order, line in enumerate(plot.lines):
        grey = line.colour == GREY
        most = thinned if grey else _MOST_POINTS
        seconds, low, mean, high = numpy.array(line.curve.points(most)).T
        at, top = numpy.array(line.peak.points(most)).T[[0, 3]] if line.peak else (seconds, high)
        top = numpy.maximum(top, numpy.interp(at, seconds, high))
        style = {"color": line.colour, "marker": "o" if len(seconds) < (2 if grey else 30) else ""}
        if grey:  # by its highs, so that a spike shows
            axes.plot(at / unit, top if line.peak else mean, lw=0.9, ms=2, alpha=0.7, **style)
            continue
        bottom = numpy.interp(at, seconds, low)
        axes.fill_between(at / unit, bottom, top, color=line.colour, alpha=0.2, lw=0.5)
        above = 4 if line.colour == _COLOURS[0] else 3 - order / len(plot.lines)
        axes.plot(seconds / unit, mean, lw=1.5, ms=3, zorder=above, **style)


def _for_a_page(svg: str) -> str:
    svg = svg[svg.index("<svg") :].replace(_INK, "currentColor")
    svg = re.sub(r' (xmlns(:xlink)?|version)="[^"]*"|(?<=<g) id="[^"]*"', "", svg)
    svg = re.sub(r' d="[^"]*"', lambda path: re.sub(r"(\.\d)\d+", r"\1", path[0]), svg)
    return re.sub(r"\s+", " ", svg)


def draw(plot: Plot, seconds: float, wide: bool) -> str:
    """Raises ImportError without matplotlib."""
    import matplotlib.style
    from matplotlib.figure import Figure

    name, unit = next((u for u in _TIME_UNITS if seconds >= 3 * u[1]), _TIME_UNITS[-1])
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(10.4, 3.2) if wide else (5.1, 2.3), layout="constrained")
        axes = figure.add_subplot(xlim=(0, max(seconds, 1e-3) * 1.01 / unit))
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:g} {name}")
        _draw_lines(axes, plot, unit)
        _scale_values(axes, plot)
        text, metadata = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", transparent=True, metadata=metadata)
    return _for_a_page(text.getvalue())
