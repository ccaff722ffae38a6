"""Commands that scope experiments and give memory back."""

from __future__ import annotations

import ast

from reclaim import _experiment, _release, _runs
from reclaim._results import Result, message
from reclaim.notebook.commands import Call, command


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


@command("free", "", "give back all memory that no name holds; `%reclaim` alone does the same")
def _free(call: Call) -> Result:
    call.words(most=0)
    return _release.free()


@command("begin", "[NAME] [--seed N] [KEY=VALUE ...]", "open an experiment")
def _begin(call: Call) -> Result:
    words = call.words(expand=True)
    if "--seed" in words:
        at = words.index("--seed")
        words[at : at + 2] = ["--seed=" + "".join(words[at + 1 : at + 2])]
    pairs = (word.split("=", 1) for word in words if "=" in word)
    params = {key: _literal(value) for key, value in pairs}
    seed = params.pop("--seed", params.get("seed"))
    others = [word for word in words if "=" not in word]
    name = call.one_name(others + [key for key in params if key.startswith("-")])
    run = _experiment.begin(call.caller(), name, params, seed)
    return message(f"{run.label} is open: names bound from here on go at `%reclaim end`")


@command("keep", "NAME ...", "let these names outlive the experiment")
def _keep(call: Call) -> None:
    names = [name for word in call.words() for name in word.split(",") if name]
    if not names:
        raise call.misuse("say which names to keep")
    _runs.find(None, "keep a name in").keep(names)


@command("end", "[NAME] [--dry-run]", "end it: its names go, and the memory comes back")
def _end(call: Call) -> Result:
    words = call.words(expand=True)
    run = _runs.find(call.one_name(words, ("--dry-run",)), "end")
    return run.preview() if "--dry-run" in words else run.finish(show=False)


@command("cancel", "[NAME]", "close it and delete nothing")
def _cancel(call: Call) -> Result:
    return _runs.find(call.one_name(call.words(expand=True)), "cancel").cancel()
