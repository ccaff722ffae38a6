"""A figure of the ways by which an object is held: one chain of boxes for each."""

from __future__ import annotations

import io
import textwrap
from typing import TYPE_CHECKING, Any

from reclaim._errors import UsageError

if TYPE_CHECKING:
    from reclaim._explain.why import Why

_MOST_CHAINS = 12
_MOST_BOXES = 5
_WRAP = 22
_COLUMN_INCHES, _ROW_INCHES = 2.15, 0.85
_ROOT, _MIDDLE, _TARGET = "#cfe3f7", "#f1f1f1", "#ffd9b3"


def _short(name: str) -> str:
    return name if len(name) <= _WRAP else name[: _WRAP - 1] + "…"


def _boxes(steps: tuple[tuple[str, str], ...]) -> list[str]:
    """The text of each box before the target's, and last that of the arrow into the target."""

    def wrapped(text: str) -> str:
        shown = text if text.isprintable() else ascii(text)[1:-1]
        return "\n".join(textwrap.wrap(shown, _WRAP, max_lines=3, placeholder="…"))

    texts = [f"{wrapped(label)}\n({_short(kind)})" for label, kind in steps[:-1]]
    texts.append(wrapped(steps[-1][0]))
    if len(texts) > _MOST_BOXES:
        texts[2 : 3 - _MOST_BOXES] = [f"{len(texts) - _MOST_BOXES + 1} more steps"]
    return texts


def new_figure(width: float, height: float) -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise UsageError("plot() needs matplotlib: pip install matplotlib") from None

    class ShownFigure(Figure):  # pyplot doesn't know it, so it is not kept open
        def _repr_png_(self) -> bytes:
            image = io.BytesIO()
            self.savefig(image, format="png")
            return image.getvalue()

    return ShownFigure(figsize=(width, height), facecolor="white")


def draw(why: Why) -> Any:
    chains = [_boxes(row.steps) for row in why[:_MOST_CHAINS]]
    columns, rows = max(map(len, chains), default=0) + 1, max(len(chains), 1)
    figure = new_figure(max(columns, 3) * _COLUMN_INCHES, (rows + 0.5) * _ROW_INCHES)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, max(columns, 3) - 0.5), ylim=(rows, -0.5))
    axes.set_axis_off()

    def box(x: float, y: float, text: str, colour: str) -> Any:
        frame = {"boxstyle": "round,pad=0.4", "facecolor": colour, "edgecolor": "#777777"}
        style = {"ha": "center", "va": "center", "size": 8, "family": "monospace", "color": "black"}
        return axes.text(x, y, text, bbox=frame, parse_math=False, **style)

    target = box(columns - 1, (rows - 1) / 2, _short(why.subject), _TARGET)
    for y, chain in enumerate(chains):
        x = columns - 1 - len(chain)
        boxes = [box(x + i, y, text, _MIDDLE if i else _ROOT) for i, text in enumerate(chain)]
        for start, end in zip(boxes, [*boxes[1:], target], strict=True):
            arrow = {"arrowstyle": "->", "color": "#555555", "shrinkA": 5, "shrinkB": 5}
            axes.annotate("", (0, 0.5), (1, 0.5), end, start, arrowprops=arrow)
    more = f"and {len(why) - len(chains)} more ways. " if len(why) > len(chains) else ""
    axes.text(-0.45, rows - 0.2, more + why.remark, size=8, color="#555555", parse_math=False)
    return figure
