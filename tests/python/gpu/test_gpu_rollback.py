"""Going back on a GPU."""

import pytest

from harness import MIB


def test_a_generator_that_began_later_and_no_context_from_the_record(shared_kernel):
    kernel = shared_kernel
    number = kernel.run("import reclaim, torch\ntorch.manual_seed(7)\nx = torch.ones(3)").number
    kernel.run(f"%reclaim rollback {number}")
    assert not kernel["torch.cuda.is_initialized()"]
    state = "torch.cuda.get_rng_state().tolist()"
    kernel.run(f"first = {state}\ntorch.rand(9, device='cuda');")
    first = kernel["first"]
    assert kernel[state] != first
    kernel.run(f"%reclaim rollback {number}")
    assert kernel[state] == first


def test_after_running_out_of_memory(kernel):
    good = kernel.run("data = block(100)\ntorch.rand(9, device='cuda');").number
    state, held = kernel["torch.cuda.get_rng_state().tolist(), torch.cuda.memory_reserved()"]
    kernel.cells(
        "wide = block(400)\ntorch.rand(9, device='cuda');",
        "#!\ndef step():\n    acts = block(300)\n    return block(900)\nstep()",
    )
    used = kernel.driver()[1]
    kernel.run(f"result = reclaim.rollback({good})")
    assert kernel["result.deleted, result.stale"] == (["step", "wide"], [])
    assert kernel["result.gpus[0].reclaimed"] >= 700 * MIB
    assert kernel["torch.cuda.memory_reserved()"] <= held
    assert used is None or kernel.driver()[1] <= used - 700 * MIB
    assert kernel["torch.cuda.get_rng_state().tolist()"] == state


@pytest.mark.slow
def test_a_fused_optimizer_makes_its_model_stale(kernel):
    number = kernel.run(
        """
        model, other = nn.Linear(8, 8).cuda(), nn.Linear(8, 8).cuda()
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        def step():
            for parameter in model.parameters():
                parameter.grad = torch.ones_like(parameter)
            optimizer.step()
            optimizer.zero_grad()
        step()
        """
    ).number
    after = kernel.run("step()").number
    assert kernel[f"reclaim.rollback({after}, dry_run=True).stale"] == []
    assert kernel[f"reclaim.rollback({number}, dry_run=True).stale"] == ["model", "optimizer"]


@pytest.mark.slow
def test_the_panel_has_a_chart_for_the_device(kernel):
    kernel.cells("data = block(100)\nblock(200);", "%reclaim panel")
    recorder = "reclaim._back.journal.active"
    page = kernel[f"{recorder}.on_cell.__self__._charts.value"].partition("GPU 0")[2]
    assert "100 MiB at its end, peak 300 MiB" in page and "device" in page
