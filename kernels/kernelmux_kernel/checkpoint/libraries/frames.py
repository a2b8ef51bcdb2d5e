"""The frames of pandas and polars."""

from __future__ import annotations

import copyreg
import pickle
import sys
from collections.abc import Iterator
from typing import Any

from ...kinds import attributes_of, is_library, package_of, pickled_as
from ...lineage.libraries import copies_on_write
from .. import rebuild
from ..context import Context, Reduction

SLICE_BYTES = 8_000_000


def arrays_in(manager: Any) -> Iterator[Any]:
    """The numpy arrays that hold a frame's columns."""
    return (each for block in manager.blocks for each in _arrays_of(block.values))


def _arrays_of(values: Any) -> list[Any]:
    inner = [values, getattr(values, "_ndarray", None), *attributes_of(values).values()]
    return [each for each in inner if type(each) is sys.modules["numpy"].ndarray]


def pandas_index(index: Any, context: Context) -> None:
    own = vars(index)
    for values in (own.get("_data"), *own.get("_codes", ())):
        for each in (values, *_arrays_of(values)):
            context.keep_apart(each)


def pandas_frame(frame: Any, context: Context) -> Reduction | None:
    """With the attributes that a cell gave it.

    Frames that copy on write know who shares their columns, and loaded ones would not. So each
    gets columns of its own.
    """
    kind = type(frame)
    if pickled_as(kind).__name__ != "NDFrame":
        return None
    own = vars(frame).items()
    state = {name: it for name, it in own if not name.startswith("_") and not hasattr(kind, name)}
    for name in [name for name, it in state.items() if not _may_pickle(it)]:
        del state[name]
        if frame is context.value:  # Otherwise its owner put it there, as statsmodels does.
            context.leave_out(f"attribute {name}", "it cannot be pickled")
    state.update(frame.__getstate__())
    context.keep_apart(state.get("_metadata"))  # It is the class's own list.
    if copies_on_write():
        manager = state["_mgr"] = frame._mgr.copy(deep=False)
        for block in manager.blocks:
            block.values = block.values.view()
        for each in arrays_in(manager):
            context.keep_apart(each)
    return copyreg.__newobj__, (kind,), state  # type: ignore[attr-defined]


def _may_pickle(value: object) -> bool:
    if not is_library(package_of(type(value).__module__)) or hasattr(value, "shape"):
        return True
    try:
        pickle.dumps(value)
    except Exception:
        return False
    return True


def polars_frame(frame: Any, _: Context) -> Reduction | None:
    """polars holds the GIL while it serialises, so a large frame goes in slices."""
    slices = int(frame.estimated_size()) // SLICE_BYTES
    if slices < 2 or frame.height < slices or type(frame).__name__ != "DataFrame":
        return None
    rows = -(-frame.height // slices)
    starts = range(0, frame.height, rows)
    return rebuild.polars_frame, ([_Slice(frame.slice(start, rows)) for start in starts],)


class _Slice:
    """It is not sliced again, whatever its own size is taken to be."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __reduce__(self) -> Any:
        return rebuild.from_state, (type(self._frame), self._frame.__getstate__())
