"""What a checkpoint restores beside the names: imports, sources, settings and random generators."""

from __future__ import annotations

import contextlib
import importlib
import linecache
import os
import re
import sys
import types
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

from reclaim import _core, frameworks
from reclaim.frameworks.pickling import pytorch

# The folders of a Python's own library and packages, which another version must not import from.
_INSTALLED = re.compile(r"(site|dist)-packages|[/\\](python3\.?\d+(\.zip)?|lib-dynload|DLLs|Lib)$")


class State(NamedTuple):
    """All that running code can change."""

    random: dict[str, Any]
    torch: dict[str, Any] | None


class Setting(NamedTuple):
    """As stored."""

    path: list[str]
    modules: list[str]
    sources: dict[str, list[str]]  # the lines of cells, for tracebacks and inspect
    state: State


def read_state() -> State:
    return State(frameworks.random_states(), pytorch.settings() if "torch" in sys.modules else None)


def set_state(state: State) -> None:
    if state.torch and "torch" in sys.modules:
        pytorch.apply_settings(state.torch)
    frameworks.set_random_states(state.random)


def _submodules(values: Iterable[Any]) -> list[str]:
    """After `import a.b` the name is `a`, and importing that alone may not load `a.b`."""
    modules = (value for value in values if issubclass(type(value), types.ModuleType))
    prefixes = tuple(f"{_core.instance_dict(module).get('__name__')}." for module in modules)
    return [
        name
        for name in sorted(name for name in list(sys.modules) if type(name) is str)
        if name.startswith(prefixes) and "._" not in name and not name.startswith("reclaim.")
    ]


def capture(values: Iterable[Any], files: Iterable[str], state: State) -> Setting:
    lines = {file: linecache.getlines(file) for file in sorted(files) if not os.path.exists(file)}
    libraries = [module for module in state.random if module != "random"]
    return Setting(list(sys.path), libraries + _submodules(values), lines, state)


def prepare(setting: Setting, same_python: bool) -> None:
    """Before the names load. A module that a name really needs will fail again then."""
    path = [entry for entry in setting.path if same_python or not _INSTALLED.search(str(entry))]
    sys.path += [entry for entry in path if entry not in sys.path and os.path.exists(entry)]
    importlib.invalidate_caches()
    with warnings.catch_warnings(action="ignore"):  # the user has seen them once
        for module in setting.modules:
            with contextlib.suppress(Exception):
                importlib.import_module(module)
    for file, lines in setting.sources.items():
        linecache.cache.setdefault(file, (sum(map(len, lines)), None, lines, file))
