"""Going back to an earlier cell, in a real kernel."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import MIB, ROOT, python

OPEN = "[run.name for run in reclaim._runs.open_runs]"


def back(kernel, number, dry_run=False):
    """Rolls back in a cell, and gives what was deleted, restored and stale."""
    kernel.run(f"reclaim._test = reclaim.rollback({number}, dry_run={dry_run})")
    return kernel["reclaim._test.deleted, reclaim._test.restored, reclaim._test.stale"]


def test_after_running_out_of_memory(kernel):
    good = kernel.run("data, lr = np.ones(1000), 0.1").number
    before = kernel.resident()
    kernel.cells(
        "wide, lr = np.ones(100 << 17), 0.5",
        "np.ones(50 << 17)",
        "#!\ndef step():\n    acts = np.ones(100 << 17)\n    np.ones(1 << 50)\nstep()",
    )
    assert kernel.resident() > before + 240 * MIB
    reply = kernel.run(f"%reclaim rollback {good}")
    assert kernel.resident() < before + 20 * MIB
    assert kernel["lr, data.sum().item(), len(Out)"] == (0.1, 1000, 0)
    assert kernel.has("wide", "step") == []
    assert all(word in reply.text for word in ("reclaimed", "step, wide", "restored")), reply.text


def test_the_manuals_example(kernel):
    example = (ROOT / "docs/going-back.md").read_text().split("```")[1]
    first, second, _ = re.findall(r"In \[\d\]: (.*)", example)
    number = kernel.run(first).number
    shown = kernel.cells(second, f"%reclaim rollback {number}").text.split()
    assert " ".join(example.split("rollback 2")[1].split()) in " ".join(shown)


SMALL = [
    "None, True, -0.0, float('inf'), 1 << 200, -5, 2j, ..., range(3)",
    "'a', 'é', '\\ud800€', '😀', b'\\0x', bytearray(b'ab'), '', ()",
    "{'a': [1, (2, {3})], (1, 2): frozenset('a'), None: {}}",
    "[i / 7 for i in range(3000)]",
    "[np.float32(1.5), np.bool_(True), np.dtype('f2'), len, np, np.ndarray]",
    "np.float64(0.9)",
    "datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)",
    "pathlib.Path('a/b')",
    "'x' * 10_000",
    "collections.OrderedDict(b=[1], a=collections.OrderedDict())",
    "collections.Counter('aab')",
    "collections.defaultdict(list, loss=[0.5])",
    "[collections.deque([(1, 2), 3], maxlen=4), collections.deque()]",
    "Point(1, [Point(2, 3)])",
    "[(1, [2])] * 2",
]


def bind(name, values):
    return "".join(f"{name}{i} = {value}\n" for i, value in enumerate(values))


def names(values, *stems):
    return sorted(f"{stem}{i}" for stem in stems for i in range(len(values)))


def test_small_values_come_back(kernel):
    kernel.run("import collections, datetime, pathlib\nPoint = collections.namedtuple('P', 'x y')")
    number = kernel.run(bind("x", SMALL) + bind("y", SMALL)).number
    kernel.cells(bind("x", ["'other'"] * len(SMALL)), f"del {', '.join(names(SMALL, 'y'))}")
    assert back(kernel, number) == ([], names(SMALL, "x", "y"), [])
    for i, value in enumerate(SMALL):
        assert kernel[f"x{i} == y{i} == ({value}) and repr(x{i}) == repr(({value}))"], value


def test_a_collection_that_a_copy_would_falsify_is_stale(kernel):
    number = kernel.run(
        """
        import collections
        moved, marked = collections.OrderedDict(a=1, b=2), collections.Counter('a')
        moved.move_to_end('a')
        marked.note = 1
        own = collections.defaultdict(lambda: 1)
        """
    ).number
    kernel.run("moved = marked = own = None")
    assert back(kernel, number) == ([], [], ["marked", "moved", "own"])


def test_values_that_compare_equal_are_told_apart(kernel):
    number = kernel.run("a, b, c, d = 1, 0.0, [1], [-1]").number
    kernel.run("a, b, c[0], d[0] = True, -0.0, 1.0, -2")  # -1 and -2 have one hash
    assert back(kernel, number) == ([], ["a", "b"], ["c", "d"])
    assert kernel["repr((a, b))"] == "(1, 0.0)"


def test_what_was_shared_is_shared_again(kernel):
    number = kernel.run(
        """
        class Holder: pass
        a = b = [1]
        nested, loop, holder = {'a': a}, [], Holder()
        loop.append(loop)
        holder.config = config = {'lr': 1}
        kept = twin = [2]
        """
    ).number
    kernel.run("a = b = nested = loop = config = None\ntwin = [2]")
    assert back(kernel, number) == ([], ["a", "b", "config", "loop", "nested", "twin"], [])
    assert kernel["a is b is nested['a'], loop[0] is loop"] == (True, True)
    assert kernel["config is holder.config, twin is kept"] == (True, True)


LARGE = ["np.arange(1 << 20)", "list(range(200_000))", "dict.fromkeys(range(99_999))", "Thing()"]
LARGE += ["'x' * 5_000_000", "bytes(1 << 17)", "Slotted()", "[np.ones(3)]"]
CLASSES = """
class Thing: pass
class Slotted:
    __slots__ = ("value",)
    def __init__(self): self.value = 1
