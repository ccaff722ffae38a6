"""A notebook's state as an experiment begins, and the cells run since."""

from __future__ import annotations

import ast
import linecache
import re
import warnings
from collections.abc import Collection, Iterator
from types import CodeType, FrameType
from typing import Any

from reclaim import _bytecode
from reclaim._core import Bindings
from reclaim._errors import contained
from reclaim._frontend import Mark
from reclaim.notebook import holders, outputs


def _running_sources(namespace: dict[str, Any], frame: FrameType | None) -> Iterator[str]:
    while frame:
        if frame.f_globals is namespace and not _bytecode.in_function(frame):
            yield "".join(linecache.getlines(frame.f_code.co_filename))
        frame = frame.f_back


def bare_python(shell: Any, source: str) -> str:
    """The Python that a cell runs. %%time and the like run their body as it is."""
    while source.lstrip().startswith("%%"):
        source = source.lstrip().partition("\n")[2]
    source = re.sub(r"(?m)^([ \t]*)%time ", r"\1", source)
    return str(shell.input_transformer_manager.transform_cell(source))


def compile_cell(shell: Any, source: str) -> CodeType | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the user has seen them once
            python = bare_python(shell, source)
            code: CodeType = compile(python, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
            return code
    except (SyntaxError, ValueError, RuntimeError):  # then it didn't run either
        return None


class NotebookMark(Mark):
    def __init__(self, shell: Any, caller: FrameType) -> None:
        self._shell = shell
        self._outputs = Bindings(outputs.stored(shell))
        self._rendered = holders.rendered_cells(shell)
        self._users_underscores = outputs.users_underscores(shell)
        # Each with whether all of it has run since the mark.
        self._sources = dict.fromkeys(_running_sources(shell.user_ns, caller), False)
        self._cell: tuple[str, Bindings[str]] | None = None  # the current one, as it began

    def begin_cell(self, source: str, names: Bindings[str]) -> None:
        self._sources.setdefault(source, False)
        self._cell = source, names

    def end_cell(self, source: str, succeeded: bool) -> None:
        if self._cell and self._cell[0] == source and succeeded:
            self._sources[source] = True

    def bound_in_cell(self, or_maybe: bool = False) -> list[str]:
        if self._cell is None:
            return []
        added, rebound, _ = self._cell[1].compare(self._shell.user_ns)
        code = compile_cell(self._shell, self._cell[0]) if or_maybe else None
        return [*added, *rebound, *(_bytecode.possible_assignments(code) if code else ())]

    def manages(self, name: str) -> bool:
        if name in outputs.UNDERSCORES:
            return name not in self._users_underscores
        return name == "_exit_code" or outputs.is_ipythons(self._shell, name)

    def cells(self, word: str) -> Iterator[tuple[CodeType, bool]]:
        for source, whole in self._sources.copy().items():
            code = compile_cell(self._shell, source) if word in source else None
            if code:  # a cell magic may have run its body in a namespace of its own
                yield code, whole and not source.lstrip().startswith("%%")

    def drop_since(self, kept: Collection[str]) -> None:
        shell = self._shell
        with contained("drop IPython's outputs"):
            added, rebound, _ = self._outputs.compare(outputs.stored(shell))
            outputs.drop(shell, added + rebound, {*kept, *self._users_underscores})
        with contained("drop IPython's caches"):
            holders.drop_rendered(shell, holders.rendered_cells(shell) - self._rendered)
            holders.drop_caches(shell)
