"""One look at the heap, and its paths in words."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from types import FrameType, TracebackType
from typing import Any

from reclaim import _core, _frontend, frameworks
from reclaim._errors import clear_frames, mended_by
from reclaim._explain.calls import locals_of
from reclaim._explain.roots import Root, Roots
from reclaim._explain.spelling import Step, is_identifier, join, next_step, type_name
from reclaim.frameworks.adapter import Inspector

MIB = 1 << 20
FOLD_NOTHING, FOLD_LEAVES, FOLD_ALL = range(3)  # rc_folding, in src/ext/heap/heap.h

_TURN_SECONDS = 1.0
_MOST_OBJECTS = 200  # in a path that is spelt in full
_ENDS = 6  # the objects shown at each end of a longer one

Path = tuple[int, list[Any]]  # a root, and the objects from it on


@dataclass(frozen=True, slots=True)
class Baseline:
    """What was in memory at some moment, by address alone."""

    pages: _core.Pages | None
    blocks: dict[str, Any] = field(default_factory=dict)  # each adapter's own record


def take_baseline() -> Baseline:
    blocks = frameworks.take_baselines()
    try:
        return Baseline(_core.Pages(), blocks)
    except (OSError, MemoryError):
        return Baseline(None, blocks)


class Survey:
    """Use it in a `with` block, and let no object that it hands out outlive the block.

    With `since`, only memory that is newer than that counts. `held` is a list of our own, whose
    references to its items are not to count. Nor are the names in `without`. A snapshot that would
    take more than `most_bytes` raises MemoryError.
    """

    heap: _core.Heap
    roots: Roots

    def __init__(
        self,
        namespace: dict[str, Any],
        folding: int,
        *,
        caller: FrameType | None = None,
        since: Baseline | None = None,
        held: list[Any] | None = None,
        without: Collection[str] = (),
        most_bytes: int = 0,
    ) -> None:
        self._namespace, self._folding, self._caller = namespace, folding, caller
        self._since, self._held, self._without = since, held or [], without
        self._most_bytes = most_bytes
        self._exit = contextlib.ExitStack()
        self._is_open = self._collecting = False
        self._interval: float | None = None
        self.inspectors: list[Inspector] = []

    def __enter__(self) -> Survey:
        try:
            self._walk()
        except BaseException as error:
            self._close()
            clear_frames(error)
            raise
        return self

    def _close(self) -> None:
        self._caller = None
        try:  # not left to the stack, whose own work needs memory
            if self._is_open:
                self.heap.close()
            self._exit.close()
        finally:
            if self._interval is not None:
                sys.setswitchinterval(self._interval)
            if self._collecting:
                gc.enable()

    @mended_by(_close)
    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._close()
        if error is not None:  # or our frames would hold the user's objects, after a Ctrl-C
            clear_frames(error)

    def _walk(self) -> None:
        if gc.isenabled():  # a collection would change what is being looked at
            self._collecting = True
            gc.disable()
        if sys.getswitchinterval() < _TURN_SECONDS:  # and so would other threads
            self._interval = sys.getswitchinterval()
            sys.setswitchinterval(_TURN_SECONDS)
        self.inspectors = frameworks.inspectors(self._since.blocks if self._since else {})
        for inspector in self.inspectors:
            self._exit.enter_context(inspector.looking())
        special = [kind for inspector in self.inspectors for kind in inspector.types()]
        roots = self.roots = Roots()
        try:
            roots.gather(self._namespace, self._caller, self._without)
            roots.cut.append(self._held)
            roots.cut += (table for each in self.inspectors for table in each.weak_tables())
            self.heap = _core.Heap(
                roots.groups,
                roots.named,
                roots.namespaces,
                roots.cut,
                roots.in_frames,
                special,
                self._describe,
                self._folding,
                self._since.pages if self._since else None,
                self._most_bytes,
            )
            self._is_open = True
        finally:
            roots.release()

    def _describe(self, value: Any) -> tuple[list[Any], list[tuple[int, int, int]], bool, bool]:
        references: list[Any] = []
        buffers: list[tuple[int, int, int]] = []
        for inspector in self.inspectors:
            references += [target for _, target in inspector.links(value)]
            buffers += inspector.buffers(value)
        excused = any(inspector.excuses(value) for inspector in self.inspectors)
        unseen = any(inspector.is_held_unseen(value) for inspector in self.inspectors)
        return references, buffers, excused, unseen

    def label(self, root: int) -> str:
        """A root as a person would name it."""
        known = self.roots[root]
        return f"{known.label}.{self.heap.key(root)}" if known.kind == "module" else known.label

    def _global(self, module: str, key: object) -> str:
        """A module's global, by the names that the user has."""
        aliases, rest = self.roots.aliases, ""
        package = module
        while package and package not in aliases:
            package, _, last = package.rpartition(".")
            rest = f".{last}{rest}"
        system = aliases.get("sys", "__import__('sys')")
        base = aliases[package] + rest if package else f"{system}.modules[{module!r}]"
        return f"{base}.{key}" if is_identifier(key) else f"vars({base})[{key!r}]"

    def _start(self, root: int, objects: list[Any]) -> tuple[str, int]:
        """The expression for the first object worth naming, and that object's index."""
        known: Root = self.roots[root]
        if known.kind == "module":
            return self._global(known.label, self.heap.key(root)), 0
        if known.kind == "traceback":
            for at in reversed(range(min(len(objects), _MOST_OBJECTS))):
                variables = locals_of(objects[at]) if type(objects[at]) is FrameType else {}
                # The frame may have a copy of its locals in between.
                for ahead, value in enumerate(objects[at + 1 : at + 3], at + 1):
                    for name in (name for name in variables if variables[name] is value):
                        return f"{known.label}: {objects[at].f_code.co_name}() local {name}", ahead
        if known.kind in ("traceback", "native", "frontend") and objects:
            return f"{known.label}: <{type_name(type(objects[0]))}>", 0
        plain = known.kind != "name" or is_identifier(known.label)
        return known.label if plain else f"globals()[{known.label!r}]", 0

    def steps(self, objects: list[Any], at: int = 0) -> Iterator[tuple[Step, int]]:
        """Each step from objects[at] on, with the index of the object that it leads to."""
        while at < len(objects) - 1:
            if len(objects) > _MOST_OBJECTS and _ENDS <= at < len(objects) - 1 - _ENDS:
                skipped, at = len(objects) - 1 - _ENDS - at, len(objects) - 1 - _ENDS
                yield Step(f" … {skipped:,} more links … "), at
            step, at = next_step(objects, at, self.inspectors)
            yield step, at

    def parts(self, path: Path, brief: bool = False) -> tuple[str, list[tuple[Step, int]], int]:
        """A path's beginning, its steps, and the index of the object that it begins with.

        A `brief` one stops at the outside of a model, a tensor or a DataFrame.
        """
        base, first = self._start(*path)
        steps = []
        for step, at in self.steps(path[1], first):
            if brief and (step.inner or step.suffix == ".__dict__"):
                break
            steps.append((step, at))
        return base, steps, first

    def spell(self, path: Path, brief: bool = False) -> str:
        base, steps, _ = self.parts(path, brief)
        return join(base, [step for step, _ in steps])

    def spell_holder(self, objects: list[Any]) -> str:
        """The longest path that leads towards the first and the last of these objects alike."""
        first, last = (self.heap.shortest_path(objects[at]) for at in (0, -1))
        if first is None or last is None:
            return ""
        shared = 0
        while first[0] == last[0] and shared < min(len(first[1]), len(last[1])):
            if first[1][shared] is not last[1][shared]:
                break
            shared += 1
        path = first[1][:shared] if shared else first[1]
        return self.spell((first[0], path), brief=True)


def callers_namespace(caller: FrameType) -> dict[str, Any]:
    return _frontend.current().namespace(caller)