"""


def test_a_large_object_is_found_while_it_lives(kernel):
    xs, lost = names(LARGE, "x"), names(LARGE, "lost")
    addresses = f"[*map(id, [{', '.join(xs)}[0]])]"  # the last is a small list, and is copied
    number = kernel.run(CLASSES + bind("x", LARGE) + bind("lost", LARGE)).number
    was = kernel[addresses]
    kernel.run(f"backup = {', '.join(xs)}\n{' = '.join(xs + lost)} = None")
    assert back(kernel, number) == (["backup"], xs, lost)
    assert kernel[addresses] == was
    assert kernel["lost0, {*reclaim._test.reasons.values()}"] == (None, {"freed"})


def test_an_object_that_only_an_output_holds(kernel):
    number = kernel.run("x = np.arange(5)").number
    kernel.cells("x", "del x")
    assert back(kernel, number) == ([], ["x"], [])
    assert kernel["x.tolist(), len(Out)"] == ([0, 1, 2, 3, 4], 0)


CHANGES = [
    ("[1]", "x.append(2)"),
    ("[1]", "x += [2]"),
    ("{'a': {'b': [1]}}", "alias['a']['b'][0] = 2"),
    ("{1, 2}", "x.discard(2); x.add(3)"),
    ("list(range(200_000))", "x.append(0)"),
    ("list(range(50_000))", "x[12_345] = 0"),
    ("np.zeros(100_000)", "x[12_345] = 1"),
    ("np.zeros(8 << 20)", "x += 1"),
    ("np.zeros(8 << 20)", "x[-1] = 1"),
    ("np.zeros((9, 9))[:, 1]", "x[4] = 1"),
    ("pickle.loads(pickle.dumps(np.zeros(5000), 4))", "x[1234] = 1"),
    ("pickle.loads(pickle.dumps(np.zeros((50, 99)), 5))", "x[12, 34] = 1"),
    ("np.ma.array([1, 2])", "x[0] = np.ma.masked"),
    ("[np.zeros(3)]", "x[0][1] = 1"),
    ("Thing()", "x._hidden = 1"),
    ("Thing", "x.rate = 1"),
    ("Slotted()", "x.value = 2"),
    ("collections.deque([1])", "x.append(2)"),
    ("collections.Counter('aa')", "x['a'] += 1"),
    ("collections.OrderedDict(a=1, b=2)", "x.move_to_end('a')"),
    ("collections.defaultdict(list)", "x['a'].append(1)"),
    ("argparse.Namespace(lr=1)", "x.lr = 2"),
    ("types.SimpleNamespace(lr=1)", "x.lr = 2"),
    ("iter([1, 2])", "next(x)"),
    ("(i for i in range(9))", "next(x)"),
    ("bytearray(9)", "x[3] = 1"),
]


def test_a_change_in_place_is_stale_and_left_alone(kernel):
    xs, aliases = names(CHANGES, "x"), names(CHANGES, "alias")
    values = (f"alias{i} = {value}" for i, (value, _) in enumerate(CHANGES))
    imports = "import argparse, collections, pickle, types"
    number = kernel.run(f"{imports}\n{CLASSES}{bind('x', values)}").number
    changes = (re.sub(r"\b(x|alias)\b", rf"\g<1>{i}", c) for i, (_, c) in enumerate(CHANGES))
    after = kernel.run("\n".join(changes)).number
    looks = f"[(id(x), repr(x)[-99:]) for x in ({', '.join(xs)})]"
    was = kernel[looks]
    assert not {*back(kernel, after, dry_run=True)[2]} & {*xs}
    assert back(kernel, number) == ([], [], ["Thing", *aliases, *xs])
    assert kernel[looks] == was


def test_reading_is_no_change(kernel):
    number = kernel.run(
        f"""{CLASSES}
