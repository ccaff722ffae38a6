"""When the loss of its handle ends an experiment.

`del exp`, `exp = None` and `exp = Experiment()` do. A handle can also go with an old traceback,
to the collector, or under `from math import *`: nobody chose that moment, so nothing is deleted.
"""

from __future__ import annotations

from types import CodeType, FrameType

from reclaim import _bytecode
from reclaim._results import message
from reclaim._runs import Handle, Run, open_runs


def _ends_on(value: object) -> bool:
    """Whether binding the handle's name to `value` asks for the end. A `with` block never does."""
    if issubclass(type(value), Handle):
        return not getattr(getattr(value, "_run", None), "is_block", False)
    return value is None


def _leave_open(run: Run) -> None:
    if run.handle_name is not None:
        said = f"{run.handle_name} is now something else, and {run.label} stays open"
        run.frontend.show(message(f"{said}: `%reclaim end` ends it"))
    run.handle_name, run.anonymous = None, True


def before_rebinding(name: str | None, namespace: dict[str, object]) -> None:
    """Ends the run that `name` is about to let go of, so that the next one starts after it."""
    for run in open_runs[::-1]:
        if not run.report and run.namespace is namespace and run.handle_names() == [name]:
            run.finish(alone=True, spared=run.mark.bound_in_cell())


def dropped(run: Run, frame: FrameType | None, opener: CodeType) -> None:
    """The handle has been freed while `frame` was running. `opener` is the code that made it."""
    in_function = _bytecode.is_function(opener)
    change = _bytecode.variable_change(frame) if frame else None
    if frame and change and change.name is None:
        if frame.f_code is opener and not (open_runs[-1].is_block and open_runs[-1] is not run):
            run.finish(alone=True)
            return
    elif frame and change and frame.f_globals is run.namespace and not run.anonymous:
        value = run.namespace.get(change.name or "")
        # A helper's handle may merely have been inside the value that is replaced.
        vague = in_function and run.handle_name is None and value is None and not change.deletes
        if _ends_on(value) and not vague:
            run.finish(alone=True, spared=() if change.deletes else [change.name or ""])
            return
    if in_function and run.handle_name is None:
        run.cancel()


def after_cell() -> None:
    """Ends the runs whose handle has lost its last name, though something else still holds it.

    There is no telling where in the cell that happened, so what the cell has bound stays.
    """
    for run in open_runs[::-1]:
        if run.report or run.anonymous:
            continue
        names = run.handle_names()
        if names:
            run.handle_name = run.handle_name if run.handle_name in names else names[0]
        elif run.handle_name is not None and _ends_on(run.namespace.get(run.handle_name)):
            run.finish(alone=True, spared=run.mark.bound_in_cell(or_maybe=True))
        else:
            _leave_open(run)
