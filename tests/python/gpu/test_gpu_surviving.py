"""After an out-of-memory error on the device; fitting a batch size; retrying."""

import pytest

TRAINING = """
layers = nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 2048), nn.ReLU(), nn.Linear(2048, 512)
model = nn.Sequential(*layers).cuda()
del layers
optimizer = torch.optim.Adam(model.parameters())
def step(size):
    optimizer.zero_grad()
    out = model(torch.randn(size, 512, device="cuda"))
    loss = out.square().mean()
    loss.backward()
    optimizer.step()
    return out, loss
def largest(step, share):
    def fits(size):
        optimizer.zero_grad(); optimizer.state.clear()  # each try starts as the search did
        torch.cuda.empty_cache(); torch.cuda.reset_peak_memory_stats()
        try: kept = step(size); kept = step(size)
        except torch.OutOfMemoryError: return False
        return torch.cuda.max_memory_allocated() <= share * (1 << 30)
    low, high = 0, 1 << 20
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low
"""


def test_the_note_says_what_holds_the_memory_and_one_word_frees_it(kernel):
    kernel.cells(
        TRAINING,
        "data = block(200)",
        "def run(size):\n    first = block(size)\n    block(size + 100)",
    )
    note = kernel.run("run(600)", fails=True).text.split("GPU 0 ran out of memory")[1]
    assert "a request for 700 MiB" in note
    assert (
        "last traceback 600 MiB, data 200 MiB" in note and "`%reclaim`, which frees the 600" in note
    )
    assert "629145600" in kernel.run("%debug", typed=["up", "p first.numel()", "q"]).text
    kernel.cells("%reclaim", "run(300)")


def test_the_note_gives_the_users_cap_and_not_the_cards_size(kernel):
    note = " ".join(kernel.run("out = block(600)\nblock(600)", fails=True).text.split())
    assert "of the 1.0 GiB that `set_per_process_memory_fraction` allows" in note


def test_the_note_names_a_cells_own_variables(kernel):
    note = kernel.run("out = block(600)\nloss = block(600)", fails=True).text
    assert "`del out`" in note


def test_an_error_that_wraps_it_gets_the_note_too(kernel):
    reply = kernel.run(
        """
        def run():
            first = block(600)
            try: block(700)
            except RuntimeError as error: raise ValueError('the run failed') from error
        run()""",
        fails=True,
    )
    assert "a request for 700 MiB" in reply.text and "frees the 600" in reply.text


def test_other_errors_get_no_note(kernel):
    assert "ran out" not in kernel.run("block(1).view(3, -1)", fails=True).text


@pytest.mark.parametrize(
    ("work", "headroom", "most_probes"),
    [
        ("step", 0.1, 6),
        ("step", 0, 20),
        pytest.param("lambda n: block(n * 3)", 0.1, 6, marks=pytest.mark.slow),
        pytest.param("lambda n: block(n * n / 64).sum()", 0.1, 20, marks=pytest.mark.slow),
        pytest.param(
            "lambda n: block(-(-n // 100) * 130).numel()", 0.1, 20, marks=pytest.mark.slow
        ),
        pytest.param("lambda n: (block(850), block(n / 16))[1]", 0.1, 20, marks=pytest.mark.slow),
    ],
)
def test_the_size_is_within_5_percent_of_what_bisection_finds(kernel, work, headroom, most_probes):
    kernel.cells(TRAINING, f"work = {work}", "before = torch.cuda.memory_allocated()")
    kernel.run(f"fit = reclaim.fit_batch_size(work, [model, optimizer], headroom={headroom})")
    assert kernel["torch.cuda.memory_allocated() - before, len(optimizer.state)"] == (0, 0)
    assert kernel["len(fit.probes)"] <= most_probes, kernel["repr(fit)"]
    if headroom:  # at the very limit, what fits depends on where the gaps happen to fall
        kernel.run("for _ in range(5): kept = work(fit.batch_size)\ndel kept")
    share = kernel[f"fit.batch_size / largest(work, {1 - headroom})"]
    assert share >= 0.95
    assert not headroom or share <= 1.15  # the bisection leaves gaps of its own


def test_saving_the_state_takes_no_gpu_memory_and_restores_it(kernel):
    kernel.run(
        TRAINING
        + """
step(4)
def tensors():
    weights = list(model.parameters())
    return [*weights, *(p.grad for p in weights), optimizer.state[weights[0]]["exp_avg"]]
for tensor in tensors(): tensor.data.copy_(torch.randn(tensor.shape))
values, generator = [t.cpu() for t in tensors()], torch.cuda.get_rng_state()
before, seen = torch.cuda.memory_allocated(), []
def spoil(size):
    seen.append(torch.cuda.max_memory_allocated())
    for tensor in tensors(): tensor.data.copy_(torch.ones(tensor.shape))
    optimizer.zero_grad()
    seen.append(torch.cuda.memory_allocated())
    block(800)
    step(size)
    raise KeyboardInterrupt
torch.cuda.reset_peak_memory_stats()
try: reclaim.fit_batch_size(spoil, [model, optimizer])
except KeyboardInterrupt: pass"""
    )
    assert kernel["seen[0] == before and seen[1] < before - 20 * MIB"]
    assert kernel["torch.cuda.memory_allocated() <= before"]
    assert kernel["torch.cuda.memory_reserved() <= before + 60 * MIB"]
    assert kernel["all(t.cpu().equal(v) and bool(v.any()) for t, v in zip(tensors(), values))"]
    assert kernel["torch.cuda.get_rng_state().equal(generator)"]


def test_one_sample_that_doesnt_fit_is_told_with_the_figures(kernel):
    reply = kernel.run("reclaim.fit_batch_size(lambda n: block(n * 950).numel())", fails=True)
    assert "even a batch of 1 doesn't fit: it needs 950 MiB in GPU 0, where 92" in reply.text
    reply = kernel.run("reclaim.fit_batch_size(lambda n: block(n * 2048).numel())", fails=True)
    assert "failed to get 2.0 GiB" in reply.text and "smaller batch" not in reply.text


@pytest.mark.parametrize(
    ("body", "tries", "fails"),
    [
        ("a = block(batch_size * 4); b = block(batch_size * 8)", [256, 128, 64], False),
        ("a = [block(50) for _ in range(batch_size)]", [256, 128, 16], False),
        ("block(2000)", [256, 128], True),
        ("a = [block(50) for _ in range(100)]", [256, 128, 16], True),
    ],
)
def test_retrying_goes_smaller_only_while_that_may_help(kernel, body, tries, fails):
    kernel.run(f"""
        tries = []
        @reclaim.retry_on_oom(batch_size=256)
        def train(batch_size):
            tries.append((batch_size, torch.cuda.memory_allocated()))
            {body}""")
    reply = kernel.run("train()", fails=fails)
    assert kernel["tries"] == [(size, 0) for size in tries]
    assert ("not helping" in reply.text) == fails
