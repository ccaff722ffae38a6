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


def _ends_a_finished_fixture(finalizer: object) -> bool:
    if not isinstance(finalizer, functools.partial):
        return False
    return getattr(getattr(finalizer.func, "__self__", None), "cached_result", True) is None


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
    wider = [(each._finalizers, len(each._finalizers)) for each in _wider_fixtures(item).values()]
    renews_self = not hasattr(getattr(item, "obj", None), "hypothesis")  # which refuses a new one

    def tear_down() -> None:
        __tracebackhide__ = True
        state.teardown_exact(item.parent)
        if renews_self and vars(item).pop("_instance", None) is not None:
            item._obj = None
        item.stash._storage.update(stash)  # tmp_path deletes what it will need again
        for each, length in lists:
            del each[length:]
        for each, length in wider:  # one is added for each fixture that was built on them
            each[length:] = [end for end in each[length:] if not _ends_a_finished_fixture(end)]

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
