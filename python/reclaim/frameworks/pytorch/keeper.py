"""Saving tensors and their gradients, in pieces, with no GPU memory."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from reclaim._errors import UsageError
from reclaim.frameworks.adapter import Keeper

_PIECE_BYTES = 8 << 20

_Layout = tuple[Any, Any, Any, Any]


def _layout(tensor: Any) -> _Layout:
    return tensor.shape, tensor.stride(), tensor.dtype, tensor.device


class TorchKeeper(Keeper):
    def __init__(self, library: Any) -> None:
        self._torch = library
        self._gradients: list[tuple[Any, int | None]] = []  # each leaf, and its gradient's address

    def handles(self, value: Any) -> bool:
        return isinstance(value, self._torch.Tensor)

    def _with_gradient(self, tensor: Any) -> list[Any]:
        if self._torch.nn.parameter.is_lazy(tensor):
            raise UsageError(
                "`state` has a lazy module, whose first step can't be undone. Call it once first."
            )
        return [tensor, tensor.grad] if tensor.is_leaf and tensor.grad is not None else [tensor]

    def size(self, value: Any) -> tuple[int, int]:
        size = sum(t.nbytes for t in self._with_gradient(value) if self._is_plain(t))
        return (size, 0) if value.is_cpu else (0, size)

    def _is_plain(self, tensor: Any) -> bool:
        torch = self._torch
        special = tensor.is_quantized or tensor.is_nested or tensor.is_meta
        wrapped = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        return tensor.layout == torch.strided and not special and not wrapped

    def _pieces(self, tensor: Any) -> Iterator[tuple[Any, Any, Any]]:
        """The bytes that it spans: each piece, a tensor in RAM of that size, and its buffer."""
        torch = self._torch
        if tensor.numel() == 0:
            return
        span = 1 + sum(
            (n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True)
        )
        start, size = tensor.storage_offset() * tensor.element_size(), span * tensor.element_size()
        raw = torch.empty(0, dtype=torch.uint8, device=tensor.device)
        raw.set_(tensor.untyped_storage(), start, (size,))
        staging = torch.empty(min(size, _PIECE_BYTES), dtype=torch.uint8, device="cpu")
        for piece in raw.split(_PIECE_BYTES):
            buffer = (ctypes.c_char * len(piece)).from_address(staging.data_ptr())
            yield piece, staging[: len(piece)], buffer

    def _save_one(self, tensor: Any, file: BinaryIO) -> Callable[[Any], Any]:
        """What it returns fills the tensor that it is given if it can, and else a new one."""
        if not self._is_plain(tensor):
            copy = tensor.detach() if tensor.is_meta else tensor.detach().to("cpu", copy=True)
            device = tensor.device
            return lambda now: copy.to(device, copy=True)
        layout = _layout(tensor)
        for piece, staging, buffer in self._pieces(tensor):
            staging.copy_(piece)
            file.write(buffer)

        def fill(now: Any) -> Any:
            if now is None or not self._is_plain(now) or _layout(now) != layout:
                now = self._torch.empty_strided(*layout[:2], dtype=layout[2], device=layout[3])
            for piece, staging, buffer in self._pieces(now):
                saved = file.read(len(buffer))
                ctypes.memmove(buffer, saved, len(saved))
                if not piece.is_cpu or not piece.equal(staging):  # it may be mapped read-only
                    piece.copy_(staging)
            return now

        return fill

    def _gradient_address(self, leaf: Any) -> int | None:
        return leaf.grad.data_ptr() if leaf.grad is not None and self._is_plain(leaf.grad) else None

    def let_go(self) -> None:
        """A gradient that was made in mid-step would pin a large segment of the cache."""
        for leaf, address in self._gradients:
            if leaf.is_leaf and (address is None or self._gradient_address(leaf) != address):
                leaf.grad = None

    def save(self, value: Any, file: BinaryIO) -> Callable[[], None]:
        """The gradient is not kept: a step that drops it must really get its memory."""
        fill, *fill_gradient = (self._save_one(t, file) for t in self._with_gradient(value))
        leaf, requires_grad = value.is_leaf, value.requires_grad
        if leaf:
            self._gradients.append((value, self._gradient_address(value)))

        def restore() -> None:
            with self._torch.no_grad():
                filled = fill(value)
                if filled is not value and self._is_plain(value):
                    value.data = filled
                elif filled is not value:
                    value.copy_(filled)
                if leaf and not value.is_leaf:  # as by `total += loss`
                    value.detach_()
                if leaf:
                    value.grad = fill_gradient[0](value.grad) if fill_gradient else None
                    if value.requires_grad != requires_grad:
                        value.requires_grad_(requires_grad)

        return restore
