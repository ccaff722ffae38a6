"""A `Log` with a row for each epoch, as a callback for each training library.

>>> learn.fit(3, cbs=reclaim.callbacks.FastaiLog("train.csv"))
>>> lightning.Trainer(callbacks=[reclaim.callbacks.LightningLog("train.csv")])
>>> transformers.Trainer(model, args, callbacks=[reclaim.callbacks.TransformersLog("train.csv")])
>>> model.fit(x, y, callbacks=[reclaim.callbacks.KerasLog("train.csv")])

A library is imported only when its callback is first used.
"""

from __future__ import annotations

import importlib
from typing import Any

__all__ = ["FastaiLog", "KerasLog", "LightningLog", "TransformersLog"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"reclaim.callbacks has no {name!r}. It has {', '.join(__all__)}.")
    return getattr(importlib.import_module(f"{__name__}._{name.removesuffix('Log').lower()}"), name)


def __dir__() -> list[str]:
    return __all__
