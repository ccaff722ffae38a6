"""Findings about a model's weights: a second copy of them, and a model that can't fit."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from reclaim import _core
from reclaim._core import size_text
from reclaim._explain.findings import Finding
from reclaim._explain.spelling import type_name
from reclaim._oom import is_gpu_oom, last_error

if TYPE_CHECKING:
    from reclaim._explain.survey import Survey
    from reclaim.frameworks.pytorch.heap import TorchInspector

# Copies of the weights that each of torch.optim's optimizers keeps, and options that add one.
_STATES = {"Adagrad": 1, "RMSprop": 1, "ASGD": 1, "Muon": 1}
_STATES |= dict.fromkeys(("Adam", "AdamW", "Adamax", "NAdam", "RAdam", "Adadelta", "Rprop"), 2)
_EXTRA_STATES = ("amsgrad", "momentum", "centered")


def _weights(torch: TorchInspector, model: Any) -> dict[str, Any]:
    """As named_parameters(), which a subclass may have overridden."""
    found: dict[str, Any] = {}
    seen, pending = set(), [("", model)]
    while pending:
        prefix, module = pending.pop()
        if module is not None and id(module) not in seen:
            seen.add(id(module))
            own = torch.parts_of(module, "_parameters").items()
            found |= {prefix + name: weight for name, weight in own if weight is not None}
            pending += [(f"{prefix}{k}.", v) for k, v in torch.parts_of(module, "_modules").items()]
    return found


def _models(torch: TorchInspector, survey: Survey) -> list[tuple[Any, dict[str, Any]]]:
    """The modules that are no part of another, with their weights."""
    modules = [module for module, _, _ in survey.heap.instances(torch.library.nn.Module)]
    parts = {id(part) for module in modules for part in torch.parts_of(module, "_modules").values()}
    return [(module, _weights(torch, module)) for module in modules if id(module) not in parts]


def _duplicates(torch: TorchInspector, survey: Survey, models: list[Any]) -> Iterator[Finding]:
    shapes = [(name, torch.get(w, "shape")) for _, weights in models for name, w in weights.items()]
    # By the end of the name, as the copy may be of a part of a model.
    known = {(name.split(".", n)[-1], shape) for name, shape in shapes for n in range(8)}
    holders = {
        id(holder): holder
        for tensor, _, holder in torch.tensors(survey)
        if issubclass(type(holder), dict) and torch.get(tensor, "is_cuda")
    }
    for holder in holders.values():
        tensors = [(k, v) for k, v in dict.items(holder) if type(k) is str and torch.is_tensor(v)]
        copies = [
            tensor
            for name, tensor in tensors
            if (name, torch.get(tensor, "shape")) in known
            and not issubclass(type(tensor), torch.library.nn.Parameter)
        ]
        host, gpu = (
            survey.heap.freed_by([holder]) if 3 * len(copies) >= len(tensors) > 0 else (0, 0)
        )
        if gpu >= 1 << 20 or (gpu and gpu >= sum(map(torch.bytes_of, copies))):
            advice = (
                "This is a second copy of a model's weights on the GPU. Keep it in RAM: "
                "{k: v.to('cpu', copy=True) for k, v in model.state_dict().items()}."
            )
            yield Finding("duplicate-weights", survey.spell_holder([holder]), host, gpu, advice)


def _states_by_weight(torch: TorchInspector, survey: Survey) -> dict[int, int]:
    states: dict[int, int] = {}
    for optimizer, _, _ in survey.heap.instances(torch.library.optim.Optimizer):
        copies = _STATES.get(type_name(type(optimizer)), 0)
        groups = _core.instance_dict(optimizer).get("param_groups")
        for group in groups if type(groups) is list else ():
            if type(group) is dict and type(group.get("params")) is list:
                options = [group.get(name) for name in _EXTRA_STATES]
                extra = sum(type(value) in (bool, int, float) and bool(value) for value in options)
                states |= dict.fromkeys(map(id, group["params"]), copies + extra)
    return states


def _too_large(torch: TorchInspector, survey: Survey, models: list[Any]) -> Iterator[Finding]:
    error = last_error()
    failed = error is not None and is_gpu_oom(error)
    states = _states_by_weight(torch, survey)
    for model, weights in models:
        unique = {id(weight): weight for weight in weights.values()}.values()
        on_gpu = [torch.get(w, "device").index for w in unique if torch.get(w, "is_cuda")]
        needs: dict[int, list[int]] = collections.defaultdict(lambda: [0, 0, 0])
        for weight in unique if on_gpu else ():
            if not torch.get(weight, "is_cuda") and not failed:
                continue  # else it is where a move to the GPU stopped short
            need = needs[
                torch.get(weight, "device").index if torch.get(weight, "is_cuda") else on_gpu[0]
            ]
            has_grad = torch.get(weight, "is_leaf") and torch.get(weight, "grad") is not None
            trained = torch.get(weight, "requires_grad") and (id(weight) in states or has_grad)
            size = torch.bytes_of(weight)
            need[0] += size
            need[1] += size * trained
            need[2] += size * trained * states.get(id(weight), 0)
        for ordinal, need in needs.items():
            room = torch.adapter.room_bytes(ordinal)
            if sum(need) > room:
                parts = zip(need, ("weights", "gradients", "optimizer state"), strict=True)
                advice = (
                    " + ".join(f"{size_text(size)} of {what}" for size, what in parts if size)
                    + f" can't fit in the {size_text(room)} that GPU {ordinal} has for them, "
                    "at any batch size. Use a smaller model or half precision, freeze layers, "
                    "or take an optimizer with less state, such as SGD or Adafactor."
                )
                yield Finding("model-too-large", survey.spell_holder([model]), 0, sum(need), advice)


def is_training(torch: TorchInspector, survey: Survey) -> bool:
    """Whether a weight on a GPU has a gradient, or an optimizer has taken a step."""
    optimizers = survey.heap.instances(torch.library.optim.Optimizer)
    states = (_core.instance_dict(optimizer).get("state") for optimizer, _, _ in optimizers)
    weights = (weight for weight, _, _ in survey.heap.instances(torch.library.nn.Parameter))
    leaves = (w for w in weights if torch.get(w, "is_cuda") and torch.get(w, "is_leaf"))
    stepped = any(type(state) is collections.defaultdict and state for state in states)
    return stepped or any(torch.get(weight, "grad") is not None for weight in leaves)


def findings(torch: TorchInspector, survey: Survey) -> Iterator[Finding]:
    if torch.wants_gpu():
        models = _models(torch, survey)
        yield from _duplicates(torch, survey, models)
        yield from _too_large(torch, survey, models)
