import pytest

from diagnosis_cases import FAULTS, HEALTHY, SETUP, assert_finds, findings


@pytest.fixture
def kernel(kernel):
    kernel.run("device = 'cpu'" + SETUP)
    return kernel


@pytest.mark.parametrize("case", FAULTS)
def test_fault(kernel, case):
    _, _, host, gpu, _ = assert_finds(kernel, case)
    assert host > 0 and gpu == 0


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
