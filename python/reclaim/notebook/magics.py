"""The %reclaim magic: a method for each of its commands."""

from __future__ import annotations

import ast
import re
import shlex
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from IPython.core import error
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand

import reclaim
from reclaim import _experiment, _frontend, _runs
from reclaim._core import Bindings, Sheet
from reclaim._errors import UsageError, suggest
from reclaim._explain.cycles import cycles_for
from reclaim._explain.diagnose import diagnose_for
from reclaim._explain.growth import growth_for
from reclaim._explain.roots import locals_of
from reclaim._explain.top import top_for
from reclaim._explain.why import why_for
from reclaim._results import Printout, Result, message
from reclaim.notebook.cell_meter import MODES, CellMeter

_USAGE = {
    "free": ("", "give back all memory that no name holds; `%reclaim` alone does the same"),
    "begin": ("[NAME] [--seed N] [KEY=VALUE ...]", "open an experiment"),
    "keep": ("NAME ...", "let these names outlive the experiment"),
    "end": ("[NAME] [--dry-run]", "end it: its names go, and the memory comes back"),
    "cancel": ("[NAME]", "close it and delete nothing"),
    "status": ("", "where RAM and GPU memory stand"),
    "cells": (f"[{'|'.join(MODES)}]", "list the measured cells, or choose which print a line"),
    "top": ("[N]", "what deleting each name would free"),
    "why": ("EXPRESSION", "each way that an object is held"),
    "growth": ("[N]", "the types whose objects grew since the last time"),
    "cycles": ("", "as %%reclaim cycles: the cycles that the cell makes"),
    "diagnose": ("", "look for the usual causes of lost memory"),
    "help": ("", "this list"),
}


class MagicError(UsageError, error.UsageError):
    """Either kind of handler catches it."""


def _misuse(command: str, problem: str) -> UsageError:
    return UsageError(f"{problem}. Use: %reclaim {command} {_USAGE[command][0]}".rstrip())


def _words(command: str, text: str, most: int | None = None) -> list[str]:
    try:
        words = shlex.split(re.sub(r"(^|\s)#[^'\"]*$", "", text))
    except ValueError:
        raise _misuse(command, "a quotation mark is not closed") from None
    if most is not None and len(words) > most:
        raise _misuse(command, f"{words[most]!r} is one word too many")
    return words


def _one_name(command: str, words: list[str]) -> str | None:
    for word in words:
        if word.startswith("-"):
            raise _misuse(command, f"there is no option {word!r}")
    if len(words) > 1:
        raise _misuse(command, f"{words[1]!r} is one word too many; quote a name that has blanks")
    return words[0] if words else None


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


