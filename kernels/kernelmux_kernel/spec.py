"""What the supervisor asks for on stdin, and how the launcher answers on stdout."""

from __future__ import annotations

import json
import os
import sys
from typing import NamedTuple

MARKER = "KERNELMUX_KERNEL_ID"
"""The variable by which a kernel's descendants are known."""


class Spec(NamedTuple):
    id: str
    folder: str
    """Owner-only; holds the tape, the crash report and the exit record."""
    key: str
    """Signs kernel messages and admits a connection to the keeper."""
    sockets: str | None
    """The prefix of every socket's path, or None for TCP on loopback."""
    idle_s: float
    """How long a released kernel may sit idle with no supervisor."""
    overlays: str = ""
    """Holds copies of ipykernel for envs that have none."""
    preload: list[str] | None = None
    command: list[str] | None = None
    """A kernel that is not ours, to be run with `variables`."""
    variables: dict[str, str] | None = None

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)


class Pipes(NamedTuple):
    """Read and write ends for descriptors 1 and 2, made by the keeper so that it shares them."""

    stdout: tuple[int, int]
    stderr: tuple[int, int]


def read() -> Spec:
    """Unbuffered, since a fork would inherit the buffer. Nothing follows until it is answered."""
    line = b""
    while not line.endswith(b"\n"):
        line += os.read(0, 1 << 16) or sys.exit("The supervisor has gone.")
    fields = json.loads(line)
    return Spec(**{name: fields[name] for name in Spec._fields if name in fields})


def announce(descriptor: int, **facts: object) -> None:
    """Tells the supervisor a step of the start. The prefix sets it apart from stray prints."""
    os.write(descriptor, b"\nkernelmux " + json.dumps(facts).encode() + b"\n")
