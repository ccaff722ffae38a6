"""The frontend for a running IPython. It works whether or not the extension is loaded."""

from __future__ import annotations

import copy
from types import FrameType
from typing import Any

import IPython

from reclaim import _bytecode, _handles, _runs
from reclaim._core import Bindings
from reclaim._errors import contained
from reclaim._explain.top import large_outputs
from reclaim._frontend import Frontend, Mark, Stash
from reclaim._results import Result
from reclaim.notebook import holders, outputs
from reclaim.notebook.events import CellListener
from reclaim.notebook.mark import NotebookMark


class _RunWatcher(CellListener):
    """Tells open experiments of each cell. It listens only while there are any."""

    task = "follow an experiment"

    def _marks(self) -> list[NotebookMark]:
        return [run.mark for run in _runs.open_runs if isinstance(run.mark, NotebookMark)]

    def before(self, info: Any) -> None:
        names = Bindings(self.shell.user_ns)
        for mark in self._marks():
            mark.begin_cell(info.raw_cell, names)

    def after(self, result: Any) -> None:
        if result is not None:
            for mark in self._marks():
                mark.end_cell(result.info.raw_cell, result.success)
            if issubclass(type(result.result), _runs.Handle):  # or Out would keep it from ending
                outputs.replace(self.shell, result.result, copy.copy(result.result))
        _handles.after_cell()
        self.listen(bool(_runs.open_runs))


class Notebook(Frontend):
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self._watcher = _RunWatcher(shell)

    def follow_experiments(self, result: Any) -> None:
        """Ends those that the cell has ended, for a listener that needs it done before its turn."""
        if _runs.open_runs:
            self._watcher.after(result)

    def namespace(self, caller: FrameType) -> dict[str, Any]:
        """A script under %run, or a module being imported, means its own globals."""
        in_library = (
            _bytecode.in_function(caller) and caller.f_globals.get("__name__") != "__main__"
        )
        is_cell = caller.f_globals is self.shell.user_global_ns
        return self.shell.user_ns if in_library or is_cell else caller.f_globals

    def mark(self, namespace: dict[str, Any], caller: FrameType) -> Mark:
        self._watcher.listen(True)
        return NotebookMark(self.shell, caller) if namespace is self.shell.user_ns else Mark()

    def show(self, result: Result) -> None:
        if getattr(self.shell, "kernel", None) is None:
            super().show(result)
            return
        with contained("show a report"):
            forms = {"text/plain": repr(result), "text/html": result._repr_html_()}
            self.shell.display_pub.publish(forms)

    def drop_traceback(self) -> None:
        super().drop_traceback()
        with contained("drop IPython's last traceback"):
            holders.drop_traceback(self.shell)

    def stash(self, namespace: dict[str, Any]) -> Stash:
        stash = super().stash(namespace)
        holders.fill_stash(self.shell, namespace, stash)
        return stash

    def drop_large_outputs(self) -> list[str]:
        shell = self.shell
        with contained("drop IPython's large outputs"):
            holders.drop_last_table()  # first, or no output would hold its data alone
            if all(type(value) in (bool, int, float) for value in outputs.stored(shell).values()):
                return []
            large = large_outputs(shell.user_ns)
            numbers = [number for number in outputs.stored(shell) if f"Out[{number}]" in large]
            if numbers:
                outputs.drop(shell, numbers, outputs.users_underscores(shell))
            return [f"Out[{number}]" for number in numbers]
        return []


_notebook: Notebook | None = None


def running() -> Notebook | None:
    global _notebook
    shell = IPython.get_ipython()
    if shell is None:
        return None
    if _notebook is None or _notebook.shell is not shell:
        _notebook = Notebook(shell)
    return _notebook
