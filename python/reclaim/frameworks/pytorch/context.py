"""Whether this process can still use its GPUs."""

from __future__ import annotations

from reclaim import frameworks
from reclaim._errors import contained
from reclaim.frameworks.pytorch import PyTorch


def is_broken() -> bool:
    """After a sticky error, such as a device-side assert, every call on the device fails."""
    for torch in frameworks.awake():
        if isinstance(torch, PyTorch) and torch.cuda_is_initialised():
            from reclaim.frameworks.pytorch.device import broken_context

            with contained("ask the GPU how it is"):
                return any(any(broken_context(torch, ordinal)) for ordinal in torch.devices())
    return False
