"""pandas' copy-on-write. Frames that share memory must still know it, or a write would reach both.

The record of who shares is private to pandas, and pickle leaves it out.
"""

from __future__ import annotations

import collections
import importlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from reclaim.frameworks.pickling.base import Reduced, Reducer

if TYPE_CHECKING:
    from reclaim._checkpoint.buffers import Saving


def _is_index(frame: Any) -> bool:
    return isinstance(frame, sys.modules["pandas"].Index)


def _records(frame: Any) -> Iterator[Any]:
    """One for each block, or the one of an index."""
    if _is_index(frame):
        yield vars(frame).get("_references")  # a range has no memory to share
    else:
        yield from (getattr(block, "refs", None) for block in frame._mgr.blocks)


def link(groups: list[list[tuple[Any, int]]]) -> None:
    internals = importlib.import_module("pandas._libs.internals")
    for group in groups:
        record = internals.BlockValuesRefs()
        for frame, position in group:
            if _is_index(frame):
                frame._references = record
                record.add_index_reference(frame)
            elif hasattr(frame, "_mgr"):  # or else it could not be rebuilt
                frame._mgr.blocks[position].refs = record
                record.add_reference(frame._mgr.blocks[position])


class Sharing:
    """Pickled after the frames, it links those that shared."""

    def __init__(self, frames: list[Any]) -> None:
        self._frames = frames

    def __reduce__(self) -> Reduced:
        groups = collections.defaultdict(list)
        for frame in self._frames:
            for position, record in enumerate(_records(frame)):
                if record is not None:
                    groups[id(record)].append((frame, position))
        shared = [group for group in groups.values() if len(group) > 1]
        return (link, (shared,)) if shared else (tuple, ())


def _note(frame: Any, saving: Saving) -> Any:
    saving.frames.append(frame)
    return NotImplemented


def reducer_for(kind: type) -> Reducer | None:
    pandas = sys.modules["pandas"]
    return _note if issubclass(kind, (pandas.DataFrame, pandas.Series, pandas.Index)) else None
