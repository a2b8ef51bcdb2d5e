"""Lets a cell call `asyncio.run` and its kin, though the kernel's own event loop is running."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

OWNERS = ("tornado.", "ipykernel.", "asyncio.base_events")
"""Only these may stop the kernel's loop."""


class KernelLoop:
    def __init__(self) -> None:
        self._loop: Any = None
        self._stopped: asyncio.Future[None] | None = None
        asyncio.run = self._beside(asyncio.run)
        asyncio.runners.run = asyncio.run
        owners = {
            asyncio.BaseEventLoop: "run_until_complete",
            getattr(asyncio, "Runner", None): "run",
        }
        for owner, name in (*owners.items(), (asyncio.BaseEventLoop, "run_forever")):
            if owner is not None:
                setattr(owner, name, self._beside(getattr(owner, name)))

    def before_cell(self, _: str) -> None:
        if self._loop is not None:
            return
        loop = self._loop = asyncio._get_running_loop()
        if isinstance(loop, asyncio.BaseEventLoop):
            # A script ends the loop that `get_event_loop` gave it, and here that one is needed.
            vars(loop).update(
                run_until_complete=self._run_nested,
                run_forever=self._run_until_stopped,
                stop=self._stop,
                close=self._close,
            )

    def _run_until_stopped(self) -> None:
        if asyncio._get_running_loop() is not self._loop:
            return type(self._loop).run_forever(self._loop)  # type: ignore[no-any-return]
        self._stopped = asyncio.Future(loop=self._loop)
        self._run_nested(self._stopped)

    def _stop(self) -> None:
        if sys._getframe(1).f_globals.get("__name__", "").startswith(OWNERS):
            type(self._loop).stop(self._loop)
        elif self._stopped and not self._stopped.done():
            self._stopped.set_result(None)

    def _close(self) -> None:
        if not self._loop.is_running():
            type(self._loop).close(self._loop)

    def _beside(self, run: Callable[..., Any]) -> Callable[..., Any]:
        """Another loop runs in the cell's thread, while the kernel's waits for the cell."""

        @functools.wraps(run)
        def run_beside(*args: Any, **kwargs: Any) -> Any:
            loop = self._loop
            if loop is None or asyncio._get_running_loop() is not loop or loop in args[:1]:
                return run(*args, **kwargs)
            with self._outside_task():
                asyncio._set_running_loop(None)
                try:
                    return run(*args, **kwargs)
                finally:
                    asyncio._set_running_loop(loop)
                    asyncio.set_event_loop(loop)

        return run_beside

    def _run_nested(self, work: Any) -> Any:
        """Steps the kernel's own loop, since the work may be tasks that are already on it."""
        if asyncio._get_running_loop() is not self._loop:
            return type(self._loop).run_until_complete(self._loop, work)
        loop: Any = self._loop
        future, counted = asyncio.ensure_future(work, loop=loop), len(loop._ready)
        try:
            with self._outside_task():
                while not future.done():
                    loop._run_once()
        except BaseException:
            future.cancel()
            raise
        finally:
            # The step that the cell is in has counted the callbacks that it will take.
            for _ in range(counted):
                loop.call_soon(int)
        return future.result()

    @contextlib.contextmanager
    def _outside_task(self) -> Iterator[None]:
        """asyncio lets no task begin inside another, and each cell is in one."""
        task = asyncio.current_task(self._loop)
        if task:
            asyncio.tasks._leave_task(self._loop, task)
        try:
            yield
        finally:
            if task:
                asyncio.tasks._enter_task(self._loop, task)
