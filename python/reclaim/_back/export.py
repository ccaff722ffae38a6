"""Writing the cells that led to the present state, as a script or a notebook."""

from __future__ import annotations

import ast
import inspect
import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reclaim import _bytecode, _frontend
from reclaim._back import journal as _journal
from reclaim._back.editing import Editor, comment, magic_of
from reclaim._back.journal import Journal, Position, Step
from reclaim._core import Sheet
from reclaim._errors import UsageError
from reclaim._results import Result

_MARK = "Exported by reclaim: the cells of a session, in the order that they ran."
_MOST_WARNINGS = 20
_SHELL = """\
from IPython.core.interactiveshell import InteractiveShell as _Shell
from traitlets.config import Config as _Config

_Shell.instance(user_ns=globals(), config=_Config(HistoryManager={"enabled": False}))"""
_WRAPPING_CELL = re.compile(r"\s*%%(time|capture)[ \t]*\n")
_TIMED_LINE = re.compile(r"^([ \t]*)%time (?=[^-%! ])", re.M)


@dataclass(frozen=True, slots=True, repr=False)
class Export(Result):
    """What `export()` wrote."""

    path: str
    cells: list[int]  # the numbers of those that it runs, in their order
    warnings: list[str]  # each reason why running it may give another result

    def _fill(self, sheet: Sheet) -> None:
        sheet.title(f"wrote {len(self.cells)} cell{'s' * (len(self.cells) != 1)} to {self.path}")
        for warning in self.warnings[:_MOST_WARNINGS]:
            sheet.note("warning", warning)
        if len(self.warnings) > _MOST_WARNINGS:
            sheet.note("", f"and {len(self.warnings) - _MOST_WARNINGS} more, in the file")


@dataclass(frozen=True, slots=True)
class _Part:
    number: int | None
    code: str
    warnings: list[str]
    runs: bool = True

    def text(self) -> str:
        remarks = [comment(f"WARNING: {warning}") for warning in self.warnings]
        return "\n".join([*remarks, self.code]).strip("\n")


def _awaits(python: str) -> bool:
    tree = _journal.parse(python) if "await" in python or "async" in python else None
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    return bool(
        tree and compile(tree, "<cell>", "exec", flags, True).co_flags & inspect.CO_COROUTINE
    )


def _with_magics(python: str) -> str:
    """Spells line magics as the user did, and not as IPython translated them."""
    lines = python.split("\n")
    for node in getattr(_journal.parse(python), "body", ()):
        magic = magic_of(node)
        if len(magic) == 2 and lines[node.lineno - 1] == ast.unparse(node):
            lines[node.lineno - 1] = f"%{' '.join(magic)}".rstrip()
    return "\n".join(lines)


def _unwrapped(journal: Journal, step: Step) -> str:
    """Its Python, without the magics that only time it or hide its output."""
    source, python = step.source, step.python
    while wrapping := _WRAPPING_CELL.match(source):
        source = source[wrapping.end() :]
        python = journal.translate(source)
    bare, count = _TIMED_LINE.subn(r"\1", source)
    all_are_magics = count == python.count("get_ipython().run_line_magic('time', ")  # not text
    return journal.translate(bare) if count and all_are_magics else python


def _part(journal: Journal, editor: Editor, step: Step, stop: Position | None) -> _Part:
    if step.error:
        how = "was interrupted" if step.error == "KeyboardInterrupt" else f"raised {step.error}"
        warning = (
            f"cell {step.number} {how}. What it did until then is missing, so results may differ."
        )
        return _Part(step.number, comment(step.source), [warning], runs=False)
    python = step.python if step.start or stop else _unwrapped(journal, step)
    edited = editor.edit(step, python, stop)
    warnings = [f"cell {step.number} {warning}." for warning in dict.fromkeys(editor.warnings)]
    if step.stale and step.parent:
        warnings.append(
            f"going back to cell {step.parent.number} left {', '.join(step.stale)} stale, "
            "so results may differ: here they are as they were after that cell."
        )
    if not editor.for_script:
        return _Part(step.number, step.source if edited is None else _with_magics(edited), warnings)
    code = python if edited is None else edited
    if _awaits(code):
        code, editor.needs_shell = f"get_ipython().run_cell({code!r}).raise_error()", True
    return _Part(step.number, code, warnings)


def _parts(journal: Journal, editor: Editor) -> Iterator[_Part]:
    steps: list[tuple[Step, Position | None]] = [(s, None) for s in journal.path(journal.head)]
    here = journal.current_cell()
    parts = (_part(journal, editor, *each) for each in [*steps, *([here] if here else [])])
    return (part for part in parts if part.text().strip())


def _script(parts: list[_Part], editor: Editor) -> str:
    opening = [f"# {_MARK}", *dict.fromkeys(editor.futures)]
    opening += [_SHELL] * (editor.needs_shell or editor.needs_extension)
    opening += ['get_ipython().run_line_magic("load_ext", "reclaim")'] * editor.needs_extension
    opening += ["import reclaim"] * editor.needs_import
    cells = (f"# %%{f' In[{part.number}]' * bool(part.number)}\n{part.text()}" for part in parts)
    return "\n\n".join(["\n".join(opening), *cells]) + "\n"


def _notebook(parts: list[_Part], editor: Editor) -> str:
    sources = ["import reclaim"] * editor.needs_import + [part.text() for part in parts]
    code: dict[str, object] = {"cell_type": "code", "execution_count": None, "outputs": []}
    heading: dict[str, object] = {"cell_type": "markdown", "source": _MARK}
    cells = [heading, *({**code, "source": source} for source in sources)]
    notebook = {
        "cells": [{**cell, "id": f"cell-{i}", "metadata": {}} for i, cell in enumerate(cells)],
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1) + "\n"


def _is_the_users(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        start = file.read(1024)
    return bool(start) and _MARK not in start


def _write(path: Path, text: str, overwrite: bool) -> None:
    """An earlier file stays whole until the new one is."""
    path = path.resolve()
    draft = path.with_name(f".reclaim-export-{os.getpid()}")
    try:
        if not overwrite and _is_the_users(path):
            cure = "Choose another name, or pass overwrite=True (--overwrite)"
            raise UsageError(f"{path} exists, and is no earlier export. {cure}.")
        try:
            draft.write_text(text, "utf-8", "backslashreplace")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as problem:
        raise UsageError(f"can't write {path}: {problem.strerror}.") from None


def write_export(path: object, overwrite: bool) -> Export:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise UsageError(f"give the name of a file, such as 'run.py', not {path!r}.")
    file = Path(os.path.expanduser(os.fsdecode(path)))
    if file.suffix.lower() not in (".py", ".ipynb"):
        raise UsageError(f"the name must end in .py or .ipynb, and {file.name!r} doesn't.")
    journal = _journal.require("export")
    editor = Editor(for_script=file.suffix.lower() == ".py")
    with journal.lock:
        parts = list(_parts(journal, editor))
    _write(file, (_script if editor.for_script else _notebook)(parts, editor), overwrite)
    cells = [part.number for part in parts if part.number and part.runs]
    return Export(str(file), cells, [warning for part in parts for warning in part.warnings])


def export(path: str | os.PathLike[str], *, overwrite: bool = False) -> Export:
    """Writes the cells as they were really run, less those rolled back, to a .py or .ipynb file.

    A cell that raised or was interrupted is kept as a comment. `.warnings` says where running the
    file may give another result. It replaces an earlier export, but with `overwrite` any file.
    """
    result = write_export(path, bool(overwrite))
    if not _bytecode.displays_result(sys._getframe(1)):
        _frontend.current().show(result)
    return result
