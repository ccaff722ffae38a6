"""Keras 3. Its weights are its backend's arrays, so only its global state is a matter for this.

clear_session() is never called. It would drop the user's dtype policy and distribution, restart
the numbers in layers' names, and make every older model compile again.
"""

from __future__ import annotations

import gc
import math
import sys
import weakref
from typing import Any

from reclaim._errors import UsageError
from reclaim.frameworks import jax, tensorflow
from reclaim.frameworks.adapter import HOST, Adapter, Keeper
from reclaim.frameworks.variables import VariableKeeper

_SEED, _GENERATOR = "global_random_seed", "global_seed_generator"
_USUAL_ITEM_BYTES = 4  # the size only decides where a copy is kept


def _globals() -> dict[str, Any] | None:
    """This thread's. None for Keras 2, or if they have moved."""
    module = sys.modules.get("keras.src.backend.common.global_state")
    tracker = getattr(module, "GLOBAL_STATE_TRACKER", None)
    return None if tracker is None else vars(tracker)


class Keras(Adapter):
    module = "keras"
    title = "Keras"

    def empty_caches(self) -> None:
        """Variables that were made while a model was traced wait in a list for their values, and
        stay there if the tracing fails. Those of a model that lives must go on waiting.
        """
        waiting = (_globals() or {}).get("uninitialized_variables")
        if waiting:
            links = [weakref.ref(variable) for variable in waiting]
            try:
                waiting.clear()
                gc.collect()
            finally:
                waiting += (variable for link in links if (variable := link()) is not None)

    def seed(self, seed: int) -> None:
        state = _globals()
        if state is not None:  # the public call imports TensorFlow, whatever the backend
            state.update({_SEED: seed, _GENERATOR: None})
        else:
            self.library.utils.set_random_seed(seed)

    def _generator_is_in_ram(self, generator: Any) -> bool:
        """Reading one that is on a GPU would wait for the device."""
        value, backend = generator.state.value, self.library.backend.backend()
        if backend == "jax":
            return not value.is_deleted() and jax.pool_of(value.addressable_data(0)) == HOST
        if backend == "tensorflow":
            return tensorflow.is_in_ram(value) and tensorflow.runs_operations(sys.modules[backend])
        return bool(getattr(value, "is_cpu", True))

    def random_state(self) -> dict[str, Any] | None:
        state = _globals()
        if state is None or self.loses_random_state():
            return None
        generator = state.get(_GENERATOR)
        words = None if generator is None else generator.state.numpy().tolist()
        return {"seed": state.get(_SEED), "words": words}

    def set_random_state(self, state: dict[str, Any]) -> None:
        now = _globals()
        if now is None:
            return
        now[_SEED] = state["seed"]
        if state["words"] is None:  # it is made at its first use, from Python's generator
            now[_GENERATOR] = None
            return
        if now.get(_GENERATOR) is None:
            now[_GENERATOR] = self.library.random.SeedGenerator(0)
        variable = now[_GENERATOR].state
        variable.assign(sys.modules["numpy"].array(state["words"], variable.dtype))

    def loses_random_state(self) -> bool:
        state = _globals()
        generator = (state or {}).get(_GENERATOR)
        return state is None or not (generator is None or self._generator_is_in_ram(generator))

    def tensor_keeper(self) -> Keeper | None:
        return _Keeper(self.library) if hasattr(self.library, "Variable") else None


class _Keeper(VariableKeeper):
    def handles(self, value: Any) -> bool:
        keras = self.library
        return isinstance(value, (keras.Variable, keras.Layer, keras.Optimizer))

    def variables_of(self, value: Any) -> list[Any]:
        keras = self.library
        if isinstance(value, keras.Variable):
            return [value]
        if isinstance(value, keras.Model | keras.Optimizer) and not value.built:
            raise UsageError(
                f"`state` has a {type(value).__name__} that is not built, whose first step can't "
                "be undone. Call build() on the model, and `model.optimizer.build("
                "model.trainable_variables)`, first."
            )
        optimizer = getattr(value, "optimizer", None)
        return [
            *value.variables,
            *(self.variables_of(optimizer) if self.handles(optimizer) else ()),
        ]

    def bytes_of(self, variable: Any) -> int:
        return int(math.prod(variable.shape)) * _USUAL_ITEM_BYTES
