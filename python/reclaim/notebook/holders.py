"""What IPython keeps alive behind the user's back, outputs aside."""

from __future__ import annotations

import ast
import functools
import linecache
import sys
from typing import Any

from reclaim import _core
from reclaim._frontend import Stash
from reclaim.notebook import outputs

# A history manager's dicts by cell number, of rendered outputs and tracebacks. Images add up.
_RENDERED = ("outputs", "exceptions", "output_hist_reprs")
_SOURCE_PARSERS = ("executing.executing", "executing._position_node_finder", "stack_data.core")
_EVERY_OPERATOR = (
    "del a; a = (+a + -a - ~a * a @ a / a // a % a ** a << a >> a | a ^ a & a) and not a "
    "or a == a != a < a <= a > a >= a is a is not a in a not in a"
)
_LRU_CACHE = type(functools.cache(id))
_ERROR_FIELDS = ("tb", "pdb", "last_syntax_error", "error_before_exec", "error_in_exec")


def fill_stash(shell: Any, namespace: dict[str, Any], stash: Stash) -> None:
    stash.outputs = outputs.stored(shell)
    stash.holders = [*outputs.holders(shell), vars(shell.InteractiveTB), vars(shell.SyntaxTB)]
    found = [item for holder in stash.holders for item in holder.copy().items()]
    if namespace is shell.user_ns:
        stash.names = {name for name in list(namespace) if outputs.is_ipythons(shell, name)}
        found += [(name, namespace.get(name)) for name in stash.names]
    shown = set(map(id, stash.outputs.values()))
    stash.traceback += [value for key, value in found if key in _ERROR_FIELDS]
    stash.rest = [v for key, v in found if key not in _ERROR_FIELDS and id(v) not in shown]


def drop_traceback(shell: Any) -> None:
    """Lets go of the frames that the formatters, the debugger and the last result remember."""
    outputs.edit_last_result(shell, error_before_exec=None, error_in_exec=None)
    for formatter in (shell.InteractiveTB, shell.SyntaxTB):
        for name in _ERROR_FIELDS:
            if getattr(formatter, name, None) is not None:
                setattr(formatter, name, None)
    _drop_debuggers_frames()
    _drop_parsed_sources()


def _drop_debuggers_frames() -> None:
    for kind in getattr(sys.modules.get("IPython.core.debugger"), "Pdb", object).__mro__:
        for name, member in list(vars(kind).items()):
            if type(member) is _LRU_CACHE:  # IPython 8 remembers each frame that it has stopped in
                member.cache_clear()
            elif name == "_last_pdb_instance":  # Python 3.14 keeps the debugger for the next stop
                setattr(kind, name, None)


def _drop_parsed_sources() -> None:
    """To print a traceback, IPython parses each file in it. That can take tens of MiB, for good."""
    for name in _SOURCE_PARSERS:
        members = list(vars(sys.modules[name]).values()) if name in sys.modules else []
        for kind in [
            kind for kind in members if isinstance(kind, type) and kind.__module__ == name
        ]:
            for key, member in vars(kind).items():
                if type(member) is dict and "_cache" in key:
                    member.clear()
                members.append(getattr(member, "__func__", member))
        for member in members:
            if type(member) is _LRU_CACHE:
                member.cache_clear()
    # Each operator is one object that all trees share, and it was given a link to its last parent.
    for node in ast.walk(ast.parse(_EVERY_OPERATOR)) if _SOURCE_PARSERS[0] in sys.modules else ():
        if not node._fields:
            vars(node).clear()
    for path, entry in list(linecache.cache.items()):
        if len(entry) == 4 and entry[1] is not None:  # a file's, which can be read again
            linecache.cache.pop(path, None)


def drop_last_table() -> None:
    """Colab's buttons keep the last DataFrame shown. Without it, they work while that lives."""
    table, charts = (
        _core.instance_dict(sys.modules.get(f"google.colab._{button}_hint_button"))
        for button in ("interactive_table", "quickchart")
    )
    for holder in table, _core.instance_dict(charts.get("_df_cache")):
        if type(last := holder.get("_last_noninteractive_df")) is dict:
            last.clear()


def drop_caches(shell: Any) -> None:
    """Lets go of what `%run`, tab completion and Colab's buttons have looked at."""
    drop_last_table()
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
