"""A log's failures, as errors that the user can mend."""

from __future__ import annotations

import os
import sys

from reclaim import _core
from reclaim._errors import UsageError, contained


class FileError(UsageError, OSError):
    """A log's file can't be opened."""


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file or folder."""


def file_error(cause: OSError, text: str) -> FileError:
    error = (MissingFileError if isinstance(cause, FileNotFoundError) else FileError)(text)
    error.errno = cause.errno
    return error


def file_name(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise UsageError(f"a log's name is a path such as 'train.csv', not {path!r:.60}.")
    return os.path.expanduser(os.fsdecode(path))


def say(text: str) -> None:
    """Not a warning, which a filter could turn into an error that ends the training."""
    with contained("print a note"):
        sheet = _core.Sheet()
        sheet.title(f"reclaim: {text}")
        print(sheet.text(), file=sys.stderr)
