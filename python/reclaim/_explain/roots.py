"""Where a walk of the heap starts: names, outputs, the traceback, running calls and modules."""

from __future__ import annotations

import bisect
import sys
from collections.abc import Collection
from dataclasses import dataclass
from types import FrameType, ModuleType
from typing import Any, Literal

from reclaim import _core, _frontend
from reclaim._explain import calls
from reclaim._names import PDB_VARIABLES, is_dunder, is_editors


@dataclass(frozen=True, slots=True)
class Root:
    kind: Literal["name", "output", "traceback", "local", "module", "frontend", "native"]
    label: str  # for a module's global, the module


NATIVE = Root("native", "native code")


def is_library(module: str) -> bool:
    """Whether it is installed, and so not the user's to change."""
    path = _core.instance_dict(sys.modules.get(module)).get("__file__")
    return type(path) is str and ("site-packages" in path or "dist-packages" in path)


class Roots:
    """The arguments of a `Heap`. Our own frames may not hold the user's objects meanwhile, or
    those would seem held by native code; so they are in these lists and nowhere else.
    """

    def __init__(self) -> None:
        self.groups: list[tuple[Any, ...]] = []
        self.namespaces: list[dict[Any, Any]] = []
        self.cut: list[Any] = []
        self.in_frames: list[Any] = []
        self._labels: list[Root] = []
        self._module_names: list[str] = []
        self._module_starts: list[int] = []
        self.aliases: dict[str, str] = {}  # the user's name for each module that has one
        self.named = 0

    def gather(
        self, namespace: dict[str, Any], caller: FrameType | None, without: Collection[str]
    ) -> None:
        """Call `release` even if this fails: CPython may leak `self` when it runs out of memory."""
        stash = _frontend.current().stash(namespace)
        self.cut += namespace, vars(sys), *stash.holders
        self._cut(namespace.get(PDB_VARIABLES))
        foreign = [(Root("frontend", "IPython"), tuple(stash.rest))]
        for name, value in namespace.copy().items():
            if type(name) is not str or is_dunder(name):
                foreign.append((Root("frontend", "globals()"), (value,)))
            elif is_editors(name):
                foreign.append((Root("frontend", "the editor"), (value,)))
            elif name not in stash.names and name not in without:
                self._add(Root("name", name), (value,))
                if issubclass(type(value), ModuleType):
                    self.aliases.setdefault(_core.instance_dict(value).get("__name__", ""), name)
        foreign += self._add_locals(namespace, caller, stash.traceback)
        for number, value in stash.outputs.items():
            self._add(Root("output", f"Out[{number}]"), (value,))
        self._add(Root("traceback", "last traceback"), tuple(stash.traceback))
        self.named = len(self.groups)
        for root, values in foreign:
            self._add(root, values)
        self._add_modules(namespace)

    def _add(self, root: Root, values: tuple[Any, ...]) -> None:
        self._labels.append(root)
        self.groups.append(values)

    def _add_locals(
        self, namespace: dict[str, Any], caller: FrameType | None, traceback: list[Any]
    ) -> list[tuple[Root, tuple[Any, ...]]]:
        """Adds those of the user's functions, and returns those of libraries'.

        Those of a debugger that is looking at the last traceback count as part of `traceback`.
        """
        foreign = []
        for stack in calls.stacks().values():
            debuggers = calls.in_post_mortem(stack.frames)
            for depth, frame in enumerate(stack.frames):
                for name, value in self._variables(frame).items():
                    root = Root("local", f"{stack.label} {frame.f_code.co_name}() local {name}")
                    if frame is caller and name.isidentifier():
                        self._add(Root("name", name), (value,))
                    elif frame.f_globals is namespace:
                        self._add(root, (value,))
                    elif name.isidentifier() and depth < debuggers:
                        traceback.append(value)
                    elif name.isidentifier():
                        foreign.append((root, (value,)))
        return foreign

    def _variables(self, frame: FrameType) -> dict[str, Any]:
        variables, borrowed = calls.locals_of(frame), _core.borrowed_locals(frame)
        self.in_frames += (value for name, value in variables.items() if name not in borrowed)
        self._cut(*calls.passing_holders(frame, variables))
        return variables

    def _cut(self, *holders: object) -> None:
        for holder in holders:
            if holder is not None and not any(holder is known for known in self.cut):
                self.cut.append(holder)

    def _add_modules(self, namespace: dict[str, Any]) -> None:
        seen = {id(namespace)}
        start = len(self.groups)
        for name, module in sys.modules.copy().items():
            names = (
                _core.instance_dict(module) if issubclass(type(module), ModuleType) else namespace
            )
            if id(names) in seen:
                continue
            seen.add(id(names))
            # A copy, so that the count stays true whatever other threads import.
            self.namespaces.append(names.copy())
            if module is sys:
                for key in _frontend.LAST_ERROR:
                    self.namespaces[-1].pop(key, None)
            else:
                self.cut.append(names)
            self._module_names.append(str(name))
            self._module_starts.append(start)
            start += len(self.namespaces[-1])

    def release(self) -> None:
        self.groups.clear()  # a loop would allocate, and this runs when memory is gone too
        self.namespaces.clear()
        self.cut.clear()
        self.in_frames.clear()

    def __getitem__(self, index: int) -> Root:
        if index < len(self._labels):
            return self._labels[index] if index >= 0 else NATIVE
        return Root("module", self._module_names[bisect.bisect(self._module_starts, index) - 1])
