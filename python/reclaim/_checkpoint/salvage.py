"""An unpickler that carries on past an object that can't be rebuilt, and knows what holds one.

It is pickle's Python version, which is slow, so it runs only after the fast one has failed.
"""

from __future__ import annotations

import collections
import pickle
from collections.abc import Callable
from typing import Any, ClassVar

from reclaim._core import StoreError
from reclaim._oom import is_oom

# How many objects each instruction takes from the stack; None is all since the last mark.
_MAKING = {pickle.REDUCE: 2, pickle.NEWOBJ: 2, pickle.NEWOBJ_EX: 3, pickle.STACK_GLOBAL: 2}
_MAKING |= {pickle.TUPLE1: 1, pickle.TUPLE2: 2, pickle.TUPLE3: 3}
_FILLING = {pickle.BUILD: 1, pickle.APPEND: 1, pickle.SETITEM: 2}
_MARKED = (pickle.TUPLE, pickle.FROZENSET, pickle.APPENDS, pickle.SETITEMS, pickle.ADDITEMS)
_MAKES = (*_MAKING, pickle.TUPLE, pickle.FROZENSET)


class _Broken:
    """Stands in for an object that could not be made."""


def _watched(code: bytes, run: Callable[[Any], None]) -> Callable[[Any], None]:
    count = {**_MAKING, **_FILLING}.get(code)

    def step(self: Any) -> None:
        stack = self.stack if count else self.metastack[-1]
        depth = len(stack) - (count or 0)
        self.taken = taken = stack[depth:] if count else self.stack[:]
        try:
            run(self)
        except Exception as error:
            if isinstance(error, StoreError) or is_oom(error):
                raise
            if self.stack is not stack:
                self.pop_mark()
            stack[depth:] = [_Broken()] if code in _MAKES else []
            self.failures.append((stack[-1], error))
        for part in taken if stack[-1] is not None else ():
            self.holders[id(part)].append((stack[-1], part))  # the part too, so that its id lasts

    return step


def _pop(self: Any) -> None:
    """It ends a call of `setter(target, state)`, and drops the result."""
    result = self.stack.pop()
    if self.stack and len(self.taken) == 2 and type(self.taken[1]) is tuple:
        for part in (result, *self.taken) if result is not None else self.taken:
            self.holders[id(part)].append((self.stack[-1], part))


class Salvager(pickle._Unpickler):
    dispatch: ClassVar[Any] = dict(pickle._Unpickler.dispatch)
    for _code in (*_MAKING, *_FILLING, *_MARKED):
        dispatch[_code[0]] = _watched(_code, dispatch[_code[0]])
    dispatch[pickle.POP[0]] = _pop

    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.taken: list[Any] = []
        self.failures: list[tuple[object, Exception]] = []
        self.holders: dict[int, list[tuple[object, object]]] = collections.defaultdict(list)

    def spoiled(self) -> dict[int, Exception]:
        """By id, all that holds a broken object, however indirectly, with the first cause."""
        found: dict[int, Exception] = {}
        for broken, error in self.failures:
            pending = [broken]
            while pending:
                each = pending.pop()
                if id(each) not in found:
                    found[id(each)] = error
                    pending += [holder for holder, _ in self.holders.get(id(each), ())]
        return found
