"""Tests' peaks, and the file that they are kept in. docs/formats.md describes the format."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import NamedTuple

from reclaim._errors import UsageError
from reclaim._measure import Measurement

_FORMAT, _VERSION = "reclaim-baseline", 1


class Peaks(NamedTuple):
    host_peak_bytes: int | None
    gpu_peak_bytes: int | None  # on the device where it was highest

    @classmethod
    def of(cls, used: Measurement, less_kept: bool = False) -> Peaks:
        host = used.host.peak
        if host and less_kept:
            host -= max(0, used.host.delta or 0)
        gpus = (gpu.peak - max(0, gpu.delta) * less_kept for gpu in used.gpus.values())
        return cls(host, max(gpus, default=0))


def _entry(path: Path, name: str, entry: object) -> Peaks:
    if isinstance(entry, dict) and all(field in entry for field in Peaks._fields):
        sizes = [entry[field] for field in Peaks._fields]
        if all(n is None or (type(n) in (int, float) and 0 <= n < 2**63) for n in sizes):
            return Peaks(*(None if n is None else int(n) for n in sizes))
    raise UsageError(f"in {path}, {name} needs {' and '.join(Peaks._fields)}, as numbers.")


def read(path: Path) -> dict[str, Peaks]:
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise UsageError(f"there is no {path}. Record it with --reclaim-save.") from None
    except (OSError, ValueError, RecursionError) as problem:
        raise UsageError(f"can't read {path} as a baseline: {problem}.") from None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise UsageError(f"{path} is not a baseline that --reclaim-save wrote.")
    if content.get("version") != _VERSION:
        cure = "upgrade reclaim, or record it again"
        raise UsageError(f"{path} has version {content.get('version')!r}, not {_VERSION}: {cure}.")
    if not isinstance(content.get("tests"), dict):
        raise UsageError(f'{path} has no "tests".')
    return {name: _entry(path, name, entry) for name, entry in content["tests"].items()}


def write(path: Path, tests: dict[str, Peaks]) -> None:
    """A test to a line. The file is replaced in one step."""
    lines = ",\n".join(
        f"    {json.dumps(name, ensure_ascii=False)}: {json.dumps(tests[name]._asdict())}"
        for name in sorted(tests)
    )
    head = f'  "format": "{_FORMAT}",\n  "version": {_VERSION},'
    text = f'{{\n{head}\n  "tests": {{\n{lines}\n  }}\n}}\n'
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
