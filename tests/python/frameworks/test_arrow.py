import pytest

import framework_checks as check
from ram_checks import assert_true_to_deletion

pytestmark = pytest.mark.frameworks

NUMBERS = "pa.repeat(1, 10_000_000)"
WORDS = f"pa.DictionaryArray.from_arrays([0], {NUMBERS})"

CASES = {
    "a dictionary in a list of fixed size": f"x = pa.FixedSizeListArray.from_arrays({WORDS}, 1)",
    "a dictionary in runs": f"x = pa.RunEndEncodedArray.from_arrays([5], {WORDS})",
    "a dictionary in a union": f"x = pa.UnionArray.from_sparse(pa.array([0], 'i1'), [{WORDS}])",
    "an extension's array": f"x = pa.FixedSizeListArray.from_arrays({NUMBERS}, 10)\n"
    "x = pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(pa.int64(), [10]), x)",
    "one row of lists": f"x = pa.FixedSizeListArray.from_arrays({NUMBERS}, 10)[3]",
    "a tensor": f"x = pa.record_batch({{'n': {NUMBERS}}}).to_tensor()",
    "views of strings": "x = pa.repeat('a' * 40, 2_000_000).cast(pa.string_view())",
}


@pytest.fixture
def kernel(shared_kernel):
    return check.fresh(shared_kernel, "import pyarrow as pa")


@pytest.mark.parametrize("case", CASES)
def test_top(kernel, case):
    assert_true_to_deletion(kernel, CASES[case])


@pytest.mark.parametrize("pool", ["jemalloc", "mimalloc", "system"])
def test_a_pool_that_is_not_the_default(kernel, pool):
    if pool not in kernel["pa.supported_memory_backends()"]:
        pytest.skip(f"this build has no {pool}")
    cell = f"x = [pa.repeat(1, 200_000, pa.{pool}_memory_pool()) for i in range(200)]"
    check.assert_comes_back(kernel, cell)


def test_errors(kernel):
    assert check.judge(kernel, "pa.allocate_buffer(1 << 50)") == (True, False, 1 << 50)
    assert not check.judge(kernel, "pa.array(['a']).cast('int8')")[0]
