import pytest

import framework_checks as check
from harness import MIB, python
from ram_checks import assert_shared, assert_true_to_deletion, rows

pytestmark = pytest.mark.frameworks

BIG = "jnp.ones(45_000_000).block_until_ready()"  # 172 MiB
CAPTURES = f"x = (lambda a: jax.jit(lambda k: (a * k).sum()))({BIG})\nfloat(x(2.0));"
STATIC = f"""
    class Model:
        weights = {BIG}
    float(older(Model(), 2.0));
"""

CASES = {
    "an array": f"x = {BIG}",
    "a tree that has one array twice": f"x = {{'w': {BIG}}}\nx['v'] = jax.device_put(x['w'])",
    "NumPy over it": f"x = np.asarray({BIG})[:3]",
    "keys": "x = jax.random.split(jax.random.key(0), 12_000_000).block_until_ready()",
    "shards": f"x = jax.device_put({BIG}, spread).block_until_ready()",
    "beside a donated one": f"a = {BIG}\n"
    "x = jax.jit(lambda v: v + 1, donate_argnums=0)(a).block_until_ready()",
    "what a jitted function has captured": CAPTURES,
}

# jax.local_devices() and Device.memory_stats() as documented. JAX's GPU is not simulated.
STAND_IN = """
    import types, jax, reclaim
    MIB = 1 << 20
    jax.numpy.ones(1)
    stats = dict(bytes_in_use=0, peak_bytes_in_use=0, num_allocs=0)
    stats |= dict(pool_bytes=0, peak_pool_bytes=0)
    def card(ordinal, stats):
        return types.SimpleNamespace(
            platform="gpu", local_hardware_id=ordinal, memory_stats=lambda: stats)
    jax.local_devices = lambda: [card(0, None), card(1, stats), card(2, dict.fromkeys(stats, 0))]
    def use(mib):
        stats.update(bytes_in_use=mib * MIB, pool_bytes=900 * MIB, peak_pool_bytes=900 * MIB)
        stats["peak_bytes_in_use"] = max(stats["peak_bytes_in_use"], mib * MIB)
        stats["num_allocs"] += 1
"""


@pytest.fixture(scope="module")
def shared_kernel(start_kernel):
    return start_kernel({"JAX_NUM_CPU_DEVICES": "2"})


@pytest.fixture
def kernel(shared_kernel):
    spread = "jax.NamedSharding(jax.sharding.Mesh(jax.devices(), 'i'), jax.P('i'))"
    return check.fresh(shared_kernel, f"import jax, jax.numpy as jnp\nspread = {spread}")


@pytest.mark.parametrize("case", CASES)
def test_top(kernel, case):
    assert_true_to_deletion(kernel, CASES[case])


def test_numpy_and_its_array(kernel):
    assert_shared(kernel, f"a = {BIG}\nb = np.asarray(a)")


def test_why(kernel):
    kernel.run("tree = {'w': jnp.ones(3)}")
    assert kernel["[row.path for row in reclaim.why(tree['w'])]"] == ["tree['w']"]


def test_a_tracer_or_a_failed_array_has_no_buffer(kernel):
    kernel.run("x = []\njax.jit(lambda v: x.append(v))(jnp.ones(10**7))")
    assert rows(kernel)["x"] < MIB


@pytest.mark.parametrize("case", ["an array", "shards", "what a jitted function has captured"])
def test_it_comes_back(kernel, case):
    check.assert_comes_back(kernel, CASES[case])


def test_a_static_argument_comes_back_from_an_older_functions_cache(kernel):
    kernel.run("older = jax.jit(lambda m, k: (m.weights * k).sum(), static_argnums=0)")
    check.assert_comes_back(kernel, STATIC)


def test_older_compilations_stay_unless_they_hold_the_experiments_memory(kernel):
    kernel.run("traced = []\nolder = jax.jit(lambda v: traced.append(1) or v + 1)\nolder(1);")
    kernel.cells("%reclaim begin", CAPTURES, f"kept = {BIG}", "%reclaim keep kept", "%reclaim end")
    kernel.cells("%reclaim", "older(1);")
    assert kernel["traced"] == [1]


def test_errors(kernel):
    assert check.judge(kernel, "jnp.ones(1 << 42).block_until_ready()") == (True, False, 4 << 42)
    failing = "jax.pure_callback(lambda: 1 / 0, jax.ShapeDtypeStruct((), 'f4')).block_until_ready()"
    assert not check.judge(kernel, failing)[0]
    assert kernel["type(sys.last_value).__name__"] == "JaxRuntimeError"
    text = "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8.00GiB."
    assert check.judge(kernel, f"raise jax.errors.JaxRuntimeError({text!r})") == (
        True,
        True,
        8 << 30,
    )


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        ("x['w'] = x['w'] + 1\nx['w'] = x['w'] + 1", ["x"]),
        ("jax.jit(lambda v: v + 1, donate_argnums=0)(a);", ["a"]),
        ("key, _ = jax.random.split(key)", ["key"]),
        ("repr((a, x, key)), a + x['w'], jax.random.normal(key);", []),
    ],
)
def test_rollback_sees_changes(kernel, change, stale):
    setup = "a, x, key = jnp.arange(9.0), {'w': jnp.ones(9)}, jax.random.key(0)"
    assert check.stale_after(kernel, setup, change) == stale


def test_checkpoint(kernel):
    setup = "x = {'w': jnp.arange(6, dtype='bfloat16'), 'key': jax.random.key(3)}"
    look = "x['w'].tolist(), str(x['w'].dtype), float(jax.random.normal(x['key']))"
    check.assert_checkpoint_keeps(kernel, setup, look)


@pytest.mark.parametrize("private", ["", "del bridge.backends_are_initialized"])
def test_looking_starts_no_backend(private):
    python(f"""
        import jax, reclaim
        from jax._src import xla_bridge as bridge
        ask = bridge.backends_are_initialized
        {private}
        with reclaim.Experiment(seed=1):
            reclaim.top(), reclaim.status(), reclaim.diagnose(), reclaim.free()
        assert not ask()
    """)


@pytest.mark.parametrize("private", ["", "del jax._src.xla_bridge.backends_are_initialized"])
def test_the_counters_of_a_stand_in_gpu(private):
    text = python(f"""{STAND_IN}
    alive = jax.numpy.ones(1)
    {private}
    with reclaim.Experiment() as exp:
        with reclaim.measure() as m:
            use(300), use(100)
        gpu = m.gpus[1]
        assert list(m.gpus) == [1]
        assert (gpu.delta, gpu.peak, gpu.exact) == (100 * MIB, 300 * MIB, True), gpu
        assert gpu.cached == 800 * MIB
        with reclaim.measure() as m:
            use(200), use(100)
        assert not m.gpus[1].exact
        use(0)
    print(reclaim.free())
    """)
    text = " ".join(text.split())
    assert text.count("JAX keeps 900") == text.count("sweep(isolate=True)") == 2
    assert "XLA_PYTHON_CLIENT_ALLOCATOR=platform" in text
