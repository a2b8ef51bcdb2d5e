"""Runs a `!command` with no terminal, so that it never waits for a key."""

from __future__ import annotations

import codecs
import contextlib
import os
import select
import signal
import subprocess
import sys

assert sys.platform != "win32"

POLL_S = 0.05
GRACE_S = 0.5


def run(command: str) -> tuple[int, bool]:
    """Its exit status, and whether it printed anything."""
    process = subprocess.Popen(
        [os.environ.get("SHELL") or "sh", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "PYTHONUNBUFFERED": "1"},
        start_new_session=True,
    )
    assert process.stdout is not None
    with process.stdout as pipe:
        try:
            has_printed = _copy_output(process, pipe.fileno())
            return process.wait(), has_printed
        except BaseException:
            _stop(process, pipe.fileno())
            raise


def _copy_output(process: subprocess.Popen[bytes], pipe: int) -> bool:
    """Until the command has ended. What it left running may keep the pipe open."""
    decoder, has_printed = codecs.getincrementaldecoder("utf-8")("replace"), False
    left_after_end = 16
    while left_after_end > 0:
        has_ended = process.poll() is not None
        if select.select([pipe], [], [], 0 if has_ended else POLL_S)[0]:
            data = os.read(pipe, 1 << 16)
            if not data:
                break
            has_printed = True
            sys.stdout.write(decoder.decode(data))
            sys.stdout.flush()
            left_after_end -= has_ended
        elif has_ended:
            break
    sys.stdout.write(decoder.decode(b"", True))
    return has_printed


def _stop(process: subprocess.Popen[bytes], pipe: int) -> None:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGINT)
        process.wait(GRACE_S)
    with contextlib.suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    _copy_output(process, pipe)
