"""A small file that outlives a kill, and what the next kernel makes of it.

Its first line has the guard's figures, from src/guard/record.c, and its second the running cell.
The kernel holds a lock on it, so a file that is not locked is that of a kernel that has died.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reclaim import _core
from reclaim._core import size_text
from reclaim._results import Printout
from reclaim._survive import places

_VERSION = 1
_CELL_BYTES = 2048  # always written in full, so that one write replaces the line
_MOST_CHARACTERS = 72
_MOST_PATH_CHARACTERS = 100
_KEPT_SECONDS = 30 * 24 * 3600  # for a record that no kernel in its folder has come for
_NEAR = 0.9
_NO_FIGURES = b"{}".ljust(_core.RECORD_BYTES - 1) + b"\n"
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def _where() -> dict[str, str]:
    """Long paths keep their ends, which tell them apart."""
    notebook = os.path.basename(os.environ.get("JPY_SESSION_NAME", ""))
    return {"folder": os.getcwd()[-_MOST_PATH_CHARACTERS:], "notebook": notebook[-40:]}


class Record:
    """This kernel's own. Where no file can be written, it does nothing."""

    def __init__(self) -> None:
        self._fd, self._pid = -1, os.getpid()
        with contextlib.suppress(OSError):
            self._where = _where()
            self._idle = self._line(None, "")
            self._fd, self._path = tempfile.mkstemp(".record", "kernel-", places.state_folder())
            try:
                _core.claim_file(self._fd, True)
                os.write(self._fd, _NO_FIGURES)
            except OSError:
                self.close()
                raise
            self.set_cell(None, "")
            _core.guard_record_to(self._fd)
            atexit.register(self.close)

    def set_cell(self, number: int | None, source: str) -> None:
        if self._fd >= 0:
            line = self._idle if number is None else self._line(number, source)
            _core.overwrite_file(self._fd, _core.RECORD_BYTES, line)

    def _line(self, number: int | None, source: str) -> bytes:
        lines = [line.strip() for line in source[:4096].splitlines() if line.strip()]
        code = next((line for line in lines if not line.startswith("#")), "")[:_MOST_CHARACTERS]
        fields = {
            "version": _VERSION,
            "cell": number,
            "code": code,
            "began": time.time(),
            **self._where,
        }
        return _as_json(fields).encode(errors="replace").ljust(_CELL_BYTES - 1) + b"\n"

    def close(self) -> None:
        if self._fd >= 0 and self._pid == os.getpid():
            _core.guard_record_to(-1)
            self.set_cell(None, "")
            _core.overwrite_file(self._fd, 0, _NO_FIGURES)  # in case it is read before it has gone
            os.close(self._fd)  # Windows removes no file that is open
            with contextlib.suppress(OSError):
                os.unlink(self._path)
            self._fd = -1
            atexit.unregister(self.close)


def _report(record: dict[str, Any]) -> Printout | None:
    """None for a kernel that was idle with memory to spare: that is how Jupyter often ends one."""
    use, limit, cell = record.get("use"), record.get("limit"), record["cell"]
    near = use is not None and limit is not None and use >= _NEAR * limit
    if cell is None and not near:
        return None
    sheet = _core.Sheet()
    whose = f"of {record['notebook']}" if record["notebook"] else "here"
    doing = "between cells" if cell is None else f"while running cell {int(cell)}"
    sheet.title(f"The last kernel {whose} died {doing}")
    if cell is not None:
        began = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record["began"]))
        sheet.note("cell", f"{record['code']}    (began {began})")
    if use is None:
        sheet.note("RAM", "not recorded, as the guard was off")
        return Printout(sheet)
    sheet.note("RAM", f"{size_text(use)} when last seen; the guard's limit was {size_text(limit)}")
    if near:
        sheet.note(
            "cause", "probably lack of RAM, in native code that the guard couldn't stop in time"
        )
    else:
        sheet.note("cause", "unknown: a crash, a restart, or memory that ran out all at once")
    return Printout(sheet)


def _take(path: Path, here: dict[str, str]) -> Printout | None:
    """Removes the file if it has been read by the kernel that it was meant for."""
    with path.open("r+b") as file:
        _core.claim_file(file.fileno(), False)
        changed = os.fstat(file.fileno()).st_mtime
        figures, cell = file.read(_core.RECORD_BYTES), file.read(_CELL_BYTES)
    if time.time() - changed > _KEPT_SECONDS:
        path.unlink()
        return None
    record = json.loads(figures) | json.loads(cell)
    if record["version"] != _VERSION:
        return None
    report = _report(record)
    same_place = record["folder"] == here["folder"] or "RECLAIM_DIR" in os.environ
    if report is None or same_place or record["notebook"] == here["notebook"] != "":
        path.unlink()  # of two kernels that have read it, this fails in one
        return report
    return None


def reports_of_killed_kernels() -> Iterator[Printout]:
    """Call it before making this kernel's own Record: opening a locked file again unlocks it."""
    with contextlib.suppress(OSError):
        here = _where()
        for path in sorted(Path(places.state_folder()).glob("kernel-*.record")):
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError, OverflowError):
                if report := _take(path, here):
                    yield report
