"""The names that reclaim has deleted, so that a NameError can say where one went."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

_MOST_NAMES = 10_000

_occasions: dict[str, str] = {}  # oldest first


def record(namespace: dict[str, Any], names: Iterable[str], occasion: str) -> None:
    """`occasion` completes "it was deleted when"."""
    if namespace.get("__name__") == "__main__":
        _occasions.update(dict.fromkeys(names, occasion))
        for name in list(_occasions)[:-_MOST_NAMES]:
            del _occasions[name]


def forget_bound(namespace: dict[str, Any]) -> None:
    for name in _occasions.keys() & namespace.keys() if _occasions else ():
        del _occasions[name]


def occasion_of(name: str) -> str | None:
    return _occasions.get(name)
