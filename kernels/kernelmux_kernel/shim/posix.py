"""The kernel process on Linux and macOS: forked, and leader of its own process group."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys
import threading
import time

from ..spec import Pipes, Spec
from . import confined, descendants

assert sys.platform != "win32"

STALL_S = 0.25
MAX_OVERFLOW_BYTES = 256 << 20


class Child:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._ended = False
        self.pipes = Pipes(os.pipe(), os.pipe())
        for reader, _ in self.pipes:
            os.set_blocking(reader, spec.relay)
        parent_pipe, held_by_shim = os.pipe()
        descendants.adopt_orphans()

        self.pid = os.fork()
        self.is_self = self.pid == 0
        with contextlib.suppress(OSError):  # Both sides do it, so neither has to wait.
            os.setpgid(self.pid, 0)
        if self.is_self:
            os.close(held_by_shim)
            if spec.command:
                _exec_command(spec, self.pipes)
            threading.Thread(target=_end_with_shim, args=(parent_pipe,), daemon=True).start()
        else:
            os.close(parent_pipe)
            if spec.relay:
                for _, writer in self.pipes:
                    os.close(writer)
        self.output = [reader for reader, _ in self.pipes]

    def interrupt(self) -> None:
        spared = self._spared()
        if not spared or self._ended:
            return self._signal(signal.SIGINT)
        for pid in descendants.group_without(self.pid, spared):
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGINT)

    def _spared(self) -> set[int]:
        """The processes of earlier cells, by the ids that the kernel knows them by."""
        with (
            contextlib.suppress(OSError, ValueError),
            open(self._spec.path("spared"), "rb") as file,
        ):
            return set(map(int, file.read(1 << 20).split()))
        return set()

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if self._ended:
            return
        with contextlib.suppress(OSError):
            if os.getpgid(self.pid) == self.pid:
                os.killpg(self.pid, number)
            else:
                os.kill(self.pid, number)

    def wait(self) -> dict[str, object]:
        while True:
            pid, status, usage = os.wait4(-1, 0)  # Adopted orphans are reaped here too.
            if pid == self.pid:
                break
        self._ended = True
        code = os.waitstatus_to_exitcode(status)
        if (
            self._spec.options is not None
            and not self._spec.relay
            and 128 < code < 128 + signal.NSIG
        ):
            code = 128 - code  # Bubblewrap reports a signal as a shell does.
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        if code >= 0:
            return {"code": code, "peak_bytes": peak}
        names = {int(known): known.name for known in signal.Signals}
        return {"signal": names.get(-code, f"signal {-code}"), "peak_bytes": peak}

    def cleanup(self) -> None:
        """Ends every descendant, then saves what was left unread in the pipes."""
        descendants.kill_all(self._spec.id)
        with contextlib.suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        if not self._spec.relay:
            for name, reader in zip(Pipes._fields, self.output):
                self._overflow(name, reader)

    def exceeded_cap(self) -> str | None:
        return confined.exceeded(self._spec.caps) if self._spec.caps and not self._ended else None

    def drain_stalled_pipes(self) -> None:
        """Empties a full pipe into a file when the kernel cannot.

        The kernel reads its own pipes, which takes the GIL. C code that fills one while
        holding the GIL would otherwise wait forever.
        """
        while True:
            select.select([reader for reader, _ in self.pipes], [], [])
            before = self._spool_state()
            time.sleep(STALL_S)
            while self._spool_state() == before and self._drain_full_pipes():
                time.sleep(0.002)

    def _drain_full_pipes(self) -> bool:
        writable = select.select([], [writer for _, writer in self.pipes], [], 0)[1]
        moved = [
            self._overflow(name, reader)
            for name, (reader, writer) in zip(Pipes._fields, self.pipes)
            if writer not in writable
        ]
        return any(moved)

    def _spool_state(self) -> list[tuple[int, int]]:
        try:
            stats = [os.stat(self._spec.path(f"tape-{side}")) for side in (0, 1)]
        except OSError:
            return []
        return [(stat.st_size, stat.st_mtime_ns) for stat in stats]

    def _overflow(self, name: str, reader: int) -> bool:
        with contextlib.suppress(OSError), open(self._spec.path(name), "ab") as file:
            if file.tell() < MAX_OVERFLOW_BYTES:
                return file.write(os.read(reader, 1 << 20)) > 0
        return False


def _end_with_shim(parent_pipe: int) -> None:
    with contextlib.suppress(OSError):
        os.read(parent_pipe, 1)
        os.killpg(0, signal.SIGKILL)


def _exec_command(spec: Spec, pipes: Pipes) -> None:
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(pipes.stdout[1] if spec.relay else 2, 1)
        os.dup2(pipes.stderr[1] if spec.relay else 2, 2)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        descendants.end_with_parent()
        if spec.cwd is not None:
            os.chdir(spec.cwd)
        command = confined.prepare(spec, pipes) if spec.caps else spec.command or []
        os.execve(command[0], command, spec.variables or {})
    except (OSError, ValueError) as error:
        os.write(2, f"{error}\n".encode())
    finally:
        os._exit(127)
