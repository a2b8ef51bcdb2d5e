"""Which cell a piece of output belongs to."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

Header = dict[str, Any]

# A pool's threads work for whichever cell uses the pool, not for the one that started them.
POOLS = ("concurrent.futures", "multiprocessing.pool")

_of_task: ContextVar[Header | None] = ContextVar("cell", default=None)


@contextlib.contextmanager
def outside_cells() -> Iterator[None]:
    """Output made inside belongs to no cell, so the supervisor drops it."""
    token = _of_task.set({"msg_id": "kernelmux"})
    try:
        yield
    finally:
        _of_task.reset(token)


class Origin:
    def __init__(self) -> None:
        self.latest: Header = {}
        self._of_thread: WeakKeyDictionary[threading.Thread, Header] = WeakKeyDictionary()

    def begin(self, header: Header) -> None:
        self.latest = header
        _of_task.set(header)

    def current(self) -> Header:
        return _of_task.get() or self._of_thread.get(threading.current_thread()) or self.latest

    def follow_threads(self) -> None:
        start = threading.Thread.start

        @functools.wraps(start)
        def start_in_cell(thread: threading.Thread) -> None:
            module = getattr(getattr(thread, "_target", None), "__module__", None) or ""
            if not module.startswith(POOLS) and type(thread).__hash__ is not None:
                self._of_thread[thread] = self.current()
            start(thread)

        threading.Thread.start = start_in_cell  # type: ignore[method-assign,assignment]
