"""IPython's copies of what cells displayed: Out, _N, the underscores, and their hidden twins."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator
from typing import Any

UNDERSCORES = ("_", "__", "___")
_ABSENT = object()


def is_ipythons(shell: Any, name: str) -> bool:
    """Whether the name is bound as IPython bound it, and not by the user."""
    value = shell.user_ns.get(name, _ABSENT)
    if name in UNDERSCORES and (value is _ABSENT or value is getattr(shell.displayhook, name)):
        return True
    return name in shell.user_ns_hidden and shell.user_ns_hidden[name] is value


def users_underscores(shell: Any) -> set[str]:
    return {name for name in UNDERSCORES if not is_ipythons(shell, name)}


def stored(shell: Any) -> dict[int, Any]:
    """Every output that is still held, by cell. The hidden copy outlives an entry in Out."""
    hidden = shell.user_ns_hidden.copy().items()
    found = {int(k[1:]): value for k, value in hidden if k[:1] == "_" and k[1:].isdecimal()}
    found |= shell.history_manager.output_hist if shell.history_manager else {}
    return {number: found[number] for number in sorted(k for k in found if type(k) is int)}


def holders(shell: Any) -> Iterator[dict[Any, Any]]:
    """The dicts, other than the user's namespace, that hold outputs."""
    yield shell.user_ns_hidden
    yield vars(shell.displayhook)
    if shell.history_manager:
        yield shell.history_manager.output_hist
    for result in (shell.last_execution_result, shell.displayhook.exec_result):
        if result is not None:
            yield vars(result)


def replace(shell: Any, old: object, new: object) -> None:
    """Makes every copy of one output refer to another object."""
    ours = [name for name, value in shell.user_ns_hidden.items() if value is old]
    shell.user_ns.update({name: new for name in ours if shell.user_ns.get(name) is old})
    for holder in holders(shell):
        holder.update({key: new for key, value in holder.items() if value is old})


def edit_last_result(shell: Any, **fields: object) -> None:
    """In a copy: the kernel may still have to answer the request from the original."""
    if shell.last_execution_result is not None:
        edited = copy.copy(shell.last_execution_result)
        vars(edited).update(fields)
        shell.last_execution_result = edited


def drop(shell: Any, numbers: Collection[int], spared: Collection[str]) -> None:
    """Drops those cells' outputs, and points the underscores at the last three that are left."""
    for number in numbers:
        name = f"_{number}"
        if name not in spared and is_ipythons(shell, name):
            del shell.user_ns[name]
        shell.user_ns_hidden.pop(name, None)
        if shell.history_manager:
            shell.history_manager.output_hist.pop(number, None)

    left = list(reversed(stored(shell).values()))
    # If one of the three differs from the display hook's, IPython stops updating them all.
    for name, value in zip(UNDERSCORES, [*left, "", "", ""], strict=False):
        if name not in spared and name in shell.user_ns:
            shell.user_ns[name] = value
        shell.user_ns_hidden[name] = value
        setattr(shell.displayhook, name, value)

    def is_dropped(result: Any) -> bool:
        return result is not None and not any(result.result is value for value in left)

    if is_dropped(shell.last_execution_result):
        edit_last_result(shell, result=None)
    if is_dropped(shell.displayhook.exec_result):
        shell.displayhook.exec_result.result = None
