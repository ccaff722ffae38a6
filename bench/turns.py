"""Comparing on a noisy machine: the rivals take turns, in an order that is drawn for each round."""

import json
import math
import random
import statistics
import time
from pathlib import Path

_PRELUDE = f"""
import json, sys
from functools import partial
sys.path.append({str(Path(__file__).parent)!r})
from turns import beside, duration, interval, ratio, seconds, take_turns
"""


def rows_from(script, **options):
    """The `rows` that a script leaves. It has this file's functions, and a process to itself."""
    from harness import python  # which that process does without

    output = python(f"{_PRELUDE}{script}\nprint(json.dumps(rows))", **options)
    return json.loads(output.splitlines()[-1])


def take_turns(measures, rounds):
    """What each function of a dict returned, round by round."""
    dice, found = random.Random(0), {name: [] for name in measures}
    for _ in range(rounds):
        for name in dice.sample(list(measures), len(measures)):
            found[name].append(measures[name]())
    return found


def seconds(work, *arguments, clock=time.perf_counter):
    start = clock()
    result = work(*arguments)  # noqa: F841  (freeing it is not part of the work)
    return clock() - start


def ratio(ours, theirs):
    """The median of the rounds' ratios."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


def interval(ours, theirs):
    """The ranks that hold that median with 95% confidence, whatever the noise is like."""
    ratios = sorted(a / b for a, b in zip(ours, theirs, strict=True))
    rank = max(0, math.floor((len(ratios) - 1.96 * math.sqrt(len(ratios))) / 2) - 1)
    return ratios[rank], ratios[-1 - rank]


def duration(value):
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{value * scale:.3g} {unit}"


def beside(case, ours, peer, theirs):
    """A table's row: the case, our time, the peer, its time, and the ratio."""
    own_time, peer_time = (duration(statistics.median(each)) for each in (ours, theirs))
    return [case, own_time, peer, peer_time, f"{ratio(ours, theirs):.2f}"]
