"""The frontend for a running IPython. It works whether or not the extension is loaded."""

from __future__ import annotations

import copy
from types import FrameType
from typing import Any

import IPython

from reclaim import _bytecode, _runs
from reclaim._errors import contained
from reclaim._frontend import Frontend, Mark
from reclaim._results import Result
from reclaim.notebook import holders, outputs
from reclaim.notebook.events import CellListener
from reclaim.notebook.mark import NotebookMark


class _RunWatcher(CellListener):
    """Tells open experiments of each cell. It listens only while there are any."""

    task = "follow an experiment"

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self._names: list[str] | None = None  # as the cell began
        self._marks: list[NotebookMark] = []  # of the runs that were open then

    def before(self, info: Any) -> None:
        runs = _runs.open_runs
        self._marks = [run.mark for run in runs if isinstance(run.mark, NotebookMark)]
        for mark in self._marks:
            mark.add_cell(info.raw_cell, whole=False)
        self._names = list(self.shell.user_ns) if any(run.had_handle for run in runs) else None

    def after(self, result: Any) -> None:
        marks, self._marks = self._marks, []
        names, self._names = self._names, None
        if result is not None:
            for mark in marks:
                mark.add_cell(result.info.raw_cell, whole=result.success)
            if issubclass(type(result.result), _runs.Handle):  # or Out would keep it from ending
                outputs.replace(self.shell, result.result, copy.copy(result.result))
        _runs.after_cell(names)
        self.listen(bool(_runs.open_runs))


class Notebook(Frontend):
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self._watcher = _RunWatcher(shell)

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


_notebook: Notebook | None = None


def running() -> Notebook | None:
    global _notebook
    shell = IPython.get_ipython()
    if shell is None:
        return None
    if _notebook is None or _notebook.shell is not shell:
        _notebook = Notebook(shell)
    return _notebook
