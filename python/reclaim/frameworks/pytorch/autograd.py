"""Finding autograd graphs that have outlived their step.

A graph is no fault by itself: each healthy step has one. The signs of a fault are several passes
through the same weights under one name, a recurrent state that reaches back through earlier calls,
and saved activations of a model that is in evaluation mode.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any

from reclaim import _core
from reclaim._explain.findings import Finding
from reclaim._oom import last_error, message_of

if TYPE_CHECKING:
    from reclaim._explain.survey import Survey
    from reclaim.frameworks.pytorch.heap import TorchInspector

# Fewer are usual within one step: a GAN's real and fake batch, its cycles and its penalty.
_LEAST_KEPT_PASSES = 3
_LEAST_JOINED_PASSES = 5
_LEAST_EARLIER_STATES = 4
_LEAST_CELL_STEPS = 32
_LEAST_BYTES = 1 << 20

# Operations that gather results, if nothing but others of their kind follows them.
_GATHERS = re.compile(
    "(Add|Sub|Rsub|Mul|Div|Neg|Mean|Sum|Exp|Log|Sqrt|Pow|Cat|Stack|View|Unsqueeze|Squeeze|Clone"
    "|ToCopy|IndexPut)Backward|CopySlices|CopyBackwards"
)
_STATE_MAKERS = ("StackBackward", "CudnnRnnBackward", "MiopenRnnBackward")
_STALE_GRAPH_ERRORS = ("backward through the graph a second time", "by an inplace operation")

_DETACH = (
    "This recurrent state keeps the graphs of earlier batches. "
    "Detach it between batches: state = tuple(s.detach() for s in state)."
)


def _name(node: Any) -> str:
    return type(node).__name__


class _Graph:
    """The nodes behind some tensors."""

    def __init__(self, torch: TorchInspector, tensors: list[Any]) -> None:
        self._torch = torch
        self.heads = [torch.grad_fn_of(tensor) for tensor in tensors]
        self.nodes: dict[int, Any] = {}
        self.weights: dict[int, Any] = {}  # by id
        self._inputs: dict[int, list[int]] = collections.defaultdict(list)
        self._users: dict[int, list[int]] = collections.defaultdict(list)  # of each weight
        pending = list(self.heads)
        while pending:
            node = pending.pop()
            if id(node) in self.nodes:
                continue
            self.nodes[id(node)] = node
            for found in torch.inputs_of(node):
                if _name(found) == "AccumulateGrad":
                    self.weights[id(found.variable)] = found.variable
                    self._users[id(found.variable)].append(id(node))
                elif found is not None:
                    self._inputs[id(node)].append(id(found))
                    pending.append(found)

    def passes(self) -> int:
        """The most parts that use one weight, and are joined only where results are gathered."""
        merged: dict[int, int] = {}

        def part_of(node: int) -> int:
            while node in merged:
                merged[node] = merged.get(merged[node], merged[node])
                node = merged[node]
            return node

        pending = [key for key, node in self.nodes.items() if not _GATHERS.match(_name(node))]
        computing = set(pending)
        while pending:
            node = pending.pop()
            for found in self._inputs[node]:
                if part_of(found) != part_of(node):
                    merged[part_of(found)] = part_of(node)
                if found not in computing:
                    computing.add(found)
                    pending.append(found)
        used = (computing.intersection(users) for users in self._users.values())
        return max((len(set(map(part_of, users))) for users in used), default=0)

    def reuses(self) -> int:
        return max(map(len, self._users.values()), default=0)

    def has_saved_tensors(self) -> bool:
        return any(next(self._torch.saved_by(node), None) for node in self.nodes.values())

    def earlier_states(self) -> int:
        """The nodes that look just like the one that made a recurrent layer's final state."""

        def signature(node: Any) -> tuple[str, int]:
            return _name(node), len(self._torch.inputs_of(node))

        wanted = {signature(head) for head in self.heads if _name(head).startswith(_STATE_MAKERS)}
        alike = {key for key, node in self.nodes.items() if wanted and signature(node) in wanted}
        return len(alike - set(map(id, self.heads)))

    def is_long_chain_of_cells(self) -> bool:
        """One that a backward pass has been through, and has left its saved tensors."""
        trained = all(self._torch.get(w, "grad") is not None for w in self.weights.values())
        layered = any(_name(node).startswith(_STATE_MAKERS) for node in self.nodes.values())
        return self.reuses() >= _LEAST_CELL_STEPS and trained and not layered


