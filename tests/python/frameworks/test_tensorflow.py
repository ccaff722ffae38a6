import pytest

import framework_checks as check
from harness import MIB, python
from ram_checks import assert_shared, assert_true_to_deletion

pytestmark = pytest.mark.frameworks

BIG = "tf.ones(45_000_000)"  # 172 MiB
QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3"}

CASES = {
    "a tensor": f"x = {BIG}",
    "a tensor, reshaped and sliced": f"x = [{BIG}]\nx += tf.reshape(x[0], (9, -1)), x[0][16:]",
    "a variable": f"x = tf.Variable({BIG})",
    "a variable after a sparse update": f"x = tf.Variable({BIG})\nx.scatter_nd_add([[0]], [1.0]);",
    "bfloat16, beside strings": "x = tf.ones(90_000_000, tf.bfloat16), tf.constant(['a'])",
    "a module, beside other resources": f"x = tf.Module()\nx.w = tf.Variable({BIG})\n"
    "x.rest = iter(tf.data.Dataset.range(3)), tf.Variable('a'), tf.zeros(0)",
    "what a function has captured": f"x = (lambda a: tf.function(lambda k: a[0] * k))({BIG})\n"
    "x(2.0);",
}

# The calls of tf.config as documented. TensorFlow's GPU is not simulated.
STAND_IN = """
    import tensorflow as tf, reclaim
    MIB = 1 << 20
    cards = [tf.config.PhysicalDevice(f"/physical_device:GPU:{i}", "GPU") for i in (1, 2, 3)]
    info = {f"GPU:{i}": {"current": 0, "peak": 0} for i in range(4)}
    real = tf.config.experimental.get_memory_info
    tf.config.get_visible_devices = lambda kind: cards
    tf.config.get_logical_device_configuration = lambda card: [0, 0] if card is cards[1] else None
    tf.config.experimental.get_memory_info = lambda name: info.get(name) or real(name)
    def use(name, mib):
        info[name] = {"current": mib * MIB, "peak": max(info[name]["peak"], mib * MIB)}
"""


@pytest.fixture(scope="module", params=["1", "0"], ids=["oneDNN's pool", "the C heap"])
def either(request, start_kernel):
    kernel = start_kernel({**QUIET, "TF_ENABLE_ONEDNN_OPTS": request.param})
    yield kernel
    kernel.run("%reset -f")


@pytest.fixture(scope="module")
def shared_kernel(start_kernel):
    return start_kernel({**QUIET, "TF_ENABLE_ONEDNN_OPTS": "1"})


@pytest.fixture
def kernel(shared_kernel):
    return check.fresh(shared_kernel, "import tensorflow as tf")


@pytest.mark.parametrize("case", CASES)
def test_top(either, case):
    assert_true_to_deletion(check.fresh(either, "import tensorflow as tf"), CASES[case])


@pytest.mark.parametrize(
    "cell",
    [
        CASES["a variable"],
        CASES["what a function has captured"],
        "x = [tf.fill([500_000], float(i)) for i in range(100)]",
        f"x = tf.data.Dataset.from_tensor_slices({BIG})",
    ],
)
def test_it_comes_back(either, cell):
    check.assert_comes_back(check.fresh(either, "import tensorflow as tf"), cell)


def test_emptying_the_pool_changes_no_tensor_and_no_peak(kernel):
    kernel.run("x = [tf.fill([300_000 + 77_777 * i], float(i)) for i in range(40)][::2]")
    look = "tf.config.experimental.get_memory_info('CPU:0')"
    before, resident = kernel[look], kernel.resident()
    kernel.run("%reclaim")
    assert kernel[look] == before and resident - kernel.resident() > 100 * MIB
    assert kernel["[np.unique(t).tolist() for t in x]"] == [[i] for i in range(0, 40, 2)]


def test_a_pool_that_stays_is_reported():
    text = python(
        f"""
        import tensorflow as tf, reclaim._core
        reclaim._core.discard_pages = lambda piece: False  # as on other systems
        with reclaim.Experiment():
            x = {BIG}
        """,
        {**QUIET, "TF_ENABLE_ONEDNN_OPTS": "1"},
    )
    assert "TF_ENABLE_ONEDNN_OPTS=0" in text


