"""Which of a namespace's names belong to an experiment."""

from __future__ import annotations

import collections
import importlib.util
import sys
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from reclaim import _bytecode
from reclaim._core import Bindings
from reclaim._frontend import Mark

_ABSENT = object()


def _is_dunder(name: str) -> bool:
    return len(name) > 4 and name.startswith("__") and name.endswith("__")


def _top_level(namespace: dict[str, Any], frame: FrameType | None) -> FrameType | None:
    """The nearest frame that is running the namespace's own statements."""
    while frame and (frame.f_globals is not namespace or _bytecode.in_function(frame)):
        frame = frame.f_back
    return frame


def _module_globals(name: str, package: object) -> dict[str, Any]:
    if name.startswith("."):
        try:
            name = importlib.util.resolve_name(name, str(package or ""))
        except ImportError:
            return {}
    module = sys.modules.get(name)
    # Not vars(), which would make a lazy module load itself.
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else {}


class Names:
    """A namespace as an experiment found it. It keeps none of the values alive."""

    def __init__(self, namespace: dict[str, Any], caller: FrameType, mark: Mark) -> None:
        self.namespace = namespace
        self._mark = mark
        self._bindings = Bindings(namespace)
        self._modules = Bindings(sys.modules)
        frame = _top_level(namespace, caller)
        self._opening = (frame.f_code, frame.f_lasti) if frame else None

    def forget(self, name: str) -> None:
        """Makes an older name count as new from now on, once another experiment deleted it."""
        self._bindings.forget(name)

    def _users(self, names: list[str]) -> list[str]:
        return [
            name
            for name in names
            if isinstance(name, str) and not _is_dunder(name) and not self._mark.manages(name)
        ]

    def added(self) -> list[str]:
        """The names that the user has bound since, other than by importing."""
        names = self._users(self._bindings.compare(self.namespace)[0])
        imported = set(self._imported()) if names else set()
        return [name for name in names if name not in imported and not self._is_library(name)]

    def rebound(self) -> list[str]:
        """The older names that have been bound again."""
        _, changed, unsure = self._bindings.compare(self.namespace)
        # An object that was freed often leaves its address to the next, so the code decides.
        assigned = set(self._assigned()) if unsure else set()
        return sorted(self._users(changed + [name for name in unsure if name in assigned]))

    def packages_loaded(self) -> list[str]:
        """The packages outside the standard library that loaded modules since, most first."""
        packages = (str(name).partition(".")[0] for name in self._modules.compare(sys.modules)[0])
        return [
            package
            for package, _ in collections.Counter(packages).most_common()
            if package not in sys.stdlib_module_names and not package.startswith(("_", "reclaim"))
        ]

    def _is_library(self, name: str) -> bool:
        """Whether it is a module, or a module's class or function under its own name."""
        value = self.namespace.get(name)
        if issubclass(type(value), ModuleType):
            return True
        if type(value) not in (type, FunctionType):
            return False
        home = _module_globals(str(getattr(value, "__module__", "")), None)
        return home is not self.namespace and home.get(name) is value

    def _imported(self) -> Iterator[str]:
        codes = [code for code, _ in self._mark.cells("import")]
        for code in codes + ([self._opening[0]] if self._opening else []):
            for module, attribute, name in _bytecode.from_imports(code):
                source = _module_globals(module, self.namespace.get("__package__"))
                pairs = [(key, key) for key in list(source)] if name == "*" else [(attribute, name)]
                for key, bound in pairs:
                    # A module may compute its attributes, and then there is nothing to compare.
                    if key not in source or source[key] is self.namespace.get(bound, _ABSENT):
                        yield bound

    def _assigned(self) -> Iterator[str]:
        for code, whole in self._mark.cells(""):
            if whole:
                yield from _bytecode.assignments(code)
        frame = _top_level(self.namespace, sys._getframe())
        if self._opening and frame:
            opening: CodeType = self._opening[0]
            if frame.f_code is opening:
                yield from _bytecode.assignments(opening, self._opening[1], frame.f_lasti)
