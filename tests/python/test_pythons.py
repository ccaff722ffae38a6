"""What differs from one Python to the next. The matrix runs these under each."""

import os
import subprocess
import sys

import pytest

from harness import MIB, TIMEOUT, python

OTHER = os.environ.get("RECLAIM_TEST_OTHER_PYTHON")  # of another version, with reclaim and NumPy

# The Python that it needs, a program, and what must hold after a restore in a new process.
DEFINITIONS = {
    "annotations": (
        (3, 11),
        """
import abc, dataclasses, enum, functools, inspect, typing
class Base(abc.ABC):
    Unit = float
    size: Unit
    @abc.abstractmethod
    def scale(self, by: Unit) -> int: ...
@dataclasses.dataclass(slots=True)
class Point:
    x: int = 1
class Pair(typing.NamedTuple):
    left: Point
class Row(typing.TypedDict):
    at: Point
class Colour(enum.Enum):
    RED = 1
    def paint(self, on: Point): ...
@functools.cache
def cached(a: Point) -> Pair: ...
def edited(a: int): ...
edited.__annotations__["a"] = str
pair, method = Pair(Point()), Base.scale
""",
        """
hints = inspect.get_annotations
assert hints(Base) == {"size": float} and hints(method) == {"by": float, "return": int}
assert hints(Point) == {"x": int} and "x: int = 1" in str(inspect.signature(Point))
assert hints(Pair) == {"left": Point} and pair.left == Point(1) and hints(Row) == {"at": Point}
assert hints(cached) == {"a": Point, "return": Pair} and hints(edited) == {"a": str}
assert hints(Colour.paint) == {"on": Point}
""",
    ),
    "constant slices": (
        (3, 11),
        "def tail(rows): return [row[1:] for row in rows[::2]], (lambda: rows[:1])()\n",
        "assert tail(['ab', 'cd']) == (['b'], ['ab'])",
    ),
    "type variables": (
        (3, 11),
        """
import typing
P, Ts, T = typing.ParamSpec("P"), typing.TypeVarTuple("Ts"), typing.TypeVar("T", covariant=True)
def call(f: typing.Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> typing.AnyStr: ...
call.__annotations__
""",
        """
hints = call.__annotations__
assert hints["f"] == typing.Callable[P, T] and hints["args"] == P.args and T.__covariant__
assert hints["return"] is typing.AnyStr and Ts.__name__ == "Ts" and P.__module__ == "__main__"
""",
    ),
    "type parameters": (
        (3, 12),
        """
def first[T: int, *Rest, **P](items: list[T]) -> T: return items[0]
class Box[T]:
    def __init__(self, item: T): self.item = item
class Ordered[T: Ordered, U: (int, str)]: pass
type Tree = list[Tree] | int
type Boxes[T] = list[Box[T]]
box = Box[int](3)
""",
        """
assert first([2]) == 2 and [each.__name__ for each in first.__type_params__] == ["T", "Rest", "P"]
assert first.__annotations__["return"] is first.__type_params__[0]
assert first.__type_params__[0].__bound__ is int and Tree.__value__ == list[Tree] | int
assert box.item == 3 and Box[str]("a").item == "a" and Box.__type_params__ == Box.__parameters__
assert Boxes.__value__ == list[Box[Boxes.__type_params__[0]]] and Boxes.__module__ == "__main__"
T, U = Ordered.__type_params__
assert T.__bound__ is Ordered and U.__constraints__ == (int, str)
""",
    ),
    "defaults of type parameters": (
        (3, 13),
        "import typing\nclass Box[T = int, *Ts = *tuple[str]]: pass\n"
        "U = typing.TypeVar('U', default=str)\n",
        "assert Box.__type_params__[0].__default__ is int and U.__default__ is str",
    ),
    "lazy annotations": (
        (3, 14),
        """
import dataclasses
calls = []
def early(a: Later, b: calls.append(1)): return a
@dataclasses.dataclass
class Node:
    next: Node | None = None
    tag: Later = 0
    def again(self, other: Later) -> Node: ...
node, template = Node(Node()), t"{calls}!"
""",
        """
assert calls == [] and early(1, 2) == 1 and node.next == Node() and template.values[0] is calls
Later = int
assert early.__annotations__ == {"a": int, "b": None} and calls == [1]
assert Node.__annotations__ == {"next": Node | None, "tag": int}
assert Node.again.__annotations__ == {"other": int, "return": Node}
assert dataclasses.fields(Node)[1].type.evaluate() is int
""",
    ),
}


