"""A test runner or a notebook keeps what a call prints, logs and warns of. That is not its leak."""

from __future__ import annotations

import contextlib
import io
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def _cut_back(file: Any) -> Callable[[], None]:
    end = file.tell()

    def cut() -> None:
        if not file.closed and file.tell() > end:
            file.truncate(file.seek(end))

    return cut


@contextlib.contextmanager
def unrecorded(call: Callable[[], object]) -> Iterator[Callable[[], None]]:
    """Gives a function that makes the call, and then drops what was recorded of it."""
    with contextlib.ExitStack() as stack:
        droppers = [stack.enter_context(warnings.catch_warnings(record=True)).clear]
        handler: Any
        for handler in logging.getLogger().handlers:
            if type(handler).__name__ == "LogCaptureHandler":  # pytest's
                stack.callback(vars(handler).update, records=handler.records, stream=handler.stream)
                handler.reset()
                droppers.append(handler.reset)
        for name in ("stdout", "stderr"):
            stream = getattr(sys, name)
            if type(stream).__module__ == "_pytest.capture":
                droppers.append(_cut_back(stream.buffer))
            elif "IPython" in sys.modules:
                stack.callback(setattr, sys, name, stream)
                setattr(sys, name, _Nowhere())

        def quiet_call() -> None:
            __tracebackhide__ = True
            call()
            for drop in droppers:
                drop()

        yield quiet_call
