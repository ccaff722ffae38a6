"""The cells that have run, as a tree in which each rollback starts a branch. notebook/ fills it."""

from __future__ import annotations

import ast
import itertools
import sys
import threading
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from types import FrameType
from typing import Any

from reclaim import _bytecode, _core, _runs
from reclaim._errors import UsageError
from reclaim.frameworks import generators, values
from reclaim.frameworks.matplotlib import Figures

# For looking into the values that a cell doesn't mention, in the steps of src/timeline/digest.h:
# enough for 10,000 small ones, and a few percent of the cell's own time on top.
_STEPS = 150_000
_STEPS_PER_SECOND = 2_000_000

Position = tuple[int, int]  # a line and a column


@dataclass(slots=True)
class State:
    """How things stood after a cell."""

    moment: int
    random: dict[generators.Key, int]  # numbers of the timeline's states
    runs: tuple[_runs.Run, ...]
    figures: Figures


@dataclass(slots=True, eq=False)
class Step:
    """A cell, or with no number, what a rollback or the panel did."""

    number: int | None
    source: str
    python: str  # as IPython translated it
    parent: Step | None = None
    error: str | None = None
    start: Position | None = None  # of a rollback in it, which undid what came before
    stale: tuple[str, ...] = ()
    state: State | None = None  # None for a cell that ran while the extension was not loaded


def parse(python: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the user has seen them once
            return ast.parse(python)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class Journal:
    def __init__(self, namespace: dict[str, Any], hidden: dict[str, Any]) -> None:
        self.namespace, self.hidden = namespace, hidden
        self.steps: list[Step] = []  # in the order of time
        self.head: Step | None = None
        self.running: dict[int, Step] = {}  # by thread: subshells' cells overlap
        self.timeline = _core.Timeline()
        self.lock = threading.RLock()
        self.on_cell: Callable[[], None] | None = None  # the panel's
        self._last: State | None = None
        self._prints: dict[str, object] = {}  # of the random generators, as in that state

    def translate(self, source: str) -> str:
        """A cell with its magics as Python."""
        raise NotImplementedError

    def bare_python(self, source: str) -> str:
        """The Python that a cell runs, inside any magic that only wraps it."""
        raise NotImplementedError

    def drop_outputs(self, but: Collection[int | None]) -> None:
        raise NotImplementedError

    def view(self) -> Any:
        """For one call of the timeline."""
        libraries = values.sorts(), values.TELLING_ATTRIBUTES, values.describe_once()
        return self.namespace, self.hidden, *libraries, generators.read

    def take_state(self, words: list[str], seconds: float) -> State:
        prints = generators.fingerprints()
        unused = [module for module, each in self._prints.items() if prints.get(module) == each]
        drawn = generators.read_globals(but=unused)
        moment = self.timeline.add(self.view(), words, _STEPS + int(seconds * _STEPS_PER_SECOND))
        state = State(moment, {}, tuple(_runs.open_runs), Figures())
        last = self._last or state
        state.random = dict(last.random)  # so that all cells share its keys
        for key, packed in drawn.items():
            earlier = [state.random[key]] if key in state.random else []
            state.random[key] = self.timeline.add_state(packed, *earlier)
        if state.random == last.random:
            state.random = last.random
        if vars(state.figures) == vars(last.figures):
            state.figures = last.figures
        self._last, self._prints = state, prints
        return state

    def forget_states(self) -> None:
        """Keeps only the sources."""
        self.timeline, self._last, self._prints = _core.Timeline(), None, {}
        for step in self.steps:
            step.state = None

    def add(self, step: Step) -> None:
        step.parent, self.head = step.parent or self.head, step
        self.steps.append(step)

    def path(self, step: Step | None) -> list[Step]:
        """The steps that led to this one, and itself."""
        steps = []
        while step:
            steps.append(step)
            step = step.parent
        return steps[::-1]

    def recorded(self) -> dict[int, Step]:
        """The cells that can be gone back to. After a reset of the numbers, the latest counts."""
        return {step.number: step for step in self.steps if step.state and step.number}

    def known_cells(self) -> str:
        spans = []
        numbers = enumerate(sorted(self.recorded()))
        for _, pairs in itertools.groupby(numbers, lambda pair: pair[1] - pair[0]):
            first, *rest = (number for _, number in pairs)
            spans.append(f"{first} to {rest[-1]}" if rest else str(first))
        return f"Known cells: {', '.join(spans) or 'none yet'}"

    def current_cell(self) -> tuple[Step, Position] | None:
        """The cell that this thread is running, and how far it has come."""
        cell = self.running.get(threading.get_ident())
        frame: FrameType | None = sys._getframe()
        position = None
        while frame:  # the outermost one is the cell's own
            if frame.f_globals is self.namespace and not _bytecode.in_function(frame):
                places = itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
                line, _, column, _ = next(places)
                position = line or 0, column or 0
            frame = frame.f_back
        return (cell, position) if cell and position else None


active: Journal | None = None


def require(verb: str) -> Journal:
    if active is None:
        raise UsageError(
            f"there are no cells to {verb}: they are recorded in IPython or Jupyter, "
            "after `%load_ext reclaim`."
        )
    return active
