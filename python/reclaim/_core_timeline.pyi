from collections.abc import Callable
from typing import Any, TypeAlias

__all__ = ["Timeline", "cell_chart", "system_ram_limit"]

# The namespace, the names that the frontend has bound, and from frameworks/: the libraries' types
# with their sorts, the telling private attributes, and what describes an object and a generator.
_View: TypeAlias = tuple[
    dict[str, Any],
    dict[str, Any],
    tuple[tuple[type, int], ...],
    frozenset[str],
    Callable[[Any], tuple[Any, ...]],
    Callable[[Any], bytes],
]

class Timeline:
    """A namespace over time. It keeps no object alive. See src/ext/timeline/record.h."""

    def add(self, view: _View, words: list[str], budget: int, /) -> int:
        """Records the present, and returns its moment."""

    def confirm(self, view: _View, words: list[str], /) -> None: ...
    def recall(
        self, view: _View, moment: int, maybe_assigned: set[str], assigned: set[str], /
    ) -> list[tuple[str, int, Any, list[tuple[Any, int]]]]:
        """For each name that differs: a verdict, its value then, and its generators' states."""

    def add_state(self, state: bytes, earlier: int = ..., /) -> int: ...
    def state(self, number: int, /) -> bytes: ...

# The fields of rc_cell_bar, in src/timeline/cell_chart.h.
_Bar: TypeAlias = tuple[int, int | None, int | None, bool, bool, bool, bytes]

def cell_chart(
    title: str, limit_name: str, limit: int | None, bars: tuple[_Bar, ...], /
) -> str: ...
def system_ram_limit() -> int | None:
    """The one that status() shows."""
