"""What the callbacks share."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Mapping
from typing import Any

from reclaim import _core
from reclaim._errors import UsageError, contained
from reclaim._logs.errors import file_name
from reclaim._logs.log import Log
from reclaim._logs.values import plain

_MOST_ELEMENTS = 1000


def plain_metrics(metrics: Mapping[Any, Any]) -> dict[str, Any]:
    """The trainer chose these, so none is refused: it is renamed, or left out."""
    row = {}
    for key, value in metrics.items():
        name = f"metric_{key}" if _core.is_measured_column(str(key)) else str(key)
        if hasattr(value, "tolist") and 1 < math.prod(value.shape) <= _MOST_ELEMENTS:
            value = value.tolist()
        with contextlib.suppress(UsageError):
            row[name] = plain(value, name)
    return row


class Epochs:
    """A log that is open while a fit runs. Trainers copy and pickle their callbacks."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = file_name(path)
        self._log: Log | None = None

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Epochs, (self.path,)

    def begin(self, rank: int = 0) -> None:
        """Only rank 0 writes, unless the name gives each rank a file."""
        self.end()
        if rank == 0:
            self._log = Log(self.path)
        elif "{rank}" in self.path:
            self._log = Log(self.path.replace("{rank}", str(rank)))

    def row(self, metrics: Mapping[Any, Any], **first: Any) -> None:
        if self._log:
            with contained("log an epoch"):
                self._log.row({**first, **plain_metrics(metrics), **first})

    def end(self) -> None:
        log, self._log = self._log, None
        if log:
            log.close()