@magics_class
class ReclaimMagics(Magics):
    shell: Any

    def __init__(self, shell: Any, meter: CellMeter) -> None:
        super().__init__(shell)
        self.meter = meter

    @no_var_expand
    @line_cell_magic
    def reclaim(self, line: str, cell: str | None = None) -> None:
        """Give memory back, and scope experiments. `%reclaim help` lists the commands."""
        command, rest = [*line.split(None, 1), "", ""][:2]
        if not command or command.startswith("#"):
            command, rest = "free", ""
        command = "help" if command in ("-h", "--help") else command
        try:
            if command not in _USAGE:
                hint = suggest(command, _USAGE) or " `%reclaim help` lists them."
                raise UsageError(f"%reclaim has no command {command!r}.{hint}")
            run: Callable[[str], Result | None] = getattr(self, f"_{command}")
            if (command == "cycles") != (cell is not None):
                raise UsageError(
                    "cycles is the one command for a whole cell. Use: %%reclaim cycles"
                )
            result = run(rest if cell is None else cell)
        except UsageError as problem:
            raise MagicError(str(problem)) from None
        if result is not None:
            _frontend.current().show(result)

    def _caller(self) -> FrameType:
        """The user's frame that ran the magic."""
        frame = sys._getframe()
        while frame.f_back and frame.f_globals is not self.shell.user_global_ns:
            frame = frame.f_back
        return frame

    def _expand(self, text: str) -> str:
        """Fills in $name and {expression}, as other magics do."""
        depth, frame, caller = 0, sys._getframe(), self._caller()
        while frame.f_back and frame is not caller:
            depth, frame = depth + 1, frame.f_back
        return str(self.shell.var_expand(text, depth)) if {"$", "{"} & set(text) else text

    def _free(self, text: str) -> Result:
        _words("free", text, most=0)
        return reclaim.free()

    def _begin(self, text: str) -> Result:
        words = _words("begin", self._expand(text))
        if "--seed" in words:
            at = words.index("--seed")
            words[at : at + 2] = ["--seed=" + "".join(words[at + 1 : at + 2])]
        pairs = (word.split("=", 1) for word in words if "=" in word)
        params = {key: _literal(value) for key, value in pairs}
        seed = params.pop("--seed", params.get("seed"))
        others = [word for word in words if "=" not in word]
        name = _one_name("begin", others + [key for key in params if key.startswith("-")])
        run = _experiment.begin(self._caller(), name, params, seed)
        return message(f"{run.label} is open: names bound from here on go at `%reclaim end`")

    def _keep(self, text: str) -> None:
        names = _words("keep", text.replace(",", " "))
        if not names:
            raise _misuse("keep", "say which names to keep")
        _runs.find(None, "keep a name in").keep(names)

    def _end(self, text: str) -> Result:
        words = _words("end", self._expand(text))
        run = _runs.find(_one_name("end", [word for word in words if word != "--dry-run"]), "end")
        return run.preview() if "--dry-run" in words else run.finish(show=False)

    def _cancel(self, text: str) -> Result:
        name = _one_name("cancel", _words("cancel", self._expand(text)))
        return _runs.find(name, "cancel").cancel()

    def _status(self, text: str) -> Result:
        _words("status", text, most=0)
        return reclaim.status()

    def _cells(self, text: str) -> Result | None:
        words = _words("cells", text, most=1)
        if not words:
            return reclaim.cells()
        if words[0] not in MODES:
            raise _misuse("cells", f"there is no mode {words[0]!r}")
        self.meter.mode = words[0]
        return None

    def _count(self, command: str, text: str) -> int:
        word = [*_words(command, text, most=1), "20"][0]
        if not word.isdecimal() or len(word) > 9:
            raise _misuse(command, f"{word!r} is no number of rows")
        return int(word)

    def _top(self, text: str) -> Result:
        return top_for(self._caller(), self._count("top", text))

    def _growth(self, text: str) -> Result:
        return growth_for(self._caller(), self._count("growth", text))

    def _why(self, text: str) -> Result:
        if not text.strip():
            raise _misuse("why", "say which object")
        caller = self._caller()
        try:
            box = [eval(text.strip(), self.shell.user_global_ns, locals_of(caller) or None)]
        except Exception as problem:
            raise _misuse("why", f"{type(problem).__name__}: {problem}") from None
        return why_for(caller, box)

    def _cycles(self, cell: str) -> Result:
        """The cell's names stay bound, but count as deleted."""
        names = self.shell.user_ns

        def run() -> list[str]:
            before = Bindings(names)
            source = self.shell.transform_cell(cell)
            exec(compile(source, self.shell.compile.cache(source), "exec"), names)
            added, rebound, _ = before.compare(names)
            return added + rebound

        return cycles_for(self._caller(), run)

    def _diagnose(self, text: str) -> Result:
        _words("diagnose", text, most=0)
        return diagnose_for(self._caller())

    def _help(self, text: str) -> Result:
        sheet = Sheet()
        sheet.header("cl", ("%reclaim", ""))
        for command, (arguments, purpose) in _USAGE.items():
            sheet.row(f"{command} {arguments}", purpose)
        return Printout(sheet)
