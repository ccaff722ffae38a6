"""Keeps IPython's last traceback from holding the locals of the calls that failed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, Self, TypeVar

from reclaim import _frontend
from reclaim._errors import clear_frames

__all__ = ["ipython_tb_clear_frames", "ipython_tb_clear_frames_ctx", "is_in_ipython"]

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


def is_in_ipython() -> bool:
    """Whether this process runs an IPython shell, as a notebook's kernel does."""
    return hasattr(_frontend.current(), "shell")


def ipython_tb_clear_frames(func: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Under IPython, frees the function's locals when it raises. `%debug` then finds none."""

    @functools.wraps(func)
    def clearing(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Value:
        try:
            return func(*args, **kwargs)
        except BaseException as error:
            if is_in_ipython():
                del args, kwargs  # this frame is in the traceback too
                clear_frames(error)
            raise

    return clearing


class ipython_tb_clear_frames_ctx:
    """Frees the locals of the calls that an exception in its block has ended."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            clear_frames(error)
