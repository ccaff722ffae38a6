"""Usage: interrupted_session.py SEED COUNT. Plays a notebook COUNT times, with one Ctrl-C in each.

It lands where Python would take a real one, at a call or a return from C, and always in reclaim's
own code. The person runs the interrupted cell again, and must then find everything in order.
"""

import contextlib
import gc
import io
import os
import random
import sys
import traceback
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import reclaim

MIB = 1 << 20
OURS = str(Path(reclaim.__file__).parent)
CELLS = [
    "%reclaim begin first",
    "made, score = bytearray(b'x') * (8 << 20), 7",
    "%reclaim keep score",
    "%reclaim top",
    "%reclaim end first",
    "exp = reclaim.Experiment('second', seed=1)",
    "inner = [older]; exp.log(loss=1.5)",
    "exp.finish();",
    "with reclaim.measure() as m: pass",
    "with reclaim.guard('4G'): pass",
    "%reclaim checkpoint saved",
    "rate = 0.2",
    "%reclaim restore saved",
    "rate = 0.3; extra = 1",
    "%reclaim rollback {restored}",
    "%reclaim",
]


class Interrupter:
    """A place counts once in a cell, so that loops don't take all the turns."""

    def __init__(self, moment):
        self.moment, self.seen, self.place, self.passed = moment, 0, None, set()

    def __call__(self, frame, event, argument):
        spot = frame.f_code, frame.f_lasti
        is_ours = frame.f_code.co_filename.startswith(OURS)
        if event in ("call", "c_return") and is_ours and spot not in self.passed:
            self.passed.add(spot)
            self.seen += 1
            if self.seen == self.moment:
                self.place = "".join(traceback.format_stack(frame, limit=4))
                raise KeyboardInterrupt


def play(shell, interrupter):
    def run(cell):
        shell.run_cell(cell, store_history=True).raise_error()
        return shell.execution_count - 1

    run("%load_ext reclaim\nimport reclaim\nolder, rate = [1, 2, 3], 0.1")
    restored = None
    for cell in CELLS:
        cell, was_hit = cell.format(restored=restored), interrupter.place
        interrupter.passed.clear()
        sys.setprofile(interrupter)
        with contextlib.suppress(KeyboardInterrupt):
            shell.run_cell(cell, store_history=True)
        sys.setprofile(None)
        if interrupter.place and not was_hit:
            shell.run_cell(cell, store_history=True)  # an error may say that it is done already
        if "restore" in cell:
            restored = run("pass")

    names = shell.user_ns
    assert (names["older"], names["score"], names["rate"]) == ([1, 2, 3], 7, 0.1)
    assert not {"made", "inner", "extra"} & set(names)
    assert gc.isenabled()
    number = run("len(bytearray(b'x') * (40 << 20));")
    last = reclaim.cells()[-1]
    assert last.number == number and abs(last.host.peak - 40 * MIB) < 3 * MIB + last.host.tolerance
    assert isinstance(shell.run_cell("b'x' * (1 << 40)").error_in_exec, MemoryError)
    assert 4 << 30 != reclaim._survive.guard.setting() != "off"
    assert not reclaim._runs.open_runs


def play_in_a_fork(shell, moment):
    """Returns whether all was in order."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    os.environ["RECLAIM_DIR"] += f"-{moment}"
    interrupter, shown = Interrupter(moment), io.StringIO()
    try:
        with contextlib.redirect_stdout(shown), contextlib.redirect_stderr(shown):
            play(shell, interrupter)
        assert interrupter.place or moment > interrupter.seen
        assert "reclaim: could not" not in shown.getvalue()
    except BaseException:
        print(f"moment {moment}:\n{interrupter.place}{traceback.format_exc(limit=-1)}", flush=True)
        print(*(line for line in shown.getvalue().splitlines() if "reclaim: " in line), flush=True)
        os._exit(1)
    os._exit(0)


def main(seed, count):
    os.environ["RECLAIM_DIR"] = "store"
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_cell("%xmode Minimal")
    for _ in range(2):  # the first time, modules are imported
        counter = Interrupter(0)
        with contextlib.redirect_stdout(io.StringIO()):
            play(shell, counter)
            shell.run_cell("%unload_ext reclaim\n%reset -f", store_history=True)
    moments = random.Random(seed).sample(range(1, counter.seen), count)
    failed = [moment for moment in sorted(moments) if not play_in_a_fork(shell, moment)]
    print(f"{count - len(failed)} of {count} in order, from {counter.seen} moments")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
