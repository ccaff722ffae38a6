"""NumPy. Its arrays come from the C heap, which the core trims."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from reclaim import _core
from reclaim.frameworks.adapter import Adapter, Inspector, Keeper

if TYPE_CHECKING:
    from reclaim._explain.survey import Survey


class NumPy(Adapter):
    module = "numpy"
    title = "NumPy"

    def host_allocator(self) -> str | None:
        for name in ("numpy._core._multiarray_umath", "numpy.core._multiarray_umath"):
            if path := _core.instance_dict(sys.modules.get(name)).get("__file__"):
                return str(os.path.basename(path))
        return None

    def tensor_keeper(self) -> Keeper:
        return _Keeper(self.library)

    def seed(self, seed: int) -> None:
        self.library.random.seed(seed)

    def random_state(self) -> Any:
        random = sys.modules.get("numpy.random")  # NumPy imports it at its first use
        return random.get_state(legacy=False) if random else None

    def set_random_state(self, state: Any) -> None:
        self.library.random.set_state(state)

    def inspector(self, baseline: Any) -> Inspector:
        return _Inspector(self.library)


class _Keeper(Keeper):
    def __init__(self, library: Any) -> None:
        self._numpy = library

    def handles(self, value: Any) -> bool:
        return isinstance(value, self._numpy.ndarray)

    def size(self, value: Any) -> tuple[int, int]:
        return value.nbytes * value.flags.writeable, 0

    def _pieces(self, array: Any, mode: str) -> Any:
        flags = ["external_loop", "buffered", "zerosize_ok"]
        return self._numpy.nditer(array, flags, [[mode, "contig"]], buffersize=1 << 20)

    def save(self, value: Any, file: BinaryIO) -> Callable[[], None]:
        if not value.flags.writeable:
            return lambda: None
        if value.dtype.hasobject:
            return functools.partial(self._numpy.copyto, value, value.copy())
        for piece in self._pieces(value, "readonly"):
            file.write(piece.tobytes())

        def restore() -> None:
            with self._pieces(value, "readwrite") as pieces:
                for piece in pieces:
                    saved = file.read(piece.nbytes)
                    if saved != piece.tobytes():  # it may be a mapped file
                        piece[...] = self._numpy.frombuffer(saved, piece.dtype)

        return restore


class _Inspector(Inspector):
    """The core reads arrays itself. Subclasses may override anything, so ndarray's own is used."""

    copy = ".copy()"

    def _get(self, array: Any, name: str) -> Any:
        return getattr(self.library.ndarray, name).__get__(array)

    def types(self) -> list[type]:
        return [self.library.void, self.library.flatiter]

    def links(self, value: Any) -> Iterator[tuple[str, Any]]:
        """What a record or an iterator was taken from, and the objects in an array of records."""
        ndarray = self.library.ndarray
        if any(type(value) is kind for kind in self.types()) and value.base is not None:
            yield ".base", value.base
        if not issubclass(type(value), ndarray) or self._get(value, "base") is not None:
            return
        pending = [("", ndarray.view(value, ndarray))] if self._get(value, "dtype").names else []
        while pending:
            step, field = pending.pop()
            if field.dtype.names:
                pending += [(f"{step}[{name!r}]", field[name]) for name in field.dtype.names]
            elif field.dtype.hasobject:
                yield from ((f"{step}.flat[{i}]", item) for i, item in enumerate(field.flat))

    def item_step(self, value: Any, item: Any) -> str | None:
        if (
            not issubclass(type(value), self.library.ndarray)
            or self._get(value, "dtype").kind != "O"
        ):
            return None
        at = _core.position_of(self._get(value, "flat"), item)
        if at is None:
            return None
        index = self.library.unravel_index(at, self._get(value, "shape"))
        return f"[{', '.join(str(i) for i in index) or '()'}]"

    def small_views(self, survey: Survey, share: int) -> Iterator[tuple[int, Any, int]]:
        for array, root, _ in survey.heap.instances(self.library.ndarray):
            base, used = self._get(array, "base"), self._get(array, "nbytes")
            if 0 <= root < survey.roots.named and base is not None:
                is_array = issubclass(type(base), self.library.ndarray)
                if is_array and self._get(base, "nbytes") >= max(1 << 20, share * used):
                    yield root, array, used
