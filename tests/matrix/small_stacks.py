"""What the musl-python row runs. musl gives a thread 128 KiB of stack, and has no malloc_trim."""

import threading
from pathlib import Path

import reclaim

MIB = 1 << 20


def resident():
    return int(Path("/proc/self/smaps_rollup").read_text().split("\nRss:")[1].split()[0]) << 10


def raises(kind, call):
    try:
        call()
    except kind:
        return True
    return False


assert "libc.so.6" not in Path("/proc/self/maps").read_text()

with reclaim.measure() as spike:
    len(b"x" * (64 * MIB))
assert spike.host.exact and abs(spike.host.peak - 64 * MIB) < 2 * MIB, spike

with reclaim.Experiment():
    pass  # loads its code
levels = [resident()]
with reclaim.Experiment():
    blocks = [bytearray(b"x" * 3000) for _ in range(60_000)]
    levels.append(resident())
assert "blocks" not in globals() and levels[1] - levels[0] > 150 * MIB
assert (levels[1] - resident()) / (levels[1] - levels[0]) >= 0.97, (levels, resident())

chain = [b"x" * (20 * MIB)]
for _ in range(200_000):
    chain = [chain]
found = []
threading.stack_size(128 << 10)
thread = threading.Thread(target=lambda: found.extend(reclaim.top()))
thread.start()
thread.join()
assert found[0].name == "chain" and 30 * MIB < found[0].host < 40 * MIB, found

kept = []
with reclaim.guard(reclaim.guard().use + 100 * MIB):
    assert raises(MemoryError, lambda: [kept.append(b"x" * MIB) for _ in range(1000)])
assert 90 < len(kept) < 250, len(kept)
kept.clear()

reclaim.assert_no_leaks(lambda: bytearray(100_000))
assert raises(AssertionError, lambda: reclaim.assert_no_leaks(lambda: kept.append(bytearray(3000))))
print("passed")
