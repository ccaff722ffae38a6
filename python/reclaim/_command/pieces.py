"""Reading a log a piece at a time: a week of samples is more than fits in memory as rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from reclaim._errors import UsageError
from reclaim._logs.read import _parse

PIECE_BYTES = 4 << 20
_LONGEST_ROW = 8 << 20


def _pieces(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Whole rows that can be read by themselves, and what to add to their lines' numbers."""
    piece = file.read(PIECE_BYTES)
    if b'"reclaim-summary"' in piece[:64]:
        raise UsageError("it is a summary, which is for reclaim compare. Report takes a --log.")
    first = piece[: piece.find(b"\n") + 1]
    is_csv = not first.startswith(b"{")
    header = first if is_csv else b""
    if is_csv and b"host_bytes" not in first:  # an editor's work, or no log: read it whole
        is_log = b"host_bytes" in piece.replace(b"\0", b"")
        yield piece + file.read() if is_log else piece, 0
        return
    lines = 0
    while piece:
        parts, quotes, size = [piece], piece.count(b'"'), 0
        while size < _LONGEST_ROW and (more := file.readline(_LONGEST_ROW)):
            parts.append(more)
            quotes, size = quotes + more.count(b'"'), size + len(more)
            if not (is_csv and quotes % 2):  # or else it ends inside a cell
                break
        piece = b"".join(parts)
        yield (header + piece, lines - bool(header)) if lines else (piece, 0)
        lines += piece.count(b"\n")
        piece = file.read(PIECE_BYTES)


def _renumber(text: str, offset: int) -> str:
    return re.sub(r"^line (\d+)", lambda found: f"line {int(found[1]) + offset}", text)


def rows_of(path: str, skipped: list[str]) -> Iterator[dict[str, Any]]:
    """The rows that reclaim.read() gives. `skipped` is told of each line that is not one."""
    offset = 0
    try:
        with open(path, "rb") as file:
            for piece, offset in _pieces(file):
                found = _parse(piece)
                skipped += (_renumber(cause, offset) for cause in found.skipped)
                yield from found.rows
    except OSError as error:
        raise UsageError(f"can't read {path}: {error.strerror}.") from None
    except UsageError as error:
        raise UsageError(f"can't read {path}: {_renumber(str(error), offset)}") from None
