"""A log's failures, as errors that the user can mend."""

from __future__ import annotations

import os

from reclaim._errors import UsageError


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
