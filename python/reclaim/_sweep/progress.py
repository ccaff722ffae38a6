"""A sweep's progress bar."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator

from reclaim._errors import contained


@contextlib.contextmanager
def progress_bar(title: str, done: int, total: int) -> Iterator[Callable[[int, str], None]]:
    """Gives a function that shows how many are done, and how they went."""
    try:
        with warnings.catch_warnings(action="ignore"):  # that a notebook lacks widgets
            from tqdm.auto import tqdm
    except ImportError:
        bar = None
    else:
        bar = tqdm(desc=title, initial=done, total=total, unit="trial", miniters=1)

    def show(count: int, summary: str) -> None:
        with contained("show the progress"):
            if bar is None:
                hint = "  (for a bar: pip install tqdm)" * (count == done + 1)
                print(f"{title}: {count}/{total}, {summary}{hint}", file=sys.stderr)
            else:
                bar.set_postfix_str(summary, refresh=False)
                bar.update(count - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
