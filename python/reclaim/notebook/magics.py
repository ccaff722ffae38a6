"""The %reclaim magic, which hands each line to one of the commands."""

from __future__ import annotations

import importlib
from typing import Any

from IPython.core import error
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand

from reclaim import _frontend
from reclaim._core import Sheet
from reclaim._errors import UsageError, suggest
from reclaim._results import Printout, Result
from reclaim.notebook.commands import COMMANDS, Call, command
from reclaim.notebook.events import CellListener

# In the order of `%reclaim help`.
_FAMILIES = "experiments measuring explaining surviving going_back checkpoints logs"
for _family in _FAMILIES.split():
    importlib.import_module(f"reclaim.notebook.commands.{_family}")


@command("help", "", "this list")
def _help(call: Call) -> Result:
    sheet = Sheet()
    sheet.header("cl", ("%reclaim", ""))
    for name, each in COMMANDS.items():
        sheet.row(f"{name} {each.arguments}", each.purpose)
    return Printout(sheet)


class MagicError(UsageError, error.UsageError):
    """Either kind of handler catches it."""


@magics_class
class ReclaimMagics(Magics):
    shell: Any

    def __init__(self, shell: Any, listeners: list[CellListener]) -> None:
        super().__init__(shell)
        self.listeners = listeners

    @no_var_expand
    @line_cell_magic
    def reclaim(self, line: str, cell: str | None = None) -> None:
        """Give memory back, and scope experiments. `%reclaim help` lists the commands."""
        name, rest = [*line.split(None, 1), "", ""][:2]
        if not name or name.startswith("#"):
            name, rest = "free", ""
        name = "help" if name in ("-h", "--help") else name
        try:
            if name not in COMMANDS:
                hint = suggest(name, COMMANDS) or " `%reclaim help` lists them."
                raise UsageError(f"%reclaim has no command {name!r}.{hint}")
            if (name == "cycles") != (cell is not None):
                raise UsageError(
                    "cycles is the one command for a whole cell. Use: %%reclaim cycles"
                )
            call = Call(self.shell, self.listeners, name, rest if cell is None else cell)
            result = COMMANDS[name].run(call)
        except UsageError as problem:
            raise MagicError(str(problem)) from None
        if result is not None:
            _frontend.current().show(result)