import copy, logging, pathlib, pickle
thing, path, log, shell = Thing(), pathlib.Path('a'), logging.getLogger('mine'), get_ipython()
thing.a, thing.b, names, table = 1, [2], globals(), np.zeros((4, 4))
column = table[:, 0]
"""
    ).number
    kernel.run("vars(thing), copy.deepcopy(thing), str(path), log.info('x'), table.sum();")
    kernel.run("table[:, 1] = 1\nlogging.getLogger('another');")
    assert back(kernel, number) == ([], [], ["table"])


@pytest.mark.parametrize("make", ["np.full(9, 1)", "Thing()", "object()", "[0] * 300_000"])
def test_a_new_object_at_the_old_address(kernel, make):
    number = kernel.run(f"{CLASSES}x = {make}\nwas = id(x)\nothers = None").number
    kernel.run(
        f"""
        others = [None] * 20_000
        for i in range(len(others)):
            x = None
            x = others[i] = {make}
            if id(x) == was or i > 9 and type(x) is list:
                break
        others = None
        """
    )
    assert back(kernel, number)[2] == ["x"]


def test_a_small_list_that_was_replaced_at_its_address(kernel):
    number = kernel.run("x = [1]\nwas = id(x)").number
    kernel.run("if True:\n    x = None\n    x = [2]")
    assert kernel["id(x) == was"]
    assert back(kernel, number) == ([], ["x"], [])
    assert kernel["x"] == [1]


def test_an_assignment_that_failed_replaces_nothing(kernel):
    number = kernel.run("data = [0] * 300_000").number
    kernel.run("data = [0] * (1 << 60)", fails=True)
    assert back(kernel, number) == ([], [], [])


DRAW = """(
    random.random(), random.gauss(), np.random.rand(2000)[-1].item(), np.random.randn(),
    own.random(), rng.random(), legacy.rand(), holder['rng'].random(), twister.random(),
)"""


def test_the_same_numbers_again(kernel):
    kernel.run(
        """
        import random
        np.random.seed(1)
        own, rng, legacy = random.Random(), np.random.default_rng(), np.random.RandomState()
        holder = {'rng': np.random.Generator(np.random.Philox())}
        twister = np.random.Generator(np.random.MT19937())
        """
    )
    draws = {}
    for _ in range(12):
        number = kernel.run(f"drawn = {DRAW}").number
        draws[number] = kernel["drawn"]
    kernel.run("rng = own = None\nlegacy = np.random.RandomState(5)")
    for number in (max(draws) - 1, min(draws), min(draws) + 6):
        assert back(kernel, number)[2] == []
        kernel.run(f"drawn = {DRAW}")
        assert kernel["drawn"] == draws[number + 1]


@pytest.mark.parametrize(
    "change",
    [
        "random.gauss(), np.random.randn()",  # each pair's second is drawn from no generator
        "random.getrandbits(624 * 32), np.random.bytes(624 * 4)",  # to the same position
        "random.seed(2), np.random.seed(2)",
        "np.random.set_bit_generator(np.random.PCG64(1))",
    ],
)
def test_the_least_change_to_a_global_generator_is_recorded(kernel, change):
    kernel.run("import random\nbits = np.random.MT19937(1)\nnp.random.set_bit_generator(bits)")
    kernel.cells("random.gauss(), np.random.randn()", "pass")
    number = kernel.run(change + ";").number
    draw = "random.gauss(), np.random.randn(), random.random(), np.random.rand()"
    expected = kernel[draw]
    kernel.cells("pass", f"%reclaim rollback {number}")
    assert kernel[draw] == expected
    kernel.run("np.random.set_bit_generator(np.random.MT19937())")


def test_a_dry_run_changes_nothing(kernel):
    number = kernel.run("import random\na, log = 1, []").number
    kernel.cells("a, b = 2, random.random()\nlog.append(1)", "[a]")
    state = kernel["hash(random.getstate()[1])"]
    reply = kernel.run(f"%reclaim rollback {number} --dry-run")
    assert "would delete" in reply.text and "log (changed in place)" in reply.text
    assert back(kernel, number, dry_run=True) == (["b"], ["a"], ["log"])
    assert kernel["a, len(Out), hash(random.getstate()[1])"] == (2, 1, state)
    assert kernel.has("b") == ["b"]


def test_an_unknown_cell(kernel):
    number = kernel.run("a = 1").number
    lines = [f"%reclaim rollback {word}" for word in ("99999", "0", "-1", "", "2 3", "9" * 5000)]
    for i, line in enumerate([*lines, "reclaim.rollback(99999)", "reclaim.rollback(-1)"]):
        assert f"Known cells: 1 to {number + i}." in kernel.run(line, fails=True).text
    for value in ("'2'", "2.0", "True", "None"):
        assert "cell's number" in kernel.run(f"reclaim.rollback({value})", fails=True).text
    assert kernel["a"] == 1


def test_outside_ipython():
    code = "import reclaim\ntry: reclaim.rollback(1)\nexcept reclaim.UsageError as e: print(e)"
    assert "%load_ext reclaim" in python(code)


def test_back_and_forth(kernel):
    first = kernel.run("a = 1").number
    second = kernel.run("a, b, big = 2, [2], np.ones(9)").number
    back(kernel, first)
    third = kernel.run("c = 3").number
    assert back(kernel, second) == (["c"], ["a", "b"], ["big"])
    assert back(kernel, third) == (["b"], ["a", "c"], [])
    assert back(kernel, third) == ([], [], [])


def test_ipythons_own_names(kernel):
    number = kernel.run("'early'").number
    kernel.cells("'late'", "import json\nfor _ in range(2): exit = 1", "!true")
    assert back(kernel, number) == (["_", "exit", "json"], [], [])
    kernel.run("6 * 7")
    assert kernel["list(Out.values()), _, __, callable(exit)"] == (["early", 42], 42, "early", True)


def test_across_a_reset(kernel):
    number = kernel.run("a, big = [1], np.ones(9)").number
    kernel.cells("%reset -f", "import reclaim")
    assert back(kernel, number) == ([], ["a", "np"], ["big"])


@pytest.mark.slow
def test_across_a_restore(kernel):
    saved = kernel.cells("a, big = [1], np.ones(9)", "%reclaim checkpoint warm").number
    later = kernel.run("a = b = 2").number
    restored = kernel.run("%reclaim restore warm").number
    assert back(kernel, later) == ([], ["a", "b"], ["big"])
    assert back(kernel, restored) == (["b"], ["a"], [])
    assert back(kernel, saved)[2] == ["big"]  # it is another array now


def test_an_interrupt_loses_nothing(kernel):
    number = kernel.run("x, lr = np.arange(3), 1").number
    kernel.run("holder, x, lr = [x], None, 2")
    kernel.run(
        f"""
        from unittest import mock
        with mock.patch("reclaim._release.give_back", side_effect=KeyboardInterrupt):
            reclaim.rollback({number})
        """,
        fails=True,
    )
    assert back(kernel, number)[2] == []
    assert kernel["x.tolist(), lr"] == ([0, 1, 2], 1)


def test_inside_an_experiment(kernel):
    kernel.cells("old = [0]", "exp = reclaim.Experiment('e')")
    number = kernel.run("a = 1").number
    kernel.run("del old\na = b = 2")
    assert back(kernel, number) == (["b"], ["a", "old"], [])
    assert kernel[OPEN] == ["e"]
    kernel.run("del exp")
    assert kernel.has("old", "a") == ["old"]


@pytest.mark.parametrize("opening", ["%reclaim begin e", "exp = reclaim.Experiment('e')"])
def test_to_before_an_experiment(kernel, opening):
    number = kernel.run("old = [0]").number
    kernel.cells("del old", opening, "a = 1")
    back(kernel, number)
    kernel.run("pass")
    assert kernel[f"{OPEN}, reclaim._test.cancelled, old"] == ([], ["e"], [0])
    assert kernel.has("a", "exp") == []


def test_into_an_experiment_that_has_ended(kernel):
    number = kernel.cells("%reclaim begin e", "score, model = 0.9, np.ones(9)").number
    kernel.run("%reclaim end")
    assert back(kernel, number) == ([], ["score"], ["model"])
    assert kernel[f"{OPEN}, reclaim._test.ended"] == ([], ["e"])


def test_an_experiment_that_ended_after_its_cell(kernel):
    kernel.cells("exp = reclaim.Experiment()\nbox = [exp]", "a = 1")
    number = kernel.run("del exp").number
    assert back(kernel, number) == ([], [], [])
    assert kernel.has("a") == []


def test_the_record_disturbs_nothing(kernel):
    kernel.run(
        """
        import gc, sys, weakref
        calls = []
        def spy(name):
            return lambda *args: calls.append(name) or 1 / 0
        names = "eq hash len iter getattribute getitem bool repr index".split()
        methods = {f"__{name}__": spy(name) for name in names} | {"value": property(spy("value"))}
        Meta = type("Meta", (type,), {"__eq__": spy("meta"), "__hash__": spy("meta")})
        spies = [Meta("Spy", (base,), methods)() for base in (object, list, dict, int, str, set)]
        spies.append(np.ones(3).view(type("Array", (np.ndarray,), methods)))
        one, two = spies[0], spies[-1]
        class Big: pass
        big, array, inner = Big(), np.ones(3), [np.ones(3), Big()]
        """
    )
    kernel.run(
        """
        def grown(array):  # under Python 3.14, NumPy will resize only a local
            array.resize(9)
            return array
        array = grown(globals().pop("array"))
        inner.insert(0, grown(inner.pop(0)))
        refs = [weakref.ref(each) for each in (big, array, Big, *inner)]
        del big, array, inner
        alive = [ref() is not None for ref in refs]
        del Big
        gc.collect();
        """
    )
    assert kernel["calls, alive, refs[2]()"] == ([], [False, False, True, False, False], None)


@pytest.mark.slow
def test_the_record_is_no_holder(kernel):
    kernel.run("class Thing: pass\nreclaim.growth();")
    kernel.run("globals().update({f'n{i}': [Thing(), str(i), np.float64(i)] for i in range(3000)})")
    kernel.run("big = [np.ones(10 << 17)]")
    assert kernel["[row.path for row in reclaim.why(big[0])]"] == ["big[0]"]
    assert kernel["[row.path for row in reclaim.why(n7[2])]"] == ["n7[2]"]
    assert kernel["reclaim.top()[0].name"] == "big"
    assert kernel["[row.type for row in reclaim.growth() if 'Reference' in row.type]"] == []


def test_untouched_and_mapped_memory_stays_unread(kernel):
    before = kernel.resident()
    kernel.run(
        """
        with open("mapped", "wb") as file: file.truncate(200 << 20)
        zeros, mapped = np.zeros(1 << 27), np.memmap("mapped", mode="r")
        part = mapped[:1000]
        open("mapped", "wb").close()  # from here on, reading it would kill the kernel
        owner = np.ones(1 << 23); view = owner[-9:]; owner.resize(1, refcheck=False)
        """
    )
    assert kernel.resident() < before + 8 * MIB


def test_a_value_that_was_passed_over_is_not_guessed(kernel):
    kernel.run("globals().update({f'n{i}': list(range(500)) for i in range(1000)})")
    first = kernel.run("def change(): n3.append(1)\ndef replace(): globals()['n3'] = 0").number
    changed = kernel.run("change()").number
    kernel.cells("replace()", "n4 = 0")
    restored, stale = back(kernel, changed)[1:]
    assert kernel["n4"] == list(range(500)) and "n4" in restored
    assert stale == ["n3"] or kernel["n3[-1]"] == 1  # on a slow machine, it had time to look
    assert "n4" not in back(kernel, first)[2]


@pytest.mark.slow
def test_old_copies_make_room(kernel):
    first = kernel.run("tiny, x = [1], list(range(6000))\nstays = list(range(99))").number
    for i in range(110):
        number = kernel.run(f"tiny, x = [{i}], [{i}] * 6000").number
    kernel.run("stays = None")
    assert back(kernel, number - 1) == ([], ["stays", "tiny", "x"], [])
    assert back(kernel, first) == ([], ["stays", "tiny"], ["x"])


@pytest.mark.slow
def test_figures_opened_since_are_closed(kernel):
    kernel.run("import matplotlib\nmatplotlib.use('agg')\nimport matplotlib.pyplot as plt")
    number = kernel.run("plt.figure(1);").number
    kernel.run("plt.figure(2);")
    back(kernel, number)
    assert kernel["plt.get_fignums()"] == [1]


@pytest.mark.slow
def test_a_dataframe(kernel):
    number = kernel.run(
        """
        import pandas as pd
        make = lambda: pd.DataFrame({'a': [1, 2, 2], 'b': [0.5, None, 1], 'c': list('xyz')})
        read, cell, column, filled, renamed, text = (make() for _ in range(6))
        """
    ).number
    kernel.cells("read", "read.describe(), read.groupby('a').b.mean(), read.values, read.loc[1];")
    kernel.run(
        """
        cell.loc[0, 'a'] = 9
        column['d'] = 1
        filled.fillna({'b': 0}, inplace=True)
        renamed.columns = list('def')
        text.loc[0, 'c'] = 'w'
        """
    )
    assert back(kernel, number)[2] == ["cell", "column", "filled", "renamed", "text"]


@pytest.fixture(scope="module")
def fresh(start_kernel):
    return start_kernel()


def test_libraries_that_were_imported_since(fresh):
    number = fresh.run("import reclaim").number
    cell = "import torch, numpy\ndrawn = torch.rand(3).tolist(), numpy.random.rand(3).tolist()"
    fresh.run(cell)
    drawn = fresh["drawn"]
    assert back(fresh, number) == (["drawn", "numpy", "torch"], [], [])
    fresh.run(cell)
    assert fresh["drawn"] == drawn


TORCH = """
import reclaim, torch
from torch import nn
model = nn.Sequential(nn.Linear(4, 4), nn.Dropout(), nn.Linear(4, 1))
data, own = torch.randn(16, 4), torch.Generator()
loader = torch.utils.data.DataLoader(data, 4, shuffle=True, generator=own)
def train(model, optimizer):
    for batch in loader:
        model(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    return model(data).sum().item()
"""


def test_training_again_gives_the_same_numbers(fresh):
    number = fresh.run(TORCH).number
    cell = "net = nn.Linear(4, 1)\nscore = train(net, torch.optim.SGD(net.parameters(), 0.1))"
    fresh.cells("torch.randn(5000); model(data);", cell)
    score = fresh["score"]
    assert back(fresh, number + 1) == (["net", "score"], ["loader", "own"], [])
    fresh.run(cell)
    assert fresh["score"] == score


@pytest.mark.parametrize(
    "change",
    [
        "train(model, torch.optim.Adam(model.parameters()))",
        "train(model, torch.optim.Adam(model.parameters(), fused=True))",
        "model[0].weight.data.add_(1)",
        pytest.param("model(data).sum().backward()", marks=pytest.mark.slow),
        pytest.param("model.double()", marks=pytest.mark.slow),
        pytest.param("model.eval()", marks=pytest.mark.slow),
        pytest.param("model.requires_grad_(False)", marks=pytest.mark.slow),
        pytest.param("model[2] = nn.Linear(4, 1)", marks=pytest.mark.slow),
    ],
)
def test_a_trained_model_is_stale(fresh, change):
    number = fresh.run(f"{TORCH}def change(): {change}").number
    after = fresh.run("change()").number
    assert back(fresh, after, dry_run=True)[2] == []
    assert back(fresh, number)[2] == ["model"]


def test_tensors_can_still_be_swapped_and_all_kinds_are_taken(fresh):
    number = fresh.run(
        f"""{TORCH}
calls = []
class Spy(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None): calls.append(function)
with torch.inference_mode(): inferred = torch.ones(3)
kinds = [torch.eye(3).to_sparse(), torch.empty(3, device='meta'), model(data), nn.LazyLinear(3)]
kinds += [torch.ones(3).as_subclass(Spy), torch.empty(0), torch.ones(9).expand(9, 9)]
weight, a, b, gone = model[0].weight, torch.zeros(3), torch.ones(3), torch.ones(3)
"""
    ).number
    fresh.run("kinds[2] = kinds[2].detach()")
    reply = fresh.run(
        """
        torch.utils.swap_tensors(a, b)
        torch.__future__.set_swap_module_params_on_conversion(True)
        model.double()
        torch.__future__.set_swap_module_params_on_conversion(False)
        def again():
            global gone
            gone = None
            gone = torch.ones(3)
        again()
        """
    )
    assert reply.text == "" or "RAM" in reply.text
    assert back(fresh, number)[2] == ["a", "b", "gone", "kinds", "model", "weight"]
    assert fresh["calls"] == []


def test_unloading_and_loading_again(fresh):
    number = fresh.run("import numpy, reclaim\narray = numpy.ones(3)").number
    fresh.cells("%unload_ext reclaim", "del array")
    assert "%load_ext" in fresh.run(f"reclaim.rollback({number})", fails=True).text
    loaded = fresh.run("%load_ext reclaim").number
    assert f"Known cells: {loaded}." in fresh.run(f"reclaim.rollback({number})", fails=True).text


MANY_CELLS = """
import random, numpy as np, psutil, torch
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config
shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
names = shell.user_ns
names.update(random=random, np=np, torch=torch, losses=[], rng=np.random.default_rng())
def run(code):
    shell.run_cell(code, store_history=True).raise_error()
def cell(i):
    run(f"x{i} = [random.random(), np.random.rand(1000).sum(), torch.randn(1000).sum().item()]\\n"
        "losses.append(rng.random()); recent = rng.random(300).tolist()")
    return names[f"x{i}"], names["recent"]
run(OPENING)
cell(0)
before = psutil.Process().memory_info().rss
for i in range(5000):
    cell(i)
growth = psutil.Process().memory_info().rss - before
if OPENING != "pass":
    drawn = names["x2001"]
    run("%reclaim rollback 2003")
    assert "x2001" not in names and cell(2001)[0] == drawn
print(growth)
"""


@pytest.mark.slow
def test_five_thousand_cells_take_little_memory():
    """Beside a shell without the extension, as IPython keeps much for each cell itself."""
    scripts = (f"OPENING = {opening!r}{MANY_CELLS}" for opening in ("pass", "%load_ext reclaim"))
    with ThreadPoolExecutor() as pool:
        outputs = pool.map(subprocess.check_output, ([sys.executable, "-c", s] for s in scripts))
    plain, loaded = (int(output.split()[-1]) for output in outputs)
    print(f"the extension added {(loaded - plain) / MIB:.1f} MiB")
    assert loaded - plain < 20 * MIB
