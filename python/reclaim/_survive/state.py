"""Putting models, optimizers and the like back as they were, in place."""

from __future__ import annotations

import collections
import functools
import io
import operator
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

from reclaim import _core, frameworks
from reclaim._errors import UsageError
from reclaim._release import tidy
from reclaim._survive import guard, places
from reclaim.frameworks.adapter import Keeper

_CONTAINERS = (dict, list, set, collections.deque)
_GENERATORS = (("getstate", "setstate"), ("get_state", "set_state"))


def _restorer(value: Any) -> Callable[[], None] | None:
    """For a random generator or a container, which is not copied in depth."""
    if type(value).__name__ in ("Random", "RandomState", "Generator"):
        if bits := getattr(value, "bit_generator", None):
            return functools.partial(setattr, bits, "state", bits.state)
        for get, put in _GENERATORS:
            if hasattr(value, get):
                return functools.partial(getattr(value, put), getattr(value, get)())
    if not issubclass(type(value), _CONTAINERS):  # TensorFlow's proxies only claim to be dicts
        return None
    kind: Any = next(k for k in (collections.OrderedDict, *_CONTAINERS) if isinstance(value, k))

    def content() -> list[Any]:
        pairs = isinstance(value, dict)
        return [x for pair in kind.items(value) for x in pair] if pairs else list(value)

    saved = content()

    def restore() -> None:
        now = content()
        if len(now) == len(saved) and all(map(operator.is_, now, saved)):
            return
        kind.clear(value)
        if isinstance(value, dict):
            for key, item in zip(saved[::2], saved[1::2], strict=True):
                kind.__setitem__(value, key, item)
        else:
            getattr(kind, "update" if isinstance(value, set) else "extend")(value, saved)

    return restore


def _parts(roots: list[Any]) -> Iterator[Any]:
    """All that is in containers, and in the attributes of objects that have a state."""
    pending = [*roots, *(_core.instance_dict(root) for root in roots)]
    seen: dict[int, Any] = {}
    while pending:
        value = pending.pop()
        kind = type(value)
        if id(value) in seen or kind in (int, float, str, bool, type(None)):
            continue
        seen[id(value)] = value
        yield value
        if issubclass(kind, dict):
            pending += dict.values(value)
        elif issubclass(kind, (*_CONTAINERS, tuple)):
            pending += value
        if hasattr(kind, "state_dict") or (kind.__module__ == "__main__" and not callable(value)):
            pending.append(_core.instance_dict(value))


def as_list(state: Any) -> list[Any]:
    items = [] if state is None else list(state) if type(state) in (list, tuple) else [state]
    for item in items:
        if isinstance(item, ModuleType | type):
            raise UsageError(f"`state` takes objects such as models and optimizers, not {item!r}.")
    return items


def _open_file(host: int, gpu: int) -> BinaryIO:
    """RAM will do, unless the copy would take room that the work may need."""
    room = guard.free_bytes() or 0
    if host + gpu <= room // 100 or (host <= room // 100 and gpu <= room // 4):
        return io.BytesIO()
    folder = places.state_folder()  # not /tmp, which is often RAM
    return tempfile.TemporaryFile(dir=folder if Path(folder).is_dir() else None)


class Snapshot:
    """Of `state` and the global random generators. restore() may be called many times."""

    def __init__(self, state: list[Any]) -> None:
        keepers = [k for adapter in frameworks.awake() if (k := adapter.tensor_keeper())]
        self._restorers: list[Callable[[], None]] = [keeper.let_go for keeper in keepers]
        self._random = frameworks.random_states()
        arrays: list[tuple[Keeper, Any]] = []
        self._readers: list[Callable[[], None]] = []
        known = set()
        for part in _parts(state):
            if keeper := next((k for k in keepers if k.handles(part)), None):
                arrays.append((keeper, part))
            elif restorer := _restorer(part):
                self._restorers.append(restorer)
            elif not isinstance(part, tuple) and not _core.instance_dict(part):
                continue
            known.add(id(part))
        for item in state:
            if id(item) not in known:
                raise UsageError(
                    f"`state` can't put back this {type(item).__name__}. It takes models, "
                    "optimizers, schedulers, tensors, arrays, generators and containers of them."
                )
        sizes = [keeper.size(array) for keeper, array in arrays]
        self._file = _open_file(sum(s[0] for s in sizes), sum(s[1] for s in sizes))
        try:
            self._readers = [keeper.save(array, self._file) for keeper, array in arrays]
            self._file.flush()
        except OSError as error:
            raise UsageError(
                f"the copy of `state` doesn't fit in {places.state_folder()} ({error.strerror}). "
                "Nothing was run. Set RECLAIM_DIR to a folder with more room."
            ) from None

    def restore(self) -> None:
        """Frees all else, too. Ctrl-C waits: weights half put back are neither old nor new."""
        interrupt = None
        while True:
            try:
                self._file.seek(0)
                for restore in (*self._restorers, tidy, *self._readers):
                    restore()
                frameworks.set_random_states(self._random)
                break
            except KeyboardInterrupt as error:
                interrupt = error
        if interrupt:
            raise interrupt

    def close(self) -> None:
        self._file.close()
        self._restorers, self._readers = [], []
