"""The command that sets the guard."""

from __future__ import annotations

from reclaim._results import Result
from reclaim._survive import guard
from reclaim.notebook.commands import Call, command


@command("guard", "[SIZE|auto|off]", "stop a cell before RAM runs out; alone, show the limit")
def _guard(call: Call) -> Result:
    words = call.words(most=2, expand=True)  # as in `8 GiB`
    return guard.guard(" ".join(words)) if words else guard.Guard()
