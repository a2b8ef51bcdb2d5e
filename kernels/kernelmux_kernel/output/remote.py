"""Sends through a Jupyter server, which neither pushes back nor keeps what a client missed."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable

from ..compat import IOPub
from ..protocol import DONE, Done, ResendParams
from .outbox import Message

KEPT_BYTES = 2 << 20
# By default a server drops output past 1 MB of text or 1,000 messages a second.
TEXT_BYTES_PER_S = 800_000
MESSAGES_PER_S = 800
BURST_S = 0.5


class RemoteSender:
    def __init__(self, send: Callable[[Message], None], iopub: IOPub) -> None:
        self._send = send
        self._iopub = iopub
        self._kept: deque[tuple[int, Message]] = deque()
        self._kept_bytes = 0
        self._free_at = 0.0

    def send(self, message: Message) -> None:
        """Only on the IOPub thread, whose waiting slows the cell."""
        content = message["content"]
        text_bytes = len(content["text"].encode()) if message["msg_type"] == "stream" else 0
        if "tape" in message["metadata"]:
            size = 200 + (text_bytes or len(content))
            self._kept.append((size, message))
            self._kept_bytes += size
            while self._kept_bytes - self._kept[0][0] > KEPT_BYTES:
                self._kept_bytes -= self._kept.popleft()[0]
        now = time.monotonic()
        cost = max(text_bytes / TEXT_BYTES_PER_S, 1 / MESSAGES_PER_S)
        self._free_at = max(self._free_at, now - BURST_S) + cost
        time.sleep(max(0.0, self._free_at - now))
        self._send(message)

    def resend(self, params: ResendParams) -> Done:
        def send_again() -> None:
            for _, message in self._kept:
                if message["metadata"]["tape"][1] > params["after"]:
                    # The time also keeps a server from refusing it as a duplicate.
                    metadata = {**message["metadata"], "resent": time.time()}
                    self._send({**message, "metadata": metadata})

        self._iopub.call_soon(send_again)
        return DONE
