"""What the guard says."""

from __future__ import annotations

from types import FrameType
from typing import Any

from reclaim import _frontend
from reclaim._core import Sheet, guard_look, size_text
from reclaim._results import Printout
from reclaim._survive import holders

TRACEBACK_WENT = "To make room, the guard dropped the last out-of-memory traceback."

_MIB = 1 << 20
_FEWER_CHILDREN = "Use fewer worker processes, or give each less at a time"


def _limit(state: dict[str, Any]) -> str:
    text = f"the guard's limit of {size_text(state['limit'])}"
    if not state["following"]:
        return text
    place = "this container's" if state["from_cgroup"] else "this machine's"
    return f"{text} (what is left to this process of {place} {size_text(state['whole'])})"


def standing(state: dict[str, Any] | None) -> str:
    if state is None:
        return "the guard is off: if RAM runs out, the system may kill this process"
    side = "under" if state["use"] <= state["limit"] else "over"
    text = f"{size_text(state['use'])} of RAM is in use, {side} {_limit(state)}"
    if state["limit"] > (state["whole"] or state["limit"]):
        text += f"; with only {size_text(state['whole'])} here, the system may kill it first"
    return text


def child_was_stopped(state: dict[str, Any]) -> str:
    return (
        f"Child process {state['interrupted_pid']} kept growing past {_limit(state)}, "
        "and was interrupted as by Ctrl-C."
    )


def as_note(text: str) -> Printout:
    """What refused() returned, to show under a library's own error."""
    first, *middle, last = text.splitlines()
    sheet = Sheet()
    sheet.title(first[0].upper() + first[1:])
    for line in middle:
        sheet.note("grew", line)
    sheet.note("cure", last)
    return Printout(sheet)


def _reached(state: dict[str, Any], use: int) -> str:
    if size_text(use) == size_text(state["limit"]):
        return f"RAM use reached {_limit(state)}."
    return f"RAM use reached {size_text(use)}, past {_limit(state)}."


def _in_notebook() -> bool:
    return hasattr(_frontend.current(), "shell")


def _work() -> str:
    return "this cell" if _in_notebook() else "the guarded code"


def _lift() -> str:
    return "`%reclaim guard off`" if _in_notebook() else '`reclaim.guard("off")`'


def _sentence(parts: list[str]) -> str:
    text = "; ".join(parts)
    return f"{text[0].upper()}{text[1:]}." if text else ""


def _what_grew(state: dict[str, Any], clause: str) -> str:
    grown = state["use"] - state["start"]
    parts = [f"{_work()} added {size_text(grown)}"] if grown >= _MIB else []
    parts += [clause] if clause else []
    if state["children"] >= max(_MIB, grown // 8):
        parts.append(f"child processes hold {size_text(state['children'])}")
    return _sentence(parts)


def _cure(advice: str) -> str:
    intact = "Your variables are intact. " if _in_notebook() else ""
    return f"{intact}{advice}; {_lift()} lifts the guard."


def _how_to_free(name: str | None) -> str:
    if not _in_notebook():
        return f"Keep less, or pass reclaim.guard() a higher limit; {_lift()} lifts it."
    if name:
        return _cure(f"Type `del {name}` and then `%reclaim` to get memory back")
    return _cure("Type `%reclaim` to get memory back, and `%reclaim top` for what else to delete")


def _ask_for_less() -> str:
    more = ", or see what to delete with `%reclaim top`" if _in_notebook() else ""
    return f"Ask for less at a time{more}"


def _lines(*lines: str) -> str:
    return "\n".join(line for line in lines if line)


def stopped(state: dict[str, Any], frames: list[FrameType], interrupted: bool) -> str:
    """Names the limit, what grew and what to type. Holders are looked for only with `frames`."""
    grown = state["use"] - state["start"]
    if interrupted:
        pid = state["interrupted_pid"]
        return _lines(
            _reached(state, state["interrupted_at"]),
            f"Child process {pid} kept growing, and was interrupted as by Ctrl-C.",
            _cure(_FEWER_CHILDREN),
        )
    clause, name = holders.what_grew(frames, grown)
    in_children = not name and state["children"] > max(_MIB, grown // 2)
    cure = _cure(_FEWER_CHILDREN) if in_children else _how_to_free(name)
    return _lines(_reached(state, state["use"]), _what_grew(state, clause), cure)


def refused(state: dict[str, Any], frames: list[FrameType], request: int, unfilled: int) -> str:
    """As stopped(), for an allocation that has failed. `request` is 0 for a small one."""
    first = _reached(state, state["use"])
    if request:
        waiting = f" and {size_text(unfilled)} about to be filled" if unfilled >= _MIB else ""
        first = (
            f"a request for {size_text(request)} was refused: "
            f"with the {size_text(state['use'])} in use{waiting}, it would pass {_limit(state)}."
        )
    grown, now = state["use"] - state["start"], guard_look(False)
    if now and grown > max(_MIB, request // 2) and now["use"] - state["start"] < grown // 8:
        gone = _sentence([f"{_work()} had added {size_text(grown)}, which went as it failed"])
        return _lines(first, gone, _cure(_ask_for_less()))
    clause, name = holders.what_grew(frames, grown) if grown > request // 2 else ("", None)
    cure = _how_to_free(name)
    if request and not clause:
        cure = f"{_ask_for_less()}. If most of it would stay unwritten, {_lift()} lifts the guard."
    return _lines(first, _what_grew(state, clause), cure)
