from __future__ import annotations

import os
import weakref
from typing import Any

from fastai.callback.core import Callback
from fastai.learner import Recorder
from fastai.torch_core import rank_distrib

from reclaim.callbacks._epochs import Epochs


class FastaiLog(Callback):  # type: ignore[misc]
    """Logs each epoch's losses, metrics, time and memory: ``learn.fit(3, cbs=FastaiLog(path))``.

    `lr_find`, `validate` and `get_preds` add no rows.
    """

    order = Recorder.order + 1  # before those that may stop the fit
    _learner: weakref.ref[Any] | None = None
    _begun = _trained = False

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._epochs = Epochs(path)

    @property
    def learn(self) -> Any:
        return self._learner() if self._learner else None

    @learn.setter
    def learn(self, learner: Any) -> None:
        self._learner = None if learner is None else weakref.ref(learner)

    def __getstate__(self) -> tuple[Epochs, Any]:
        return self._epochs, self.learn

    def __setstate__(self, state: tuple[Epochs, Any]) -> None:
        self._epochs, self.learn = state

    def before_fit(self) -> None:
        self._begun = self._trained = False

    def before_train(self) -> None:
        self._trained = not hasattr(self.learn, "lr_finder")
        if self._trained and not self._begun:
            self._epochs.begin(rank_distrib())
            self._begun = True

    def after_epoch(self) -> None:
        if not self._trained:
            return
        self._trained = False
        recorder, values = self.learn.recorder, list(self.learn.final_record)
        names = list(recorder.metric_names[1 : -1 if recorder.add_time else None])
        if recorder.cancel_train:  # it then records only the validation's
            names = names[len(names) - len(values) :]
        self._epochs.row(dict(zip(names, values, strict=False)), epoch=self.learn.epoch)

    def after_fit(self) -> None:
        self._epochs.end()
