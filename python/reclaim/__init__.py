"""Give memory back without restarting the kernel, and measure time and memory exactly.

In a notebook, start with ``%load_ext reclaim``; ``%reclaim help`` lists the commands.

PYTEST_DONT_REWRITE: the package is a pytest plugin too, and may be imported before pytest starts.
"""

from __future__ import annotations

import importlib

__version__ = "0.1.0"

# Each module is imported when one of its names is first used. __init__.pyi has them too.
_NAMES = {
    "_back.export": ("Export", "export"),
    "_back.rollback": ("Rollback", "rollback"),
    "_cells": ("Cell", "cells"),
    "_checkpoint.folder": ("CheckpointError",),
    "_checkpoint.manage": ("checkpoints", "delete_checkpoint"),
    "_checkpoint.restore": ("Restored", "restore"),
    "_checkpoint.save": ("Saved", "checkpoint"),
    "_errors": ("UsageError",),
    "_experiment": ("Experiment",),
    "_explain.cycles": ("cycles",),
    "_explain.diagnose": ("diagnose",),
    "_explain.growth": ("growth",),
    "_explain.top": ("top",),
    "_explain.why": ("why",),
    "_logs.experiments": ("experiments",),
    "_logs.log": ("Log",),
    "_logs.plot": ("plot",),
    "_logs.read": ("read",),
    "_logs.record": ("Record",),
    "_measure": ("GpuUsage", "HostUsage", "Measurement", "measure", "status"),
    "_oom": ("is_oom",),
    "_release": ("Balance", "Freed", "free"),
    "_report": ("Report",),
    "_survive.fit": ("Fit", "fit_batch_size"),
    "_survive.guard": ("MemoryLimitError", "guard"),
    "_survive.retry": ("retry_on_oom",),
    "_sweep.sweep": ("sweep",),
    "_sweep.trials": ("Trial", "Trials"),
    "_testing.asserts": ("assert_no_cycles", "assert_no_leaks"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name == "callbacks":
        return importlib.import_module("reclaim.callbacks")
    if name not in _HOMES:
        raise AttributeError(f"module 'reclaim' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"reclaim.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "callbacks"]


def load_ipython_extension(shell: object) -> None:
    """Run by ``%load_ext reclaim``: measures and guards every cell, and adds ``%reclaim``."""
    from reclaim.notebook import extension

    extension.load(shell)


def unload_ipython_extension(shell: object) -> None:
    """Run by ``%unload_ext reclaim``. Open experiments stay open."""
    from reclaim.notebook import extension

    extension.unload(shell)
