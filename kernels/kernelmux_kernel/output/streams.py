"""`sys.stdout` and `sys.stderr`."""

from __future__ import annotations

import codecs
import io
import os
from typing import Any

from .outbox import Outbox, well_formed


class Stream(io.TextIOBase):
    encoding = "utf-8"
    errors = "replace"
    line_buffering = True

    def __init__(self, outbox: Outbox, name: str, descriptor: int) -> None:
        self.name = name
        self.buffer = _Bytes(self)
        self._outbox = outbox
        self._descriptor = descriptor
        self._child_line = ""

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if self._outbox.usable:
            self._outbox.write(self.name, text)
        else:
            # Whole lines, so that the prints of a pool's workers do not run into each other.
            self._child_line += text
            if "\n" in text or "\r" in text or len(self._child_line) > 4096:
                self.flush()
        return len(text)

    def flush(self) -> None:
        if self._outbox.usable:
            self._outbox.flush()
            return
        data, self._child_line = well_formed(self._child_line)[1], ""
        while data:
            data = data[os.write(self._descriptor, data) :]

    def fileno(self) -> int:
        return self._descriptor

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """Stays open: later cells need it."""

    def reconfigure(self, **_: object) -> None:
        """Scripts call this to ask for UTF-8 or line buffering, which already hold."""


class _Bytes(io.BufferedIOBase):
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(self, data: Any) -> int:
        raw = bytes(memoryview(data))
        self._stream.write(self._decoder.decode(raw))
        return len(raw)

    def fileno(self) -> int:
        return self._stream.fileno()

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """Stays open, also when a wrapper around it is collected."""
