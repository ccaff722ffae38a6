"""Writing logs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NoReturn, Self

from reclaim import _core, frameworks
from reclaim._errors import UsageError
from reclaim._logs.errors import file_error, file_name, say
from reclaim._logs.idle import say_idle
from reclaim._logs.values import plain_row


class Writer:
    """Writes plain rows, with no measured columns, and keeps the file as `Log` does.

    `signature` is a column that every row has: a file that lacks it is refused, and left alone.
    """

    _measured = False

    def __init__(self, path: str | os.PathLike[str], signature: str | None = None) -> None:
        self._failing = False
        try:
            self._writer = _core.Writer(file_name(path), self._measured, signature)
        except OSError as error:
            raise file_error(error, str(error.strerror)) from None
        except ValueError as error:
            raise UsageError(str(error)) from None

    @property
    def path(self) -> str:
        """The file's absolute name, with the rank in it."""
        return self._writer.path

    def row(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> dict[str, Any]:
        """Writes a row, and returns it. Names that are not identifiers go in a dict.

        A full disk raises nothing: the row waits in memory, and is written with the next one.
        """
        row = plain_row(values, more)
        if self._measured:
            frameworks.report_counters()
        try:
            (figures, idle), problem = self._writer.row(row)
        except ValueError as error:
            raise UsageError(str(error)) from None
        if problem and not self._failing:
            say(f"{problem} The program goes on, and each later row tries again.")
        self._failing = problem is not None
        say_idle(idle)
        return row | figures

    def close(self) -> None:
        """Ends it, and writes no further row. Closing twice is harmless."""
        if problem := self._writer.close():
            say(problem)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.path!r}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an open log can't be pickled. Open the same path again: it appends.")


class Log(Writer):
    """A CSV or JSON Lines file with a row for each epoch: your values, then time and memory.

    >>> with reclaim.Log("train.csv") as log:
    ...     for epoch in range(10):
    ...         log.row(epoch=epoch, loss=train())

    Each row covers the time since the one before, and is in the file when `row` returns. An
    existing log is appended to. ``{rank}`` in the name is the torchrun, MPI or SLURM rank.
    """

    _measured = True

    def __init__(self, path: str | os.PathLike[str]) -> None:
        frameworks.report_counters()
        super().__init__(path)

    def restart(self) -> None:
        """Leaves the time since the last row out of the next one."""
        frameworks.report_counters()
        self._writer.restart()
