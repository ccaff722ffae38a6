import os
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any, Generic, NoReturn, TypeAlias, TypeVar

_Key = TypeVar("_Key", str, int)
_Method = TypeVar("_Method", bound=Callable[..., object])

# A result's fields by name. "host" is a dict of fields too, and "gpus" has one for each ordinal.
_Fields: TypeAlias = dict[str, Any]

class Scope:
    """Measures from its creation until it is stopped or dropped. end() stops it and reads it."""

    def read(self) -> _Fields: ...
    def stop(self) -> None: ...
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
    ordinal: int,
    read: Callable[[int], tuple[int | None, ...]],
    source: str = "torch",
    lifetime_peaks: bool = False,
    /,
) -> None:
    """Reports one allocator's counters for the GPU with that CUDA ordinal. Sources are added up.

    `read(ordinal)` gives (live, held, peak live, peak held, bytes ever allocated plus ever freed,
    allocations ever made). All but the first may be None or left off. `lifetime_peaks` promises
    that nobody can reset the peaks. See src/gpu/counters.h.
    """

def declare_gpu(ordinal: int, name: str, capacity: int | None, shares_ram: bool, /) -> None:
    """Describes a device that is neither CUDA's nor HIP's, so that no driver is asked about it."""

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
def span_text(seconds: float, /) -> str: ...
def rate_text(bytes_per_second: float, /) -> str: ...
def parse_size(text: str, /) -> int: ...
def parse_limit(text: str, whole: int, /) -> int:
    """See src/base/size.h. Both raise ValueError. `whole` is 0 where it is unknown."""

class Bindings(Generic[_Key]):
    """What each key of a dict is bound to now. It keeps no large or mutable value alive."""

    def __init__(self, source: dict[_Key, Any], /) -> None: ...
    def compare(self, source: dict[_Key, Any], /) -> tuple[list[_Key], list[_Key], list[_Key]]:
        """The keys added, those rebound, and those whose value only has the same address."""

    def forget(self, key: _Key, /) -> None: ...

def item_addresses(source: dict[Any, Any], /) -> bytes:
    """The id of each key and of its value, as pointers."""

def mended(mend: Callable[[Any], None], method: _Method, /) -> _Method:
    """`method`, followed by `mend(self)` if it raises. It takes no keyword arguments."""

# The guard

NUDGE_SIGNAL: int

def guard_start(limit: int, root: str, thread: int, /) -> None:
    """See src/guard/watch.h. The thread with that native id gets NUDGE_SIGNAL at a breach."""

def guard_stop() -> None: ...
def guard_begin() -> None: ...
def guard_answer(
    decide: Callable[..., tuple[BaseException, bool] | None], number: int, frame: object, /
) -> None:
    """Raises the error that `decide(number, frame)` returns, and if it says so, signals again."""

def guard_forgive() -> None: ...
def guard_look(exact: bool, /) -> _Fields | None: ...
def guard_refusal() -> tuple[int, int, int, _Fields]:
    """How many allocations were refused; the last one's size, what was unfilled, and the state."""

def guard_record_to(fd: int, /) -> None:
    """Keeps the figures in that file's first RECORD_BYTES, as a line of JSON. -1 ends that."""

RECORD_BYTES: int

def gate_python(hooked: bool, /) -> None: ...
def gate_mappings(library: str, hooked: bool, /) -> None: ...
def gate_relief(relief: Callable[[], None], /) -> None:
    """It is called on the main thread, before garbage is collected to make room for an array."""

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

# Files and processes

def claim_file(fd: int, waits: bool, /) -> None:
    """Locks it until this process closes it or dies, or raises OSError. Forks don't inherit it."""

def overwrite_file(fd: int, offset: int, content: bytes, /) -> None: ...
def replace_file(path: os.PathLike[str], content: bytes, /) -> None:
    """In one step that outlasts a crash, and with the old file's permissions. Raises OSError."""

def lead_group() -> None:
    """See src/os/group.h."""

def end_group(leader: int, /) -> None: ...
def process_arguments(pid: int, /) -> str:
    """Each ends with a NUL. OSError if they can't be read."""

# Giving back, and the heap

def trim_heap() -> None: ...
def free_mkl_buffers(library: str, /) -> None:
    """Does nothing unless that library is loaded, and has MKL in it."""

