"""Who holds what a leak has added, from a look at the heap before its last calls and one after."""

from __future__ import annotations

import collections
import functools
import itertools
import re
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from reclaim import _core
from reclaim._explain.spelling import type_name
from reclaim._explain.survey import FOLD_NOTHING, Path, Survey

_MOST_SHOWN = 4
_OBJECT_BYTES = 16  # the smallest
_NOISE_BYTES = 4096  # what looking adds by itself
_NOISE_OBJECTS = 2

# What may go unseen with each entry of a bounded cache, such as the C++ part of a tensor.
_ENTRY_BYTES = 16 << 10

_BOUND = re.compile(r"(max_?(size|entries|items)|capacity)$")
_CONTAINERS: tuple[Any, ...] = (dict, list, set, collections.deque)
_LruCache: Any = type(functools.lru_cache(print))


class _Holder(NamedTuple):
    path: str
    host: float
    gpu: float


class _Gains(NamedTuple):
    """Each for one call."""

    holders: list[_Holder]
    types: dict[str, float]
    cached: _Holder  # the bounded caches that are filling, together
    entries: float  # of those


def _labels(survey: Survey) -> list[str]:
    roots = map(survey.roots.__getitem__, itertools.count())
    return [root.label for root in itertools.takewhile(lambda root: root.kind != "module", roots)]


def _bounded_caches(survey: Survey) -> Iterator[tuple[Any, int]]:
    """The containers that can't outgrow a limit, and their lengths."""
    for queue, _, _ in survey.heap.instances(collections.deque):
        if vars(collections.deque)["maxlen"].__get__(queue) is not None:
            yield queue, collections.deque.__len__(queue)
    for cache, _, _ in survey.heap.instances(_LruCache):
        info = _LruCache.cache_info(cache)
        if info.maxsize is not None:
            yield cache, info.currsize


def _declared_caches(path: list[Any]) -> Iterator[Any]:
    """The owner of the container that a path ends in, if that is within a bound that it states."""
    kinds = [kind for kind in _CONTAINERS if path and issubclass(type(path[-1]), kind)]
    for owner in path[:-4:-1] if kinds else ():
        for name, bound in _core.instance_dict(owner).items():
            is_bound = type(name) is str and type(bound) is int and _BOUND.search(name)
            if is_bound and kinds[0].__len__(path[-1]) <= bound:
                yield owner
                return


def _sizes(host: float, gpu: float) -> str:
    pools = {"RAM": round(host), "GPU": round(gpu)}
    return " and ".join(f"{pool} {_core.gain_text(n)}" for pool, n in pools.items() if n > 0)


def _is_bounded(gains: _Gains, rounds: _core.Rounds) -> bool:
    gpu, objects, heap, resident, mapped = rounds.leaks()
    if not (gpu or objects or heap or mapped):  # perhaps the pages of a buffer that was there
        return sum(row.host for row in (*gains.holders, gains.cached)) >= resident / 2
    return (
        not gains.holders
        and gains.entries > 0
        and max(heap, resident) <= 2 * gains.cached.host + _ENTRY_BYTES * gains.entries
        and gpu <= 2 * gains.cached.gpu
        and objects <= 2 * (sum(gains.types.values()) + gains.entries)
    )


def _accusation(gains: _Gains, rounds: _core.Rounds) -> str:
    gpu, _, heap, resident, mapped = rounds.leaks()
    sheet, holders = _core.Sheet(), gains.holders
    sheet.note("each call", f"{rounds.describe()}; still so after {rounds.calls():,} calls")
    for row in holders:
        sheet.note("held by", f"{row.path}  ({_sizes(row.host, row.gpu)} a call)")
    most = max(gains.types.values(), default=0)
    if holders and most and not gains.entries:
        kinds = [name for name, more in gains.types.items() if more >= most / 10]
        sheet.note("more of", ", ".join(kinds[:_MOST_SHOWN]))
    host = max(heap, resident) or mapped
    seen_host = sum(row.host for row in (*holders, gains.cached))
    seen_gpu = sum(row.gpu for row in (*holders, gains.cached))
    unseen = _sizes((host - seen_host) * (host > 2 * seen_host), gpu * (not seen_gpu))
    if unseen:
        owner = ", unless those objects own it" if holders else ""
        sheet.note("native", f"{unseen} a call is in no Python object{owner}")
    elif not holders:
        sheet.note("native", "no object refers to them: an extension may lack a Py_DECREF")
    where = f"held by {holders[0].path}" if holders else "in native code"
    return f"leaks memory, {where}\n{sheet.text()}"


class Suspects:
    """The first look. It keeps no object."""

    def __init__(
        self, names: Callable[[], dict[str, Any]], caller: FrameType | None, calls: int
    ) -> None:
        self._names, self._caller, self._calls = names, caller, calls
        self._lengths: list[dict[int, int]] = []  # in a list that a survey leaves out
        with self._survey() as survey:
            self._holdings = _core.Holdings(survey.heap, _labels(survey))
            self._lengths.append({id(cache): n for cache, n in _bounded_caches(survey)})

    def _survey(self) -> Survey:
        return Survey(self._names(), FOLD_NOTHING, caller=self._caller, held=self._lengths)

    def _spell(self, survey: Survey, path: Path) -> str:
        """A module by its name alone, and the caller's own by none."""
        text, own = survey.spell(path, brief=True), self._names().get("__name__")
        found = re.match(r"[\w'()]+\.modules\['([\w.]+)'\]\.", text)
        return f"{found[1]}." * (found[1] != own) + text[found.end() :] if found else text

    def _gains(self, survey: Survey, rounds: _core.Rounds) -> _Gains:
        calls, (_, objects, *host) = rounds.calls() - self._calls, rounds.leaks()
        share = objects * _OBJECT_BYTES / 2 if objects else max(host) / 10
        least = max(_OBJECT_BYTES, min(int(share * calls), _NOISE_BYTES))
        older, labels = self._lengths[0], _labels(survey)
        more = [(cache, n - older.get(id(cache), n)) for cache, n in _bounded_caches(survey)]
        filling = [cache for cache, entries in more if entries > 0]
        rows, types, cached = self._holdings.gains(survey.heap, labels, filling, least)
        if declared := [owner for row in rows for owner in _declared_caches(row[0][1])]:
            more += [(owner, calls) for owner in declared]
            filling += declared
            rows, types, cached = self._holdings.gains(survey.heap, labels, filling, least)
        rows = [row for row in rows if row[0][0] >= 0 or row[1] >= _NOISE_BYTES or row[2] > 0]
        rows.sort(key=lambda row: (-row[2], -row[1]))
        types.sort(key=lambda row: -row[1])
        parts = [kind for inspector in survey.inspectors for kind in inspector.parts()]
        return _Gains(
            [
                _Holder(self._spell(survey, path), host / calls, gpu / calls)
                for path, host, gpu in rows[:_MOST_SHOWN]
                if gpu > 0 or host >= rows[0][1] / 10
            ],
            {type_name(k): n / calls for k, n in types if n > _NOISE_OBJECTS and k not in parts},
            _Holder("", max(0, cached[0]) / calls, max(0, cached[1]) / calls),
            sum(entries for _, entries in more if entries > 0) / calls,
        )

    def accuse(self, rounds: _core.Rounds) -> str | None:
        """The failure's text, or None if it is only a bounded cache or a buffer that fills."""
        with self._survey() as survey:
            gains = self._gains(survey, rounds)
        return None if _is_bounded(gains, rounds) else _accusation(gains, rounds)
