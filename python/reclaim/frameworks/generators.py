"""Random generators' states as bytes, with a Mersenne Twister's words first.

src/timeline/states.h stores those in next to no room.
"""

from __future__ import annotations

import array
import functools
import pickle
import random
import sys
from collections.abc import Container
from typing import Any

from reclaim import _core, frameworks
from reclaim.frameworks.adapter import HOST
from reclaim.frameworks.pytorch import bytes_of

_WORDS_BYTES = 624 * 4
_TORCH_WORDS = slice(24, 24 + 2 * _WORDS_BYTES)  # in its CPU state, each padded to 8 bytes

Key = tuple[str, int | None]  # a global generator's module, and for PyTorch its device


def _without_words(state: Any) -> tuple[Any, ...]:
    return state[0], state[1][-1], state[2]


def _with_words(state: Any, words: array.array[int]) -> tuple[Any, ...]:
    return state[0], (*words, state[1]), state[2]


def _pack(state: Any, kind: str = "") -> bytes:
    words = b""
    if type(state) is tuple:
        words = array.array("I", state[1][:-1]).tobytes()
        state = _without_words(state)
    elif type(state) is dict and state.get("bit_generator") == "MT19937":
        words = state["state"].pop("key").tobytes()
    elif type(state) is dict and "seeds" in state:  # TensorFlow's
        words = array.array("I", state["seeds"][1][:-1]).tobytes()
        state["seeds"] = _without_words(state["seeds"])
    elif type(state) is bytes and len(state) > _TORCH_WORDS.stop:
        words = array.array("I", state[_TORCH_WORDS])[::2].tobytes()
        state = state[: _TORCH_WORDS.start] + state[_TORCH_WORDS.stop :]
    return words + pickle.dumps((state, kind)) + bytes([bool(words)])


_pack_bytes = functools.lru_cache(maxsize=1)(_pack)  # PyTorch's, which most cells leave alone


def _unpack(packed: bytes) -> tuple[Any, str]:
    start = _WORDS_BYTES * packed[-1]
    words, (state, kind) = array.array("I", packed[:start]), pickle.loads(packed[start:])
    if words and type(state) is tuple:
        state = _with_words(state, words)
    elif words and type(state) is dict and "seeds" in state:
        state["seeds"] = _with_words(state["seeds"], words)
    elif words and type(state) is dict:
        state["state"]["key"] = words.tolist()
    elif words:
        at = _TORCH_WORDS.start
        state = state[:at] + array.array("Q", words).tobytes() + state[at:]
    return state, kind


def _own_bytes(value: object) -> bytes:
    """Past the object's header, whose count of references changes."""
    start = object.__basicsize__
    return _core.memory_at(id(value) + start, type(value).__basicsize__ - start).tobytes()


def fingerprints() -> dict[str, object]:
    """By module: what changes whenever its global generator does, and is far quicker to read.

    Python's and NumPy's Mersenne Twisters have their whole state inside their objects.
    """
    prints: dict[str, object] = {}
    python = getattr(random.getstate, "__self__", None)
    if type(python) is random.Random:
        prints["random"] = _own_bytes(python), vars(python).get("gauss_next")
    numpy = _core.instance_dict(sys.modules.get("numpy.random.mtrand")).get("_rand")
    bits = getattr(numpy, "_bit_generator", None)
    if type(bits).__name__ == "MT19937":
        prints["numpy"] = _own_bytes(numpy), _own_bytes(bits)
    return prints


def read_globals(but: Container[str] = ()) -> dict[Key, bytes]:
    states = frameworks.random_states(but)
    by_device = states.pop("torch", {})
    packed: dict[Key, bytes] = {(module, None): _pack(state) for module, state in states.items()}
    for device, state in by_device.items():
        packed["torch", device] = _pack_bytes(state) if device == HOST else _pack(state)
    return packed


def set_globals(packed: dict[Key, bytes]) -> None:
    states: dict[str, Any] = {}
    for (module, device), each in packed.items():
        state = _unpack(each)[0]
        states[module] = state if device is None else {**states.get(module, {}), device: state}
    frameworks.set_random_states(states)


def rewind_global(key: Key) -> None:
    """To where its seed began it: for a generator that did not yet exist at the earlier cell."""
    module, device = key
    library = sys.modules[module]
    if device is not None:
        each = (
            library.default_generator if device == HOST else library.cuda.default_generators[device]
        )
        each.manual_seed(each.initial_seed())
    elif module == "numpy":
        bits = library.random.get_bit_generator()
        seeds = getattr(bits, "seed_seq", None)  # None after seed(), which will be run again
        if seeds is not None:
            bits.state = type(bits)(seeds).state


def read(generator: Any) -> bytes:
    """The state of a generator that the user has made. It is empty if it can't be read."""
    try:
        return _read(generator)
    except (RuntimeError, TypeError, ValueError, KeyError, pickle.PicklingError):
        return b""


def _read(generator: Any) -> bytes:
    kind = type(generator).__name__
    if kind == "Random":
        return _pack(generator.getstate(), kind)
    if kind == "RandomState":
        return _pack(generator.get_state(legacy=False), kind)
    if hasattr(generator, "bit_generator"):
        return _pack(generator.bit_generator.state, kind)
    with sys.modules["torch"]._C.DisableTorchFunction():
        return _pack(bytes_of(generator.get_state()), str(generator.device))


def put_back(generator: Any, packed: bytes) -> Any:
    """Returns the generator, or for None a new one, in the state that read() gave."""
    state, kind = _unpack(packed)
    if kind == "Random":
        generator = generator or random.Random()
        generator.setstate(state)
    elif type(state) is dict:
        numpy = sys.modules["numpy.random"]
        generator = generator or getattr(numpy, kind)(getattr(numpy, state["bit_generator"])())
        if kind == "RandomState":
            generator.set_state(state)
        else:
            generator.bit_generator.state = state
    else:
        torch = sys.modules["torch"]
        generator = generator or torch.Generator(kind)
        generator.set_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))
    return generator
