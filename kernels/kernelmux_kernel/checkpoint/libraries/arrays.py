"""numpy's arrays: with their flags, their subclasses' attributes and the memory that they share."""

from __future__ import annotations

import array as standard
import ctypes
import mmap
import sys
from collections.abc import Iterator
from typing import Any

from ...kinds import attributes_of, full_name, pickled_as
from .. import rebuild
from ..context import Context, Reduction
from ..memory import bytes_at, span_of

BUFFERS = (bytearray, standard.array)


def has_plain_memory(value: Any) -> bool:
    is_array = type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)
    return is_array and value.nbytes > 0 and not value.dtype.hasobject


def array(value: Any, context: Context) -> Reduction | None:
    plain = sys.modules["numpy"].ndarray
    if type(value) is not plain:
        return _subclass(value, plain)
    if context.is_apart(value):
        return None
    writeable = value.flags.writeable
    if has_plain_memory(value):
        span = span_of(value)
        *_, last = value, *_bases(value)
        buffer = last.obj if type(last) is memoryview else last
        if type(buffer) in BUFFERS and context.is_variable(buffer):
            start = ctypes.addressof(ctypes.c_ubyte.from_buffer(buffer))
            return rebuild.view_on, (buffer, _layout(value, start), writeable)
        if (shared := context.share(span, value)) and shared[1] is not value:
            return rebuild.view_on, (shared[1], _layout(value, shared[0].low), writeable)
        if not writeable and span[1] - span[0] <= value.nbytes:
            return rebuild.view_on, (bytes_at(span, value), _layout(value, span[0]), False)
    elif value.size and value.dtype.kind == "O":
        for base in _bases(value):
            if type(base) is plain and base.flags.forc and context.is_variable(base):
                return rebuild.object_view, (base, _layout(value, span_of(base)[0]), writeable)
    return None if writeable else (rebuild.frozen, (value.copy(),))


def memory_map(value: Any, _: Context) -> Reduction | None:
    """It stays a map of its file, which may be far larger than memory."""
    if value.mode == "c" or value.filename is None or value.size == 0:
        return None
    if isinstance(value.base, mmap.mmap):
        mode, order = "r" if value.mode == "r" else "r+", "C" if value.flags.c_contiguous else "F"
        return type(value), (value.filename, value.dtype, mode, value.offset, value.shape, order)
    for base in _bases(value):
        if type(base) is type(value) and isinstance(base.base, mmap.mmap):
            return rebuild.mapped_view, (base, _layout(value, span_of(base)[0]))
    return None


def _bases(value: Any) -> Iterator[Any]:
    while (value := getattr(value, "base", None)) is not None:
        yield value


def _layout(value: Any, start: int) -> tuple[Any, ...]:
    return value.shape, value.dtype, value.__array_interface__["data"][0] - start, value.strides


def _subclass(value: Any, plain: Any) -> Reduction | None:
    """numpy's own pickle leaves out its attributes, such as whether a mask is hard."""
    kind = type(value)
    if full_name(pickled_as(kind)) not in ("numpy.ndarray", "numpy.MaskedArray"):
        return None
    made = (plain.view(value, plain), kind)
    return rebuild.array_as, made, dict(attributes_of(value)), None, None, rebuild.fill_attributes