def _weights_in_evaluation(torch: TorchInspector, survey: Survey) -> set[int]:
    modules = (module for module, _, _ in survey.heap.instances(torch.library.nn.Module))
    resting = (module for module in modules if _core.instance_dict(module).get("training") is False)
    return {id(p) for module in resting for p in torch.parts_of(module, "_parameters").values()}


def _carries_state(torch: TorchInspector, graph: _Graph) -> bool:
    error = last_error()
    message = "" if error is None else message_of(error)
    if any(text in message for text in _STALE_GRAPH_ERRORS) and graph.earlier_states():
        return True
    if graph.reuses() < 3 or not graph.has_saved_tensors():
        return False
    if graph.earlier_states() >= _LEAST_EARLIER_STATES:
        return True
    return len(graph.heads) <= 2 and graph.is_long_chain_of_cells()


def _advice(torch: TorchInspector, graph: _Graph, scalars: bool, resting: set[int]) -> str | None:
    count, passes = len(graph.heads), graph.passes()
    many = passes >= (_LEAST_KEPT_PASSES if count >= _LEAST_KEPT_PASSES else _LEAST_JOINED_PASSES)
    if many and scalars and count > 1:
        return f"{count} kept losses each keep their graph. Append loss.item() instead."
    if many and scalars:
        return (
            f"This total keeps the graphs of {passes} passes. "
            "Unless you call backward() on it, add up loss.item() instead."
        )
    if not scalars and _carries_state(torch, graph):
        return _DETACH
    evaluating = bool(graph.weights) and graph.weights.keys() <= resting
    if (many or evaluating) and graph.has_saved_tensors():
        return (
            "These outputs keep the activations for a backward pass. "
            "Evaluate under `with torch.no_grad():`, or keep output.detach()."
        )
    return None


def _groups(torch: TorchInspector, survey: Survey) -> list[list[Any]]:
    """The tensors with a graph under each root; under the traceback, in each of its variables."""
    groups = collections.defaultdict(list)
    for tensor, root, holder in torch.tensors(survey):
        inside = torch.is_tensor(holder) or torch.inputs_of(holder)
        if not inside and root >= 0 and torch.grad_fn_of(tensor) is not None:
            variable = tensor if type(holder) in (FrameType, dict) else holder
            in_traceback = survey.roots[root].kind == "traceback"
            groups[root, id(variable) * in_traceback].append(tensor)
    # The one with the most tensors goes first: `loss` is then just the last of `losses`.
    return sorted(groups.values(), key=len, reverse=True)


def _forgotten_hooks(survey: Survey) -> Iterator[Finding]:
    """A graph keeps its hooks in C++, so the collector can't see a cycle through one."""
    for (root, objects), _ in survey.heap.trace("host", _LEAST_BYTES) + survey.heap.trace("gpu", 1):
        if root >= 0 or len(objects) < 2 or type(objects[0]) is not collections.OrderedDict:
            continue
        if all(type(key) is int and callable(hook) for key, hook in dict.items(objects[0])):
            advice = (
                "Only a hook on a tensor holds this, where the collector can't see it. "
                "Call remove() on what register_hook() returns."
            )
            path = survey.spell((root, objects), brief=True)
            yield Finding("cycle", path, *survey.heap.freed_by(objects[:1]), advice)


def findings(torch: TorchInspector, survey: Survey) -> Iterator[Finding]:
    yield from {(row.host, row.gpu): row for row in _forgotten_hooks(survey)}.values()
    groups = _groups(torch, survey)
    resting = _weights_in_evaluation(torch, survey) if groups else set()
    reported: set[int] = set()
    for tensors in groups:
        graph = _Graph(torch, tensors)
        scalars = [tensor for tensor in tensors if torch.tensor.numel(tensor) == 1]
        advice = _advice(torch, graph, len(scalars) == len(tensors), resting)
        if not advice or len(graph.nodes.keys() & reported) > len(graph.nodes) / 2:
            continue
        reported |= graph.nodes.keys()
        host, gpu = survey.heap.freed_by([*graph.nodes.values(), *scalars])
        if scalars or advice is _DETACH or host + gpu >= _LEAST_BYTES:
            yield Finding("autograd-history", survey.spell_holder(tensors), host, gpu, advice)
