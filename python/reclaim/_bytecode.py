"""What the user's code is doing or has done, where only its bytecode can tell."""

from __future__ import annotations

import dis
import inspect
import re
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import NamedTuple

_GLOBALS = ("NAME", "GLOBAL")
_VARIABLES = (*_GLOBALS, "FAST", "DEREF")
_INTRINSIC_PRINT = 1


def _operations(frame: FrameType) -> Iterator[tuple[str, int]]:
    """The running instruction and those that follow it. `dis` would decode the whole code first."""
    code = frame.f_code.co_code
    at, argument = max(frame.f_lasti, 0), 0
    while at > 0 and dis.opname[code[at]] == "CACHE":  # 3.11 points past an inlined call
        at -= 2
    while at > 0 and code[at - 2] == dis.EXTENDED_ARG:
        at -= 2
    while at < len(code):
        name, argument = dis.opname[code[at]], argument << 8 | code[at + 1]
        at += 2 + 2 * argument * (name == "JUMP_FORWARD")
        if name not in ("CACHE", "EXTENDED_ARG", "JUMP_FORWARD", "NOP"):
            yield name, argument
        argument *= name == "EXTENDED_ARG"


def _after_call(frame: FrameType) -> list[tuple[str, int]]:
    operations = _operations(frame)
    if next(operations)[0] == "PRECALL":  # 3.11 may make the call here, and then skip CALL
        next(operations)
    return [next(operations, ("", 0)) for _ in range(2)]


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_OPTIMIZED)


def in_function(frame: FrameType) -> bool:
    return is_function(frame.f_code)


def opens_with_block(frame: FrameType) -> bool:
    """Whether the call that `frame` is making is the subject of a `with` statement."""
    (first, _), (second, _) = _after_call(frame)
    return first == "BEFORE_WITH" or (first, second) == ("COPY", "LOAD_SPECIAL")


def displays_result(frame: FrameType) -> bool:
    """Whether the result of the call that `frame` is making is about to be a cell's output."""
    operation = _after_call(frame)[0]
    return operation[0] == "PRINT_EXPR" or operation == ("CALL_INTRINSIC_1", _INTRINSIC_PRINT)


def stores_result_in(frame: FrameType) -> str | None:
    """The global that the result of the call that `frame` is making is about to be bound to."""
    name, argument = _after_call(frame)[0]
    return frame.f_code.co_names[argument] if name in ("STORE_NAME", "STORE_GLOBAL") else None


class Change(NamedTuple):
    deletes: bool
    name: str | None  # None for a local


def variable_change(frame: FrameType) -> Change | None:
    """The assignment or deletion that `frame` is making just now."""
    name, argument = next(_operations(frame))
    action, _, target = name.partition("_")
    if action not in ("DELETE", "STORE") or not target.startswith(_VARIABLES):
        return None
    return Change(
        action == "DELETE", frame.f_code.co_names[argument] if target in _GLOBALS else None
    )


def from_imports(code: CodeType) -> Iterator[tuple[str, str, str]]:
    """The module, attribute and bound name of each `from` import; "*" twice for a star."""
    module, attribute, level = "", "", 0
    recent: list[dis.Instruction] = []
    for step in dis.get_instructions(code):
        if step.opname == "EXTENDED_ARG":
            continue
        if step.opname == "IMPORT_NAME":
            level, names = recent[-2].argval, recent[-1].argval
            module = "." * level + step.argval
            if names == ("*",):
                yield module, "*", "*"
        elif attribute and step.opname in ("STORE_NAME", "STORE_GLOBAL"):
            yield module, attribute, step.argval
        attribute = step.argval if step.opname == "IMPORT_FROM" else ""
        recent = [*recent[-1:], step]


def possible_assignments(code: CodeType) -> Iterator[str]:
    """Every global that the code may bind, other than by importing it."""
    previous = ""
    for step in dis.get_instructions(code):
        if step.opname in ("STORE_NAME", "STORE_GLOBAL") and not previous.startswith("IMPORT_"):
            yield step.argval
        previous = previous if step.opname == "EXTENDED_ARG" else step.opname


def globals_used(code: CodeType) -> Iterator[str]:
    """Those that a function reads, itself or in a function nested in it."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from globals_used(constant)


def assignments(code: CodeType, start: int = 0, stop: int | None = None) -> Iterator[str]:
    """The globals that a run between two offsets assigns to, outside any `if`.

    An augmented assignment is left out, as it often changes the object in place.
    """
    branch_end, in_place = 0, False
    for step in dis.get_instructions(code):
        if step.offset < start or step.opname == "EXTENDED_ARG":
            continue
        if (stop is not None and step.offset >= stop) or step.opname.startswith("RETURN_"):
            return
        if "JUMP" in step.opname:
            branch_end = max(branch_end, step.argval)
        stores = step.opname in ("STORE_NAME", "STORE_GLOBAL")
        if stores and step.offset >= branch_end and not in_place:
            yield step.argval
        in_place = step.opname == "BINARY_OP" and step.argrepr.endswith("=")


def assigned_later_in_loop(code: CodeType, offset: int) -> list[str]:
    """The variables that the loops around an instruction first mention after it, to assign them.

    So the loop has no more use for the values that they have at that instruction.
    """
    steps = list(dis.get_instructions(code))
    loops = [s for s in steps if "JUMP_BACKWARD" in s.opname and s.argval <= offset < s.offset]
    start, end = (
        min((s.argval for s in loops), default=0),
        max((s.offset for s in loops), default=0),
    )
    is_stale: dict[str, bool] = {}
    for step in steps:
        if start <= step.offset < end and step.opname.partition("_")[2].startswith(_VARIABLES):
            # From 3.13 on, one instruction may stand for two.
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            for name, action in zip(
                names, re.findall("LOAD|STORE|DELETE", step.opname), strict=False
            ):
                is_stale.setdefault(name, action == "STORE" and step.offset > offset)
    return [name for name in is_stale if is_stale[name]]
