"""NumPy's arrays: views stay views, and nothing is copied."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from reclaim.frameworks.pickling.base import (
    Claim,
    Reduced,
    Reducer,
    Region,
    inherits,
    with_state,
)

if TYPE_CHECKING:
    from reclaim._checkpoint.buffers import Loading, Saving


def _address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def _extent(array: Any) -> tuple[int, int]:
    """How far its bytes reach below its first item, and their whole length."""
    if array.flags.forc:
        return 0, array.nbytes
    reaches = [(count - 1) * step for count, step in zip(array.shape, array.strides, strict=True)]
    return -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + array.itemsize


def make_view(buffer: Any, offset: int, form: tuple[Any, Any, Any], writable: bool) -> Any:
    import numpy

    shape, dtype, strides = form
    array = numpy.ndarray(shape, dtype, buffer, offset, strides)
    if not writable:
        array.flags.writeable = False
    return array


def allocate(shape: tuple[int, ...], dtype: Any, strides: tuple[int, ...]) -> Region:
    import numpy

    owner = numpy.ndarray(shape, dtype, strides=strides)
    flat = owner.ravel("K").view(numpy.uint8)  # now, as the owner may become read-only
    return Region(owner, _address(owner), lambda: flat)


def allocate_spare(size: int, misalignment: int) -> Region:
    import numpy

    flat = numpy.empty(size + misalignment, numpy.uint8)[misalignment:]
    return Region(flat, _address(flat), lambda: flat)


def make_array(loading: Loading, number: int, below: int, form: Any, writable: bool) -> Any:
    region, offset, is_owner = loading.place(number)
    if not is_owner:
        return make_view(region.lend(), offset + below, form, writable)
    region.owner.flags.writeable = writable
    return region.owner


def map_file(path: str, mode: str, offset: int, size: int, form: tuple[Any, Any, str]) -> Any:
    import numpy

    if os.path.getsize(path) < offset + size:  # NumPy would lengthen it
        raise ValueError(f"{path} is shorter than when it was mapped")
    return numpy.memmap(path, form[1], mode, offset, form[0], form[2])  # type: ignore[call-overload]


def _mapping_under(array: Any) -> Any:
    """The memmap that it is or lies in, if its data is that of a file which is still there."""
    numpy = sys.modules["numpy"]
    while isinstance(array.base, numpy.ndarray):
        array = array.base
    is_mapped = isinstance(array, numpy.memmap) and array.base is not None and array.mode != "c"
    return array if is_mapped and array.filename and os.path.exists(array.filename) else None


def _reduce_mapping(mapping: Any, saving: Saving) -> Reduced:
    saving.caveat = f"its data is not copied, and stays in {mapping.filename}"
    form = mapping.shape, mapping.dtype, "C" if mapping.flags.c_contiguous else "F"
    mode = "r" if mapping.mode == "r" else "r+"  # never "w+", which would empty the file
    return map_file, (os.fspath(mapping.filename), mode, mapping.offset, mapping.nbytes, form)


def _reduce_plain(array: Any, saving: Saving) -> Any:
    form, writable = (array.shape, array.dtype, array.strides), array.flags.writeable
    base = array.base if array.dtype.hasobject else _mapping_under(array)
    if not array.nbytes or (array.dtype.hasobject and not _is_object_view(array, base)):
        return NotImplemented
    if base is not None:
        return make_view, (base, _address(array) - _address(base), form, writable)
    below, size = _extent(array)
    claim = Claim.OWNER if array.flags.owndata else Claim.VIEW if array.flags.forc else Claim.NONE
    if array.dtype.kind not in "biufcmMSU" or array.dtype.metadata or size != array.nbytes:
        claim = Claim.NONE
    number = saving.add(_address(array) - below, size, claim, (allocate, form), array)
    return make_array, (saving, number, below, form, writable)


def _is_object_view(array: Any, base: Any) -> bool:
    return type(base) is type(array) and base.flags.forc and base.dtype == array.dtype == object


def as_subclass(array: Any, kind: type) -> Any:
    return type(array).view(array, kind)


def set_attributes(array: Any, attributes: dict[str, Any]) -> None:
    vars(array).update(attributes)


def _reduce_subclass(array: Any, saving: Saving) -> Reduced:
    numpy = sys.modules["numpy"]
    if _mapping_under(array) is array:
        return _reduce_mapping(array, saving)
    recipe = as_subclass, (numpy.ndarray.view(array, numpy.ndarray), type(array))
    attributes = {k: v for k, v in getattr(array, "__dict__", {}).items() if k != "_mmap"}
    return with_state(recipe, set_attributes, attributes) if attributes else recipe


def reducer_for(kind: type) -> Reducer | None:
    array = sys.modules["numpy"].ndarray
    if kind is array:
        return _reduce_plain
    is_masked = kind is getattr(sys.modules.get("numpy.ma"), "MaskedArray", None)
    methods = "__reduce__", "__reduce_ex__", "__setstate__"
    if is_masked or (issubclass(kind, array) and inherits(kind, array, *methods)):
        return _reduce_subclass
    return None
