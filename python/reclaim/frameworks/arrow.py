"""Apache Arrow, which also holds pandas' strings. It has an allocator of its own."""

from reclaim.frameworks.adapter import Adapter


class Arrow(Adapter):
    module = "pyarrow"
    title = "Arrow"

    def empty_caches(self) -> None:
        self.library.default_memory_pool().release_unused()
