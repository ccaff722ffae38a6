"""What the libraries' reducers share."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from reclaim._checkpoint.buffers import Saving

Reduced: TypeAlias = tuple[Any, ...]  # as from __reduce__; a Saving in it loads as the Loading
Reducer: TypeAlias = Callable[[Any, "Saving"], Any]


class Region(NamedTuple):
    """Memory that restored buffers lie in."""

    owner: Any
    address: int
    lend: Callable[[], Any]  # its bytes, as a buffer that keeps the owner alive


Recipe: TypeAlias = tuple[Callable[..., Region], tuple[Any, ...]]


class Claim(enum.IntEnum):
    """How fit a buffer is to allocate its region."""

    NONE = 0
    VIEW = 1
    STORAGE = 2  # PyTorch doesn't tell whether one owns its memory
    OWNER = 3


def with_state(recipe: Reduced, setter: Callable[[Any, Any], None], state: object) -> Reduced:
    """The state comes after the object exists, so it may lead back to the object."""
    return *recipe, state, None, None, setter


def inherits(kind: type, base: type, *methods: str) -> bool:
    """Whether the subclass leaves these methods as they are."""
    return all(getattr(kind, name, None) is getattr(base, name, None) for name in methods)
