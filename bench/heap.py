"""What top() costs, as a multiple of one gc.collect(). Each figure comes from a fresh process."""

import gc
import json
import random
import subprocess
import sys
import time

from table import print_table

OBJECTS = 5_000_000
PEER_OBJECTS = 500_000  # the peers need minutes and gigabytes for more


class Node:
    __slots__ = ("next",)


def wide(count):
    return [[] for _ in range(count)]


def deep(count):
    head = None
    for _ in range(count):
        node = Node()
        node.next, head = head, node
    return head


def dense(count):
    """Four links from each object to others, at random."""
    nodes = wide(count)
    for node in nodes:
        node += random.choices(nodes, k=4)
    return nodes


def records(count):
    """Objects that the collector mostly skips, so the hardest for this ratio."""
    return [(i, str(i), i / 3) for i in range(1000, 1000 + count // 4)]


def look(tool):
    """Each tool's nearest answer to "what holds the memory?". Only ours gives retained sizes."""
    if tool == "reclaim":
        import reclaim

        return reclaim.top
    if tool == "objgraph":
        import objgraph

        return objgraph.most_common_types
    if tool == "guppy3":
        import guppy

        return lambda: guppy.hpy().heap().size
    from pympler import asizeof

    return lambda: asizeof.asizeof(heap, limit=1_000_000)


def fastest(work, rounds):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(rounds))


def measure(shape, count, tool):
    import reclaim

    global heap
    gc.disable()
    heap = globals()[shape](count)
    work, collect = look(tool), fastest(gc.collect, 3)
    with reclaim.measure() as m:
        seconds = fastest(work, 3 if tool == "reclaim" else 1)
    print(json.dumps([seconds, collect, m.host.peak / count, m.host.delta / count]))


def in_process(*arguments):
    done = subprocess.run([sys.executable, __file__, *map(str, arguments)], capture_output=True)
    return json.loads(done.stdout) if done.returncode == 0 else None


def main():
    rows, peer_rows = [], []
    tools = ["reclaim", "objgraph", "guppy3", "Pympler"]
    for shape in "wide", "deep", "dense", "records":
        seconds, collect, peak, kept = in_process(shape, OBJECTS, "reclaim")
        small = [in_process(shape, PEER_OBJECTS, tool) for tool in tools]
        times = f"{seconds:.2f} s", f"{seconds / collect:.1f}", f"{seconds / small[0][0]:.1f}"
        rows.append([shape, *times, f"{peak:.0f}", f"{max(kept, 0):.1f}"])
        peer_rows.append([shape, *(f"{r[0] / r[1]:.1f}" if r else "fails" for r in small)])
    header = ["top()", "times gc.collect()", "times a tenth of the heap", "bytes an object", "kept"]
    print_table([f"{OBJECTS:,} objects", *header], rows)
    print_table([f"{PEER_OBJECTS:,} objects, times gc.collect()", *tools], peer_rows)


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2]), sys.argv[3])
