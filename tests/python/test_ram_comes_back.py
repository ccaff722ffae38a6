"""At least 97% of what an experiment took comes back, as read from outside the kernel."""

import re

import IPython
import pytest

import ram_checks
from harness import IMPORT_TORCH, MIB

IPYTHON_7 = IPython.version_info < (8,)
BIG = "np.ones(50_000_000)"  # 381 MiB
RAISES = f"def fit():\n    acts = {BIG}\n    raise ValueError('nan')\n"

CASES = {
    "plain arrays": [f"a = {BIG}\nb = [np.ones(10_000) for i in range(1000)]"],
    "a model in a cycle": [
        """
        class Learner:
            def __init__(self):
                self.model = torch.nn.Linear(7000, 7000)
                self.callbacks = [self]
        learn = Learner()
        """
    ],
    "leading underscores": [f"_x = {BIG}\n__y = {BIG}\n_1000 = {BIG}"],
    "the user's own underscore": [f"_, pred = {BIG}, 1"],
    "a displayed array": [BIG, "1", "2", "3"],
    "a displayed tuple": [f"a = {BIG}", "a, 1"],
    "a displayed view": [f"a = {BIG}", "a[:10]"],
    "an output that Out has lost": [BIG, "Out.clear()"],
    "a cell that raised": ["#!\n" + RAISES + "fit()"],
    "a chained exception": [
        "#!\n" + RAISES + "try:\n    fit()\nexcept ValueError as e:\n    raise KeyError from e"
    ],
    "an exception group": [
        "#!\n"
        + RAISES
        + "try:\n    fit()\nexcept ValueError as e:\n    raise ExceptionGroup('', [e])"
    ],
    "a syntax error at run time": [f"#!\ndef f():\n    a = {BIG}\n    eval('1 +')\nf()"],
    "sys.exit": [f"#!\ndef f():\n    a = {BIG}\n    raise SystemExit\nf()"],
    "an error under await": [f"#!\nasync def f():\n    a = {BIG}\n    1 / 0\nawait f()"],
    "an error under %time": ["#!\n" * (IPython.version_info >= (9,)) + RAISES + "%time fit()"],
    "an error in a repr": [
        f"#!\nclass A:\n    def __repr__(self): 1 / 0\na = A()\na.x = {BIG}\nraise KeyError(a)"
    ],
    "very many small tensors": ["small = [torch.ones(64) for i in range(400_000)]"],
    "very many small objects": ["rows = [{'id': i, 'text': str(i) * 5} for i in range(700_000)]"],
    "open figures": [
        "%matplotlib agg",
        "for i in range(8):\n    plt.figure()\n    plt.imshow(np.ones((1800, 1800)))",
    ],
    "a class in typing's caches": [
        f"import typing\nclass Data:\n    table = {BIG}\ntyping.Optional[Data], typing.List[Data];"
    ],
    "a script under %run": [
        f"open('s.py', 'w').write('import numpy as np; a = {BIG}')",
        "%run s.py",
    ],
    "an annotated class": [f"class Data:\n    table = {BIG}\ndata: Data = Data()"],
    "captured output": [f"%%capture captured\na = {BIG}\na"],
    "%time": [f"%time {BIG}"],
    "help on an object": [f"a = {BIG}", "a?"],
    "a suspended generator": [f"def f():\n    a = {BIG}\n    yield\ng = f()\nnext(g)"],
    "garbage behind an array of objects": [
        f"inner = [{BIG}]\ninner.append(inner)\n"
        "outer = [np.empty(1, object)]\nouter[0][0] = inner\nouter.append(outer)"
    ],
    "a DataFrame of strings": [
        "df = pd.DataFrame(['x' * 100] * 2_000_000, dtype='string[pyarrow]')",
        "df",
    ],
    "another thread's heap": [
        """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(1) as pool:
            rows = pool.submit(lambda: [np.ones(2000) for _ in range(15_000)]).result()
        """
    ],
    "a trained model": [
        """
        model = torch.nn.Sequential(torch.nn.Linear(3000, 3000), torch.nn.Linear(3000, 3000))
        optimizer = torch.optim.Adam(model.parameters())
        """,
        "loss = model(torch.ones(64, 3000)).sum()\nloss.backward()\noptimizer.step()\nloss",
    ],
}

IMPORTS = (
    f"import numpy as np, pandas as pd, pyarrow as pa, matplotlib.pyplot as plt\n{IMPORT_TORCH}"
)


@pytest.fixture(scope="module")
def shared_kernel(start_kernel):
    """Code that a library loads on first use stays loaded, so each is used once beforehand."""
    kernel = start_kernel()
    kernel.cells(
        IMPORTS,
        "if 'torch' in globals():\n"
        "    m = torch.nn.Linear(300, 300); o = torch.optim.Adam(m.parameters())\n"
        "    m(torch.ones(64, 300)).sum().backward(); o.step()",
        "plt.imshow(np.ones((2, 2))); plt.title('$a$')\n"
        "pa.array(range(9)); pd.DataFrame({'s': ['x'] * 99})",
        "#!\n1 / 0",
    )
    return kernel


def assert_comes_back(kernel, work, **cells):
    kernel.run(IMPORTS)
    ram_checks.assert_comes_back(kernel, work, **cells)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("case", CASES)
def test_case(kernel, case):
    assert_comes_back(kernel, lambda: kernel.cells(*CASES[case]))


def test_arrows_pool(kernel):
    """Its allocator keeps some tables for the most that it has ever held, so it runs twice."""
    cell = "ones = [1] * 200_000\ntable = [pa.array(ones) for i in range(200)]"
    kernel.cells(IMPORTS, cell, "del table")
    assert_comes_back(kernel, lambda: kernel.run(cell))


