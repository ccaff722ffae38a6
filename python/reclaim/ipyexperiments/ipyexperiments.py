"""The experiment classes: the user's handle on a run, on a cell logger, or on both."""

from __future__ import annotations

import numbers
import sys
from types import CodeType, FrameType, TracebackType
from typing import Any, NoReturn, Self

from reclaim import _bytecode, _handles, _release, frameworks
from reclaim._errors import UsageError, contained
from reclaim._report import Report
from reclaim._runs import Handle
from reclaim.ipyexperiments import _layout, _pools
from reclaim.ipyexperiments._run import (
    IPyExperimentData,
    IPyExperimentMemory,
    OldStyleRun,
    levels,
)
from reclaim.ipyexperiments.cell_logger import CellLogger

__all__ = [
    "IPyExperimentData",
    "IPyExperimentMemory",
    "IPyExperiments",
    "IPyExperimentsCPU",
    "IPyExperimentsGPU",
    "IPyExperimentsPytorch",
]


class IPyExperiments(Handle):
    """Deletes the names bound from now on when it ends, and reports each cell meanwhile.

    It ends at `finish()`, at `del exp`, or with its `with` block.

    exp_enable     False leaves only the cell logger, and nothing is deleted.
    cl_enable      False leaves the cell logger out.
    cl_compact     One line for each cell.
    cl_gc_collect  Collect garbage before a cell's figures are read. False shows what cycles hold.
    cl_set_seed    Unless 0, seeds the random generators before each cell.
    """

    backend = "cpu"
    has_gpu = False

    _run: OldStyleRun  # only if `enable`
    _copied = False

    def __init__(
        self,
        exp_enable: bool = True,
        cl_enable: bool = True,
        cl_compact: bool = False,
        cl_gc_collect: bool = True,
        cl_set_seed: int | None = 0,
    ) -> None:
        caller = vars(self).pop("_caller")
        seed: Any = cl_set_seed or 0
        if not (isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**32):
            raise UsageError(f"cl_set_seed is a whole number from 0 to 2**32 - 1, not {seed!r}.")
        self.enable = bool(exp_enable)
        self._gpu = gpu = _pools.Gpu() if self.has_gpu else None
        self.gpu_current_device_id = gpu.ordinal if gpu else -1
        self._logger = CellLogger(gpu, cl_compact, cl_gc_collect, int(seed)) if cl_enable else None
        self._finished = False

        name = None if _bytecode.in_function(caller) else _bytecode.stores_result_in(caller)
        _handles.before_rebinding(name, caller.f_globals)
        if gpu:
            gpu.open_context()
        _layout.say(*_layout.banner(gpu))
        if self._logger and seed:
            frameworks.seed(int(seed))  # it may import NumPy, at whose cost no experiment should be
        _release.tidy()  # or older garbage would count as reclaimed
        if self.enable:
            _layout.say(*_layout.state(levels(gpu)), "\n")
            self._run = OldStyleRun(name, caller, type(self).__name__, gpu)
            self._run.logger = self._logger
        elif self._logger:
            self._logger.stop_with(self)
        self._opener = caller.f_code
        if self._logger:
            self._logger.start()

    @property
    def running(self) -> bool:
        return not (self._run.report if self.enable else self._finished)

    @property
    def cl(self) -> CellLogger | None:
        """The cell logger. None without `cl_enable`, and after the end."""
        return self._logger if self.running else None

    @property
    def data(self) -> IPyExperimentData:
        """The figures so far, in bytes. After the end, those that `finish()` returned."""
        if not self.enable:
            raise _NoExperiment(
                "exp_enable=False opens no experiment. exp.cl.data has each cell's."
            )
        return self._run.data()

    @property
    def report(self) -> Report | None:
        """After the end, reclaim's own report, which names what holds the memory that is left."""
        return self._run.report if self.enable else None

    def keep_var_names(self, *names: str) -> None:
        """Lets these names outlive the experiment. They may be bound later."""
        if not all(isinstance(name, str) for name in names):
            raise UsageError('expecting variable names as strings: exp.keep_var_names("a", "b").')
        if self.enable and self.running:
            self._run.kept.update(names)

    def finish(self) -> IPyExperimentData | None:
        """Ends it, and prints and returns its figures. A second call only returns them."""
        if self.enable:
            self._run.finish()
            return self._run.data()
        self._stop_logger()
        self._finished = True
        return None

    def _stop_logger(self) -> None:
        if self._logger:
            self._logger.stop()

    def backend_init(self) -> None:
        """Subclasses call this and `start`, whose work the constructor has done by then."""

    def start(self) -> None:
        if not self.running:
            raise UsageError(f"this experiment has ended. Open another: {type(self).__name__}().")

    def print_state(self) -> None:
        _layout.say(*_layout.state(levels(self._gpu)))

    def cpu_ram(self) -> _pools.Level:
        """The total, free and used bytes."""
        return _pools.ram()

    def cpu_ram_total(self) -> int | None:
        return self.cpu_ram().total

    def cpu_ram_avail(self) -> int | None:
        return self.cpu_ram().free

    def cpu_ram_used(self) -> int | None:
        return self.cpu_ram().used

    def gpu_ram(self) -> _pools.Level:
        """The card's total, free and used bytes, once PyTorch's cache is empty."""
        return levels(self._gpu).get("GPU", _pools.Level(0, 0, 0))

    def gpu_ram_avail(self) -> int | None:
        return self.gpu_ram().free

    def gpu_ram_used(self) -> int | None:
        return self.gpu_ram().used

    def gpu_clear_cache(self) -> None:
        if self._gpu:
            self._gpu.empty_cache()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self.enable:
            self._run.leave_block(error)
        else:
            self.finish()

    def __copy__(self) -> Self:
        """It stands in for a handle that a cell has displayed, so that `del` ends that at once."""
        if not self.enable:
            return self
        self._copied = True
        return super().__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"an {type(self).__name__} can't be pickled; its data can.")

    def _dropped(self, frame: FrameType | None, opener: CodeType) -> None:
        run = self._run
        _handles.dropped(run, frame, opener)
        if run.handle_name is None and not self._copied:
            run.cancel()  # nothing is left to end it by
        if run.report and run.report.outcome == "cancelled":
            run.print_ending(run.report)
        elif run.handle_name is not None:
            self._stop_logger()

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if self._opener is None or is_finalizing() or not self.running:
            return
        with contained("end the experiment"):
            if not self.enable:
                self._stop_logger()
            elif not self._run.ending:
                self._dropped(sys._getframe().f_back, self._opener)


class _NoExperiment(UsageError, AttributeError):
    """So that `hasattr` and a variable inspector pass over it."""


class IPyExperimentsCPU(IPyExperiments):
    """An experiment that reports RAM. `IPyExperiments` describes the arguments."""


class IPyExperimentsGPU(IPyExperimentsCPU):
    """The base of the experiments that report PyTorch's current GPU too."""

    backend = "pytorch"
    has_gpu = True


class IPyExperimentsPytorch(IPyExperimentsGPU):
    """An experiment that reports RAM and the current GPU. See `IPyExperiments` for arguments."""
