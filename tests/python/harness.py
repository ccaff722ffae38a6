"""A real Jupyter kernel and a plain Python process, to test in."""

import ast
import importlib.util
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

MIB = 1 << 20
ROOT = Path(__file__).parents[2]
TIMEOUT = 180
# For a set-up that most of its tests can use without PyTorch. The others are then skipped.
IMPORT_TORCH = "import torch; from torch import nn" if importlib.util.find_spec("torch") else "pass"
SHOWS_SAVED_TENSORS = "hasattr(torch._C._autograd.SavedTensor, 'data')"  # 2.9 doesn't


@dataclass
class Reply:
    text: str = ""  # all that a person would read
    html: str = ""
    error: str | None = None
    number: int | None = None
    kinds: list = field(default_factory=list)  # the MIME types of what was displayed


class Kernel:
    def __init__(self, folder, env=None):
        by_file = {} if os.name == "nt" else {"transport": "ipc", "ip": str(folder / "k")}
        self.manager = KernelManager(**by_file)
        self.manager._kernel_spec = KernelSpec(
            argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        )
        own = {"IPYTHONDIR": str(folder / "ipython"), "XDG_STATE_HOME": str(folder / "state")}
        env = {**os.environ, **own, **(env or {})}
        env.pop("PYTEST_CURRENT_TEST", None)  # ipykernel behaves differently under it
        self.manager.start_kernel(cwd=folder, env=env)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(TIMEOUT)
        self.process = psutil.Process(self.manager.provisioner.pid)

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, code, *, fails=False, interrupt_at=None, typed=(), **options):
        """Runs a cell, interrupting it if it prints `interrupt_at`. `typed` answers input()."""
        reply, typed = Reply(), list(typed)

        def take(message):
            content = message["content"]
            data = content.get("data", {})
            reply.kinds += data
            reply.html += data.get("text/html", "")
            reply.text += content.get("text", "") + "\n".join(content.get("traceback", []))
            reply.text += data["text/plain"] + "\n" if "text/plain" in data else ""
            if interrupt_at and interrupt_at in content.get("text", ""):
                self.manager.interrupt_kernel()

        content = self.client.execute_interactive(
            textwrap.dedent(code).strip(),
            output_hook=take,
            stdin_hook=lambda request: self.client.input(typed.pop(0)),
            allow_stdin=True,
            stop_on_error=False,
            timeout=TIMEOUT,
            **options,
        )["content"]
        reply.text = re.sub(r"\x1b\[[0-9;]*m", "", reply.text)
        reply.error, reply.number = content.get("ename"), content.get("execution_count")
        assert (reply.error is not None) == fails, reply.text
        assert "reclaim: could not" not in reply.text or "fault" in reply.text, reply.text
        return reply

    def cells(self, *cells):
        """Runs each; one that starts with "#!" must raise. Returns the last reply."""
        return [self.run(cell, fails=cell.lstrip().startswith("#!")) for cell in cells][-1]

    def __getitem__(self, expression):
        """The value of an expression, without running a cell or leaving an output."""
        reply = self.client.execute_interactive(
            "", silent=True, user_expressions={"x": f"repr(({expression}))"}, timeout=TIMEOUT
        )
        answer = reply["content"]["user_expressions"]["x"]
        assert answer["status"] == "ok", f"{answer['ename']}: {answer['evalue']}"
        return ast.literal_eval(ast.literal_eval(answer["data"]["text/plain"]))

    def has(self, *names):
        return [name for name in names if self[f"{name!r} in globals()"]]

    def resident(self):
        """From outside, and from the page tables: not the counter that reclaim reads."""
        if sys.platform != "linux":
            return self.process.memory_info().rss
        text = Path(f"/proc/{self.process.pid}/smaps_rollup").read_text()
        return int(re.search(r"^Rss: +(\d+)", text, re.M)[1]) * 1024

    def reset(self):
        """Back to an empty notebook, for tests that share a kernel."""
        self.run("import reclaim._runs as r\nfor run in r.open_runs[::-1]: run.cancel()")
        self.cells("%reset -f", "%reclaim cells auto", "%reclaim")


def python(code, env=None, cwd=None):
    """Runs a script, which must succeed and print nothing to standard error. Returns its output."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stderr and "reclaim: " not in done.stderr, done.stderr
    return done.stdout
