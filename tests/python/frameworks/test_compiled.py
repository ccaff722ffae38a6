"""torch.compile's caches."""

import pytest

import framework_checks as check
from harness import python

pytestmark = pytest.mark.frameworks

PRELUDE = """
import torch, weakref
from torch import nn
torch.compiler.reset()
graphs = []
def counting(graph, inputs):
    graphs.append(weakref.ref(graph))
    return graph.forward
def alive():
    gc.collect()
    return [graph() is not None for graph in graphs]
"""
MODEL = """
    class Net(nn.Linear):
        def forward(self, x):
            y = x @ self.weight
            torch._dynamo.graph_break()
            return y * 2
    model = torch.compile(Net(4, 4), backend=counting)
    model(torch.ones(4));
"""


@pytest.fixture
def kernel(shared_kernel):
    return check.fresh(shared_kernel, PRELUDE)


def test_what_a_compiler_has_folded_in_comes_back(kernel):
    folding = """
        def folding(graph, inputs):
            table = torch.ones(45_000_000)
            return lambda *args: graph(*args) if len(table) else None
        model = torch.compile(nn.Sequential(nn.Linear(4, 4)), backend=folding)
        model(torch.ones(4));
    """
    check.assert_comes_back(kernel, folding)


def test_many_experiments_reach_no_limit_of_recompilations(kernel):
    for width in range(2, 13):
        layers = f"nn.Sequential(*[nn.ReLU()] * {width})"
        cell = f"torch.compile({layers}, backend=counting)(torch.ones(1));"
        kernel.cells("%reclaim begin", cell, "%reclaim end")
    assert kernel["len(graphs)"] == 11


@pytest.mark.parametrize("first_call", ["before", "inside"])
def test_an_older_model_is_not_compiled_again(kernel, first_call):
    call = "older(torch.ones(2));"
    kernel.run("older = torch.compile(nn.Sequential(nn.Linear(2, 2)), backend=counting)")
    kernel.run(call if first_call == "before" else "pass")
    kernel.cells("%reclaim begin", call, MODEL, "%reclaim end", "%reclaim", call)
    assert kernel["alive()"] == [True, False, False]


def test_a_kept_model_is_not_compiled_again(kernel):
    kernel.cells("%reclaim begin", MODEL, "%reclaim keep model Net", "%reclaim end")
    kernel.run("model(torch.ones(4));")
    assert kernel["alive()"] == [True, True]


def test_without_the_private_calls_all_goes_or_nothing():
    python("""
        import torch, reclaim
        graphs = []
        def counting(graph, inputs): return graphs.append(1) or graph
        def f(x): return x + 1
        def run(): torch.compile(f, backend=counting)(torch.ones(1))
        with reclaim.Experiment():
            run()
            del torch._C._dynamo.eval_frame._debug_get_cache_entry_list
        run()
        assert len(graphs) == 2
        with reclaim.Experiment():
            pass
        run()
        assert len(graphs) == 2
    """)
