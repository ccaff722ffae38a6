"""Give memory back without restarting the kernel, and measure time and memory exactly.

In a notebook, start with ``%load_ext reclaim``; ``%reclaim help`` lists the commands.
"""

from __future__ import annotations

from typing import Any

from reclaim._cells import Cell, cells
from reclaim._errors import UsageError
from reclaim._experiment import Experiment
from reclaim._explain.cycles import cycles
from reclaim._explain.diagnose import diagnose
from reclaim._explain.growth import growth
from reclaim._explain.top import top
from reclaim._explain.why import why
from reclaim._measure import GpuUsage, HostUsage, Measurement, measure, status
from reclaim._release import Balance, Freed, free
from reclaim._report import Report

__version__ = "0.1.0"

__all__ = [
    "Balance",
    "Cell",
    "Experiment",
    "Freed",
    "GpuUsage",
    "HostUsage",
    "Measurement",
    "Report",
    "UsageError",
    "cells",
    "cycles",
    "diagnose",
    "free",
    "growth",
    "measure",
    "status",
    "top",
    "why",
]


def load_ipython_extension(shell: Any) -> None:
    """Run by ``%load_ext reclaim``: measures every cell, and adds the ``%reclaim`` magic."""
    from reclaim.notebook import extension

    extension.load(shell)


def unload_ipython_extension(shell: Any) -> None:
    """Run by ``%unload_ext reclaim``. Open experiments stay open."""
    from reclaim.notebook import extension

    extension.unload(shell)