def clear_finished_frame(frame: FrameType, /) -> None:
    """Drops the locals of a function that has returned or raised. Other frames are left alone."""

def find_jemalloc(library_path: str, mallctl_name: str, /) -> object | None:
    """The copy that is linked into a loaded library. See src/foreign/jemalloc.h."""

def purge_jemalloc(jemalloc: object, /) -> bool: ...
def column_buffers(
    arrow_stream: object, jemalloc: object | None, /
) -> list[tuple[int, int, int | None]]:
    """Each buffer's address, its bytes up to the last item, and as rc_jemalloc_block_bytes."""

def dlpack_address(capsule: object, /) -> int: ...
def discard_pages(buffer: Any, /) -> bool:
    """Gives back the buffer's whole pages, whose content is lost. False if the system can't."""

def instances(kind: type, /) -> list[Any]:
    """Those that the collector tracks."""

def instances_among(names: dict[str, Any], kind: type, /) -> dict[str, Any]: ...
def cards() -> list[tuple[str, int | None, int | None, int | None, int | None, int]]:
    """Each GPU's title, capacity, use, our share, our allocators', and its largest other user.

    The allocators' is None on a card where this process has no context.
    """

def card_behind(ordinal: int, /) -> tuple[int | None, int | None]:
    """nvidia-smi's number for a CUDA device, and its use. It needs no context, and makes none."""

# A root, or -1 for native code, and the objects from there on.
_Path: TypeAlias = tuple[int, list[Any]]

class Pages:
    """Which of this process's pages are resident now. Raises OSError where that is not told."""

    @staticmethod
    def are_told() -> bool: ...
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
        describe: Callable[[Any], tuple[list[Any], list[tuple[int, int, int]], bool, bool]],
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

def get_unless_in(functions: tuple[str, ...], getter: object, owner: object, /) -> Any:
    """A descriptor's value, or None while any thread is in a function with one of those names."""

def frame_snapshot(frame: FrameType, /) -> object:
    """The copy of a function's locals that locals() or a debugger has left in it, or None."""

def frame_locals(frame: FrameType, names: tuple[str, ...], /) -> dict[str, Any]: ...
def borrowed_locals(frame: FrameType, /) -> list[str]:
    """Those of a running call that are not in their values' reference counts, from 3.14 on."""

def has_lazy_annotations(function: object, /) -> bool:
    """Whether reading its __annotations__ would evaluate them, from 3.14 on."""

def instance_dict(value: object, /) -> dict[Any, Any]:
    """Its __dict__, past any property or __getattribute__; an empty one if it has none."""

def referent(weak: object, /) -> Any:
    """Of a weak reference or proxy; None if it has been freed."""

def position_of(items: Iterable[Any], wanted: object, /) -> int | None:
    """By identity."""

# The record of cells

# The namespace, the names that the frontend has bound, and from frameworks/: the libraries' types
# with their sorts, the telling private attributes, and what describes an object and a generator.
_View: TypeAlias = tuple[
    dict[str, Any],
    dict[str, Any],
    tuple[tuple[type, int], ...],
    frozenset[str],
    Callable[[Any], tuple[Any, ...]],
    Callable[[Any], bytes],
]

class Timeline:
    """A namespace over time. It keeps no object alive. See src/ext/timeline/record.h."""

    def add(self, view: _View, words: list[str], budget: int, /) -> int:
        """Records the present, and returns its moment."""

    def confirm(self, view: _View, words: list[str], /) -> None: ...
    def recall(
        self, view: _View, moment: int, maybe_assigned: set[str], assigned: set[str], /
    ) -> list[tuple[str, int, Any, list[tuple[Any, int]]]]:
        """For each name that differs: a verdict, its value then, and its generators' states."""

    def add_state(self, state: bytes, earlier: int = ..., /) -> int: ...
    def state(self, number: int, /) -> bytes: ...

# The fields of rc_cell_bar, in src/timeline/cell_chart.h.
_Bar: TypeAlias = tuple[int, int | None, int | None, bool, bool, bool, bytes]

def cell_chart(
    title: str, limit_name: str, limit: int | None, bars: tuple[_Bar, ...], /
) -> str: ...

# Checkpoints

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
    """In one step, which no interrupt, finalizer or other thread can divide.

    Where memory is short the items are moved, which leaves `source` empty, and then it raises.
    """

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

# Logs

