"""Where the program runs: a plain script, as here, or IPython, as in notebook/."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Collection, Iterator
from types import CodeType, FrameType
from typing import Any

from reclaim._results import Result

_LAST_ERROR = ("last_type", "last_value", "last_traceback", "last_exc")


class Mark:
    """The frontend's own state as an experiment begins. A script has none."""

    def manages(self, name: str) -> bool:
        """Whether the frontend, and not the user, binds this name."""
        return False

    def cells(self, word: str) -> Iterator[tuple[CodeType, bool]]:
        """The cells since that mention `word`, each with whether all of it ran since."""
        return iter(())

    def drop_since(self, kept: Collection[str]) -> None:
        """Lets go of all that the frontend has stored since."""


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

    def drop_traceback(self) -> None:
        for name in _LAST_ERROR:
            vars(sys).pop(name, None)

    def drop_large_outputs(self) -> list[str]:
        """Drops the outputs that alone hold much memory, and returns their names."""
        return []


_script = Frontend()


def current() -> Frontend:
    if "IPython" not in sys.modules:
        return _script
    from reclaim.notebook.frontend import running

    return running() or _script
