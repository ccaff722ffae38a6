"""The libraries that hold memory of their own, one adapter each."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Container
from typing import Any

from reclaim import _core
from reclaim._errors import contained
from reclaim.frameworks.adapter import Adapter, Inspector
from reclaim.frameworks.arrow import Arrow
from reclaim.frameworks.cupy import CuPy
from reclaim.frameworks.jax import Jax
from reclaim.frameworks.keras import Keras
from reclaim.frameworks.matplotlib import Matplotlib
from reclaim.frameworks.numpy import NumPy
from reclaim.frameworks.polars import Polars
from reclaim.frameworks.pytorch import PyTorch
from reclaim.frameworks.pytorch.mps import Mps
from reclaim.frameworks.tensorflow import TensorFlow

# Keras comes before its backends, whose memory it lets go of.
_KINDS = Keras, PyTorch, Mps, CuPy, Jax, TensorFlow, NumPy, Arrow, Polars, Matplotlib
_ADAPTERS = {kind.module: kind() for kind in _KINDS}
_COUNTING = [a for a in _ADAPTERS.values() if type(a).report_counters != Adapter.report_counters]
_gated: set[str] | None = None  # the libraries that the guard has hooked; None while it is off


def awake() -> list[Adapter]:
    return [adapter for name, adapter in _ADAPTERS.items() if sys.modules.get(name)]


class _ImportWatcher:
    """Lets an adapter hook a library that is first imported inside a scope, before it allocates.

    It is told of each of the library's submodules, and leaves finding them to the other finders.
    """

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        adapter = _ADAPTERS.get(name.partition(".")[0])
        if adapter and adapter.library:
            with contained(f"hook {adapter.title}'s allocator"):
                adapter.hook()
                if _gated is not None:
                    _gate(adapter, _gated)


def _watch_imports() -> None:
    if _ImportWatcher not in sys.meta_path:
        sys.meta_path.insert(0, _ImportWatcher)


def _gate(adapter: Adapter, done: set[str]) -> None:
    if adapter.module in done:
        return
    if library := adapter.host_allocator():
        _core.gate_library(library, _gated is not None)
    elif library := adapter.host_mapper():
        _core.gate_mappings(library, _gated is not None)
    if library:
        done.add(adapter.module)


def gate_allocators(wanted: bool) -> None:
    """Lets the guard refuse allocations. Calling it again mends what a profiler has undone."""
    global _gated
    if not wanted and _gated is None:
        return
    done: set[str] = set()
    _gated = done if wanted else None
    _core.gate_python(wanted)
    for adapter in awake():
        _gate(adapter, done)
    if wanted:
        _watch_imports()


def report_counters() -> None:
    """Brings the core up to date. It comes just before each reading of a scope."""
    _watch_imports()
    for adapter in _COUNTING:
        if adapter.module in sys.modules and adapter.library:
            try:  # entering `contained` would cost as much as the two calls
                adapter.hook()
                adapter.report_counters()
            except Exception:
                with contained(f"read {adapter.title}'s memory counters"):
                    raise


def unhook() -> None:
    """Removes every hook, unless a scope still needs them. The next scope puts them back."""
    if _core.any_scope_open():
        return
    if _ImportWatcher in sys.meta_path and _gated is None:
        sys.meta_path.remove(_ImportWatcher)
    for adapter in awake():
        adapter.unhook()


def empty_caches() -> None:
    for adapter in awake():
        with contained(f"empty {adapter.title}'s caches"):
            adapter.empty_caches()


def empty_host_caches() -> None:
    for adapter in awake():
        with contained(f"empty {adapter.title}'s caches"):
            adapter.empty_host_caches()


def kept_memory(host_is_short: bool) -> list[str]:
    """What the libraries can't give back, each with its cure."""
    notes: list[str] = []
    for adapter in awake():
        with contained(f"read {adapter.title}'s memory counters"):
            notes += adapter.kept_memory(host_is_short)
    return notes


def mark_compilations() -> dict[str, Any]:
    marks = {}
    for adapter in awake():
        with contained(f"list {adapter.title}'s compilations"):
            marks[adapter.module] = adapter.mark_compilations()
    return marks


def drop_compilations(marks: dict[str, Any], namespace: dict[str, Any]) -> None:
    for adapter in awake():
        with contained(f"drop {adapter.title}'s compilations"):
            adapter.drop_compilations(marks.get(adapter.module), namespace)


def take_baselines() -> dict[str, Any]:
    baselines = {}
    for adapter in awake():
        with contained(f"list {adapter.title}'s buffers"):
            baselines[adapter.module] = adapter.take_baseline()
    return baselines


def inspectors(baselines: dict[str, Any]) -> list[Inspector]:
    found = []
    for adapter in awake():
        with contained(f"look into {adapter.title}'s objects"):
            found.append(adapter.inspector(baselines.get(adapter.module)))
    return [inspector for inspector in found if inspector]


def seed(value: int) -> None:
    import random

    random.seed(value)
    with contextlib.suppress(ImportError):
        import numpy  # noqa: F401  (so that one imported inside the experiment is seeded too)
    for adapter in awake():
        with contained(f"seed {adapter.title}"):
            adapter.seed(value)


def random_states(but: Container[str] = ()) -> dict[str, Any]:
    """The global generators of Python and of each loaded library, by module, as plain data."""
    import random

    states: dict[str, Any] = {} if "random" in but else {"random": random.getstate()}
    for adapter in awake():
        if adapter.module not in but:
            with contained(f"read {adapter.title}'s random state"):
                states[adapter.module] = adapter.random_state()
    return {module: state for module, state in states.items() if state is not None}


def lost_random_states() -> list[str]:
    """The libraries that have a global generator which random_states() leaves out."""
    titles = []
    for adapter in awake():
        with contained(f"read {adapter.title}'s random state"):
            titles += [adapter.title] if adapter.loses_random_state() else []
    return titles


def unseen_changes() -> list[str]:
    kinds = []
    for adapter in awake():
        with contained(f"look into {adapter.title}'s objects"):
            kinds.append(adapter.unseen_changes())
    return [kind for kind in kinds if kind]


def set_random_states(states: dict[str, Any]) -> None:
    """Those of libraries that are not loaded are passed over."""
    import random

    random.setstate(states["random"])
    for adapter in awake():
        if adapter.module in states:
            adapter.set_random_state(states[adapter.module])
