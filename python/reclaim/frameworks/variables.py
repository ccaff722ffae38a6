"""Saving arrays and variables that are changed in place, one at a time, by way of NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, BinaryIO

from reclaim.frameworks.adapter import Keeper


class VariableKeeper(Keeper):
    """A variable that several objects lead to is saved once."""

    def __init__(self, library: Any) -> None:
        self.library = library
        self._sized: set[int] = set()
        self._saved: set[int] = set()

    def variables_of(self, value: Any) -> list[Any]:
        return [value]

    def bytes_of(self, variable: Any) -> int:
        raise NotImplementedError

    def read(self, variable: Any) -> Any:
        return variable.numpy()

    def write(self, variable: Any, content: Any) -> None:
        variable.assign(content)

    def _new(self, value: Any, done: set[int]) -> list[Any]:
        found = {id(each): each for each in self.variables_of(value) if id(each) not in done}
        done.update(found)
        return list(found.values())

    def size(self, value: Any) -> tuple[int, int]:
        """All as RAM's, which gets a file sooner."""
        return sum(map(self.bytes_of, self._new(value, self._sized))), 0

    def save(self, value: Any, file: BinaryIO) -> Callable[[], None]:
        import pickle

        variables = self._new(value, self._saved)
        for variable in variables:
            pickle.dump(self.read(variable), file, pickle.HIGHEST_PROTOCOL)

        def restore() -> None:
            for variable in variables:
                self.write(variable, pickle.load(file))

        return restore
