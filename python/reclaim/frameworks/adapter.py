"""What reclaim may ask of a library. An adapter overrides the parts that apply to its own."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, BinaryIO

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

    def devices(self) -> list[int]:
        """The ordinals of the GPUs that it has used. It must create no GPU context."""
        return []

    def report_counters(self) -> None:
        """Passes each used device's counters to the core. It must create no GPU context."""

    def empty_caches(self) -> None:
        """Gives back what the library holds and doesn't use."""

    def empty_host_caches(self) -> None:
        """The part of that which is safe at any moment of the user's code."""

    def kept_memory(self, host_is_short: bool) -> Iterable[str]:
        """Says what it can't give back, and the cure. RAM counts only if some has not come back."""
        return ()

    def mark_compilations(self) -> Any:
        """For drop_compilations(). It keeps nothing alive."""

    def drop_compilations(self, mark: Any, namespace: dict[str, Any]) -> None:
        """Those that only what was deleted has needed. `mark` is None if it was imported since."""

    def host_allocator(self) -> str | None:
        """Its loaded shared library that takes buffers from malloc() and survives a refusal."""
        return None

    def host_mapper(self) -> str | None:
        """The same for one that maps its memory itself."""
        return None

    def share_of(self, ordinal: int, headroom: float) -> int | None:
        """The live bytes that it may reach on a GPU, leaving `headroom` of the limit free."""
        return None

    def cap_of(self, ordinal: int) -> tuple[int, str] | None:
        """The bytes that the user has limited it to on a GPU, and the function that did so."""
        return None

    def traffic(self) -> dict[int, int]:
        """All the bytes that it has ever allocated on each GPU, where it counts them."""
        return {}

    def tensor_keeper(self) -> Keeper | None:
        return None

    def seed(self, seed: int) -> None:
        """Seeds its random generators."""

    def random_state(self) -> Any:
        """The state of its global generators, as plain data that holds no GPU memory, or None."""

    def set_random_state(self, state: Any) -> None:
        """Puts back what random_state() gave, perhaps in another process."""

    def loses_random_state(self) -> bool:
        """Whether it has a global generator that random_state() leaves out."""
        return False

    def unseen_changes(self) -> str | None:
        """Its objects in use that can be changed in place without the record of cells knowing."""
        return None

    def take_baseline(self) -> Any:
        """A record of its GPU buffers, which holds none of them."""

    def has_newer_buffers(self, baseline: Any) -> bool:
        return False

    def inspector(self, baseline: Any) -> Inspector | None:
        """For one look at the heap. GPU buffers that are in `baseline` don't count."""
        return None


class Keeper:
    """Saves the content of a library's arrays, and later puts it back in the same objects."""

    def handles(self, value: Any) -> bool:
        raise NotImplementedError

    def size(self, value: Any) -> tuple[int, int]:
        """The bytes to save from RAM, and from GPUs."""
        raise NotImplementedError

    def save(self, value: Any, file: BinaryIO) -> Callable[[], None]:
        """Writes to the file. What it returns reads on from the same place, and restores."""
        raise NotImplementedError

    def let_go(self) -> None:
        """Drops what restoring will make anew. It comes before the caches are emptied."""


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

    def weak_tables(self) -> Iterable[Any]:
        """Containers whose entries go with their keys. Their references don't count, and links()
        leads from each key to its entries instead.
        """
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

    def is_held_unseen(self, value: Any) -> bool:
        """Whether native code holds it, though that has added nothing to its reference count."""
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
