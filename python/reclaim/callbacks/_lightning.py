from __future__ import annotations

import importlib.util
import os
import sys
import weakref
from typing import Any

from reclaim.callbacks._epochs import Epochs

# The library comes under two names, and each has classes of its own.
if "lightning" in sys.modules or (
    "pytorch_lightning" not in sys.modules and importlib.util.find_spec("lightning")
):
    from lightning.pytorch import Callback
else:
    from pytorch_lightning import Callback


class LightningLog(Callback):  # type: ignore[misc]
    """Logs what each epoch gave to `self.log`, with its time and memory.

    ``Trainer(callbacks=[LightningLog(path)])``
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._epochs = Epochs(path)
        self._ended: dict[str, int] | None = None
        self._written: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self._epochs.path,)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("log", "log_dict"):  # methods of the module, which every callback is given
            super().__setattr__(name, value)

    def on_train_start(self, trainer: Any, module: Any) -> None:
        self._epochs.begin(trainer.global_rank)

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        # The module's own hook comes after this one, and may log more. So the row waits.
        self._ended = {"epoch": trainer.current_epoch, "step": trainer.global_step}

    def _write(self, trainer: Any) -> None:
        ended, self._ended = self._ended, None
        if ended is None:
            return
        # Lightning goes on showing a value from an earlier epoch, such as the last validation's.
        metrics = trainer.callback_metrics
        self._epochs.row(
            {k: v for k, v in metrics.items() if self._written.get(k) is not v}, **ended
        )
        self._written.update({k: v for k, v in metrics.items() if hasattr(v, "shape")})

    def on_train_epoch_start(self, trainer: Any, module: Any) -> None:
        self._write(trainer)

    def on_train_end(self, trainer: Any, module: Any) -> None:
        self._write(trainer)
        self._epochs.end()

    def on_exception(self, trainer: Any, module: Any, exception: BaseException) -> None:
        if trainer.world_size == 1:  # else reading the metrics could wait for a rank that is gone
            self._write(trainer)
        self._ended = None
        self._epochs.end()
