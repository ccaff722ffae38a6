"""The pytest plugin's entry point. Unless a marker or an option is used, nothing more is loaded."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest

_MARKERS = {
    "memory_limit": "(host=None, gpu=None): fail if the test's peak above its start is higher",
    "no_leaks": "(warmup=1, max_calls=10000, max_seconds=5): repeat it; fail on steady growth",
}
_NAME = "reclaim-checks"


def pytest_addoption(parser: pytest.Parser) -> None:
    option = parser.getgroup("reclaim", "memory tests").addoption
    option("--reclaim-save", metavar="FILE", help="record each passing test's peaks in FILE")
    option("--reclaim-baseline", metavar="FILE", help="fail the tests whose peaks grew since FILE")
    option(
        "--reclaim-tolerance",
        metavar="10%",
        help="how much a peak may grow: a percentage, or a size (default: 10%%)",
    )


def _wake(config: pytest.Config) -> None:
    from reclaim._testing.checks import Checks

    if not config.pluginmanager.has_plugin(_NAME):
        config.pluginmanager.register(Checks(config), _NAME)


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in _MARKERS.items():
        config.addinivalue_line("markers", name + meaning)
    if any(config.getoption(f"reclaim_{name}") for name in ("save", "baseline", "tolerance")):
        _wake(config)


def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    """Between a test's setup and its call, so that a fixture may apply a marker too."""
    if call.when == "setup" and any(mark.name in _MARKERS for mark in item.iter_markers()):
        _wake(item.config)
