"""What the guard says."""

from __future__ import annotations

from types import FrameType
from typing import Any

from reclaim import _frontend
from reclaim._core import Sheet, size_text
from reclaim._results import Printout
from reclaim._survive import holders

_MIB = 1 << 20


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
    """What stopped() returned, to show under a library's own error."""
    first, *middle, last = text.splitlines()
    sheet = Sheet()
    sheet.title(first[0].upper() + first[1:])
    for line in middle:
        sheet.note("grew", line)
    sheet.note("cure", last)
    return Printout(sheet)


def _what_happened(state: dict[str, Any], request: int | None, interrupted: bool) -> str:
    use = size_text(state["interrupted_at"] if interrupted else state["use"])
    if request:
        return (
            f"a request for {size_text(request)} was refused: "
            f"with the {use} in use, it would pass {_limit(state)}."
        )
    return f"RAM use reached {use}, past {_limit(state)}."


def _what_grew(state: dict[str, Any], clause: str, interrupted: bool, work: str) -> str:
    if interrupted:
        pid = state["interrupted_pid"]
        return f"Child process {pid} kept growing, and was interrupted as by Ctrl-C."
    grown = state["use"] - state["start"]
    parts = [f"{work} added {size_text(grown)}"] if grown >= _MIB else []
    parts += [clause] if clause else []
    if state["children"] >= max(_MIB, grown // 8):
        parts.append(f"child processes hold {size_text(state['children'])}")
    text = "; ".join(parts)
    return f"{text[0].upper()}{text[1:]}." if text else ""


def _what_to_type(name: str | None, request: int | None, notebook: bool) -> str:
    lift = "`%reclaim guard off`" if notebook else '`reclaim.guard("off")`'
    if request:
        free = "`%reclaim top` shows what to delete" if notebook else "Ask for less at a time"
        return f"{free}. If most of it would stay unwritten, {lift} lifts the guard."
    if not notebook:
        return f"Keep less, or pass reclaim.guard() a higher limit; {lift} lifts it."
    free = f"`del {name}` and then `%reclaim`" if name else "`%reclaim`"
    more = "" if name else ", and `%reclaim top` for what else to delete"
    return (
        f"Your variables are intact. Type {free} to get memory back{more}; {lift} lifts the guard."
    )


def stopped(
    state: dict[str, Any],
    frames: list[FrameType],
    request: int | None = None,
    interrupted: bool = False,
) -> str:
    """Names the limit, what grew and what to type. Holders are looked for only with `frames`."""
    notebook = hasattr(_frontend.current(), "shell")
    grown = state["use"] - state["start"]
    is_cause = not interrupted and grown > (request or 0) // 2
    clause, name = holders.what_grew(frames, grown) if is_cause else ("", None)
    lines = (
        _what_happened(state, request, interrupted),
        _what_grew(state, clause, interrupted, "this cell" if notebook else "the guarded code"),
        _what_to_type(name, None if clause else request, notebook),
    )
    return "\n".join(line for line in lines if line)
