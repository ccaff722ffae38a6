"""Functions that leak, and functions that only look as if they do. Each maker returns one."""

import collections
import contextlib
import ctypes
import functools
import itertools
import logging
import mmap
import os
import random
import re
import threading
import time
import typing
import warnings

import numpy as np

libc = ctypes.CDLL(None)
libc.malloc.restype = libc.mmap.restype = ctypes.c_void_p
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]

HEALTHY, LEAKING = {}, {}  # by name: the maker, and for a leak what its failure must say


def healthy(maker):
    HEALTHY[maker.__name__] = maker


def leaking(*words):
    return lambda maker: LEAKING.update({maker.__name__: (maker, words)})


@healthy
def nothing():
    return lambda: None


@healthy
def a_large_result():
    return lambda: np.ones(1 << 20)


@healthy
def a_cache_filled_at_the_fifth_call():
    calls, cache = itertools.count(), []
    return lambda: next(calls) == 4 and cache.append(np.ones(1 << 20))


@healthy
def a_late_import():
    calls = itertools.count()
    return lambda: next(calls) > 2 and __import__("xml.dom.minidom")


@healthy
def cycles_that_the_collector_frees():
    def call():
        node = [bytearray(10_000)]
        node.append(node)

    return call


@healthy
def sizes_that_vary():
    return lambda: [np.ones(random.randrange(1, 30_000)) for _ in range(3)]


@healthy
def a_heap_full_of_holes():
    slots = [None] * 64
    return lambda: slots.__setitem__(random.randrange(64), b"x" * random.randrange(100_000))


@healthy
def a_cache_of_its_own_making():
    cache, keys = collections.OrderedDict(), itertools.count()

    def call():
        cache[next(keys)] = bytes(1000)
        if len(cache) > 2000:
            cache.popitem(last=False)

    return call


@healthy
def a_cache_of_large_arrays():
    cached, keys = functools.lru_cache(32)(lambda key: np.ones(1 << 15)), itertools.count()
    return lambda: cached(next(keys))


@healthy
def an_lru_cache_that_never_gets_full():
    cached, keys = functools.lru_cache(10**6)(lambda key: [str(key)]), itertools.count()
    return lambda: cached(next(keys))


class Cache:
    def __init__(self, capacity, evicts):
        self._capacity, self._evicts, self._data = capacity, evicts, {}

    def put(self):
        self._data[random.random()] = bytes(1000)
        if self._evicts and len(self._data) > self._capacity:
            del self._data[next(iter(self._data))]


@healthy
def a_cache_that_states_a_large_bound():
    return Cache(10**6, evicts=True).put


@leaking("held by self._data")
def a_cache_that_forgets_to_evict():
    return Cache(100, evicts=False).put


@healthy
def a_window_that_never_gets_full():
    window = collections.deque(maxlen=10**6)
    return lambda: window.append({"loss": random.random(), "batch": np.ones(100)})


@healthy
def a_replay_buffer_being_written():
    buffer, rows = np.zeros((20_000, 512)), itertools.count()
    return lambda: buffer[next(rows) % len(buffer)].fill(1)


@healthy
def the_cache_of_patterns():
    keys = itertools.count(random.randrange(10**9))
    return lambda: re.compile(f"a{next(keys)}")


@healthy
def threads_that_end():
    def call():
        thread = threading.Thread(target=bytearray, args=(100_000,))
        thread.start()
        thread.join()

    return call


@healthy
def errors_that_are_handled():
    def call():
        with contextlib.suppress(ZeroDivisionError):
            return bytearray(1000), 1 / 0

    return call


@healthy
def printing_logging_and_warning():
    def call():
        print("a line of output")
        logging.getLogger("cases").warning("a record")
        warnings.warn("a warning", DeprecationWarning, stacklevel=1)

    return call


@healthy
def a_slow_function():
    return lambda: time.sleep(0.02)


class Registry:
    every: typing.ClassVar = collections.deque()

    def __init__(self):
        self.settings = {str(i): {"value": [i]} for i in range(2000)}
        self.events, self.last = [], None


registry = Registry()


@leaking("registry.events", "small Python objects +2", "more of")
def small_objects_beside_many_older_ones():
    return lambda: registry.events.append([1.5])


@leaking("held by kept", "+1 in 50 calls")
def one_object_in_fifty_calls():
    kept, calls = set(), itertools.count()
    return lambda: next(calls) % 50 or kept.add(object())


@leaking("held by kept", "C heap")
def a_list_of_the_same_object():
    kept = []
    return lambda: kept.append(None)


@leaking("held by kept", "ndarray", "+16 KiB")
def arrays():
    kept = {}
    return lambda: kept.setdefault(len(kept), np.ones(2048))


@leaking("Registry.every", "more of    object")
def a_class_attribute():
    return lambda: Registry.every.append(object())


@leaking("held by chain")
def a_chain():
    chain = None

    def call():
        nonlocal chain
        chain = (chain, random.random())

    return call


@leaking("held by cached")
def a_cache_with_no_bound():
    cached, keys = functools.cache(lambda key: str(key)), itertools.count()
    return lambda: cached(next(keys))


@leaking("held by kept")
def a_leak_beside_a_full_cache_that_turns_over():
    window, kept = [bytes(100_000) for _ in range(8)], []

    def call():
        window[len(kept) % 8] = bytes(100_000)
        kept.append(random.random())

    return call


@leaking("held by kept")
def a_leak_beside_a_cache_that_is_filling():
    window, kept = collections.deque(maxlen=10**6), []
    return lambda: (window.append(bytes(2000)), kept.append(random.random()))


@leaking("in native code", "C heap +112 B")
def malloc():
    return lambda: libc.malloc(100)


# Other allocators give pages back as they please, which blurs the rate.
@leaking("in native code", "resident RAM +4" if "LD_PRELOAD" in os.environ else "+4096 B")
def mapped_pages():
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    return lambda: ctypes.memset(libc.mmap(None, 4096, 3, flags, -1, 0), 1, 4096)


@leaking("in native code", "address space +8192 B")
def mappings_that_are_never_touched():
    return lambda: libc.mmap(None, 8192, 3, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)


@leaking("in native code", "Py_DECREF")
def a_reference_count():
    return lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object(random.random()))
