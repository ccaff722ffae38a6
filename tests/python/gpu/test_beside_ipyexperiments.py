"""The same notebooks on ipyexperiments itself and on ours, with only the import changed."""

import os
import re
import subprocess
import sys

import pytest

from old_notebooks import BALANCE_ROW, CELL_ROW, NOTEBOOKS, STATE_ROW, rows

pytestmark = pytest.mark.libraries

SET_UP = """
from {package} import *
import gc, random, time, numpy as np, torch
Exp = IPyExperiments{backend}
def ram(mib): return b"x" * (mib << 20)
def gpu(mib): return torch.empty(mib << 18, device="cuda") if Exp is IPyExperimentsPytorch else []
"""
PACKAGES = ("ipyexperiments", "reclaim.ipyexperiments")
COMPACT_ROW = r"{}: (-?\d+)/(\d+)/(\d+) MB"


@pytest.fixture(scope="module")
def pair(start_kernel, gpu_env, tmp_path_factory):
    """The original stays out of our environment, where its pynvml would make PyTorch warn."""
    folder = tmp_path_factory.mktemp("original")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder]
    subprocess.run([*install, "ipyexperiments==0.1.29", "nvidia-ml-py"], check=True)
    path = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    apart = {name: value for name, value in gpu_env.items() if name != "SIMGPU_STATE"}
    return start_kernel({**apart, "PYTHONPATH": path}, load=False), start_kernel(apart, load=False)


def play(kernel, package, backend, cells):
    kernel.cells("%reset -f", "import gc, numpy, torch\ngc.collect()\ngc.freeze()")  # for speed
    kernel.run(SET_UP.format(package=package, backend=backend))
    return [kernel.run(cell).text for cell in cells], kernel[
        "get_ipython().run_line_magic('who_ls', '')"
    ]


def shape(text):
    """Reports with their digits hidden, and all else as it is. Garbage comes and goes by chance."""
    text = re.sub(r"\n\*\*\* Circular ref.*\ncleared.*\n", "", text)
    return [
        re.sub(r" *-?\d[\d,]*", "#", line) if re.search("PU:|Exec time|finished", line) else line
        for line in text.split("\n")
    ]


@pytest.mark.parametrize("backend", ["CPU", "Pytorch"])
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_prints_the_same_and_leaves_the_same_names(pair, name, backend):
    (theirs, their_names), (ours, our_names) = (
        play(kernel, package, backend, NOTEBOOKS[name])
        for kernel, package in zip(pair, PACKAGES, strict=True)
    )
    submodules = {"cell_logger", "ipyexperiments", "utils", "version"}  # from its `import *`
    assert set(their_names) - submodules == set(our_names)
    for cell, old, new in zip(NOTEBOOKS[name], theirs, ours, strict=True):
        assert shape(new) == shape(old), cell
        for pattern in (CELL_ROW, COMPACT_ROW, BALANCE_ROW):
            first = [[row[0] for row in rows(pattern, text)] for text in (new, old)]
            assert first[0] == pytest.approx(first[1], abs=6), (cell, new, old)
        for pattern in (CELL_ROW, COMPACT_ROW, BALANCE_ROW, STATE_ROW):
            # The original may catch the 2 MiB with which an experiment opens the context.
            expected = [pytest.approx(row, abs=2) for row in rows(pattern, old, "GPU")]
            assert rows(pattern, new, "GPU") == expected, (cell, new, old)


@pytest.mark.parametrize("mib", [0, 7, -128, 999, 1000, -1000, 81_920, 1_234_567, 98_765_432])
def test_the_same_figures_are_laid_out_to_the_letter(pair, mib):
    """The original is made to read them, through the methods that it takes its figures from."""
    theirs, ours = pair
    size = mib << 20
    theirs.run(f"""
        import contextlib, io, ipyexperiments.cell_logger as logger, ipyexperiments as old
        def printed(call):
            with contextlib.redirect_stdout(io.StringIO()) as text:
                call()
            return text.getvalue()
        exp = old.IPyExperimentsCPU(cl_enable=False)
        exp.cpu_ram = lambda: ({abs(size) * 3 + 3}, {abs(size)}, {abs(size) + 1})
        exp._consumed, exp._reclaimed = lambda: ({abs(size)}, 0), lambda: ({abs(size) // 4}, 0)
        texts = [printed(exp.finish)]
        real, logger.cpu_ram_used = logger.cpu_ram_used, lambda: {abs(size)}
        for compact in (False, True):
            cl = logger.CellLogger(exp, compact)
            cl.running, cl.cpu_mem_used_at_cell_start = True, {abs(size) - size}
            cl.time_start = logger.time.time()
            texts.append(printed(lambda: cl.post_run_cell(None)))
        logger.cpu_ram_used = real
    """)
    ending, *cells = theirs["globals().pop('texts')"]
    ours.run("from reclaim.ipyexperiments import _layout")
    state = f"_layout.state({{'CPU': ({abs(size) * 3 + 3}, {abs(size)}, {abs(size) + 1})}})"
    balance = f"_layout.balance({{'CPU': ({abs(size)}, {abs(size) // 4})}})"
    assert ending.endswith("\n".join(ours[f"{balance} + {state}"]) + "\n\n\n")
    for compact, text in enumerate(cells):
        lines = ours[f"_layout.cell({{'CPU': ({size}, 0, {abs(size)})}}, 0, {compact})"]
        assert re.sub(r"0:00:\d\d\.\d{3}", "0:00:00.000", text) == "\n".join(lines) + "\n"


def test_the_helpers_give_the_same_figures(pair):
    cell = """
        from {}.utils.mem import *
        preload_pytorch()
        seen = [gpu_mem_get_used_no_cache_mbs(), gpu_mem_get_total_mbs(), gpu_mem_get_mbs(1)]
        held = gpu_mem_allocate_mbs(64)
        seen += [held.dtype, held.shape, held.device, gpu_mem_get_used_mbs()]
        del held
        seen += [gpu_mem_get_free_mbs(), gpu_mem_get_free_no_cache_mbs()]
        held = gpu_mem_leave_free_mbs(gpu_mem_get_free_mbs() - 100)
        seen += [gpu_mem_get_mbs(), get_nvml_gpu_id(1), b2mb(-3_000_000)]
        del held
        print(seen)
    """
    old, new = (k.run(cell.format(p)).text for k, p in zip(pair, PACKAGES, strict=True))
    assert new == old and "GPUMemory(total=" in new
