"""--reclaim-save and --reclaim-baseline.

Under xdist the workers measure and judge. The figures travel with each test's report to the
controller, which alone writes.
"""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from reclaim import _core, _sizes
from reclaim._errors import UsageError
from reclaim._testing import peaks
from reclaim._testing.leaks import standing
from reclaim._testing.peaks import Peaks

_NOISE_BYTES = 2 << 20  # of a peak in RAM, from one run to the next
_MOST_LISTED = 10
_PROJECT_FILES = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.py", "tox.ini", ".git")
_FACTS = pytest.StashKey[dict[str, Any]]()


def _tolerance(text: str) -> tuple[float, int]:
    """A share, and bytes."""
    share = re.fullmatch(r"(\d*\.?\d+) *%", text.strip(), re.ASCII)
    return (float(share[1]) / 100, 0) if share else (0, _sizes.limit("the tolerance", text, None))


def _project(start: Path) -> Path:
    """Not pytest's rootdir, which a baseline's own path on the command line can move."""
    folders = (start, *start.parents)
    return next((f for f in folders if any((f / n).exists() for n in _PROJECT_FILES)), start)


class Baseline:
    @classmethod
    def wanted_by(cls, config: pytest.Config) -> Baseline | None:
        option = config.option
        if option.reclaim_tolerance and not option.reclaim_baseline:
            raise UsageError("--reclaim-tolerance goes with --reclaim-baseline FILE.")
        return cls(config) if option.reclaim_save or option.reclaim_baseline else None

    def __init__(self, config: pytest.Config) -> None:
        start, option = config.invocation_params.dir, config.option
        self._target, self._source = (
            (start / os.path.expanduser(name)).resolve() if name else None
            for name in (option.reclaim_save, option.reclaim_baseline)
        )
        saved = self._target and self._target.exists() and self._target.stat().st_size
        self._saved = peaks.read(self._target) if self._target and saved else {}
        other = self._source and self._source != self._target
        self._old = peaks.read(self._source) if self._source and other else self._saved
        self._share, self._bytes = _tolerance(option.reclaim_tolerance or "10%")
        self._noise = max(_NOISE_BYTES, 2 * (standing().host.tolerance or 0))
        self._project = _project(start)
        self._collected: set[str] = set()
        self._measured: dict[str, Peaks] = {}
        self._passed: dict[str, Peaks] = {}
        self._excused: list[str] = []
        self._summary: list[str] = []

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        file = os.path.relpath(item.path, self._project)
        name = f"{file}::{item.nodeid.partition('::')[2]}"
        item.stash[_FACTS] = {"name": name}
        self._collected.add(name)

    def _facts(self, item: pytest.Item) -> dict[str, Any]:
        if _FACTS not in item.stash:  # a plugin has put it in another's place
            self.pytest_itemcollected(item)
        return item.stash[_FACTS]

    def note(self, item: pytest.Item, new: Peaks) -> None:
        self._facts(item).update(peaks=list(new), excused=False)

    def excuse(self, item: pytest.Item) -> None:
        self._facts(item)["excused"] = True

    def judge(self, item: pytest.Item, new: Peaks) -> list[str]:
        """Says which peaks grew past the tolerance."""
        old = self._old.get(self._facts(item)["name"]) if self._source else None
        return [
            f"the {pool} peak grew from {_core.size_text(was)} to {_core.size_text(now)}, "
            f"and the baseline allows {_core.size_text(most)}"
            for pool, was, now, noise in zip(("RAM", "GPU"), old or (), new, (self._noise, 0))  # noqa: B905
            if was is not None and now is not None
            if now > (most := was + max(int(was * self._share), self._bytes, noise))
        ]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if report.when == "call" and "peaks" in self._facts(item):
            report.reclaim = dict(self._facts(item))
            del self._facts(item)["peaks"]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        facts = getattr(report, "reclaim", None)
        if facts:
            self._measured[facts["name"]] = Peaks(*facts["peaks"])
            self._excused += [facts["name"]] * facts["excused"]
            if report.passed:
                self._passed[facts["name"]] = self._measured[facts["name"]]

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._collected.update(getattr(node, "workeroutput", {}).get("reclaim", ()))

    def _gone(self, config: pytest.Config, names: set[str]) -> set[str]:
        """Those whose file is gone, or was collected whole without them."""
        partly = config.getoption("lf", False) or any("::" in argument for argument in config.args)
        whole = set() if partly else {name.partition("::")[0] for name in self._collected}
        files = {name: name.partition("::")[0] for name in names - self._collected}
        return {n for n, f in files.items() if f in whole or not (self._project / f).exists()}

    def _list(self, meaning: str, names: set[str], everything: bool) -> None:
        shown = sorted(names)[: None if everything else _MOST_LISTED]
        if names:
            self._summary += [f"{len(names)} {meaning}:", *(f"  {name}" for name in shown)]
        if len(shown) < len(names):
            self._summary.append(f"  and {len(names) - len(shown)} more, which -v lists")

    def _compare(self, config: pytest.Config) -> None:
        old, measured, verbose = set(self._old), set(self._measured), config.option.verbose > 0
        gone = self._gone(config, old)
        self._summary.append(f"{len(old & measured)} compared with {self._source}")
        self._list("new, so not compared", measured - old, verbose)
        self._list("missing from the suite", gone, verbose)
        self._list("missing from this run's results", old - measured - gone, verbose)
        self._list("grew in a first run, but not in a second", set(self._excused), verbose)

    def _is_alike(self, old: Peaks, new: Peaks) -> bool:
        was, now = old.host_peak_bytes, new.host_peak_bytes
        close = was is not None and now is not None and abs(now - was) <= self._noise // 2
        return close and old.gpu_peak_bytes == new.gpu_peak_bytes

    def _save(self, config: pytest.Config, target: Path) -> None:
        """A test that didn't run keeps its line, and so does one that differs only by noise."""
        gone = self._gone(config, set(self._saved))
        tests = {name: old for name, old in self._saved.items() if name not in gone}
        for name, new in self._passed.items():
            if name not in tests or not self._is_alike(tests[name], new):
                tests[name] = new
        peaks.write(target, tests)
        self._summary.append(f"{len(self._passed)} recorded in {target}")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = session.config
        if hasattr(config, "workeroutput"):
            config.workeroutput["reclaim"] = list(self._collected)
            return
        if self._source and not config.option.collectonly:
            self._compare(config)
        try:
            if self._target and self._passed:
                self._save(config, self._target)
        except OSError as problem:
            self._summary.append(f"can't write {self._target}: {problem.strerror}")
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("reclaim: tests' peaks")
            terminalreporter.write_line("\n".join(self._summary))
