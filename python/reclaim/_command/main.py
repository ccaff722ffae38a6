"""Arguments and exit statuses."""

from __future__ import annotations

import argparse
import io
import os
import shutil
import signal
import sys
import traceback
from pathlib import Path
from typing import NoReturn

from reclaim._errors import UsageError
from reclaim._results import message

_BAD_INPUT = 2


def _report(words: list[str]) -> int:
    from reclaim._command.report import report

    about = "Summarises logs, merges the ranks of a job, and writes one HTML page with plots."
    parser = argparse.ArgumentParser("reclaim report", description=about)
    parser.add_argument("logs", nargs="+", metavar="LOG", help="{rank} in a name means every rank")
    parser.add_argument("-o", "--output", metavar="FILE.html", help="default: the first log's name")
    given = parser.parse_intermixed_args(words)
    report(given.logs, given.output)
    return 0


def _compare(words: list[str]) -> int:
    from reclaim._command.compare import compare

    about = "Exits 1 if the RAM or GPU peak grew past the tolerance, and 2 if that can't be told."
    parser = argparse.ArgumentParser("reclaim compare", description=about)
    parser.add_argument("old", metavar="OLD.json", help="a summary from reclaim run --summary")
    parser.add_argument("new", metavar="NEW.json")
    parser.add_argument("--tolerance", default="10%", help="a share or a size (default: 10%%)")
    given = parser.parse_args(words)
    return compare(given.old, given.new, given.tolerance)


def _executable() -> str:
    """In a checkout it is built beside the package, and pip puts it among the scripts."""
    import sysconfig

    schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
    folders = [str(Path(__file__).parents[1] / "bin")]
    folders += [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    name = "reclaim.exe" if os.name == "nt" else "reclaim"
    for folder in folders:  # given a bare name, Windows would try the working folder first
        if found := shutil.which(os.path.join(folder, name)):
            return found
    raise UsageError("the reclaim executable is missing: only report and compare work without it.")


def _hand_over(words: list[str]) -> NoReturn:
    command = [_executable(), *words]
    if sys.platform == "win32":  # where execv() would end this process at once
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # the command gets its own
        status = subprocess.call(command)
        sys.exit(status - (status >> 31 << 32))  # it takes 32 bits, with a sign
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Python ignores it, and a command would inherit
    os.execv(command[0], command)


def main(words: list[str]) -> int:
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    command = {"report": _report, "compare": _compare}.get(words[0] if words else "")
    try:
        return command(words[1:]) if command else _hand_over(words)
    except UsageError as error:
        print(message(f"reclaim: {error}"), file=sys.stderr)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception:  # Python's own status, 1, would tell CI that a peak grew
        traceback.print_exc()
    return _BAD_INPUT
