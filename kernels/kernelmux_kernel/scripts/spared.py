"""Tells the shim which processes earlier cells started, so that an interrupt spares them."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

assert sys.platform != "win32"


class Spared:
    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        self._written = b""
        self.may_have_new = False
        """The last cell started a process, or may have."""

    def before_cell(self, _: str) -> None:
        if not (self.may_have_new or self._written or _has_children()):
            return
        with contextlib.suppress(Exception):
            text = b" ".join(b"%d" % pid for pid in _others_in_group())
            if text != self._written:
                os.pwrite(self._descriptor, text, 0)
                os.ftruncate(self._descriptor, len(text))
                self._written = text


def _has_children() -> bool:
    """It reaps none. False where Python cannot ask, as on macOS before 3.13."""
    system: Any = os
    with contextlib.suppress(ChildProcessError, AttributeError):
        system.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return False


def _others_in_group() -> list[int]:
    """In a sandbox, the group also has the processes above the kernel."""
    import psutil  # type: ignore[import-untyped]

    group, found = os.getpgid(0), []
    for pid in psutil.pids():
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == group and pid != os.getpid():
                found.append(pid)
    above = {each.pid for each in psutil.Process().parents()} if found else set()
    return [pid for pid in found if pid not in above]
