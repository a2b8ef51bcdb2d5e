"""Finds and ends all that a kernel started, including what left its process group."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time

from ..spec import MARKER

assert sys.platform != "win32"

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
TERM_GRACE_S = 0.25

_adopting = False


def _prctl(option: int, value: int) -> bool:
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        return sys.platform == "linux" and not ctypes.CDLL(None).prctl(option, value, 0, 0, 0)
    return False


def adopt_orphans() -> None:
    """On Linux, makes this process the parent of any descendant whose own parent ends."""
    global _adopting
    _adopting = _prctl(PR_SET_CHILD_SUBREAPER, 1)


def end_with_parent() -> None:
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def kill_all(kernel_id: str) -> None:
    """Sends each descendant SIGTERM, and after a moment SIGKILL."""
    began = time.monotonic()
    terminated: set[int] = set()
    while time.monotonic() < began + 2:
        if not _reap() and _adopting:
            return  # Every descendant would be a child, or below one.
        found = from_proc() if sys.platform == "linux" else _from_ps(kernel_id)
        if not found:
            return
        in_grace = time.monotonic() < began + TERM_GRACE_S
        for pid in found - terminated if in_grace else found:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGTERM if in_grace else signal.SIGKILL)
        terminated |= found
        time.sleep(0.005)


def _reap() -> bool:
    """False if there are no children left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def below(roots: set[int], parents: dict[int, int]) -> set[int]:
    """The roots and everything under them."""
    found = set(roots)
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found


def from_proc() -> set[int]:
    return below({os.getpid()}, _parents_from_proc()) - {os.getpid()}


def _parents_from_proc() -> dict[int, int]:
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            parents[int(name)] = int(file.read().rpartition(b")")[2].split()[1])
    return parents


def group_without(leader: int, spared: set[int]) -> set[int]:
    """The leader's process group, less the `spared` and all under them."""
    parents = _parents_from_proc() if sys.platform == "linux" else _parents_from_ps()
    group = set()
    for pid in parents:
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == leader:
                group.add(pid)
    return (group - below({pid for pid in group if _inner_id(pid) in spared}, parents)) | {leader}


def _inner_id(pid: int) -> int:
    """Its id in the sandbox that it is in, if any."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/status", "rb") as file:
        return next((int(line.split()[-1]) for line in file if line.startswith(b"NSpid:")), pid)
    return pid


def _parents_from_ps() -> dict[int, int]:
    listing, _ = _ps("-ax", "-o", "pid=,ppid=")
    return {int(pid): int(parent) for pid, parent in map(str.split, listing.splitlines())}


def _ps(*options: str) -> tuple[str, int]:
    """What it prints, and its own id."""
    import subprocess

    with subprocess.Popen(["/bin/ps", *options], stdout=subprocess.PIPE, env={}) as ps:
        return ps.communicate()[0].decode(errors="replace"), ps.pid


def _from_ps(kernel_id: str) -> set[int]:
    listing, own = _ps("-axEww", "-o", "pid=,ppid=,command=")
    return marked(listing, kernel_id, os.getpid()) - {own}


def marked(listing: str, kernel_id: str, shim: int) -> set[int]:
    """Reads `ps -E`. macOS gives orphans to launchd, so they are known by a variable they carry."""
    parents, roots = {}, {shim}
    for words in map(str.split, listing.splitlines()):
        if len(words) > 2 and words[0].isdigit() and words[1].isdigit():
            parents[int(words[0])] = int(words[1])
            if f"{MARKER}={kernel_id}" in words:
                roots.add(int(words[0]))
    return below(roots, parents) - {shim}
