"""What the user's code is doing or has done, where only its bytecode can tell."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator
from types import CodeType, FrameType

_PREFIXES = ("CACHE", "EXTENDED_ARG")
_VARIABLES = ("NAME", "GLOBAL", "FAST", "DEREF")
_INTRINSIC_PRINT = 1


def _operations(frame: FrameType) -> Iterator[tuple[str, int]]:
    """The running instruction and those after it. `dis` would decode the whole code first."""
    code = frame.f_code.co_code
    start = max(frame.f_lasti, 0)
    while start > 0 and dis.opname[code[start]] == "CACHE":  # 3.11 points past an inlined call
        start -= 2
    for at in range(start, len(code), 2):
        name = dis.opname[code[at]]
        if name not in _PREFIXES:
            yield name, code[at + 1]


def _after_call(frame: FrameType) -> list[tuple[str, int]]:
    operations = _operations(frame)
    if next(operations)[0] == "PRECALL":  # 3.11 may make the call here, and then skip CALL
        next(operations)
    return [next(operations, ("", 0)) for _ in range(2)]


def in_function(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_OPTIMIZED)


def opens_with_block(frame: FrameType) -> bool:
    """Whether the call that `frame` is making is the subject of a `with` statement."""
    (first, _), (second, _) = _after_call(frame)
    return first == "BEFORE_WITH" or (first, second) == ("COPY", "LOAD_SPECIAL")


def displays_result(frame: FrameType) -> bool:
    """Whether the result of the call that `frame` is making is about to be a cell's output."""
    operation = _after_call(frame)[0]
    return operation[0] == "PRINT_EXPR" or operation == ("CALL_INTRINSIC_1", _INTRINSIC_PRINT)


def variable_change(frame: FrameType) -> str | None:
    """Says "DELETE" or "STORE" if `frame` is doing that to a variable just now."""
    action, _, target = next(_operations(frame))[0].partition("_")
    return action if action in ("DELETE", "STORE") and target.startswith(_VARIABLES) else None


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
