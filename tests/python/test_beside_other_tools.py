"""Other tools that hook the interpreter or an allocator. Both they and we must stay right."""

import pytest

from harness import MIB

SIZE = 64 * MIB
TAKE = f"block = np.ones({SIZE}, 'u1')"


def assert_all_works(kernel):
    """Returns after each of our own hooks has had its turn."""
    before = kernel.run("rate = 1").number
    kernel.cells("%reclaim begin", TAKE)
    assert kernel["reclaim.cells()[-1].host.peak"] == pytest.approx(SIZE, abs=8 * MIB)
    assert kernel["reclaim.top()[0].name"] == "block"
    kernel.run("np.ones(1 << 42, 'u1')", fails=True)
    full = kernel.resident()
    kernel.run("%reclaim end")
    assert full - kernel.resident() > 0.85 * SIZE  # the other tool's records grow meanwhile
    kernel.cells("rate = 2", f"%reclaim rollback {before}")
    assert kernel["rate"] == 1


@pytest.fixture(params=["we load first", "it starts first"])
def start(request, start_kernel):
    def start(*cells):
        kernel = start_kernel(load=request.param == "we load first")
        kernel.cells("import numpy as np, reclaim", *cells, "%load_ext reclaim")
        return kernel

    return start


@pytest.mark.slow
def test_tracemalloc(start):
    kernel = start("import tracemalloc; tracemalloc.start()")
    assert_all_works(kernel)
    kernel.cells("tracemalloc.reset_peak(); then = tracemalloc.get_traced_memory()[0]", TAKE)
    assert kernel["tracemalloc.get_traced_memory()[0] - then"] == pytest.approx(SIZE, abs=MIB)
    kernel.cells("del block; tracemalloc.stop()", "%unload_ext reclaim", "tracemalloc.start()")
    kernel.cells("%load_ext reclaim", "tracemalloc.stop()")
    assert_all_works(kernel)


@pytest.mark.libraries
@pytest.mark.parametrize("python_too", [False, True])
def test_memray(start, python_too):
    tracker = f"memray.Tracker('out.bin', trace_python_allocators={python_too})"
    kernel = start("import memray", f"tracker = {tracker}; tracker.__enter__();")
    assert_all_works(kernel)
    kernel.run("tracker.__exit__(None, None, None)")
    seen = f"any(r.size == {SIZE} for r in memray.FileReader('out.bin').get_allocation_records())"
    assert kernel[seen]
    assert_all_works(kernel)
    kernel.cells("%unload_ext reclaim", TAKE, "[str(n) for n in range(100_000)];")


@pytest.mark.slow
def test_jupyters_debugger(start):
    kernel = start()
    for number, command in enumerate(["initialize", "attach", "configurationDone"]):
        content = {"type": "request", "seq": number, "command": command}
        content["arguments"] = {"adapterID": "python"}
        kernel.client.control_channel.send(kernel.client.session.msg("debug_request", content))
        assert kernel.client.get_control_msg(timeout=120)["content"]["success"]
    assert kernel["get_ipython().kernel.debugger.is_started"]
    assert_all_works(kernel)


def test_pdb_stopped_inside_a_scope(kernel):
    cell = f"""
        from IPython.core.debugger import set_trace
        def fit():
            {TAKE}
            set_trace()
            return 5
        with reclaim.measure() as m:
            answer = fit()
    """
    kernel.run("%reclaim begin")
    reply = kernel.run(cell, typed=["p reclaim.top(1)[0].name", "c"])
    assert "'running fit() local block'" in reply.text
    assert kernel["answer"] == 5 and kernel["m.host.peak"] > SIZE - MIB
    kernel.run("%reclaim end")
    assert_all_works(kernel)


def test_top_inside_the_post_mortem_debugger(kernel):
    kernel.run(f"def fit():\n    {TAKE}\n    1 / 0\nfit()", fails=True)
    reply = kernel.run("%debug", typed=["p reclaim.top(1)[0]", "q"])
    assert "name='last traceback', host=67" in reply.text


def test_a_debugger_on_one_thread_leaves_the_locals_of_its_namesake_alone(kernel):
    kernel.run("""
        import queue, threading
        def wait_in(module, function, size):
            scope = {'__name__': module, 'np': np}
            body = 'block = np.ones(size); ready.put(0); done.wait()'
            exec(f'def {function}(size, ready, done): {body}', scope)
            arguments = size, ready, done
            threading.Thread(target=scope[function], args=arguments, name='worker').start()
            ready.get()
        ready, done = queue.Queue(), threading.Event()
        wait_in('library', 'work', 32 << 17)
        wait_in('pdb', 'post_mortem', 8 << 17)
        wait_in('library', 'work', 32 << 17)
        sizes = {row.name: row.host >> 20 for row in reclaim.top()}
        done.set()""")
    assert kernel["sizes['last traceback']"] == 8


def test_a_function_that_has_called_locals(kernel):
    kernel.run(f"def fit():\n    {TAKE}\n    locals()\n    return reclaim.top(1)[0].name")
    assert kernel["fit()"] == "block"


@pytest.mark.slow
def test_autoreload(start):
    write = "Path('mine.py').write_text('class Net:\\n def size(self): return {}'); time.sleep(1.1)"
    kernel = start("import time; from pathlib import Path", "%load_ext autoreload", "%autoreload 2")
    kernel.cells(write.format(1), "import mine; older = mine.Net()", "%reclaim begin outer")
    kernel.cells("inner = mine.Net()", write.format(22), "sizes = older.size(), inner.size()")
    assert kernel["sizes"] == (22, 22)
    assert_all_works(kernel)
    kernel.cells("%reclaim checkpoint both", write.format(333), "%reclaim restore both")
    assert kernel["older.size()"] == 333
    kernel.run("%reclaim end outer")
    assert kernel.has("older", "inner", "mine") == ["older", "mine"]


@pytest.mark.slow
def test_pytorchs_profiler(start):
    kernel = start("import torch", "p = torch.profiler.profile(profile_memory=True); p.start()")
    assert_all_works(kernel)
    kernel.cells(f"t = torch.ones({SIZE}, dtype=torch.uint8)", "p.stop()")
    assert kernel["max(event.cpu_memory_usage for event in p.events())"] == SIZE
    kernel.run("del t, p")
    assert_all_works(kernel)
