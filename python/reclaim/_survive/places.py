"""Where the guard's small files go."""

from __future__ import annotations

import contextlib
import os


def state_folder() -> str:
    """$RECLAIM_DIR, or the user's own folder for state. It is made if it can be."""
    usual = os.environ.get("LOCALAPPDATA") if os.name == "nt" else None
    base = os.environ.get("XDG_STATE_HOME") or usual or os.path.expanduser("~/.local/state")
    folder = os.path.abspath(os.environ.get("RECLAIM_DIR") or os.path.join(base, "reclaim"))
    with contextlib.suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder
