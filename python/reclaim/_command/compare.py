"""`reclaim compare`: whether a peak grew. It never passes runs that it can't judge."""

from __future__ import annotations

import json
import re
from fractions import Fraction
from typing import Any

from reclaim import _sizes
from reclaim._core import Sheet, change_text, size_text
from reclaim._errors import UsageError

_PEAKS = {"RAM": "host_peak_bytes", "GPU": "gpu_peak_bytes"}
_LARGEST_FILE = 16 << 20
_CURE = "Make one with: reclaim run --summary FILE.json -- COMMAND"

_Summary = dict[str, Any]


def _parse_tolerance(text: str) -> tuple[Fraction, int]:
    """A share of the old peak, and bytes."""
    if share := re.fullmatch(r"\s*([0-9]{0,9}\.?[0-9]{1,9})\s*%\s*|0", text):
        return Fraction(share[1] or 0) / 100, 0
    try:
        return Fraction(0), _sizes.limit("--tolerance", text, None)
    except UsageError:
        cure = "give a share such as 10%, or a size such as 64M"
        raise UsageError(f"--tolerance can't be {text!r:.40}: {cure}.") from None


def _load(path: str) -> _Summary:
    try:
        with open(path, "rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"can't read {path}: {error.strerror}.") from None
    if len(data) > _LARGEST_FILE:
        raise UsageError(f"{path} is larger than 16 MiB, so it is no summary. {_CURE}")
    try:
        summary = json.loads(data)
    except (ValueError, RecursionError) as error:
        cause = f"is not one JSON object ({error})" if data.strip() else "is empty"
        raise UsageError(f"{path} {cause}, so it is no summary. {_CURE}") from None
    fields = summary if isinstance(summary, dict) else {}
    ours = fields.get("format", "reclaim-summary") == "reclaim-summary"
    if ours and "format" in fields and fields.get("version", 1) != 1:
        version = f"{fields['version']!r:.20}"
        raise UsageError(f"{path} has version {version} of the format. Upgrade reclaim to read it.")
    if not ours or "host_peak_bytes" not in fields or "host_bytes" in fields:
        raise UsageError(f"{path} is not a summary of reclaim run. {_CURE}")
    for name in _PEAKS.values():
        value = fields.setdefault(name, None)
        if value is not None and not (type(value) in (int, float) and 0 <= value < 2**62):
            raise UsageError(f"{path} has {value!r:.40} for {name}, which is a number of bytes.")
        fields[name] = value and int(value)
    return fields


def _failure(summary: _Summary) -> str:
    if summary.get("stopped_at_limit"):
        return "was stopped at its limit"
    return f"failed with status {summary['exit']!s:.20}" if summary.get("exit") else ""


def _doubts(old: _Summary, new: _Summary) -> list[str]:
    """Why the lack of a rise would prove nothing."""
    doubts = []
    for name, summary in ("old", old), ("new", new):
        if failure := _failure(summary):
            doubts.append(f"the {name} run {failure}, so its peaks are those of a part of the work")
        if summary["host_peak_bytes"] is None:
            doubts.append(f"the {name} run's RAM peak could not be read")
    return doubts


def _add_remarks(sheet: Sheet, old: _Summary, new: _Summary) -> None:
    for name, summary, other in ("old", old, new), ("new", new, old):
        if summary["gpu_peak_bytes"] is None and other["gpu_peak_bytes"] is not None:
            sheet.note("warning", f"GPU memory is not compared: the {name} run has no figure.")
        if summary.get("exact") is False:
            sheet.note("note", f"The {name} run's RAM peak is not exact.")
    if old.get("command") != new.get("command"):
        sheet.note("note", "The two runs had different commands.")
    for pool, field in ("RAM", "growing"), ("GPU memory", "gpu_growing"):
        if new.get(field) is True and old.get(field) is not True:
            sheet.note("warning", f"The new run's {pool} was still growing at its end.")


def _share_text(old: int, new: int) -> str:
    return f"{(new - old) / old:+,.1%}" if old else "from 0" if new else ""


def compare(old_path: str, new_path: str, tolerance: str) -> int:
    share, slack = _parse_tolerance(tolerance)
    old, new = _load(old_path), _load(new_path)
    sheet, grown = Sheet(), []
    sheet.header("lrrrrrl", ("peak", "old", "new", "change", "", "allowed", ""))
    for pool, field in _PEAKS.items():
        before, after = old[field], new[field]
        sizes = pool, size_text(before), size_text(after)
        if before is not None and after is not None and not _failure(old):
            allowed = int(before * (1 + share)) + slack
            grown += [pool] * (after > allowed)
            change = change_text(after - before), _share_text(before, after)
            shown = size_text(min(allowed, 2**63))
            sheet.row(*sizes, *change, shown, "GREW" if after > allowed else "")
        elif pool == "RAM" or (before, after) != (None, None):
            sheet.row(*sizes, "", "", "", "not compared")
    doubts, tolerance = _doubts(old, new), f"the tolerance of {tolerance.strip()}"
    if grown:
        sheet.title(f"The {' and '.join(grown)} peak{'s' * len(grown[1:])} grew past {tolerance}.")
    elif not doubts:
        sheet.title(f"No peak grew past {tolerance}.")
    for doubt in doubts if grown else ():
        sheet.note("warning", f"{doubt[0].upper()}{doubt[1:]}.")
    _add_remarks(sheet, old, new)
    print(sheet.text(), flush=True)
    if doubts and not grown:
        raise UsageError(f"can't compare: {'; '.join(doubts)}.")
    return 1 if grown else 0
