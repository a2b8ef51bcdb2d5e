"""One ordered, bounded queue for all that the kernel publishes.

Text is gathered into few messages, whatever the cell flushes. A cell that prints faster than the
supervisor reads is made to wait, so neither side's memory grows. Sending happens on the IOPub
thread, where no KeyboardInterrupt can land between taking an item and sending it.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from ..compat import IOPub
from .descriptors import Descriptors
from .origin import Header, Origin
from .spool import Spool

GATHER_S = 0.05
MESSAGE_CHARS = 1 << 16
BACKLOG_CHARS = 1 << 19
ITEM_COST = 64
SURROGATES = re.compile("[\ud800-\udfff]")

Message = dict[str, Any]


class _Item(NamedTuple):
    number: int
    total: int
    """The size of this item and all before it."""
    parent: Header
    stream: str
    text: str
    message: Message | None


def well_formed(text: str) -> tuple[str, bytes]:
    try:
        return text, text.encode()
    except UnicodeEncodeError:
        text = SURROGATES.sub("\ufffd", text)
        return text, text.encode()


class Outbox:
    def __init__(
        self,
        spool: Spool,
        descriptors: Descriptors,
        origin: Origin,
        iopub: IOPub,
        send: Callable[[Message], None],
        make_message: Callable[..., Message],
    ) -> None:
        self.origin = origin
        self._spool = spool
        self._descriptors = descriptors
        self._iopub = iopub
        self._send = send
        self._make_message = make_message
        self.divert: Callable[[str, str], bool] | None = None
        """Takes the text that is meant for a widget."""
        self.usable = True
        """False in a forked child, which has neither the threads nor the sockets."""
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=lambda: setattr(self, "usable", False))
        self._lock = threading.RLock()
        self._items: deque[_Item] = deque()
        self._queued = self._sent = self._last_number = 0
        self._timer_set = False
        self._flushed_at = 0.0
        threading.Thread(target=self._watch_descriptors, name="Descriptors", daemon=True).start()

    def write(self, stream: str, text: str) -> None:
        if self.divert and self.divert(stream, text):
            return
        parent = self.origin.current()
        for start in range(0, len(text), MESSAGE_CHARS):
            with self._lock:
                self._take_descriptors(thorough=False)
                self._add_text(stream, parent, text[start : start + MESSAGE_CHARS])
            self._pace()
        if text.endswith("\n"):
            self.flush()

    def publish(self, message: Message) -> None:
        """Queues a message whose content is already packed."""
        kind, parent, content = message["msg_type"], message["parent_header"], message["content"]
        with self._lock:
            self._take_descriptors(thorough=True)
            # The status of another client's request is not output, and is no loss if missed.
            is_output = kind != "status" or parent.get("msg_type") == "execute_request"
            number = self._spool.record(kind, parent.get("msg_id", ""), content) if is_output else 0
            self._add(number, len(content), parent, "", "", message)
        self._iopub.call_soon(self._pump)
        self._pace()

    def flush(self) -> None:
        """Sends now if nothing was sent lately: the next statement may hold the GIL for long."""
        if self._items and time.monotonic() - self._flushed_at > GATHER_S:
            self._drain()
            self._flushed_at = time.monotonic()

    def _add_text(self, stream: str, parent: Header, text: str) -> None:
        text, encoded = well_formed(text)
        number = self._spool.record(stream, parent.get("msg_id", ""), encoded)
        self._add(number, len(text), parent, stream, text, None)
        if not self._timer_set:
            self._timer_set = True
            with contextlib.suppress(RuntimeError):  # The loop is closed at exit.
                self._iopub.call_later(GATHER_S, self._pump)

    def _add(
        self, number: int, size: int, parent: Header, stream: str, text: str, msg: Message | None
    ) -> None:
        self._queued += size + ITEM_COST
        self._items.append(_Item(number, self._queued, parent, stream, text, msg))

    def _take_descriptors(self, thorough: bool) -> int:
        taken = 0
        for stream, text in self._descriptors.read(thorough):
            taken += len(text)
            for start in range(0, len(text), MESSAGE_CHARS):
                self._add_text(stream, self.origin.latest, text[start : start + MESSAGE_CHARS])
        return taken

    def _watch_descriptors(self) -> None:
        taken = 0
        with contextlib.suppress(OSError):
            while True:
                self._descriptors.wait()
                if taken < 4096:
                    # Text is safe from a crash in the pipe and in the spool, but not in between.
                    # A crash usually comes right after a last message, so wait before moving it.
                    time.sleep(0.02)
                with self._lock:
                    taken = self._take_descriptors(thorough=False)
                self._pace()

    def _pace(self) -> None:
        while self._queued - self._sent > BACKLOG_CHARS and self._items and self._drain():
            pass

    def _drain(self) -> bool:
        """Waits a while for the queue to be sent. False if this thread cannot wait for that."""
        if not self._iopub.can_wait_for():
            return False
        done = threading.Lock()
        done.acquire()

        def pump_and_release() -> None:
            try:
                self._pump()
            finally:
                done.release()

        self._iopub.call_soon(pump_and_release)
        done.acquire(timeout=1)
        return True

    def _pump(self) -> None:
        self._timer_set = False
        items, until = self._items, self._queued
        while items and items[0].total <= until:
            last = first = items.popleft()
            message = first.message
            if message is None:
                texts = [first.text]
                while items and _continues(first, items[0]):
                    last = items.popleft()
                    texts.append(last.text)
                content = {"name": first.stream, "text": "".join(texts)}
                message = self._make_message("stream", content, parent=first.parent)
            if last.number:  # The span of spool records lets the supervisor see gaps and repeats.
                span = [self._last_number, last.number]
                message["metadata"] = {**message["metadata"], "tape": span}
                self._last_number = last.number
            self._sent = last.total
            self._send(message)


def _continues(first: _Item, item: _Item) -> bool:
    return (
        item.stream == first.stream
        and item.parent is first.parent
        and item.total - first.total < MESSAGE_CHARS
    )
