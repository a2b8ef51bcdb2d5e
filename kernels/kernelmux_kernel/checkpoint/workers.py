"""Where a save runs: in a forked child, or on a thread. Either is watched, and can be given up."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import json
import mmap
import os
import select
import signal
import stat
import struct
import sys
import time
from collections.abc import Callable
from typing import Any

from .. import background
from .pickling import UnsafeInFork
from .save import reason_of

Outcome = dict[str, Any]
Tick = Callable[[str], None]
Work = Callable[[bool, Tick], Outcome]
"""Takes whether it is in a fork, and what to call at each step."""

# One variable may go this long without writing a byte.
STALL_S = 15
# A child that sleeps this long waits for a thread or a lock that did not come along.
HANG_S = 1.5
POLL_S = 0.25
GIVE_WAY_S = 0.2
PROGRESS = struct.Struct("Q256p")


class Worker:
    """`wait` gives the work's result, a `failure`, or why it `stopped` and at which `name`."""

    def __init__(self) -> None:
        self._progress = mmap.mmap(-1, PROGRESS.size)  # Shared with a fork.
        self._steps = 0
        self._cancelled = False
        self._last = (0, time.monotonic())

    def wait(self) -> Outcome:
        raise NotImplementedError

    def give_way(self) -> None:
        """Called before a cell runs."""

    def _tick(self, name: str) -> None:
        if self._cancelled:
            raise background.Abandoned
        self._steps += 1
        PROGRESS.pack_into(self._progress, 0, self._steps, name.encode(errors="replace"))

    def _stopped(self, kind: str) -> Outcome:
        return {
            "stopped": kind,
            "name": PROGRESS.unpack(self._progress)[1].decode(errors="replace"),
        }

    def _is_stalled(self) -> bool:
        steps = PROGRESS.unpack(self._progress)[0]
        if steps != self._last[0]:
            self._last = (steps, time.monotonic())
        return time.monotonic() - self._last[1] > STALL_S

    def _run(self, work: Work, forked: bool) -> Outcome:
        began = time.thread_time()
        try:
            outcome = work(forked, self._tick)
        except UnsafeInFork:
            outcome = self._stopped("unsafe")
        except background.Abandoned:
            outcome = self._stopped("gave_way")
        except BaseException as error:
            outcome = {"failure": reason_of(error)}
        return {**outcome, "cpu_s": time.thread_time() - began}


class ThreadWorker(Worker):
    def __init__(self, work: Work) -> None:
        super().__init__()
        self._outcomes: list[Outcome] = []
        # Pickling recurses in C, as deep as a cell has let Python go.
        stack = min(max(sys.getrecursionlimit() >> 10, 16), 1024) << 20
        self._thread = background.start(
            lambda: self._outcomes.append(self._run(work, False)), stack
        )

    def wait(self) -> Outcome:
        while self._thread.is_alive() and not self._cancelled and not self._is_stalled():
            self._thread.join(POLL_S)
        if self._outcomes:
            return self._outcomes[0]
        stopped = self._stopped("gave_way" if self._cancelled else "stalled")
        self._cancelled = True
        background.abandon(self._thread)
        return stopped

    def give_way(self) -> None:
        """It waits a moment, since an array cannot be resized while its memory is being read."""
        self._cancelled = True
        self._thread.join(GIVE_WAY_S)


if sys.platform == "linux":

    class ForkWorker(Worker):
        def __init__(self, work: Work) -> None:
            super().__init__()
            began = time.thread_time()
            self._reader, writer = os.pipe()
            try:
                self._pid = os.fork()
            except OSError:
                os.close(self._reader)
                os.close(writer)
                raise
            if self._pid == 0:
                try:
                    _detach(writer)
                    with open(writer, "w") as pipe:
                        json.dump(self._run(work, True), pipe)
                finally:
                    os._exit(0)
            os.close(writer)
            self._fork_s = time.thread_time() - began

        def wait(self) -> Outcome:
            data, stopped = self._read()
            if stopped:
                with contextlib.suppress(OSError):
                    os.kill(self._pid, signal.SIGKILL)
            status, cpu_s = 0, 0.0
            with contextlib.suppress(OSError):  # A cell's own os.wait() may have taken it.
                _, status, usage = os.wait4(self._pid, 0)
                cpu_s = usage.ru_utime + usage.ru_stime
            try:
                outcome: Outcome = json.loads(data)
            except ValueError:
                if not stopped and os.WIFSIGNALED(status) and status == signal.SIGKILL:
                    outcome = {"failure": "it was killed, most likely for lack of memory"}
                else:
                    outcome = self._stopped(stopped or "crashed")
            return {**outcome, "cpu_s": cpu_s + self._fork_s}

        def _read(self) -> tuple[bytes, str | None]:
            data, state, since = b"", b"", time.monotonic()
            poll = select.poll()
            poll.register(self._reader)
            with open(self._reader, "rb", buffering=0) as pipe:
                while not self._is_stalled():
                    if poll.poll(POLL_S * 1000):
                        if not (more := pipe.read(1 << 16)):
                            return data, None
                        data += more
                    elif (now := self._sleep_state()) is None or now != state:
                        state, since = now or b"", time.monotonic()
                    elif time.monotonic() - since > HANG_S:
                        return b"", "hung"
            return b"", "stalled"

        def _sleep_state(self) -> bytes | None:
            """Its processor time, if it is asleep."""
            with contextlib.suppress(OSError), open(f"/proc/{self._pid}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
                return b" ".join(fields[11:13]) if fields[0] == b"S" else None
            return None

    def _detach(keep: int) -> None:
        """The child must hold none of the kernel's ports, locks or pipes, nor move its files."""
        gc.disable()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # An interrupt is for the next cell.
        faulthandler.disable()
        os.nice(10)
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")
        descriptors = set(map(int, os.listdir("/proc/self/fd")))
        null = os.open(os.devnull, os.O_RDWR)
        for descriptor in descriptors - {keep, null}:
            with contextlib.suppress(OSError):
                if descriptor > 2 and stat.S_ISREG(os.fstat(descriptor).st_mode):
                    own = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)
                    os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
                    os.dup2(own, descriptor)
                    os.close(own)
                else:
                    os.dup2(null, descriptor)
