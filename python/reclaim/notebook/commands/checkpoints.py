"""Commands that save and restore the namespace."""

from __future__ import annotations

from reclaim._results import Result
from reclaim.notebook.commands import Call, command


def _name(call: Call, words: list[str], options: tuple[str, ...] = ()) -> str:
    name = call.one_name(words, options)
    if name is None:
        raise call.misuse("give the checkpoint's name")
    return name


@command("checkpoint", "NAME", "save the namespace to disk")
def _checkpoint(call: Call) -> Result:
    from reclaim._checkpoint.save import save

    return save(_name(call, call.words(expand=True)), call.shell.user_ns)


@command(
    "restore",
    "NAME [--dry-run] [--free-first] [--partial] [--device D]",
    "go back to a checkpoint, in this kernel or a new one",
)
def _restore(call: Call) -> Result:
    from reclaim._checkpoint.restore import Restore

    words, device = call.words(expand=True), None
    for at, word in enumerate(words):
        if word.partition("=")[0] == "--device":
            del words[at]
            device = word.partition("=")[2] or (words.pop(at) if words[at:] else "")
            break
    options = "--dry-run", "--free-first", "--partial"
    dry_run, free_first, partial = (option in words for option in options)
    name = _name(call, words, options)
    return Restore(call.shell.user_ns, name, dry_run, free_first, partial, device).run()


@command("checkpoints", "[--delete NAME]", "list the checkpoints, or delete one")
def _checkpoints(call: Call) -> Result:
    from reclaim._checkpoint.manage import checkpoints, delete_checkpoint

    words = call.words(expand=True)
    if "--delete" in words:
        return delete_checkpoint(_name(call, words, ("--delete",)))
    call.words(most=0)
    return checkpoints()
