"""Usage: run.py NOTEBOOK. Runs it in a real kernel, and prints each cell with what it shows.

A cell with the tag "interrupt" gets the stop button after some seconds.
"""

import asyncio
import re
import sys
import tempfile
import textwrap
import threading

import nbformat
from nbclient import NotebookClient


def shown(output):
    text = output.get("text") or output.get("data", {}).get("text/plain")
    return re.sub(r"\x1b\[[0-9;]*m", "", text or f"{output.get('ename')}: {output.get('evalue')}")


def plan_interrupt(cell, **_):
    if "interrupt" in cell.metadata.get("tags", ()):
        threading.Timer(8, lambda: asyncio.run(client.km.interrupt_kernel())).start()


def print_cell(cell, **_):
    label = f"In [{cell.execution_count}]: "
    print(label + textwrap.indent(cell.source, " " * len(label)).lstrip())
    for output in cell.outputs:
        print(shown(output).rstrip("\n"))
    print(flush=True)


with tempfile.TemporaryDirectory() as folder:
    client = NotebookClient(
        nbformat.read(sys.argv[1], as_version=4),
        timeout=600,
        resources={"metadata": {"path": folder}},
        on_cell_execute=plan_interrupt,
        on_cell_executed=print_cell,
    )
    client.km = client.create_kernel_manager()
    client.km.transport, client.km.ip = "ipc", f"{folder}/kernel"
    client.execute(cleanup_kc=True)
