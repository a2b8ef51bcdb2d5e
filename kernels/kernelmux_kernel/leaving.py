"""Ends an idle kernel in milliseconds, with all that a user's code expects of an exit.

Most of a stock shutdown goes on closing sockets, joining threads and taking the interpreter apart.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
from typing import Any


def leave(app: Any) -> None:
    try:
        shell = app.shell
        for own in (app.close, app.iopub_thread.stop, shell.atexit_operations):
            atexit.unregister(own)
        atexit._run_exitfuncs()
        # Finalisers run here: files close, and temporary folders go.
        shell.user_ns.clear()
        shell.last_execution_result = shell.displayhook._ = None
        shell.history_manager.output_hist.clear()
        gc.collect()
        for thing in gc.get_objects():  # Files that some module still holds.
            if issubclass(type(thing), io.IOBase):
                with contextlib.suppress(Exception):
                    thing.flush()
    finally:
        os._exit(0)
