"""Where the program runs: a plain script, as here, or IPython, as in notebook/."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from reclaim._results import Result

LAST_ERROR = ("last_type", "last_value", "last_traceback", "last_exc")


def _drop_finished_debugger() -> None:
    """After `continue` or `quit`, the outermost frames still point at it, and it at the locals."""
    bdb = sys.modules.get("bdb")
    frame: FrameType | None = sys._getframe() if bdb and sys.gettrace() is None else None
    while bdb and frame:
        if isinstance(getattr(frame.f_trace, "__self__", None), bdb.Bdb):
            frame.f_trace = None
        frame = frame.f_back


class Mark:
    """The frontend's own state as an experiment begins. A script has none."""

    def manages(self, name: str) -> bool:
        """Whether the frontend, and not the user, binds this name."""
        return False

    def cells(self, word: str) -> Iterator[tuple[CodeType, bool]]:
        """The cells since that mention `word`, each with whether all of it ran since."""
        return iter(())

    def bound_in_cell(self, or_maybe: bool = False) -> list[str]:
        """The names that the current cell has bound, if the mark is older than the cell.

        `or_maybe` adds all that its code assigns to, as a new value may look like the old.
        """
        return []

    def drop_since(self, kept: Collection[str]) -> None:
        """Lets go of all that the frontend has stored since."""


@dataclass
class Stash:
    """What the frontend keeps alive for the user, and the dicts that it keeps it in."""

    traceback: list[Any]
    outputs: dict[int, Any] = field(default_factory=dict)
    holders: list[dict[Any, Any]] = field(default_factory=list)
    names: Collection[str] = ()  # those of the namespace that the frontend has bound
    rest: list[Any] = field(default_factory=list)  # all else that is in the holders and those names


class Frontend:
    def namespace(self, caller: FrameType) -> dict[str, Any]:
        """The names that `caller` means when it opens an experiment."""
        return caller.f_globals

    def mark(self, namespace: dict[str, Any], caller: FrameType) -> Mark:
        return Mark()

    def show(self, result: Result) -> None:
        text = repr(result)
        with contextlib.suppress(OSError, ValueError):  # there is nowhere to show it
            try:
                print(text)
            except UnicodeEncodeError:
                print(text.replace("·", "|").encode("ascii", "backslashreplace").decode())

    def stash(self, namespace: dict[str, Any]) -> Stash:
        return Stash([vars(sys).get(name) for name in LAST_ERROR])

    def drop_traceback(self) -> None:
        for name in LAST_ERROR:
            vars(sys).pop(name, None)
        _drop_finished_debugger()

    def drop_large_outputs(self) -> list[str]:
        """Drops the outputs that alone hold much memory, and returns their names."""
        return []


_script = Frontend()


def current() -> Frontend:
    if "IPython" not in sys.modules:
        return _script
    from reclaim.notebook.frontend import running

    return running() or _script
