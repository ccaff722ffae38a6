"""What the readers of both formats find."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from reclaim._errors import UsageError

TORN = "was cut short"


@dataclass
class Reading:
    rows: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def skip(self, number: int, line: str, cause: str | Exception) -> None:
        """Notes a line that is not a row. Only the last one can lack a line end."""
        if not line.endswith(("\n", "\r")):
            cause = TORN
        elif isinstance(cause, UnicodeError):
            raise UsageError(f"line {number} is not UTF-8. Save the file as UTF-8.")
        elif isinstance(cause, RecursionError):
            cause = "is nested too deeply"
        elif isinstance(cause, Exception):
            cause = "is not valid JSON"
        self.skipped.append(f"line {number} {cause}")
