"""Which of a namespace's names belong to an experiment."""

from __future__ import annotations

import collections
import importlib.util
import sys
from collections.abc import Collection, Iterator
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from reclaim import _bytecode, _core
from reclaim._core import Bindings
from reclaim._frontend import Mark

_ABSENT = object()

_COMPILERS = (
    *("__compiled_fn_", "__resume_at_", "__builtins_dict_", "__import_"),
    *("__gen_rand_values_", "___unnamed_scope_"),
)
PDB_VARIABLES = "__pdb_convenience_variables"  # from Python 3.12 on
_EDITORS = (
    *("_VSCODE_", "__VSCODE_", "_VSCode_", "__vsc_", "_rwho_ls", "__jupyter_exec_background__"),
    "__DW_",  # its Data Wrangler
)
# What we import, and what IPython does to print a traceback.
_TOOLS_PACKAGES = {
    *("reclaim", "cloudpickle", "xxhash"),
    *("asttokens", "executing", "pure_eval", "pygments", "stack_data"),
}


def is_editors(name: str) -> bool:
    """VS Code binds these in requests of its own. Some stay, for its later requests to use."""
    return name.startswith(_EDITORS)


def is_tools(name: str) -> bool:
    """An editor's, pdb's, or torch.compile's, whose compiled code fails without its globals."""
    return name.startswith(_COMPILERS) or is_editors(name) or name == PDB_VARIABLES


def is_dunder(name: str) -> bool:
    return len(name) > 4 and name.startswith("__") and name.endswith("__")


def delete(namespace: dict[str, Any], name: str) -> None:
    annotations = namespace.get("__annotations__")
    if type(annotations) is dict:  # `x: Data = ...` would keep the class
        annotations.pop(name, None)
    namespace.pop(name, None)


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
    return _core.instance_dict(module)  # not vars(), which would make a lazy module load itself


def _outermost(module: str, among: set[str]) -> str:
    while (parent := module.rpartition(".")[0]) in among:
        module = parent
    return module


def _is_users_import(module: str) -> bool:
    package = module.partition(".")[0]
    is_a_tools = package.startswith("_") or package in _TOOLS_PACKAGES
    return not is_a_tools and package not in sys.stdlib_module_names


class Names:
    """A namespace as an experiment found it. It keeps none of the values alive."""

    def __init__(self, namespace: dict[str, Any], caller: FrameType, mark: Mark) -> None:
        self.namespace = namespace
        self._mark = mark
        self._bindings = Bindings(namespace)
        self._modules = Bindings(sys.modules)
        self._restored: Bindings[str] = Bindings({})  # as the last restore left them
        self._rebound_by_user: set[str] = set()  # before a restore
        frame = _top_level(namespace, caller)
        self._opening = (frame.f_code, frame.f_lasti) if frame else None

    def forget(self, name: str) -> None:
        """Makes an older name count as new from now on, once another experiment deleted it."""
        self._bindings.forget(name)

    def _users(self, names: list[str]) -> list[str]:
        return [
            name
            for name in names
            if isinstance(name, str)
            and not (is_dunder(name) or is_tools(name) or self._mark.manages(name))
        ]

    def added(self) -> list[str]:
        """The names that the user has bound since, other than by importing."""
        names = self._users(self._bindings.compare(self.namespace)[0])
        imported = self.imported(names)
        return [name for name in names if name not in imported and not self._is_library(name)]

    def rebound(self) -> list[str]:
        """The older names that have been bound again."""
        _, changed, unsure = self._bindings.compare(self.namespace)
        # An object that was freed often leaves its address to the next, so the code decides.
        assigned = set(self._assigned()) if unsure else set()
        names = self._users(changed + [name for name in unsure if name in assigned])
        return sorted(name for name in names if not self._is_imported_again(name))

    def _is_imported_again(self, name: str) -> bool:
        """A library keeps its objects alive, so for them the same address is the same object."""
        alone = {name: self.namespace.get(name)}
        return bool(self._bindings.compare(alone)[2]) and self._is_library(name)

    def before_restore(self) -> None:
        rebound = self.rebound()
        self._rebound_by_user |= set(rebound).difference(self.restored(rebound))

    def after_restore(self) -> None:
        self._restored = Bindings(self.namespace)

    def restored(self, rebound: list[str]) -> list[str]:
        """Those of the rebound names that only a restore has bound."""
        added, changed, _ = self._restored.compare(self.namespace)
        by_user = {*added, *changed, *self._rebound_by_user}
        return [name for name in rebound if name not in by_user]

    def packages_loaded(self) -> list[str]:
        """The packages, or parts of older ones, that were imported since; most modules first."""
        new = {str(name) for name in self._modules.compare(sys.modules)[0]}
        counts = collections.Counter(_outermost(name, new) for name in sorted(new))
        return [name for name, _ in counts.most_common() if _is_users_import(name)]

    def _is_library(self, name: str) -> bool:
        """Whether it is a module, or a module's class or function under its own name."""
        value: Any = self.namespace.get(name)
        if issubclass(type(value), ModuleType):
            return True
        if issubclass(type(value), type):
            module = _core.instance_dict(value).get("__module__")
        else:
            is_function = type(value) is FunctionType or type(value) is BuiltinFunctionType
            module = value.__module__ if is_function else None
        home = _module_globals(module, None) if type(module) is str else {}
        return home is not self.namespace and home.get(name, _ABSENT) is value

    def _codes(self, word: str) -> list[CodeType]:
        codes = [code for code, _ in self._mark.cells(word)]
        return [*codes, self._opening[0]] if self._opening else codes

    def imported(self, names: Collection[str]) -> set[str]:
        """Those of the names that a `from` import has bound."""
        sure, unsure = set[str](), set[str]()
        for code in self._codes("import") if names else ():
            for module, attribute, name in _bytecode.from_imports(code):
                source = _module_globals(module, self.namespace.get("__package__"))
                if name != "*":
                    same = source.get(attribute, _ABSENT) is self.namespace.get(name)
                    (sure if same else unsure).add(name)
                else:
                    public = (key for key in names if not key.startswith("_"))
                    sure |= {
                        key for key in public if source.get(key, _ABSENT) is self.namespace.get(key)
                    }
        # The module may have been reloaded, or compute its attributes; or the import failed.
        unsure = unsure.intersection(names) - sure
        for code in self._codes("") if unsure else ():
            unsure.difference_update(_bytecode.possible_assignments(code))
        return sure.intersection(names) | unsure

    def delete(self, name: str) -> None:
        delete(self.namespace, name)

    def used_by(self, names: Collection[str]) -> set[str]:
        """The names that these functions, or the classes of these objects, refer to."""
        used: set[str] = set()
        for value in map(self.namespace.get, names):
            kind = value if issubclass(type(value), type) else type(value)
            members = _core.instance_dict(kind)
            if members.get("__module__") == self.namespace.get("__name__"):
                used.add(vars(type)["__name__"].__get__(kind))
            for member in (value, *members.values()):
                if type(member) is FunctionType and member.__globals__ is self.namespace:
                    used.update(_bytecode.globals_used(member.__code__))
        return used

    def _assigned(self) -> Iterator[str]:
        for code, whole in self._mark.cells(""):
            if whole:
                yield from _bytecode.assignments(code)
        frame = _top_level(self.namespace, sys._getframe())
        if self._opening and frame:
            opening: CodeType = self._opening[0]
            if frame.f_code is opening:
                yield from _bytecode.assignments(opening, self._opening[1], frame.f_lasti)
