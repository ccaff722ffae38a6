import pytest

import framework_checks as check
from harness import python
from ram_checks import assert_true_to_deletion

pytestmark = pytest.mark.frameworks

PRELUDE = """
import keras
def make(width, dropout=0.0):
    layers = keras.layers.Dense(width), keras.layers.Dropout(dropout), keras.layers.Dense(1)
    model = keras.Sequential([keras.Input((width,)), *layers])
    model.compile("adam", "mse")
    return model
def train(model):
    model.fit(np.ones((8, model.input_shape[1]), "f4"), np.ones((8, 1), "f4"), verbose=0)
    return model
def weights(model):
    return [each.tolist() for each in model.get_weights()]
"""
DRAW = "float(keras.random.normal([]))"


@pytest.fixture(scope="module", params=["jax", "tensorflow", "torch"])
def shared_kernel(request, start_kernel):
    return start_kernel({"KERAS_BACKEND": request.param, "TF_CPP_MIN_LOG_LEVEL": "3"})


@pytest.fixture
def kernel(shared_kernel):
    return check.fresh(shared_kernel, PRELUDE)


def test_top_names_a_trained_model(kernel):
    assert_true_to_deletion(kernel, "x = train(make(4500))")


def test_it_comes_back(kernel):
    check.assert_comes_back(kernel, "model = train(make(4500))")


def test_older_models_and_settings_stay(kernel):
    kernel.run("older = train(make(4))\nkeras.config.set_dtype_policy('mixed_bfloat16')")
    before = kernel["weights(older)"]
    kernel.cells("%reclaim begin --seed 1", "model = train(make(4))", "%reclaim end", "%reclaim")
    assert kernel["weights(older), keras.config.dtype_policy().name"] == (before, "mixed_bfloat16")
    kernel.run("keras.config.set_dtype_policy('float32')")
    assert kernel["keras.layers.Dense(1).name not in ['dense', *(x.name for x in older.layers)]"]
    assert kernel["weights(train(older))"] != before


def test_variables_that_wait_for_their_values(kernel):
    kernel.run("""
        def waiting(count):
            with keras.StatelessScope(initialize_variables=False):
                return keras.Variable(keras.initializers.Constant(np.ones(count)), (count,))
        older = waiting(2)
    """)
    check.assert_comes_back(kernel, "lost = waiting(25_000_000)")
    kernel.run("with keras.StatelessScope():\n    pass")
    assert kernel["older._value is not None"]


def test_random_numbers(kernel):
    check.assert_seeded(kernel, f"weights(make(2)), {DRAW}")
    check.assert_draws_again(kernel, DRAW)


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        ("train(x);", ["x"]),
        ("x.set_weights([each + 1 for each in x.get_weights()])", ["x"]),
        ("x.get_weights(), x.count_params();", []),
    ],
)
def test_rollback_sees_changes(kernel, change, stale):
    assert check.stale_after(kernel, "x = make(4)", change) == stale


def test_checkpoint(kernel):
    look = "weights(x), int(x.optimizer.iterations)"
    check.assert_checkpoint_keeps(kernel, "x = train(make(4))", look)


def test_a_retry_starts_from_the_same_weights(kernel):
    look = "weights(x), int(x.optimizer.iterations)"
    check.assert_retry_puts_back(kernel, "x = train(make(4))", look, "train(x)")
    assert (
        "not built"
        in kernel.run("reclaim.retry_on_oom(4, make(4))(lambda batch_size: 0)()", fails=True).text
    )


def test_seeding_without_the_private_state():
    python(
        f"""
        import sys, keras, reclaim
        del sys.modules["keras.src.backend.common.global_state"]
        def first():
            with reclaim.Experiment(seed=1, show=False):
                return {DRAW}
        assert first() == first()
        assert reclaim.frameworks.lost_random_states() == ["Keras"]
        """,
        {"KERAS_BACKEND": "jax"},
    )
