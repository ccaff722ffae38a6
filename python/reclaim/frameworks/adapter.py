"""What reclaim may ask of a library. An adapter overrides the parts that apply to its own."""

from __future__ import annotations

import sys
from typing import Any


class Adapter:
    """No method is called before the user has imported the library, and none may import it."""

    module: str  # the name to look for in sys.modules
    title: str

    @property
    def library(self) -> Any:
        return sys.modules.get(self.module)

    def hook(self) -> None:
        """Installs hooks if it is time. Called repeatedly, also while the library is importing."""

    def unhook(self) -> None:
        """Removes them."""

    def report_counters(self) -> None:
        """Passes each used device's counters to the core. It must create no GPU context."""

    def empty_caches(self) -> None:
        """Gives back what the library holds and doesn't use."""

    def seed(self, seed: int) -> None:
        """Seeds its random generators."""
