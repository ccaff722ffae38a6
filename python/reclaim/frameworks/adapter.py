"""What reclaim may ask of a library. An adapter overrides the parts that apply to its own."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reclaim._explain.findings import Finding
    from reclaim._explain.survey import Survey


class Adapter:
    """No method is called before the user has imported the library, and none may import it."""

    module: str  # the name to look for in sys.modules
    title: str

    @property
    def library(self) -> Any:
        return sys.modules.get(self.module)

    def hook(self) -> None:
        """Installs hooks if it is time. Called repeatedly, also while the library is importing."""

    def unhook(self) -> None:
        """Removes them."""

    def report_counters(self) -> None:
        """Passes each used device's counters to the core. It must create no GPU context."""

    def empty_caches(self) -> None:
        """Gives back what the library holds and doesn't use."""

    def seed(self, seed: int) -> None:
        """Seeds its random generators."""

    def random_state(self) -> Any:
        """The state of its global generators, as plain data that holds no GPU memory, or None."""

    def set_random_state(self, state: Any) -> None:
        """Puts back what random_state() gave, perhaps in another process."""

    def is_oom(self, error: BaseException) -> bool:
        """Whether this is its out-of-memory error, where that is no MemoryError."""
        return False

    def take_baseline(self) -> Any:
        """A record of its GPU buffers, which holds none of them."""

    def has_newer_buffers(self, baseline: Any) -> bool:
        return False

    def inspector(self, baseline: Any) -> Inspector | None:
        """For one look at the heap. GPU buffers that are in `baseline` don't count."""
        return None


HOST = -1  # the pool of a buffer in RAM; any other is a GPU's ordinal


class Inspector:
    """Tells what the library's objects hold where Python can't see. It runs no user code."""

    copy = ""  # the method that makes a view independent of its base

    def __init__(self, library: Any) -> None:
        self.library = library

    def looking(self) -> AbstractContextManager[object]:
        """In force around all other calls."""
        return nullcontext()

    def types(self) -> Iterable[type]:
        """Those whose instances are to be asked about. So is whatever they link to."""
        return ()

    def parts(self) -> Iterable[type]:
        """Those whose instances a user would count as part of their holder."""
        return ()

    def links(self, value: Any) -> Iterable[tuple[str, Any]]:
        """Each hidden reference: how to spell it, and its target."""
        return ()

    def buffers(self, value: Any) -> Iterable[tuple[int, int, int]]:
        """Each buffer's pool, address and size. Buffers may overlap."""
        return ()

    def excuses(self, value: Any) -> bool:
        """Whether the native code that holds it goes away with objects that links() does reach."""
        return False

    def shortcuts(self, value: Any) -> Iterable[tuple[str, Any]]:
        """Better spellings for references that Python does see."""
        return ()

    def item_step(self, value: Any, item: Any) -> str | None:
        """How to spell an item, if `value` is one of the library's containers and has it."""
        return None

    def small_views(self, survey: Survey, share: int) -> Iterable[tuple[int, Any, int]]:
        """The root, object and size of each view that is under 1/share of a large base."""
        return ()

    def findings(self, survey: Survey) -> Iterable[Finding]:
        return ()

    def wants_gpu(self) -> bool:
        """Whether it uses a GPU, or has tried to."""
        return False
