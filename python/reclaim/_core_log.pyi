import os
from collections.abc import Callable
from typing import Any, TypeAlias

# The measured columns. Once for a log, if its GPUs sit idle: an ordinal, its % busy, and the CPU's.
_Lap: TypeAlias = tuple[dict[str, Any], tuple[int, float, float] | None]

class Writer:
    """See src/log/writer.h, and log.h for a `measured` one.

    What is refused raises ValueError, and a file that can't be opened OSError.
    """

    def __init__(
        self, path: str | os.PathLike[str], measured: bool, signature: str | None = None, /
    ) -> None: ...
    @property
    def path(self) -> str: ...
    def row(self, plain_values: dict[str, Any], /) -> tuple[_Lap, str | None]:
        """The text says why the row could not be written yet."""

    def restart(self) -> None: ...
    def close(self) -> str | None:
        """The text says what was lost."""

class Laps:
    """See src/log/lap.h. It measures until it is dropped."""

    def take(self) -> _Lap: ...

def is_measured_column(name: str, /) -> bool: ...
def check_names(plain_values: dict[str, Any], /) -> None:
    """Raises ValueError for one that is not text, or is that of a measured column."""

def is_starved(seconds: float, cpu_percent: float, gpu_busy_percent: float, /) -> bool: ...

class CellReader:
    """Converts a CSV file's cells. `point` decides only those that can be read both ways."""

    saw_point: bool  # a number that needs a decimal point
    saw_comma: bool
    either: str | None  # the first such as "1,234"

    def __init__(self, point: str, parse_json: Callable[[str], Any], /) -> None: ...
    def row(self, names: tuple[str, ...], cells: list[str], /) -> dict[str, Any]: ...

def unmark_json(parsed: Any, /) -> Any:
    """Undoes what src/log/spell.h does to JSON, in place."""

def cell_is_whole(column: str, cell: str, /) -> bool:
    """See src/log/cell.h."""
