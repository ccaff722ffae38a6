"""The graph code against naive references, on heaps of lists that Hypothesis designs."""

import itertools
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from reclaim import _core

WEIGHT = 1 << 20  # of each node's buffer, far above the size of the objects themselves
FOLDINGS = [0, 1, 2]


class Node(list):
    """Its buffer is made up, on a GPU, so that sizes are exact."""

    __slots__ = ("number",)


@st.composite
def graphs(draw):
    count = draw(st.integers(1, 14))
    node = st.integers(0, count - 1)
    edges = draw(st.lists(st.lists(node, max_size=3), min_size=count, max_size=count))
    return edges, draw(st.lists(node, min_size=1, max_size=draw(st.sampled_from([3, 22]))))


def reach(edges, starts, without=()):
    seen, pending = set(), list(starts)
    while pending:
        node = pending.pop()
        if node not in seen and node not in without:
            seen.add(node)
            pending += edges[node]
    return seen


def describe(node):
    return [], [(0, (node.number + 1) << 40, WEIGHT << node.number)], False, False


def weight(nodes):
    return sum(WEIGHT << node for node in nodes)


def snapshot(edges, roots, folding):
    nodes = [Node() for _ in edges]
    for number in range(len(nodes)):
        nodes[number].number = number
        nodes[number] += [nodes[target] for target in edges[number]]
    groups = [(nodes[root],) for root in roots]
    with mock.patch("gc.get_objects", nodes.copy):  # the rest of this process is of no interest
        return nodes, _core.Heap(
            groups, len(roots), [], [nodes], [], [Node], describe, folding, None
        )


def check(test):
    def run(graph, folding, data):
        nodes, heap = snapshot(*graph, folding)
        try:
            test(*graph, nodes, heap, data)
        finally:
            heap.close()
            for node in nodes:
                node.clear()

    run.__name__ = test.__name__
    inputs = given(graphs(), st.sampled_from(FOLDINGS), st.data())
    return settings(max_examples=300, deadline=None, database=None)(inputs(run))


@check
def test_owners(edges, roots, nodes, heap, data):
    expected = {}
    for node in range(len(edges)):
        owners = tuple(i for i, root in enumerate(roots) if node in reach(edges, [root]))
        key = "crowd" if len(owners) > 16 else owners or "garbage"
        expected[key] = expected.get(key, 0) + weight([node])
    garbage, anchored, crowd, *rest = heap.owners(1 << 60)
    found = {"garbage": garbage[2], "crowd": crowd[2]} | {tuple(o): gpu for o, _, gpu in rest}
    assert {key: gpu for key, gpu in found.items() if gpu} == expected
    assert anchored[2] == 0


@check
def test_freed_by(edges, roots, nodes, heap, data):
    gone = data.draw(st.sets(st.integers(0, len(edges) - 1)))
    lost = reach(edges, roots) - reach(edges, roots, without=gone)
    assert heap.freed_by([nodes[node] for node in gone])[1] == weight(lost)


@check
def test_paths(edges, roots, nodes, heap, data):
    target = data.draw(st.integers(0, len(edges) - 1))
    paths = [(root, [node.number for node in path]) for root, path in heap.paths(nodes[target], 99)]
    for root, path in paths:
        assert (path[0], path[-1]) == (roots[root], target) and len(set(path)) == len(path)
        assert all(b in edges[a] for a, b in itertools.pairwise(path))
    holding_roots = {i for i, root in enumerate(roots) if target in reach(edges, [root])}
    holders = {node for node in reach(edges, roots, without=[target]) if target in edges[node]}
    assert {root for root, _ in paths} == holding_roots
    assert {path[-2] for _, path in paths if len(path) > 1} == holders


@check
def test_cycles(edges, roots, nodes, heap, data):
    live = reach(edges, roots)
    looped = {n for n in range(len(edges)) if n not in live and n in reach(edges, edges[n])}
    knots = {frozenset(m for m in reach(edges, [n]) if n in reach(edges, [m])) for n in looped}
    found = [row for row in heap.cycles() if row[2]]
    rings = [[node.number for node in ring] for (_, ring), _, _ in found]
    assert {next(knot for knot in knots if ring[0] in knot) for ring in rings} == knots
    assert len(rings) == len(knots)
    for ring in rings:
        assert all(ring[(i + 1) % len(ring)] in edges[node] for i, node in enumerate(ring))
    assert sum(gpu for _, _, gpu in found) == weight(reach(edges, looped, without=live))


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(1, 40), st.integers(1, 40)), max_size=9))
@settings(deadline=None, database=None)
def test_overlapping_buffers_count_once(spans):
    def describe(value):
        return [], spans, False, False

    with mock.patch("gc.get_objects", list):
        heap = _core.Heap([(Node(),)], 1, [], [], [], [Node], describe, 2, None)
    covered = {(pool, at) for pool, start, size in spans for at in range(start, start + size)}
    assert heap.owners(0)[3][2] == len(covered)
    heap.close()
