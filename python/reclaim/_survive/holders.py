"""Naming what holds memory at a moment when little of it is left."""

from __future__ import annotations

import collections
import contextlib
import re
import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any

from reclaim import _core, _frontend
from reclaim._explain.calls import locals_of
from reclaim._explain.roots import is_library
from reclaim._explain.survey import FOLD_ALL, MIB, Survey

_MOST_BYTES = 80 * MIB  # that a look at the heap may take
_RESERVE_BYTES = 64 * MIB
_LEAST_ITEMS = 1000
_OLDER_WEIGHT = 0.25
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True, slots=True)
class Held:
    names: tuple[str, ...]
    kinds: frozenset[str]  # of roots, as in _explain/roots.py
    host: int
    gpu: int


def _length(value: Any) -> int:
    """Of a built-in container, without calling the user's code; else 0."""
    for kind in (list, dict, set, collections.deque):
        if issubclass(type(value), kind):
            return kind.__len__(value)
    return 0


class CellStart:
    """The names as a cell began. They tell what it has made from what it has only read."""

    def __init__(self, namespace: dict[str, Any], source: str) -> None:
        self._addresses = _core.item_addresses(namespace)
        words = filter(namespace.__contains__, set(_WORD.findall(source)))
        self._lengths = {name: _length(namespace.get(name)) for name in words}

    def made(self, namespace: dict[str, Any]) -> set[str]:
        """The names that were bound since, and the containers that have doubled."""
        addresses = memoryview(self._addresses).cast("P")
        items = set(zip(addresses[::2], addresses[1::2], strict=True))
        bound = (n for n, value in namespace.copy().items() if (id(n), id(value)) not in items)
        longer = (n for n, old in self._lengths.items() if _length(namespace.get(n)) > 2 * old)
        return {*bound, *longer}


cell_start: CellStart | None = None  # the notebook sets it


def spare_bytes() -> int:
    """How much of the machine's own RAM a look may take."""
    available = _core.ram_limit("")[1]
    return (
        _MOST_BYTES if available is None else max(0, min(_MOST_BYTES, available - _RESERVE_BYTES))
    )


def _budget() -> int:
    return max(1, spare_bytes())


def _users_frames(frames: list[FrameType]) -> list[FrameType]:
    """Of `frames`, which go from the innermost outwards."""
    modules = ((frame, str(frame.f_globals.get("__name__"))) for frame in frames)
    return [
        frame
        for frame, module in modules
        if "site-packages" not in frame.f_code.co_filename
        and not is_library(module)
        and module.partition(".")[0] not in ("reclaim", *sys.stdlib_module_names)
    ]


def survey(namespace: dict[str, Any], held: list[Any]) -> list[Held]:
    """Those that hold 1 MiB. Empty if finding out would take more memory than can be spared."""
    found = []
    try:
        with Survey(namespace, FOLD_ALL, held=held, most_bytes=_budget()) as heap:
            for roots, host, gpu in heap.heap.owners(MIB)[3:]:
                if host + gpu >= MIB:
                    kinds = frozenset(heap.roots[root].kind for root in roots)
                    found.append(Held(tuple(heap.label(root) for root in roots), kinds, host, gpu))
    except MemoryError:
        return []
    return found


def _longest(frames: list[FrameType], older: set[str]) -> str:
    """The longest container that the running code names, which costs nothing to find."""
    lengths: dict[str, int] = {}
    for frame in frames:
        used = {name: frame.f_globals.get(name) for name in frame.f_code.co_names}
        variables = {name: used[name] for name in used.keys() - older} | locals_of(frame)
        lengths |= {name: _length(value) for name, value in variables.items()}
    name, length = max(lengths.items(), key=lambda item: item[1], default=("", 0))
    return f"`{name}` has {length:,} items" if length >= _LEAST_ITEMS else ""


def _reached(namespace: dict[str, Any], caller: FrameType, least: int) -> dict[str, int]:
    """The RAM under each root. Not what deleting it frees: running code holds its operands too."""
    with (
        contextlib.suppress(MemoryError),
        Survey(namespace, FOLD_ALL, caller=caller, most_bytes=_budget()) as look,
    ):
        return {
            look.label(root): size
            for (root, _), size in look.heap.trace("host", least)
            if look.roots[root].kind in ("name", "local", "module", "traceback")
        }
    return {}


def what_grew(frames: list[FrameType], grown: int) -> tuple[str, str | None]:
    """A clause on the holder that best accounts for that much, and its name if it is to go."""
    frames = _users_frames(frames)
    if not frames or grown < MIB:
        return "", None
    namespace = _frontend.current().namespace(frames[0])
    sizes = _reached(namespace, frames[0], grown // 8 + 1)
    mentioned = {name for frame in frames for name in frame.f_code.co_names}
    made = cell_start.made(namespace) if cell_start else set()
    # An older name of the right size is more often what the cell reads than what it fills.
    older = namespace.keys() - (made if cell_start else mentioned) - locals_of(frames[0]).keys()

    def likeness(name: str) -> float:
        share = min(sizes[name], grown) / max(sizes[name], grown)
        return share * (_OLDER_WEIGHT if name in older else 1)

    best = max(sizes, key=likeness, default=None)
    if best is None or likeness(best) < 1 / 8:
        return _longest(frames, older), None
    can_go = best in made and namespace.get("__name__") == "__main__"  # not in an import
    is_new = can_go and best not in locals_of(frames[0]) and likeness(best) > 0.5
    name = f"`{best}`" if " " not in best else best
    if cell_start and best in older:
        name += ", which is older,"
    return f"{name} holds {_core.size_text(sizes[best])}", best if is_new else None
