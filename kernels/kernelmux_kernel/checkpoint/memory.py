"""Finds the arrays and tensors whose memory overlaps, so that they share it after a load too.

It goes by addresses, since a tensor does not know the array that it was made from.
"""

from __future__ import annotations

import bisect
import ctypes
import pickle
from collections.abc import Iterable
from typing import Any, NamedTuple

Span = tuple[int, int]


class Group(NamedTuple):
    """Memory that is saved once. `root` is a variable whose array is just that memory."""

    low: int
    high: int
    root: str | None = None

    @property
    def key(self) -> int:
        return -(self.low << 64 | self.high)


def span_of(array: Any) -> Span:
    """Of a numpy array that is not empty."""
    low = high = array.__array_interface__["data"][0]
    for size, stride in zip(array.shape, array.strides):
        low, high = low + min((size - 1) * stride, 0), high + max((size - 1) * stride, 0)
    return low, high + array.itemsize


def bytes_at(span: Span, owner: object) -> pickle.PickleBuffer:
    """`owner` keeps that memory alive. It is loaded as a buffer that can be written."""
    memory: Any = (ctypes.c_ubyte * (span[1] - span[0])).from_address(span[0])
    memory.owner = owner
    return pickle.PickleBuffer(memory)


class Groups:
    def __init__(
        self, spans: Iterable[Span], shared: Iterable[Group], roots: dict[Span, str]
    ) -> None:
        """Two of the `spans` that overlap make a group. Those `shared` are known to be one."""
        merged: list[list[int]] = []
        counted = [*((*span, 1) for span in spans), *((low, high, 2) for low, high, _ in shared)]
        for low, high, count in sorted(counted):
            if merged and low < merged[-1][1]:
                merged[-1][1:] = max(merged[-1][1], high), merged[-1][2] + count
            else:
                merged.append([low, high, count])
        self.all = [Group(low, high, roots.get((low, high))) for low, high, n in merged if n > 1]
        self._lows = [group.low for group in self.all]

    def of(self, span: Span) -> Group | None:
        place = bisect.bisect_right(self._lows, span[0]) - 1
        return self.all[place] if place >= 0 and span[1] <= self.all[place].high else None
