from __future__ import annotations

import os
from typing import Any

from transformers import TrainerCallback

from reclaim.callbacks._epochs import Epochs


class TransformersLog(TrainerCallback):  # type: ignore[misc]
    """Logs what the trainer last logged in each epoch, with the epoch's time and memory.

    ``Trainer(model, args, callbacks=[TransformersLog(path)])``. With ``logging_strategy="epoch"``
    every row has its epoch's mean loss.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._epochs = Epochs(path)
        self._metrics: dict[str, Any] = {}
        self._ended: dict[str, float] | None = None

    def _write(self) -> None:
        ended, self._ended = self._ended, None
        if ended:
            self._epochs.row(self._metrics, **ended)

    def on_train_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._ended = None
        self._epochs.begin(args.process_index)

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._write()
        self._metrics = {}

    def on_epoch_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        # The epoch's loss and its evaluation come after this, so the row waits.
        epoch = int(state.epoch) if state.epoch % 1 == 0 else state.epoch
        self._ended = {"epoch": epoch, "step": state.global_step}

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **others: Any) -> None:
        if "train_runtime" in (logs or {}):  # the summary of the whole run
            self._write()
        self._metrics |= logs or {}

    def on_train_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._write()
        self._epochs.end()
