import pytest

from diagnosis_cases import FAULTS, HEALTHY, SETUP, assert_finds, findings


@pytest.fixture
def kernel(kernel):
    kernel.run("device = 'cpu'" + SETUP)
    return kernel


@pytest.mark.sampled(3)
@pytest.mark.parametrize("case", FAULTS)
def test_fault(kernel, case):
    _, _, host, gpu, _ = assert_finds(kernel, case)
    assert host > 0 and gpu == 0


@pytest.mark.sampled(3)
@pytest.mark.parametrize("case", HEALTHY)
def test_healthy(kernel, case):
    kernel.cells(HEALTHY[case])
    assert findings(kernel) == []


def test_an_output_and_slices_of_arrays(kernel):
    kernel.run("import pandas as pd\nhead = np.ones(10**7)[:10]")
    kernel.run("sample = pd.DataFrame(np.ones((10**6, 5))).iloc[:9]")
    number = kernel.run("np.ones(10**6)").number
    assert [row[:3] for row in findings(kernel)] == [
        ("view", "head", pytest.approx(80e6, rel=0.01)),
        ("view", "sample", pytest.approx(40e6, rel=0.01)),
        ("output-cache", f"Out[{number}]", pytest.approx(8e6, rel=0.01)),
    ]
    assert "output-cache" in kernel.run("%reclaim diagnose").html


def test_a_figure_that_was_shown_is_no_finding(kernel):
    kernel.cells(
        "import matplotlib.pyplot as plt\ngc.disable()", "plt.imshow(np.ones((999, 999)));"
    )
    assert (findings(kernel), kernel["gc.enable()"]) == ([], None)


def test_a_carried_state_that_made_backward_fail(kernel):
    cell = "for i in range(2):\n    out, h = lstm(batch(20, 32, 64), h)\n    out.sum().backward()"
    kernel.cells("h = None", "#!\n" + cell)
    assert ("autograd-history", "h") in [row[:2] for row in findings(kernel)]


def test_a_hook_that_is_never_collected(start_kernel):
    kernel = start_kernel()
    kernel.run(
        """
        import reclaim, torch
        class Probe:
            def __init__(self):
                self.weight = torch.ones(10**7, requires_grad=True)
                self.loss = self.weight.sum() * 2
                out = self.loss * 3
                out.register_hook(self.save)
                self.loss = out.sum()
            def save(self, grad): pass
        Probe();
        """
    )
    ((kind, _, host, _, advice),) = findings(kernel)
    assert (kind, host) == ("cycle", pytest.approx(40e6, rel=0.01)) and "remove()" in advice
