"""Commands that go back to an earlier cell."""

from __future__ import annotations

from reclaim._errors import UsageError
from reclaim._results import Result
from reclaim.notebook.commands import Call, command
from reclaim.notebook.recorder import Recorder


@command("rollback", "CELL [--dry-run]", "back to just after the cell with that number")
def _rollback(call: Call) -> Result:
    from reclaim._back.rollback import go_back

    words = call.words(expand=True)
    word = " ".join(word for word in words if word != "--dry-run")
    if not word.isdecimal() or len(word) > 18:
        problem = f"{word!r} is no cell's number" if word else "say which cell"
        raise call.misuse(f"{problem}. {call.listener(Recorder).journal.known_cells()}")
    return go_back(int(word), "--dry-run" in words)


@command("export", "FILE [--overwrite]", "the cells that led here, as a .py or .ipynb file")
def _export(call: Call) -> Result:
    from reclaim._back.export import write_export

    words = call.words(expand=True)
    path = call.one_name(words, ("--overwrite",))
    if path is None:
        raise call.misuse("say which file to write, such as run.py")
    return write_export(path, "--overwrite" in words)


@command("panel", "", "memory by cell, with buttons to end an experiment and to roll back")
def _panel(call: Call) -> None:
    call.words(most=0)
    try:
        import ipywidgets  # noqa: F401
    except ImportError:
        raise UsageError("the panel needs ipywidgets: pip install ipywidgets") from None
    if getattr(call.shell, "kernel", None) is None:
        raise UsageError("the panel needs a notebook. Here, `%reclaim cells` lists the cells.")
    from reclaim.notebook.panel import show

    show(call.listener(Recorder).journal)