@pytest.mark.parametrize("case", DEFINITIONS)
def test_definitions_come_back(case, tmp_path):
    since, code, check = DEFINITIONS[case]
    if sys.version_info < since:
        pytest.skip("it needs Python {}.{}".format(*since))
    save = "assert not (skipped := reclaim.checkpoint('a').skipped), skipped"
    python(f"import reclaim\n{code}{save}", cwd=tmp_path)
    python(f"import reclaim\nreclaim.restore('a')\n{check}", cwd=tmp_path)


def test_a_sweep_knows_a_trial_with_an_annotated_class_again(tmp_path):
    code = """
        import dataclasses, sys, reclaim
        sys.stderr = sys.stdout  # for the notice that the trial is in the log
        @dataclasses.dataclass
        class Config:
            rate: float = 0.1
        def train(config: Config):
            print("trained")
            return 1
        reclaim.sweep(train, {"config": [Config()]}, log="sweep.csv")
    """
    assert ["trained" in python(code, cwd=tmp_path) for _ in range(2)] == [True, False]


def test_a_value_on_a_suspended_calls_stack_counts_once():
    size = python("""
        import reclaim
        def join(text): return text + (yield)
        waiting = join("x" * int("16000000"))
        next(waiting)
        print(reclaim.top()[0].host)
    """)
    assert int(size) == pytest.approx(16_000_000, abs=MIB)


def test_an_argument_that_native_code_also_holds_is_no_names():
    python("""
        import ctypes, reclaim
        def look(argument): return reclaim.why(argument)
        def call(value): return look(value)
        data = bytearray(b"x") * (16 << 20)
        assert "native" not in repr(call(data)).lower()
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(data))
        assert "native" in repr(call(data)).lower()
    """)


def test_a_look_leaves_asyncios_free_list_alone():
    python("""
        import asyncio, reclaim
        loop = asyncio.new_event_loop()
        future = loop.create_future()
        iter(future)
        reclaim.top(), reclaim.why(loop), reclaim.growth()
        assert iter(future) is not iter(future)
    """)


SAVE = """
import datetime, decimal, random, sys, numpy as np, reclaim
random.seed(1)
array = np.arange(6)
view, data = array[::2], {"on": datetime.date(2020, 1, 2), "sum": decimal.Decimal("1.5")}
reclaim.checkpoint("data")
def double(x): return 2 * x
class Point:
    def __init__(self): self.x = 1
point = Point()
reclaim.checkpoint("code")
print(*sys.version_info[:2], sep=".")
"""
RESTORE = """
import sys, reclaim
def main(saver, path=list(sys.path)):
    for options in {}, {"free_first": True}:
        globals().update(array="mine", double="mine", later="mine")
        try:
            reclaim.restore("code", **options)
        except reclaim.CheckpointError as error:
            assert f"Python {saver}" in str(error) and "Nothing was changed" in str(error), error
        assert array == double == later == "mine" and "data" not in globals()
    result = reclaim.restore("code", partial=True)
    assert sorted(result.skipped) == ["Point", "double", "point"] and double == "mine"
    assert not reclaim.restore("data").skipped and sys.path == path
    array[2] = 9
    assert view.tolist() == [0, 9, 4] and data["on"].day == 2 and data["sum"] * 2 == 3
    assert random.random() == random.Random(1).random()
main(sys.argv[1])
"""


@pytest.mark.skipif(not OTHER, reason="RECLAIM_TEST_OTHER_PYTHON names no second Python")
@pytest.mark.parametrize("order", [1, -1], ids=["from this", "to this"])
def test_a_checkpoint_under_another_python(order, tmp_path):
    saver, restorer = [sys.executable, OTHER][::order]
    options = {"cwd": tmp_path, "text": True, "timeout": TIMEOUT}
    version = subprocess.check_output([saver, "-c", SAVE], **options).strip()
    subprocess.run([restorer, "-c", RESTORE, version], check=True, **options)
