"""Running a test again inside its call, with fresh fixtures. pytest has no public way to."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any


class _Unreported:
    """A test's hooks, less the one through which each run would report its subtests again."""

    def __init__(self, hooks: Any) -> None:
        self._hooks = hooks

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hooks, name)

    def pytest_runtest_logreport(self, report: object) -> None:
        pass


def unittest_error(item: Any) -> BaseException | None:
    """A TestCase doesn't raise its failure or skip, but leaves it with the item."""
    errors = getattr(item, "_excinfo", None)
    return errors[0].value if errors else None


def _wider_fixtures(item: Any) -> dict[str, Any]:
    definitions = getattr(getattr(item, "_request", None), "_fixture_defs", {})
    return {name: each for name, each in definitions.items() if each.scope != "function"}


def names_of(item: Any) -> Callable[[], dict[str, Any]]:
    """What the test can name that outlives it: its module's globals, and its wider fixtures."""
    fixtures = _wider_fixtures(item).items()
    values = {name: each.cached_result[0] for name, each in fixtures if each.cached_result}
    return lambda: {**getattr(getattr(item, "module", None), "__dict__", {}), **values}


def _fixture_ended_by(finalizer: object) -> Any:
    method = finalizer.func if isinstance(finalizer, functools.partial) else None
    owner = getattr(method, "__self__", None)
    return owner if type(owner).__name__ == "FixtureDef" else None


def _trim(finalizers: list[object], length: int) -> None:
    """Each run has pytest add finalizers for fixtures that have ended, or that have one already."""
    if len(finalizers) > length:
        known = set(map(_fixture_ended_by, finalizers[:length]))
        added = ((end, _fixture_ended_by(end)) for end in finalizers[length:])
        finalizers[length:] = [
            end for end, own in added if own is None or (own.cached_result and own not in known)
        ]


@contextlib.contextmanager
def repeating(
    item: Any, around: Callable[[], AbstractContextManager[Any]] = contextlib.nullcontext
) -> Iterator[Callable[[], Any]]:
    """Tears the test's own fixtures down, and gives a function that does one whole run.

    That enters `around()` for the test's body alone, and returns what it gave.
    """
    __tracebackhide__ = True
    state, stash, hooks = item.session._setupstate, dict(item.stash._storage), item.ihook
    lists = [(each, len(each)) for each in (item.user_properties, item.own_markers)]
    ends = [each._finalizers for each in _wider_fixtures(item).values()]
    ends += [state.stack[node][0] for node in state.stack if node is not item]
    wider = [(each, len(each)) for each in ends]
    test = vars(item).get("_obj")
    renews_self = hasattr(test, "__self__") and not hasattr(test, "hypothesis")  # which refuses it

    def tear_down() -> None:
        __tracebackhide__ = True
        state.teardown_exact(item.parent)
        if renews_self:
            vars(item).pop("_instance", None)
            item._obj = None
        item.stash._storage.update(stash)  # tmp_path deletes what it will need again
        for each, length in lists:
            del each[length:]
        for each, length in wider:
            _trim(each, length)

    def run() -> Any:
        __tracebackhide__ = True
        if hasattr(item, "_initrequest"):
            item._initrequest()
        state.setup(item)
        with around() as given:
            item.runtest()
        if unittest_error(item):
            raise item._excinfo.pop(0).value
        tear_down()
        return given

    item.session.gethookproxy = lambda path: _Unreported(hooks)
    try:
        tear_down()
        yield run
    finally:
        del item.session.gethookproxy
