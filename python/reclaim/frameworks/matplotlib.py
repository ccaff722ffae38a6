"""matplotlib, whose pyplot keeps every figure until it is closed."""

from __future__ import annotations

import gc
import sys
import weakref
from collections.abc import Container
from typing import Any

from reclaim._errors import contained
from reclaim.frameworks.adapter import Adapter


def _managers() -> list[Any]:
    # pyplot has no public way to list figures without changing the current one.
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    return list(helpers.Gcf.get_all_fig_managers()) if helpers else []


def _show_if_pending(figure: Any) -> None:
    """A notebook draws a cell's figures after the cell, and would miss one that is closed."""
    inline = sys.modules.get("matplotlib_inline.backend_inline")
    if inline and figure in getattr(inline.show, "_to_draw", ()):
        inline.show._to_draw.remove(figure)
        inline.display(figure)


class Matplotlib(Adapter):
    module = "matplotlib.mathtext"
    title = "matplotlib"

    def empty_caches(self) -> None:
        """Its formula parser remembers errors, and their frames hold the figure being drawn."""
        sys.modules["pyparsing"].ParserElement.reset_cache()
        if getattr(self.library.MathTextParser, "_parser", None) is not None:
            self.library.MathTextParser._parser = None  # it is made again when needed
            gc.collect()  # a figure is a cycle, and the last collection may have been made


class Figures:
    """The figures that are open now. Their numbers are reused, so they are known by identity."""

    def __init__(self) -> None:
        self._older: weakref.WeakSet[Any] = weakref.WeakSet()
        with contained("list matplotlib's figures"):
            self._older.update(_managers())

    def close_since(self, spared_ids: Container[int]) -> None:
        with contained("close matplotlib's figures"):
            for manager in _managers():
                figure = manager.canvas.figure
                if manager not in self._older and id(figure) not in spared_ids:
                    _show_if_pending(figure)
                    sys.modules["matplotlib.pyplot"].close(figure)
