"""What a trial's own process runs. Each trial pays for all that this file imports."""

from __future__ import annotations

import contextlib
import faulthandler
import multiprocessing
import os
import threading
from typing import Any

from reclaim import _core
from reclaim._sweep.attempt import attempt


def _end_with_parent(pipe: Any) -> None:
    with contextlib.suppress(EOFError, OSError):
        pipe.recv()
    _core.end_group(os.getpid())


def _guard(limit: int | None) -> contextlib.AbstractContextManager[object]:
    if limit is None:
        return contextlib.nullcontext()
    from reclaim._survive.guard import guard

    return guard(limit)


def main(pipe: Any, limit: int | None) -> None:
    _core.lead_group()  # all it starts can be ended with it, and Ctrl-C is the parent's business
    multiprocessing.set_start_method(None, force=True)  # or the trial's workers inherit loky's
    faulthandler.enable()
    job = pipe.recv()
    threading.Thread(target=_end_with_parent, args=(pipe,), daemon=True).start()
    with _guard(limit):
        row = attempt(job)
    pipe.send(row)
