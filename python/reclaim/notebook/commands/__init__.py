"""The commands of %reclaim, a module for each family, and what they share."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any, TypeVar

from reclaim._errors import UsageError
from reclaim._results import Result
from reclaim.notebook.events import CellListener

_Listener = TypeVar("_Listener", bound=CellListener)


@dataclass(frozen=True)
class Call:
    """One use of a command. `text` is the rest of the line, or the cell."""

    shell: Any
    listeners: list[CellListener]
    name: str
    text: str

    def misuse(self, problem: str) -> UsageError:
        usage = f"%reclaim {self.name} {COMMANDS[self.name].arguments}".rstrip()
        return UsageError(f"{problem}. Use: {usage}")

    def listener(self, kind: type[_Listener]) -> _Listener:
        return next(each for each in self.listeners if isinstance(each, kind))

    def caller(self) -> FrameType:
        """The user's frame that ran the magic."""
        frame = sys._getframe()
        while frame.f_back and frame.f_globals is not self.shell.user_global_ns:
            frame = frame.f_back
        return frame

    def _expanded(self) -> str:
        depth, frame, caller = 0, sys._getframe(), self.caller()
        while frame.f_back and frame is not caller:
            depth, frame = depth + 1, frame.f_back
        return str(self.shell.var_expand(self.text, depth))

    def words(self, most: int | None = None, expand: bool = False) -> list[str]:
        """`expand` fills in $name and {expression}, as other magics do."""
        text = self._expanded() if expand and {"$", "{"} & set(self.text) else self.text
        try:
            words = shlex.split(re.sub(r"(^|\s)#[^'\"]*$", "", text))
        except ValueError:
            raise self.misuse("a quotation mark is not closed") from None
        if most is not None and len(words) > most:
            raise self.misuse(f"{words[most]!r} is one word too many")
        return words

    def one_name(self, words: list[str], options: tuple[str, ...] = ()) -> str | None:
        """The word that is left, if any, once the command's `options` are taken out."""
        words = [word for word in words if word not in options]
        for word in words:
            if word.startswith("-"):
                raise self.misuse(f"there is no option {word!r}")
        if len(words) > 1:
            raise self.misuse(f"{words[1]!r} is one word too many; quote a name that has blanks")
        return words[0] if words else None


_Run = Callable[[Call], Result | None]


@dataclass(frozen=True)
class Command:
    arguments: str
    purpose: str
    run: _Run


COMMANDS: dict[str, Command] = {}


def command(name: str, arguments: str, purpose: str) -> Callable[[_Run], _Run]:
    """Adds `%reclaim NAME`. What it returns is shown."""

    def add(run: _Run) -> _Run:
        COMMANDS[name] = Command(arguments, purpose, run)
        return run

    return add