def test_a_variable_and_the_tensor_that_it_was_made_from(start_kernel):
    """Without the pool: one that has grown in many steps keeps much of what is deleted."""
    kernel = start_kernel({**QUIET, "TF_ENABLE_ONEDNN_OPTS": "0"})
    check.fresh(kernel, "import tensorflow as tf")
    assert_shared(kernel, f"a = {BIG}\nb = tf.Variable(a)")


def test_looking_copies_no_embedding_and_is_on_no_tape(kernel):
    kernel.run(CASES["a variable after a sparse update"] + "\nreclaim.top();")
    kernel.run("""
        x.scatter_nd_add([[0]], [1.0])
        with reclaim.measure() as m, tf.GradientTape() as tape:
            reclaim.top()
        x.scatter_nd_add([[0]], [1.0]);
    """)
    assert kernel["m.host.peak"] < 150 * MIB
    assert kernel["tape.watched_variables(), float(x[0])"] == ((), 4)


def test_errors(kernel):
    assert check.judge(kernel, "tf.ones(1 << 42)")[:2] == (True, False)
    assert not check.judge(kernel, "tf.ones(3) + tf.ones(4)")[0]
    assert not check.judge(kernel, "tf.io.write_file('/dev/full', 'x' * 99999)")[0]
    assert kernel["type(sys.last_value).__name__"] == "ResourceExhaustedError"
    for kind, text in (
        ("ResourceExhaustedError", "OOM when allocating tensor by allocator GPU_0_bfc"),
        ("InternalError", "Failed copying input tensor: Dst tensor is not initialized."),
    ):
        raising = f"raise tf.errors.{kind}(None, None, {text!r})"
        assert check.judge(kernel, raising)[:2] == (True, True)


@pytest.mark.parametrize("source", ["tf.random", "tf.random.get_global_generator()"])
def test_random_numbers(kernel, source):
    draw = f"float({source}.normal([]))"
    kernel.run(draw)
    check.assert_seeded(kernel, draw)
    check.assert_draws_again(kernel, draw)


def test_unseeded_numbers_are_said_to_be_lost(kernel):
    number = kernel.run("tf.random.set_seed(None)\ntf.ones(1);").number
    assert kernel[f"reclaim.rollback({number}, dry_run=True).unreset"] == ["TensorFlow"]
    kernel.run("tf.random.set_seed(1)")
    assert kernel[f"reclaim.rollback({number}, dry_run=True).unreset"] == []


@pytest.mark.parametrize(
    ("change", "stale"),
    [("v.assign_add([0, 1]);", ["v"]), ("g.normal([]);", ["g"]), ("repr((v, g, t)), v + t;", [])],
)
def test_rollback_sees_changes(kernel, change, stale):
    setup = "v, t, g = tf.Variable([1, 2]), tf.constant([3, 4]), tf.random.Generator.from_seed(1)"
    assert check.stale_after(kernel, setup, change) == stale


def test_a_retry_starts_from_the_same_values(kernel):
    setup = "x = tf.Module()\nx.w = tf.Variable([1.0])"
    check.assert_retry_puts_back(kernel, setup, "float(x.w[0])", "x.w.assign_add([1.0])")


def test_checkpoint(kernel):
    setup = "x = tf.Variable([1.5]), tf.constant(['a']), tf.random.Generator.from_seed(1).state"
    look = "[(type(each).__name__, each.numpy().tolist()) for each in x]"
    check.assert_checkpoint_keeps(kernel, setup, look)


@pytest.mark.parametrize("private", ["", "adapter._private = lambda module, name: None"])
def test_looking_starts_no_device_and_then_reads_a_stand_in_gpu(private):
    text = python(
        f"""{STAND_IN}
    from tensorflow.python.eager import context
    from reclaim.frameworks import tensorflow as adapter
    {private}
    with reclaim.Experiment(seed=1, show=False):
        reclaim.top(), reclaim.status(), reclaim.diagnose(), reclaim.free()
    assert not context.context()._initialized
    alive = tf.constant(1)
    m = reclaim.measure()
    with reclaim.Experiment():
        with m:
            use("GPU:0", 300), use("GPU:0", 100), use("GPU:1", 10), use("GPU:2", 20)
    assert {{i: gpu.end for i, gpu in m.gpus.items()}} == {{1: 100 * MIB, 2: 30 * MIB}}
    assert m.gpus[1].peak == 300 * MIB and m.gpus[1].cached is None
    print(reclaim.free())
    """,
        QUIET,
    )
    assert " ".join(text.split()).count("TensorFlow keeps its pool on GPU 1") == 2
    assert "sweep(isolate=True)" in text
