"""NumPy. Its arrays come from the C heap, which the core trims."""

from reclaim.frameworks.adapter import Adapter


class NumPy(Adapter):
    module = "numpy"
    title = "NumPy"

    def seed(self, seed: int) -> None:
        self.library.random.seed(seed)
