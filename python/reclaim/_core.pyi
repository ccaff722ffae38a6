from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, Generic, TypeAlias, TypeVar

from reclaim._core_leaks import *  # noqa: F403
from reclaim._core_log import *  # noqa: F403
from reclaim._core_store import *  # noqa: F403
from reclaim._core_timeline import *  # noqa: F403
from reclaim._core_track import *  # noqa: F403

_Key = TypeVar("_Key", str, int)

# A result's fields by name. "host" is a dict of fields too, and "gpus" has one for each ordinal.
_Fields: TypeAlias = dict[str, Any]

class Scope:
    """Measures from its creation until end(), or until it is dropped."""

    def read(self) -> _Fields: ...
    def end(self) -> _Fields: ...

class Account:
    """See src/meter/account.h."""

    def __init__(self, from_zero: bool, /) -> None: ...
    def mark(self) -> None: ...
    def settle(self) -> _Fields: ...
    def suspend(self) -> None: ...
    def resume(self) -> None: ...

def any_scope_open() -> bool: ...
def is_notable(measurement: object, /) -> bool: ...
def hook_torch(from_the_first: bool, /) -> bool: ...
def unhook_torch() -> None: ...
def report_counters(
    ordinal: int, read: Callable[[int], tuple[int, int, int, int, int | None]], /
) -> None:
    """`read` gives the fields of rc_allocator_counters, in src/gpu/allocator.h."""

class Sheet:
    """See src/text/sheet.h and src/text/reports.h."""

    def title(self, text: str, /) -> None: ...
    def header(self, columns: str, names: tuple[str, ...], /) -> None: ...
    def row(self, *cells: str) -> None: ...
    def note(self, label: str, text: str, /) -> None: ...
    def add_line(self, measurement: object, /) -> None: ...
    def add_measurement(self, measurement: object, /) -> None: ...
    def add_statement(self, statement: object, /) -> None: ...
    def add_standing(self) -> None: ...
    def text(self) -> str: ...
    def html(self) -> str: ...

def size_text(size: int | None, /) -> str: ...
def change_text(change: int | None, /) -> str: ...
def duration_text(seconds: float, /) -> str: ...
def parse_size(text: str, /) -> int: ...
def parse_limit(text: str, whole: int, /) -> int:
    """See src/base/size.h. Both raise ValueError. `whole` is 0 where it is unknown."""

class Bindings(Generic[_Key]):
    """What each key of a dict is bound to now. It keeps no large or mutable value alive."""

    def __init__(self, source: dict[_Key, Any], /) -> None: ...
    def compare(self, source: dict[_Key, Any], /) -> tuple[list[_Key], list[_Key], list[_Key]]:
        """The keys added, those rebound, and those whose value only has the same address."""

    def forget(self, key: _Key, /) -> None: ...

NUDGE_SIGNAL: int

def guard_start(limit: int, root: str, thread: int, /) -> None:
    """See src/guard/watch.h. The thread with that native id gets NUDGE_SIGNAL at a breach."""

def guard_stop() -> None: ...
def guard_begin() -> None: ...
def guard_forgive() -> None: ...
def guard_look(exact: bool, /) -> _Fields | None: ...
def guard_refusal() -> tuple[int, int, _Fields]:
    """How many allocations were refused, and the last one's size and circumstances."""

def guard_record_to(fd: int, /) -> None:
    """Keeps the figures in that file's first RECORD_BYTES, as a line of JSON. -1 ends that."""

RECORD_BYTES: int

def gate_python(hooked: bool, /) -> None: ...
def gate_library(library: str, hooked: bool, /) -> None: ...
def ram_limit(root: str, /) -> tuple[int | None, int | None]:
    """The tightest limit, and how much more can be taken."""

class BatchSearch:
    """See src/guard/batch.h."""

    def __init__(self, maximum: int, multiple_of: int, /) -> None: ...
    def next(self) -> int: ...
    def report(self, size: int, peak: int | None, room: int, traffic: int, /) -> None: ...
    def is_flat(self) -> bool: ...
    def outcome(self) -> str: ...

def trim_heap() -> None: ...
def free_mkl_buffers(library: str, /) -> None:
    """Does nothing unless that library is loaded, and has MKL in it."""

def clear_finished_frame(frame: FrameType, /) -> None:
    """Drops the locals of a function that has returned or raised. Other frames are left alone."""

def any_instance(kind: type, /) -> bool: ...
def instances_among(names: dict[str, Any], kind: type, /) -> dict[str, Any]: ...
def cards() -> list[tuple[str, int | None, int | None, int | None, int, int]]:
    """Each GPU's title, capacity, use, our share, our allocator's, and its largest other user."""

# A root, or -1 for native code, and the objects from there on.
_Path: TypeAlias = tuple[int, list[Any]]

class Pages:
    """Which of this process's pages are resident now. Raises OSError where that is not told."""

    def growth(self) -> int:
        """The bytes on pages that have become resident since."""

class Heap:
    """A snapshot of every object, as a graph. See src/ext/heap/heap.h."""

    def __init__(
        self,
        groups: list[tuple[Any, ...]],  # a root each
        named: int,  # how many of them, from the first on, are the user's
        namespaces: list[dict[Any, Any]],  # a root for each entry; see key()
        cut: list[Any],  # dicts and lists whose references the roots stand for
        in_frames: list[Any],  # an item for each reference from a running frame
        special_types: list[type],  # those to describe, with their subclasses
        # An object's hidden references, its buffers, and whether its native holders are known.
        describe: Callable[[Any], tuple[list[Any], list[tuple[int, int, int]], bool]],
        folding: int,
        earlier: Pages | None,  # bytes on these pages don't count
        most_bytes: int = 0,  # a snapshot that would take more raises MemoryError
        /,
    ) -> None: ...
    def close(self) -> None: ...
    def key(self, root: int, /) -> str | None: ...
    def total(self) -> tuple[int, int]:
        """RAM and GPU bytes, as in all the pairs below."""

    def owners(self, least: int, /) -> list[tuple[list[int], int, int]]:
        """The bytes by owner: garbage, anchored, the crowd, each named root, then large ones."""

    def freed_by(self, objects: list[Any], /) -> tuple[int, int]:
        """What would go if nothing held these objects."""

    def paths(self, target: object, most: int, /) -> list[_Path]: ...
    def shortest_path(self, target: object, /) -> _Path | None: ...
    def trace(self, what: str | type, least: int, root: int = -1, /) -> list[tuple[_Path, int]]:
        """Under each root: the "host" or "gpu" bytes, or a type's instances, and where most are."""

    def census(self, parts: list[type], /) -> list[tuple[type, int, int, int, int]]:
        """For each type and root, the count and the bytes. `parts` count with their holders."""

    def instances(self, kind: type, /) -> list[tuple[Any, int, Any]]:
        """Each live instance, with its root and the object that holds it on the way there."""

    def cycles(self) -> list[tuple[_Path, int, int]]: ...

def frame_locals(frame: FrameType, names: tuple[str, ...], /) -> dict[str, Any]: ...
def instance_dict(value: object, /) -> dict[Any, Any]:
    """Its __dict__, past any property or __getattribute__; an empty one if it has none."""

def referent(weak: object, /) -> Any:
    """Of a weak reference or proxy; None if it has been freed."""

def position_of(items: Iterable[Any], wanted: object, /) -> int | None:
    """By identity."""
