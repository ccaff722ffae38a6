"""Commands that name what holds memory."""

from __future__ import annotations

from reclaim._core import Bindings
from reclaim._explain.calls import locals_of
from reclaim._explain.cycles import cycles_for
from reclaim._explain.diagnose import diagnose_for
from reclaim._explain.growth import growth_for
from reclaim._explain.top import top_for
from reclaim._explain.why import why_for
from reclaim._results import Result
from reclaim.notebook.commands import Call, command


def _count(call: Call) -> int:
    word = [*call.words(most=1), "20"][0]
    if not word.isdecimal() or len(word) > 9:
        raise call.misuse(f"{word!r} is no number of rows")
    return int(word)


@command("top", "[N]", "what deleting each name would free")
def _top(call: Call) -> Result:
    return top_for(call.caller(), _count(call))


@command("why", "EXPRESSION", "each way that an object is held")
def _why(call: Call) -> Result:
    if not call.text.strip():
        raise call.misuse("say which object")
    caller = call.caller()
    try:
        box = [eval(call.text.strip(), call.shell.user_global_ns, locals_of(caller) or None)]
    except Exception as problem:
        raise call.misuse(f"{type(problem).__name__}: {problem}") from None
    return why_for(caller, box)


@command("growth", "[N]", "the types whose objects grew since the last time")
def _growth(call: Call) -> Result:
    return growth_for(call.caller(), _count(call))


@command("cycles", "", "as %%reclaim cycles: the cycles that the cell makes")
def _cycles(call: Call) -> Result:
    """The cell's names stay bound, but count as deleted."""
    shell, names = call.shell, call.shell.user_ns

    def run() -> list[str]:
        before = Bindings(names)
        source = shell.transform_cell(call.text)
        exec(compile(source, shell.compile.cache(source), "exec"), names)
        added, rebound, _ = before.compare(names)
        return added + rebound

    return cycles_for(call.caller(), run)


@command("diagnose", "", "look for the usual causes of lost memory")
def _diagnose(call: Call) -> Result:
    call.words(most=0)
    return diagnose_for(call.caller())
