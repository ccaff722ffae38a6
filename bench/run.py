"""Usage: run.py [NAME ...]. Runs the benchmarks, each beside its peers, and prints their tables."""

import importlib
import os
import platform
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/python"))  # for the kernel harness

NAMES = [
    "fixed_costs",
    "overhead",
    "heap",
    "surviving",
    "rollback",
    "checkpoints",
    "logs",
    "trials",
    "command",
]

unknown = set(sys.argv[1:]) - set(NAMES)
if unknown:
    sys.exit(f"There is no benchmark {unknown.pop()!r}. These are: {', '.join(NAMES)}.")
print(f"{platform.machine()}, {os.cpu_count()} CPUs, Python {platform.python_version()}")
for name in sys.argv[1:] or NAMES:
    importlib.import_module(name).main()
