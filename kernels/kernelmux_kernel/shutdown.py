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

from . import compat


def shut_down(app: Any) -> None:
    try:
        compat.unregister_exit_handlers(app)
        atexit._run_exitfuncs()
        # Finalisers run here: files close, and temporary folders go.
        app.shell.user_ns.clear()
        compat.forget_results(app.shell)
        gc.collect()
        for thing in gc.get_objects():  # Files that some module still holds.
            if issubclass(type(thing), io.IOBase):
                with contextlib.suppress(Exception):
                    thing.flush()
    finally:
        os._exit(0)
