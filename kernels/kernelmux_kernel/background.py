"""Threads of our own beside the user's code, and whether that code has any at work."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from .output.origin import outside_cells
from .protocol import DONE, Done, NoParams

PARK_S = 1.0
KERNEL_PACKAGES = ("kernelmux_kernel", "ipykernel", "IPython", "debugpy", "_pydevd_bundle")


class Abandoned(BaseException):
    """Ends work that nobody waits for any more."""


def start(work: Callable[[], object], stack_bytes: int = 0) -> threading.Thread:
    """What the work prints belongs to no cell."""

    def run() -> None:
        with contextlib.suppress(Abandoned), outside_cells():
            work()

    thread = threading.Thread(target=run, name="kernelmux", daemon=True)
    usual = threading.stack_size(stack_bytes) if stack_bytes else None
    try:
        thread.start()
    finally:
        if usual is not None:
            threading.stack_size(usual)
    return thread


def abandon(thread: threading.Thread) -> None:
    """Ends it at its next line of Python. One that is blocked stays until then."""
    with contextlib.suppress(ImportError, AttributeError):
        import ctypes

        if thread.is_alive():
            identity = ctypes.c_ulong(thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, ctypes.py_object(Abandoned))


def join_threads(_: NoParams) -> Done:
    while any(not each.daemon and _is_at_work(each) for each in threading.enumerate()):
        time.sleep(0.02)
    return DONE


class Activity:
    """What cells have left running."""

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None

    def threads(self) -> bool:
        return any(map(_is_at_work, threading.enumerate()))

    @contextlib.contextmanager
    def main_thread_parked(self) -> Iterator[bool]:
        """Holds the event loop between two steps. False if it does not get there soon."""
        parked, done = threading.Event(), threading.Event()

        def park() -> None:
            parked.set()
            done.wait()

        try:
            if self.loop is not None:
                self.loop.call_soon_threadsafe(park)
            yield self.loop is None or parked.wait(PARK_S)
        finally:
            done.set()

    def tasks(self) -> bool:
        for task in asyncio.all_tasks(self.loop) if self.loop else ():
            frame = getattr(task.get_coro(), "cr_frame", None)
            if not (frame and _is_kernel_package(frame.f_globals.get("__name__"))):
                return True
        return False

    def processes(self) -> bool:
        """The parent is the shim, which on Linux takes in orphans."""
        import psutil  # type: ignore[import-untyped]

        me = psutil.Process()
        found = (me if sys.platform == "win32" else me.parent()).children(recursive=True)
        if sys.platform == "darwin":
            found += [each for each in psutil.process_iter() if _in_my_group(each.pid)]
        return any(each != me and _is_working(each) for each in found)


def _is_kernel_package(module: object) -> bool:
    return str(module).partition(".")[0] in KERNEL_PACKAGES


def _is_at_work(thread: threading.Thread) -> bool:
    return not (thread is threading.main_thread() or _is_the_kernels(thread) or _is_idle(thread))


def _is_the_kernels(thread: threading.Thread) -> bool:
    target = getattr(thread, "_target", None)
    modules = (type(thread).__module__, getattr(target, "__module__", None))
    return any(map(_is_kernel_package, modules))


def _is_idle(thread: threading.Thread) -> bool:
    """tqdm's watcher, a pool's thread with no work, or a library's that once called into Python."""
    if type(thread).__name__ in ("TMonitor", "_DummyThread"):
        return True
    target = getattr(thread, "_target", None)
    if getattr(target, "__module__", None) != "concurrent.futures.thread":
        return False
    collecting = gc.isenabled()
    gc.disable()  # Before Python 3.11.8, a collection in here can hang the process (gh-106883).
    try:
        frame = sys._current_frames().get(thread.ident or 0)
    finally:
        if collecting:
            gc.enable()
    return frame is None or frame.f_code.co_name == "_worker"


def _in_my_group(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return sys.platform != "win32" and os.getpgid(pid) == os.getpgid(0)
    return False


def _is_working(process: Any) -> bool:
    with contextlib.suppress(Exception):
        return process.status() != "zombie" and "resource_tracker" not in str(process.cmdline())
    return False
