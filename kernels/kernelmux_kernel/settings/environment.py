"""Notes which environment variables cells set. They hold secrets, and are never saved."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

# polars keeps its options there, and the table of settings saves them.
OPTIONS = "POLARS_"


class Environment:
    def __init__(self, cell: Callable[[], int]) -> None:
        self._before: dict[str, str | None] = {}
        self._cells: dict[str, int] = {}

        def noting(change: Callable[..., None]) -> Any:
            @functools.wraps(change)
            def note_and_change(key: Any, *value: Any) -> None:
                if is_by_a_cell(sys._getframe(1)):
                    name = os.fsdecode(key)
                    self._before.setdefault(name, os.environ.get(name))
                    self._cells[name] = cell()
                change(key, *value)

            return note_and_change

        os.putenv, os.unsetenv = noting(os.putenv), noting(os.unsetenv)

    def changed(self) -> dict[str, int]:
        """Each as a cell would write it, with the cell that last did."""
        return {
            f"os.environ[{name!r}]": self._cells[name]
            for name, value in list(self._before.items())
            if os.environ.get(name) != value and not name.startswith(OPTIONS)
        }


def is_by_a_cell(frame: FrameType | None) -> bool:
    """What a library sets when it is imported, it will set again."""
    while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
        if frame.f_code.co_filename.startswith("<ipython-input"):
            return True
        frame = frame.f_back
    return False
