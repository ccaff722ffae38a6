"""Give memory back without restarting the kernel, and measure time and memory exactly.

In a notebook, start with ``%load_ext reclaim``; ``%reclaim help`` lists the commands.

PYTEST_DONT_REWRITE: the package is a pytest plugin too, and may be imported before pytest starts.
"""

from __future__ import annotations

import importlib

__version__ = "0.1.0"

# Each module is imported when one of its names is first used.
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


def _load(name: str) -> object:
    if name == "callbacks":
        return importlib.import_module("reclaim.callbacks")
    if name not in _HOMES:
        raise AttributeError(f"module 'reclaim' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"reclaim.{_HOMES[name]}"), name)
    return value


TYPE_CHECKING = False  # as typing's, which takes milliseconds to import
if TYPE_CHECKING:
    from reclaim import callbacks as callbacks
    from reclaim._back.export import Export as Export
    from reclaim._back.export import export as export
    from reclaim._back.rollback import Rollback as Rollback
    from reclaim._back.rollback import rollback as rollback
    from reclaim._cells import Cell as Cell
    from reclaim._cells import cells as cells
    from reclaim._checkpoint.folder import CheckpointError as CheckpointError
    from reclaim._checkpoint.manage import checkpoints as checkpoints
    from reclaim._checkpoint.manage import delete_checkpoint as delete_checkpoint
    from reclaim._checkpoint.restore import Restored as Restored
    from reclaim._checkpoint.restore import restore as restore
    from reclaim._checkpoint.save import Saved as Saved
    from reclaim._checkpoint.save import checkpoint as checkpoint
    from reclaim._errors import UsageError as UsageError
    from reclaim._experiment import Experiment as Experiment
    from reclaim._explain.cycles import cycles as cycles
    from reclaim._explain.diagnose import diagnose as diagnose
    from reclaim._explain.growth import growth as growth
    from reclaim._explain.top import top as top
    from reclaim._explain.why import why as why
    from reclaim._logs.experiments import experiments as experiments
    from reclaim._logs.log import Log as Log
    from reclaim._logs.plot import plot as plot
    from reclaim._logs.read import read as read
    from reclaim._logs.record import Record as Record
    from reclaim._measure import GpuUsage as GpuUsage
    from reclaim._measure import HostUsage as HostUsage
    from reclaim._measure import Measurement as Measurement
    from reclaim._measure import measure as measure
    from reclaim._measure import status as status
    from reclaim._oom import is_oom as is_oom
    from reclaim._release import Balance as Balance
    from reclaim._release import Freed as Freed
    from reclaim._release import free as free
    from reclaim._report import Report as Report
    from reclaim._survive.fit import Fit as Fit
    from reclaim._survive.fit import fit_batch_size as fit_batch_size
    from reclaim._survive.guard import MemoryLimitError as MemoryLimitError
    from reclaim._survive.guard import guard as guard
    from reclaim._survive.retry import retry_on_oom as retry_on_oom
    from reclaim._sweep.sweep import sweep as sweep
    from reclaim._sweep.trials import Trial as Trial
    from reclaim._sweep.trials import Trials as Trials
    from reclaim._testing.asserts import assert_no_cycles as assert_no_cycles
    from reclaim._testing.asserts import assert_no_leaks as assert_no_leaks
else:
    __getattr__ = _load  # a type checker that saw this would accept any name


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