# The measured columns. Once for a log, if its GPUs sit idle: an ordinal, its % busy, and the CPU's.
_Lap: TypeAlias = tuple[dict[str, Any], tuple[int, float, float] | None]

class Writer:
    """See src/log/writer.h, and log.h for a `measured` one.

    What is refused raises ValueError, and a file that can't be opened OSError.
    """

    def __init__(
        self, path: str | os.PathLike[str], measured: bool, signature: str | None = None, /
    ) -> None: ...
    @property
    def path(self) -> str: ...
    def row(self, plain_values: dict[str, Any], /) -> tuple[_Lap, str | None]:
        """The text says why the row could not be written yet."""

    def restart(self) -> None: ...
    def close(self) -> str | None:
        """The text says what was lost."""

class Laps:
    """See src/log/lap.h. It measures until it is dropped."""

    def take(self) -> _Lap: ...

def is_measured_column(name: str, /) -> bool: ...
def check_names(plain_values: dict[str, Any], /) -> None:
    """Raises ValueError for one that is not text, or is that of a measured column."""

def is_starved(seconds: float, cpu_percent: float, gpu_busy_percent: float, /) -> bool: ...

class CellReader:
    """Converts a CSV file's cells. `point` decides only those that can be read both ways."""

    saw_point: bool  # a number that needs a decimal point
    saw_comma: bool
    either: str | None  # the first such as "1,234"

    def __init__(self, point: str, parse_json: Callable[[str], Any], /) -> None: ...
    def row(self, names: tuple[str, ...], cells: list[str], /) -> dict[str, Any]: ...
    def add_plain_rows(
        self,
        lines: Iterator[str],
        separator: str,
        blank_row: dict[str, None],
        shapes: set[tuple[type, ...]],
        rows: list[dict[str, Any]],
        /,
    ) -> str:
        """Adds a row for each whole line with no quote and a cell for each key of `blank_row`,
        whose values' types are among `shapes`. Returns the first other line, or "" at the end."""

def unmark_json(parsed: Any, /) -> Any:
    """Undoes what src/log/spell.h does to JSON, in place."""

def cell_is_whole(column: str, cell: str, /) -> bool:
    """See src/log/cell.h."""

# Leak checks

class Rounds:
    """Calls a function in rounds until it is known to leak or not. See src/leak/rounds.h."""

    def __init__(
        self, calls: int, seconds: float, free_host: int | None, free_gpu: int | None, /
    ) -> None: ...
    def repeat(self, function: Callable[[], object], /) -> None:
        """Makes the next round's calls."""

    def read(self, objects: int, gpu_bytes: int, /) -> None:
        """Reads the other gauges. That ends a round, if there were calls, and starts the next."""

    def is_open(self) -> bool: ...
    def is_closing(self) -> bool: ...
    def calls(self) -> int: ...
    def leaks(self) -> list[float]:
        """What a call adds to each rc_gauge, or 0 unless that is a leak."""

    def describe(self) -> str: ...

class Holdings:
    """See src/ext/heap/holdings.h. `labels` name the roots that are no namespace's entries."""

    def __init__(self, heap: Heap, labels: list[str], /) -> None: ...
    def gains(
        self, heap: Heap, labels: list[str], excused: list[Any], least: int, /
    ) -> tuple[
        list[tuple[tuple[int, list[Any]], int, int]],  # each holder's path, RAM and GPU bytes
        list[tuple[type, int]],  # how many more instances each type has
        tuple[int, int],  # the bytes that `excused` gained, which count for no holder
    ]: ...

def gain_text(size: int, /) -> str: ...

# Reports

class Curve:
    """One column of a Track. See src/meter/curve.h."""

    last: float
    low: float
    mean: float
    high: float

    def points(self, most: int, /) -> list[tuple[float, float, float, float]]:
        """Thins the curve for good. Each point's seconds, low, mean and high."""

    def judge(self, limit: int | None, /) -> tuple[str, float, int, int | None]:
        """For a size: the shape, rate, level and seconds left of src/meter/trend.h."""

class Track:
    """The rows of one run, in constant memory. See src/log/stint.h."""

    start_time: float
    seconds: float

    def add(self, row: dict[str, Any], /) -> bool:
        """False: the row belongs to another run."""

    def curves(self) -> dict[str, Curve]:
        """By column, for each that has held a number."""

    def is_jumbled(self) -> bool: ...
