"""How checkpoints save each library's objects. They refer to these files' functions by name.

Nothing here imports a library to save it, only to restore it.
"""

from __future__ import annotations

import sys

from reclaim.frameworks.pickling import arrow, cupy, numpy, pandas, pytorch
from reclaim.frameworks.pickling.base import Reducer

_LIBRARIES = {"numpy": numpy, "torch": pytorch, "pandas": pandas, "pyarrow": arrow, "cupy": cupy}


def reducer_for(kind: type) -> Reducer | None:
    for name, module in _LIBRARIES.items():
        reducer: Reducer | None = module.reducer_for(kind) if sys.modules.get(name) else None
        if reducer:
            return reducer
    return None
