"""Finding autograd graphs that have outlived their step.

A graph is no fault by itself: each healthy step has one. The signs of a fault are several passes
through the same weights under one name, a recurrent state that reaches back through earlier calls,
and saved activations of a model that is in evaluation mode.
"""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from reclaim import _core
from reclaim._explain.findings import Finding

if TYPE_CHECKING:
    from reclaim._explain.survey import Survey
    from reclaim.frameworks.pytorch.heap import TorchInspector

# Fewer are usual within one step: the real and the fake batch of a GAN, and its penalty.
_LEAST_KEPT_PASSES = 3
_LEAST_SUMMED_PASSES = 4
_LEAST_EARLIER_STATES = 4
_LEAST_SAVED_BYTES = 1 << 20

# Operations that gather results, rather than compute them.
_GATHERING = ("Add", "Cat", "Stack", "Div", "Mul", "Mean", "Sum", "Unsqueeze", "View", "ToCopy")
_STATE_MAKERS = ("StackBackward", "CudnnRnnBackward", "MiopenRnnBackward")


def _name(node: Any) -> str:
    return type(node).__name__


class _Graph:
    """The nodes behind some tensors, sorted into passes: parts that share only their weights."""

    def __init__(self, torch: TorchInspector, heads: list[Any]) -> None:
        self._torch = torch
        self.nodes: dict[int, Any] = {}
        self.weights: dict[int, Any] = {}  # by id
        self._users: dict[int, list[int]] = collections.defaultdict(list)  # of each weight
        self._merged: dict[int, int] = {}
        pending = [(head, True) for head in heads]
        while pending:
            node, on_top = pending.pop()
            if id(node) not in self.nodes:
                self.nodes[id(node)] = node
                pending += self._visit(node, on_top and _name(node).startswith(_GATHERING))

    def _visit(self, node: Any, gathers: bool) -> Iterator[tuple[Any, bool]]:
        inputs = [found for found in self._torch.inputs_of(node) if found is not None]
        gathers = gathers and not _name(node).startswith(("Addmm", "Addbmm", "Addc"))
        for found in inputs:
            if _name(found) == "AccumulateGrad":
                self.weights[id(found.variable)] = found.variable
                self._users[id(found.variable)].append(id(node))
                continue
            if not gathers and self._pass_of(id(found)) != self._pass_of(id(node)):
                self._merged[self._pass_of(id(found))] = self._pass_of(id(node))
            yield found, gathers

    def _pass_of(self, node: int) -> int:
        while node in self._merged:
            self._merged[node] = self._merged.get(self._merged[node], self._merged[node])
            node = self._merged[node]
        return node

    def passes(self) -> int:
        """The most passes that use any one weight."""
        return max(
            (len(set(map(self._pass_of, users))) for users in self._users.values()), default=0
        )

    def reuses(self) -> int:
        return max(map(len, self._users.values()), default=0)

    def has_saved_tensors(self) -> bool:
        return any(next(self._torch.saved_by(node), None) for node in self.nodes.values())

    def earlier_states(self, heads: list[Any]) -> int:
        """The nodes that look just like the one that made a recurrent layer's final state."""

        def signature(node: Any) -> tuple[str, int]:
            return _name(node), len(self._torch.inputs_of(node))

        wanted = {signature(head) for head in heads if _name(head).startswith(_STATE_MAKERS)}
        alike = {key for key, node in self.nodes.items() if wanted and signature(node) in wanted}
        return len(alike - set(map(id, heads)))


def _weights_in_evaluation(torch: TorchInspector, survey: Survey) -> set[int]:
    modules = (module for module, _, _ in survey.heap.instances(torch.library.nn.Module))
    resting = (module for module in modules if _core.instance_dict(module).get("training") is False)
    return {id(p) for module in resting for p in torch.parts_of(module, "_parameters").values()}


def _advice(
    torch: TorchInspector, tensors: list[Any], graph: _Graph, resting: set[int]
) -> str | None:
    scalars = all(torch.tensor.numel(tensor) == 1 for tensor in tensors)
    passes = graph.passes()
    if len(tensors) >= _LEAST_KEPT_PASSES and passes >= _LEAST_KEPT_PASSES and scalars:
        return f"{len(tensors)} kept losses each keep their graph. Append loss.item() instead."
    if passes >= _LEAST_SUMMED_PASSES and scalars:
        return f"This sum keeps the graphs of {passes} steps. Add loss.item() instead."
    if not graph.has_saved_tensors():
        return None
    heads = [torch.grad_fn_of(tensor) for tensor in tensors]
    if graph.reuses() >= 3 and graph.earlier_states(heads) >= _LEAST_EARLIER_STATES:
        return (
            "This recurrent state keeps the graphs of all earlier batches. "
            "Detach it between batches: state = tuple(s.detach() for s in state)."
        )
    least = _LEAST_KEPT_PASSES if len(tensors) > 1 else _LEAST_SUMMED_PASSES
    if passes >= least or (graph.weights and graph.weights.keys() <= resting):
        return (
            "These outputs keep the activations for a backward pass. "
            "Evaluate under `with torch.no_grad():`, or keep output.detach()."
        )
    return None


def findings(torch: TorchInspector, survey: Survey) -> Iterator[Finding]:
    by_root = collections.defaultdict(list)
    for tensor, root, holder in survey.heap.instances(torch.tensor):
        inside = torch.is_tensor(holder) or torch.inputs_of(holder)
        elsewhere = survey.roots[root].kind in ("traceback", "native")
        if not inside and not elsewhere and torch.grad_fn_of(tensor) is not None:
            by_root[root].append(tensor)
    resting = _weights_in_evaluation(torch, survey) if by_root else set()
    reported: set[int] = set()
    # The name with the most tensors goes first: `loss` is then just the last of `losses`.
    for tensors in sorted(by_root.values(), key=len, reverse=True):
        heads = [torch.grad_fn_of(tensor) for tensor in tensors]
        graph = _Graph(torch, heads)
        advice = _advice(torch, tensors, graph, resting)
        if not advice or len(graph.nodes.keys() & reported) > len(graph.nodes) / 2:
            continue
        reported |= graph.nodes.keys()
        scalars = [tensor for tensor in tensors if torch.tensor.numel(tensor) == 1]
        host, gpu = survey.heap.freed_by([*graph.nodes.values(), *scalars])
        if scalars or graph.reuses() >= 3 or host + gpu >= _LEAST_SAVED_BYTES:
            yield Finding("autograd-history", survey.spell_holder(tensors), host, gpu, advice)
