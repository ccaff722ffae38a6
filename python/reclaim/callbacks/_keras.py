from __future__ import annotations

import os
from typing import Any

from keras.callbacks import Callback

from reclaim.callbacks._epochs import Epochs


class KerasLog(Callback):  # type: ignore[misc]
    """Logs each epoch's metrics, time and memory: ``model.fit(..., callbacks=[KerasLog(p)])``."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        self._epochs = Epochs(path)

    def set_model(self, model: Any) -> None:
        """It has no use for the model, and so doesn't keep it alive."""

    def on_train_begin(self, logs: Any = None) -> None:
        self._epochs.begin()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._epochs.row(logs or {}, epoch=epoch)

    def on_train_end(self, logs: Any = None) -> None:
        self._epochs.end()
