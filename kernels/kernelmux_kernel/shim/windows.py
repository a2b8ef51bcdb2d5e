"""The kernel process on Windows: held in a job object, and interrupted through an event."""

from __future__ import annotations

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from typing import Any

from ..spec import Pipes, Spec

EXTENDED_LIMIT_INFORMATION = 9
KILL_ON_JOB_CLOSE = 0x2000
HANDLE_FLAG_INHERIT = 1
FOREVER = -1
CREATE_NO_WINDOW = 0x08000000


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with the fields that stay zero run together."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("classes", ctypes.c_uint32 * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def kernel32() -> Any:
    library = getattr(ctypes, "WinDLL")("kernel32")  # noqa: B009
    for returns_handle in (library.CreateJobObjectW, library.CreateEventW, library.OpenProcess):
        returns_handle.restype = ctypes.c_void_p
    return library


def interrupt_event(system: Any, kernel_id: str) -> ctypes.c_void_p:
    """Creates or opens the event. It has a name because a venv's python.exe starts a child."""
    return ctypes.c_void_p(system.CreateEventW(None, False, False, f"kernelmux-{kernel_id}"))


def listen_for_interrupts(kernel_id: str) -> None:
    """In the kernel. A real signal wakes `time.sleep`, where ipykernel's own poller does not."""
    system = kernel32()
    event = interrupt_event(system, kernel_id)

    def listen() -> None:
        while system.WaitForSingleObject(event, FOREVER) == 0:
            signal.raise_signal(signal.SIGINT)

    threading.Thread(target=listen, daemon=True).start()


class Child:
    is_self = False
    pipes: Pipes | None = None

    def __init__(self, spec: Spec) -> None:
        self._system = system = kernel32()
        self._event = interrupt_event(system, spec.id)
        self._job = ctypes.c_void_p(system.CreateJobObjectW(None, None))
        limits = _Limits(flags=KILL_ON_JOB_CLOSE)
        system.SetInformationJobObject(
            self._job, EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        )

        if spec.command:
            system.SetHandleInformation(self._event, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT)
            command = spec.command
            variables = {**(spec.variables or {}), "JPY_INTERRUPT_EVENT": str(self._event.value)}
        else:
            # The real interpreter, as multiprocessing starts it, so that the pid is the kernel's.
            python = getattr(sys, "_base_executable", sys.executable)
            command = [python, "-u", "-B", sys.argv[0], "--kernel"]
            variables = {**os.environ, "__PYVENV_LAUNCHER__": sys.executable}
        self._process = subprocess.Popen(
            command,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if spec.relay else 2 if spec.command else 1,
            stderr=subprocess.PIPE if spec.relay else 2,
            cwd=spec.cwd,
            close_fds=not spec.command,
            creationflags=CREATE_NO_WINDOW,
        )
        self.pid = self._process.pid
        streams = (self._process.stdout, self._process.stderr)
        self.output = [each.fileno() for each in streams if each]
        set_quota_and_terminate = 0x0101
        handle = ctypes.c_void_p(system.OpenProcess(set_quota_and_terminate, False, self.pid))
        system.AssignProcessToJobObject(self._job, handle)
        system.CloseHandle(handle)

        # The kernel waits for this line, so it starts nothing before it is in the job.
        assert self._process.stdin is not None
        with self._process.stdin as stdin:
            if not spec.command:
                stdin.write(json.dumps(spec._asdict()).encode() + b"\n")

    def interrupt(self) -> None:
        self._system.SetEvent(self._event)

    def kill(self) -> None:
        self._system.TerminateJobObject(self._job, 1)
        self._process.kill()

    terminate = cleanup = kill

    def wait(self) -> dict[str, object]:
        return {"code": self._process.wait()}

    def exceeded_cap(self) -> str | None:
        """There is no sandbox here."""

    def drain_stalled_pipes(self) -> None:
        """The kernel makes its own pipes here, so the shim has none to empty."""
