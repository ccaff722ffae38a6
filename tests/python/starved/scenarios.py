"""Runs a scenario with one allocation after another failing, each time in a fork.

    python scenarios.py SCENARIO HEAP ROUNDS

HEAP is "python", or the library that famine.c was built into. Where there are more allocations than
ROUNDS, that many fail, evenly spread. It prints how many rounds raised an error, and of how many
allocations.
"""

import ctypes
import faulthandler
import gc
import linecache
import os
import random
import re
import shutil
import sys
import traceback

import reclaim
from reclaim import _core
from reclaim._back import journal

BURST = 40  # allocations in a row; if all went on failing, CPython would never finish unwinding
REFUSED = object()


class CHeap:
    errors = (MemoryError,)
    excuses = None

    def __init__(self, path):
        library = ctypes.CDLL(path)
        library.famine_enter.restype = ctypes.c_bool
        assert library.famine_enter(os.path.basename(_core.__file__).encode())
        self.calls, self.start, self.stop = (
            ctypes.c_long.in_dll(library, f"famine_{name}") for name in ("count", "start", "stop")
        )

    def starve(self, start, stop):
        self.calls.value, self.start.value, self.stop.value = 0, start, stop

    def feed(self):
        self.stop.value = 0

    def count(self, action):
        self.starve(0, 0)
        return action(), self.calls.value


class PythonHeap:
    errors = (Exception,)  # CPython and its library turn some failures into other errors

    @staticmethod
    def excuses(crash):
        """CPython 3.11 crashes in `iter(a_dict.items())` if it can't allocate the first pair."""
        place = re.search(r'File "(.+)", line (\d+)', crash)
        line = linecache.getline(place[1], int(place[2])) if place else ""
        return "Segmentation fault" in crash and re.search(r"\bfor .+ in .+\.items\(\)", line)

    def __init__(self):
        import _testcapi

        self.starve, self.feed = _testcapi.set_nomemory, _testcapi.remove_mem_hooks

    def count(self, action):
        """By how many more it takes to reach one that is doomed."""
        numbers = list(range(100_000, 0, -1))
        self.starve(len(numbers), len(numbers) + 1)
        result = action()
        for number in numbers:
            try:
                object()
            except MemoryError:
                return result, number
        raise AssertionError("it takes too many allocations")


def notebook(*cells):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    for cell in ("%load_ext reclaim", *cells):
        shell.run_cell(cell, store_history=True).raise_error()
    return shell


def script(source):
    namespace = {"__name__": "__main__", "reclaim": reclaim}
    exec(source, namespace)
    return namespace


# Each scenario gives an action, and a check of its result, or of REFUSED.

HOLDINGS = """
import collections, mmap
shared = [b'x' * (2 << 20)]
one, other = {'a': shared}, collections.deque([shared, set(range(9000))])
untouched = mmap.mmap(-1, 64 << 20)
del shared
"""


def looking(source, figures):
    namespace = script(HOLDINGS)
    code = compile(source, "cell", "eval")
    eval(code, namespace)

    def check(result):
        expected = figures(eval(code, namespace))
        assert len(expected) >= 2, expected
        assert result is REFUSED or figures(result) == expected, (figures(result), expected)

    return lambda: eval(code, namespace), check


def top():
    def figures(rows):
        return {
            row.name: row.host
            for row in rows
            if row.names[:1] in [("one",), ("other",), ("untouched",)]
        }

    return looking("reclaim.top(50)", figures)


def why():
    return looking("reclaim.why(one['a'])", lambda rows: sorted(row.path for row in rows))


VALUES = "{'n': 10**30, 'text': 'é' * 9, 'q': collections.deque([1.5]), 'set': {(1, 2)}}"
BEFORE = f"import collections, random; small = {VALUES}; kept = [1]; dice = random.Random(1)"
AFTER = "small = 0; moved = [kept]; del kept; later = 1; dice.random();"


def assert_went_back(namespace, result):
    assert not result.stale, result.reasons
    assert namespace["small"] == eval(VALUES, namespace) and namespace["kept"] == [1]
    assert namespace["dice"].random() == random.Random(1).random()
    assert not {"later", "moved"} & set(namespace)


def record():
    """A moment that fails spoils none before it."""
    namespace = notebook(BEFORE).user_ns
    exec(AFTER, namespace)

    def check(result):
        assert_went_back(namespace, reclaim.rollback(2))

    return lambda: journal.active.take_state(["small", "dice"], 0), check


def rollback():
    namespace = notebook(BEFORE, AFTER).user_ns
    go_back = sys.modules[reclaim.rollback.__module__].go_back

    def check(result):
        assert_went_back(namespace, go_back(2, False) if result is REFUSED else result)

    return lambda: go_back(2, False), check


OLD, NEW = ({"a": [n, "text"], "b": bytearray([n]) * 5000} for n in (1, 2))


def checkpoints(source):
    namespace = script(f"globals().update({OLD!r}); reclaim.checkpoint('c'); reclaim.restore('c')")
    namespace.update(NEW, later=1)
    shutil.copytree(".reclaim", "pristine")
    code = compile(source, "cell", "eval")

    def values():
        return {name: namespace.get(name) for name in OLD}

    return namespace, values, lambda: eval(code, namespace)


def save():
    namespace, values, action = checkpoints("reclaim.checkpoint('c')")

    def check(result):
        assert values() == NEW
        exec("a = b = None; reclaim.restore('c')", namespace)
        assert values() == NEW or (result is REFUSED and values() == OLD), result
        if values() == NEW:
            shutil.copytree("pristine", ".reclaim", dirs_exist_ok=True)

    return action, check


def restore():
    namespace, values, action = checkpoints("reclaim.restore('c')")

    def check(result):
        unchanged = values() == NEW and "later" in namespace
        assert values() == OLD or (result is REFUSED and unchanged), values()

    return action, check


def in_fork(body, excuses=None):
    """What `body` returns, which is a number; 0 after a crash that is excused."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            faulthandler.enable(writer)
            os.write(writer, b"%d" % body())
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        answer = pipe.read()
    if os.waitpid(pid, 0)[1] != 0:
        assert excuses and excuses(answer), f"it crashed\n{answer}"
        return 0
    assert answer, "the check failed"
    return int(answer)


def main(scenario, heap_name, rounds):
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    heap = PythonHeap() if heap_name == "python" else CHeap(heap_name)
    action, check = globals()[scenario]()
    interval = sys.getswitchinterval()
    gc.collect()

    def count():
        result, allocations = heap.count(action)
        heap.feed()
        check(result)
        return allocations

    def attempt(start, stop):
        try:
            heap.starve(start, stop)
            result = action()
            heap.feed()
        except BaseException as error:
            heap.feed()
            assert isinstance(error, heap.errors) or "out of memory" in str(error)
            result = REFUSED
        assert gc.isenabled() and sys.getswitchinterval() == interval
        check(result)
        return result is REFUSED

    total, refusals, failures = in_fork(count), 0, 0
    for turn, start in enumerate(range(0, total, -(-total // int(rounds)))):
        stop = start + (BURST if turn % 4 == 3 else 1)
        try:
            refusals += in_fork(lambda: attempt(start, stop), heap.excuses)  # noqa: B023
        except AssertionError as error:
            print(f"allocations {start} to {stop - 1} of {total}: {error}", file=sys.stderr)
            failures += 1
    print(refusals, "of", total, file=sys.__stdout__)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
