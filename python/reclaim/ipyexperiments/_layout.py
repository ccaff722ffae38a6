"""The printed reports. People's tests parse them, so every label and blank is fixed."""

from __future__ import annotations

import contextlib
import datetime
from collections.abc import Iterable, Mapping, Sequence

from reclaim._report import Report
from reclaim.ipyexperiments._pools import Gpu, Level

Table = Mapping[str, Sequence[int | None]]  # a row of sizes in bytes for "CPU", and for "GPU"

_UNKNOWN = "n/a"


def b2mb(size: float) -> int:
    """Bytes as whole MiB, cut towards zero."""
    return int(size / (1 << 20))


def say(*lines: str) -> None:
    """To the standard output, and not as a display, which `%%capture` would keep apart."""
    text = "\n".join(lines)
    with contextlib.suppress(OSError, ValueError):  # there is nowhere to show it
        try:
            print(text)
        except UnicodeEncodeError:
            print(text.encode("ascii", "replace").decode())


def _mib(size: int | None, grouping: str = "") -> str:
    return _UNKNOWN if size is None else format(b2mb(size), grouping)


def _width(table: Table, least: int) -> int:
    """Of every column. The commas are reckoned from the length, in which a minus sign counts."""
    longest = max(len(_mib(size)) for row in table.values() for size in row)
    return max(longest + (longest - 1) // 3 + 1, least)


def _columns(texts: Iterable[str], width: int) -> str:
    return " ".join(text.rjust(width) for text in texts)


def _row(label: str, sizes: Sequence[int | None], width: int) -> str:
    return f"{label}: {_columns((_mib(size, ',') for size in sizes), width)} MB"


def _share(part: int | None, whole: int | None) -> str:
    if part is None or whole is None:
        return _UNKNOWN.rjust(7)
    return f"{100 if part >= whole else part / whole * 100:6.2f}%"


def banner(gpu: Gpu | None) -> list[str]:
    if gpu is None:
        return ["", "*** Experiment started with the CPU-only backend", ""]
    device = f"Device: ID {gpu.ordinal}, {gpu.name} ({_mib(gpu.total_bytes)} RAM)"
    return ["", "*** Experiment started with the Pytorch backend", device, ""]


def state(levels: Mapping[str, Level]) -> list[str]:
    width = _width(levels, 0)
    heading = f"RAM: {_columns(('Used', 'Free', 'Total'), width)}    {'Util'.rjust(width)}"
    rows = (
        f"{_row(label, (used, free, total), width)} {_share(used, total)} "
        for label, (total, free, used) in levels.items()
    )
    return ["", "*** Current state:", heading, *rows]


def _section(title: str, *lines: str) -> list[str]:
    """Nothing, if every line is empty."""
    return ["", f"*** {title}:", *filter(None, lines)] if any(lines) else []


def _names(label: str, names: Sequence[str]) -> str:
    return f"{label:9}{', '.join(names)}" if names else ""


def ending(kind: str, report: Report, collected: int, uncollectable: int) -> list[str]:
    minutes, seconds = divmod(int(report.seconds), 60)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return [
        *("", f"{kind}: Finishing"),
        *("", f"*** Experiment finished in {clock} (elapsed wallclock time)"),
        *_section(
            "Newly defined local variables",
            _names("Deleted:", report.deleted),
            _names("Kept:", report.kept),
        ),
        *_section(
            "Circular ref objects gc collected during the experiment",
            f"cleared {collected} objects (only temporary leakage)" if collected else "",
        ),
        *_section(
            "Potential memory leaks during the experiment",
            f"uncollected gc.garbage of {uncollectable} objects" if uncollectable else "",
        ),
    ]


def balance(table: Table) -> list[str]:
    """Each row is what was consumed, and what was reclaimed."""
    width = _width(table, 8)
    heading = f"RAM: {'Consumed'.rjust(width)}       {'Reclaimed'.rjust(width)}"
    rows = (f"{_row(label, row, width)} ({_share(row[1], row[0])})" for label, row in table.items())
    return _section("Experiment memory", heading, *rows)


def cell(table: Table, seconds: float, compact: bool) -> list[str]:
    """Each row is the change, the peak beyond it, and the use at the end."""
    whole, milliseconds = divmod(int(seconds * 1000), 1000)
    time = f"{datetime.timedelta(seconds=whole)}.{milliseconds:03}"
    if compact:
        parts = (f"{label}: {'/'.join(map(_mib, row))} MB" for label, row in table.items())
        return [" | ".join((*parts, f"Time {time}", "(Consumed/Peaked/Used Total)"))]
    width = _width(table, 10)
    names = f"{_columns(('△Consumed', '△Peaked'), width)}    {'Used Total'.rjust(width)}"
    rows = (f"･ {_row(label, row, width)} |" for label, row in table.items())
    return [f"･ RAM: {names} | Exec time {time}", *rows]
