"""What is asked of every framework. Each check reads memory from outside the kernel."""

import ram_checks


def fresh(kernel, imports):
    kernel.reset()
    kernel.run(f"import gc, sys, numpy as np, reclaim\n{imports}")
    return kernel


def assert_comes_back(kernel, *cells):
    """The second time: code that was loaded, and an allocator's own tables, stay."""
    kernel.cells("%reclaim begin", *cells, "%reclaim end")
    ram_checks.assert_comes_back(kernel, lambda: kernel.cells(*cells))


def judge(kernel, code):
    """Whether the error that `code` raises is out of memory, on a GPU, and for how many bytes."""
    kernel.run(code, fails=True)
    asked = "reclaim.is_oom(e), reclaim._oom.is_gpu_oom(e), reclaim._oom.requested_bytes(e)"
    return kernel[f"(lambda e: ({asked}))(sys.last_value)"]


def assert_seeded(kernel, draw):
    def first(seed):
        kernel.cells(f"%reclaim begin --seed {seed}", f"drawn = {draw}")
        drawn = kernel["drawn"]
        kernel.run("%reclaim end")
        return drawn

    assert first(1) == first(1) != first(2)


def assert_draws_again(kernel, draw):
    """After a rollback, and after a checkpoint is restored."""
    number = kernel.run(f"{draw}\nreclaim.checkpoint('drawn');").number
    kernel.run(f"drawn = {draw}")
    drawn = kernel["drawn"]
    for going_back in (f"%reclaim rollback {number}", "reclaim.restore('drawn');"):
        kernel.cells(going_back, f"drawn = {draw}")
        assert kernel["drawn"] == drawn != kernel[draw]


def stale_after(kernel, setup, change):
    number = kernel.run(setup).number
    kernel.run(change)
    return kernel[f"reclaim.rollback({number}, dry_run=True).stale"]


def assert_checkpoint_keeps(kernel, setup, look):
    """`setup` binds x, and `look` is an expression for its content."""
    kernel.run(setup)
    before = kernel[look]
    kernel.cells("reclaim.checkpoint('kept');", "del x", "reclaim.restore('kept');")
    assert kernel[look] == before


def assert_retry_puts_back(kernel, setup, look, change):
    """`setup` binds x, which `change` changes in place."""
    kernel.run(f"{setup}\nseen = []")
    kernel.run(f"""
        @reclaim.retry_on_oom(4, state=x)
        def step(batch_size):
            seen.append(({look}))
            {change}
            if batch_size > 2:
                raise MemoryError
        step()
    """)
    first, second = kernel["seen"]
    assert first == second != kernel[look]
