from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

_Value = TypeVar("_Value")

class StoreError(Exception):
    """Its arguments are the cause, and an errno or 0."""

class Store:
    """See src/store/. It has one checkpoint open at a time, from create() or open() to end()."""

    def __init__(
        self,
        folder: bytes,
        digest: Callable[[memoryview], bytes],
        advance: Callable[[int], None],
        pause: Callable[[], None],
        /,
    ) -> None: ...
    def names(self) -> list[str]: ...
    def remove(self, name: bytes, /) -> None: ...
    def sweep(self, asked: bool, /) -> int: ...
    def end(self) -> None: ...
    def create(self, name: bytes, /) -> None: ...
    def write(self, data: Any, /) -> None: ...
    def cut(self) -> int: ...
    def rewind(self) -> None: ...
    def commit(self, about: str, /) -> int: ...
    def open(self, name: bytes, /) -> tuple[str, int]:
        """The line about it, and the length of its stream."""

    def seek(self, position: int, /) -> None: ...
    def read(self, count: int, /) -> bytes: ...
    def readinto(self, target: Any, /) -> int: ...
    def readline(self) -> NoReturn: ...
    def verify(self, count: int, /) -> None: ...

def persistent_id(
    known: tuple[Any, ...], add_buffer: Callable[[Any], int], /
) -> Callable[[Any], int | None]:
    """For a pickler. It gives -1, -2 and so on for the known objects, and passes `add_buffer` the
    bytes and bytearrays that are large or have views.
    """

def replace_items(target: dict[Any, Any], source: dict[Any, Any], /) -> None:
    """In one step, which no interrupt, finalizer or other thread can divide."""

def call_watched(
    watcher: Callable[[str, tuple[Any, ...]], None], function: Callable[[], _Value], /
) -> _Value:
    """Meanwhile `watcher` hears this thread's audit events about files, and may raise."""

def find_regions(extents: list[Any], /) -> tuple[list[tuple[int, int]], list[tuple[int, int, int]]]:
    """See src/store/regions.h. An extent is its address, size, claim, and two things more.

    It gives each extent's region and offset, and each region's address, size, and owner or -1.
    """

def address_of(buffer: Any, /) -> int: ...
def memory_at(address: int, size: int, /) -> memoryview:
    """The caller keeps that memory alive."""
