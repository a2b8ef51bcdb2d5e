"""Stops a query on an interrupt. Python's own handler cannot run while a driver's C code does."""

from __future__ import annotations

import contextlib
import signal
import socket
import threading
from collections.abc import Iterator
from typing import Any

from .. import background


@contextlib.contextmanager
def cancelling(connection: Any) -> Iterator[None]:
    if hasattr(connection, "exec_driver_sql"):
        connection = getattr(connection.connection, "dbapi_connection", None)
    cancel = getattr(connection, "interrupt", None) or getattr(connection, "cancel", None)
    if not cancel or threading.current_thread() is not threading.main_thread():
        yield
        return
    pair: list[socket.socket] = []
    # On Windows this connects, which lineage would put down to the cell.
    background.start(lambda: pair.extend(socket.socketpair())).join()
    reader, writer = pair
    interrupted = threading.Event()

    def watch() -> None:
        with reader, contextlib.suppress(Exception):
            while numbers := reader.recv(64):
                if signal.SIGINT in numbers:
                    interrupted.set()
                    cancel()

    writer.setblocking(False)
    watcher = background.start(watch)
    before = signal.set_wakeup_fd(writer.fileno())
    try:
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
            writer.shutdown(socket.SHUT_WR)
            writer.close()
            watcher.join()
    except BaseException:
        if interrupted.is_set():
            raise KeyboardInterrupt from None
        raise
