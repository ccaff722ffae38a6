"""What IPython keeps alive behind the user's back, outputs aside."""

from __future__ import annotations

import sys
from typing import Any

from reclaim.notebook import outputs

# A history manager's dicts by cell number, of rendered outputs and tracebacks. Images add up.
_RENDERED = ("outputs", "exceptions", "output_hist_reprs")


def drop_traceback(shell: Any) -> None:
    """Lets go of the frames that the formatters, the debugger and the last result remember."""
    outputs.edit_last_result(shell, error_before_exec=None, error_in_exec=None)
    for formatter in (shell.InteractiveTB, shell.SyntaxTB):
        for name in ("tb", "pdb", "last_syntax_error"):
            if getattr(formatter, name, None) is not None:
                setattr(formatter, name, None)


def drop_caches(shell: Any) -> None:
    """Lets go of what `%run` and tab completion have looked at."""
    shell.clear_main_mod_cache()  # a function that a script defined holds its globals itself
    jedi_cache = sys.modules.get("jedi.cache")
    if jedi_cache:
        jedi_cache.clear_time_caches(True)


def _rendered_stores(shell: Any) -> list[dict[int, Any]]:
    return [getattr(shell.history_manager, name, {}) for name in _RENDERED]


def rendered_cells(shell: Any) -> set[int]:
    return {number for store in _rendered_stores(shell) for number in list(store)}


def drop_rendered(shell: Any, numbers: set[int]) -> None:
    for store in _rendered_stores(shell):
        for number in numbers:
            store.pop(number, None)