def test_an_interrupted_cell(kernel):
    """Another thread gives the cue, so that the traceback is the same each time."""
    cell = f"""
        import _thread, time
        def fit():
            acts = {BIG}
            _thread.start_new_thread(print, ("training",), dict(flush=True))
            time.sleep(60)
        fit()
    """
    assert_comes_back(kernel, lambda: kernel.run(cell, fails=True, interrupt_at="training"))


@pytest.mark.parametrize("typed", [["p acts.shape", "q"], ["up", "c"]])
def test_the_debugger(kernel, typed):
    def work():
        kernel.cells("#!\n" + RAISES + "fit()")
        kernel.run("%debug", typed=typed)

    assert_comes_back(kernel, work)


@pytest.mark.parametrize("typed", ["c", "q"])
def test_a_breakpoint(kernel, typed):
    cell = f"import pdb\ndef fit():\n    acts = {BIG}\n    pdb.set_trace()\n    return 1\nfit()"
    assert_comes_back(kernel, lambda: kernel.run(cell, typed=[typed], fails=typed == "q"))


def test_free_drops_only_the_outputs_that_alone_hold_much(kernel):
    kernel.cells(f"named = {BIG}\nimport matplotlib.pyplot as plt\n%matplotlib agg\nplt.figure();")
    numbers = [kernel.run(cell).number for cell in ("[1]", "named", BIG, "_", "(np.ones(99),)")]
    kernel.cells("#!\n" + RAISES + "fit()")
    full = kernel.resident()
    reply = kernel.run("freed = reclaim.free()\nprint(freed)")
    assert full - kernel.resident() >= 0.97 * 382 * MIB
    assert kernel["freed.dropped"] == [f"Out[{n}]" for n in numbers[2:4]]
    assert kernel["sorted(Out), __ is named"] == ([*numbers[:2], numbers[4]], True)
    assert kernel["len(plt.get_fignums())"] > 0 and f"Out[{numbers[2]}]" in reply.text


@pytest.mark.skipif(IPYTHON_7, reason="IPython 7 parses nothing to print a traceback")
def test_the_sources_parsed_for_a_traceback(kernel):
    """They are counted, as small objects leave gaps in the heap that blur an outside reading."""
    nodes = "sum(isinstance(o, ast.AST) for o in gc.get_objects() if type(o).__module__ == 'ast')"
    kernel.cells(
        "import ast, gc, pandas as pd", "%reclaim begin", "#!\npd.DataFrame().groupby('b')"
    )
    assert kernel[nodes] > 20_000
    kernel.run("%reclaim end")
    assert kernel[nodes] < 1000


def test_a_figure_that_failed_to_draw(kernel):
    kernel.cells(
        "import gc, weakref, matplotlib.pyplot as plt\n%matplotlib inline\nseen = []",
        "%reclaim begin",
    )
    image = "plt.imshow(np.ones((2000, 2000)))"
    kernel.run(rf"seen.append(weakref.ref(plt.figure())); {image}; plt.title(r'$\bad$');")
    assert kernel["gc.collect(), seen[0]() is not None"][1]
    kernel.run("%reclaim end")
    assert kernel["seen[0]() is None"]


def test_tab_completion(kernel):
    def complete(text):
        return kernel.client.complete(text, reply=True, timeout=60)["content"]["matches"]

    def work():
        kernel.run(f"class Box: pass\nbox = Box()\nbox.array = {BIG}")
        assert complete("box.arr")

    kernel.run("class Box: pass\nbox = Box()\nbox.array = np.ones(1)")
    complete("box.arr")  # loads the completer
    kernel.run("del Box, box")
    assert_comes_back(kernel, work)


@pytest.mark.parametrize("shown", [["exp"], ["exp", "exp, 1"], ["#!\nexp.keep('nothing')"]])
def test_del_of_a_handle_that_was_displayed(kernel, shown):
    assert_comes_back(
        kernel,
        lambda: kernel.cells(f"a = {BIG}", *shown),
        begin="exp = reclaim.Experiment()",
        end="del exp",
    )


def test_a_with_block_that_raises(kernel):
    kernel.cells(RAISES)
    start = kernel.resident()
    reply = kernel.run(f"with reclaim.Experiment():\n    a = {BIG}\n    fit()", fails=True)
    assert kernel.resident() - start < 0.03 * 382 * MIB
    assert "in fit" in reply.text and "nan" in reply.text


def test_the_report_agrees_with_the_outside_reading(kernel):
    start = kernel.resident()
    kernel.cells("exp = reclaim.Experiment()", f"a = {BIG}\nkept = {BIG}\n{BIG}.sum()")
    full = kernel.resident()
    kernel.run("exp.keep('kept')\nhost = exp.finish().host")
    assert kernel["host.consumed"] == pytest.approx(full - start, rel=0.015)
    assert kernel["host.reclaimed"] == pytest.approx(full - kernel.resident(), rel=0.025)
    assert kernel["host.peak"] == pytest.approx(full - start + 400_000_000, rel=0.015)


@pytest.mark.slow
def test_a_first_optimizer_leaves_nothing_behind(start_kernel):
    """Making it imports much of PyTorch, and an import's leftovers can hold the caller's frames."""
    kernel = start_kernel()
    reply = kernel.cells(
        "import torch, weakref\nwatched = []",
        "%reclaim begin",
        """
        def fit():
            model = torch.nn.Linear(8, 8)
            watched.append(weakref.ref(model))
            torch.optim.Adam(model.parameters()).step()
        fit()
        """,
        "%reclaim end",
    )
    assert kernel["watched[0]() is None"]
    text = " ".join(reply.text.split())
    assert re.search(r"imported [^:]*torch\._dynamo.* paid only once", text)
    assert "MiB: new imports, " in text
