"""Tells when a data file has changed, and finds the files that a cell's code names."""

from __future__ import annotations

import ast
import contextlib
import fnmatch
import glob
import hashlib
import itertools
import os
import pathlib
import re
import stat
import sys
from collections.abc import Iterable
from typing import Any

from ..effects import Stamps

PATH = re.compile(r"[^\n\0]{1,400}\.[A-Za-z]\w{0,9}")
QUOTED = re.compile(r"""['"]([^'"\n]{3,400})['"]""")
SHELL_WORD = re.compile(r"""[^\s<>|;&=()'"]+""")
# Calls that run a command, as `!head data.csv` does, and those that use a file without opening it.
COMMANDS = frozenset(
    "system getoutput run_cell_magic popen Popen run call check_call check_output".split()  # noqa: SIM905
)
UNAUDITED = COMMANDS | {"stat", "exists", "isfile", "is_file", "getsize", "getmtime"}
MAX_FILES = 200
MAX_DIGEST_BYTES = 1 << 20
DIGEST_BUDGET_BYTES = 4 << 20

Status = tuple[int, int, int]
"""A file's size, date and inode."""


def is_pattern(path: str) -> bool:
    """Such as `data/*.csv`, which stands for the list of the files that match it."""
    folder, name = os.path.split(path)
    return "*" in name and "*" not in folder


def status_of(path: str) -> Status | None:
    try:
        found = os.stat(os.path.dirname(path) if is_pattern(path) else path)
    except (OSError, ValueError):
        return None
    is_known = stat.S_ISREG(found.st_mode) or is_pattern(path)
    return (found.st_size, found.st_mtime_ns, found.st_ino) if is_known else None


class Stamper:
    """A small file's stamp is of its content, so that saving it again unchanged is no change."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Status, str]] = {}

    def stamps(self, paths: Iterable[str]) -> Stamps:
        room = DIGEST_BUDGET_BYTES
        stamps = {}
        for path in paths:
            status = status_of(path)
            if status and self._known.get(path, (None,))[0] != status:
                room -= status[0] if status[0] <= MAX_DIGEST_BYTES else 0
                self._known[path] = (status, _stamp(path, status, room >= 0))
            if not status:
                self._known.pop(path, None)
            stamps[path] = self._known[path][1] if status else ""
        return stamps

    def changed(self, stamps: Stamps) -> Stamps:
        """A stamp of size and date holds for as long as they do, even for a small file."""
        dated = {path for path, it in stamps.items() if ":" in it and it == _dated(status_of(path))}
        self._known.update(
            {path: (status, stamps[path]) for path in dated if (status := status_of(path))}
        )
        now = self.stamps(stamps.keys() - dated)
        return {path: stamp for path, stamp in now.items() if stamp != stamps[path]}

    def status(self, path: str) -> Status | None:
        """As it was when it was last stamped."""
        return self._known[path][0] if path in self._known else None

    def earlier(self, path: str, status: Status | None) -> str:
        """The stamp of a file as it was."""
        known = self._known.get(path)
        return known[1] if known and known[0] == status else _dated(status)


def _dated(status: Status | None) -> str:
    return f"{status[0]}:{status[1]}" if status else ""


def _digest(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()[:16]


def _stamp(path: str, status: Status, may_read: bool) -> str:
    if is_pattern(path):
        folder, pattern = os.path.split(path)
        with contextlib.suppress(OSError):
            return _digest(
                os.fsencode("/".join(sorted(fnmatch.filter(os.listdir(folder), pattern))))
            )
    if may_read and status[0] <= MAX_DIGEST_BYTES:
        with contextlib.suppress(OSError):
            return _digest(_content(path))
    return _dated(status)


def _content(path: str) -> bytes:
    """Closing a file drops every POSIX lock that the process has on it, such as a database's."""
    if sys.platform != "win32":
        wanted = os.stat(path)
        for descriptor in map(int, os.listdir("/dev/fd")):
            with contextlib.suppress(OSError):
                if os.path.samestat(os.fstat(descriptor), wanted):
                    return os.pread(descriptor, MAX_DIGEST_BYTES, 0)
    with open(path, "rb") as file:
        return file.read(MAX_DIGEST_BYTES)


def paths_in(texts: Iterable[str], are_commands: bool) -> list[str]:
    """The files that these texts may name, alone or in a folder that another names."""
    texts = list(itertools.islice(texts, 500))
    quoted = [each for text in texts if "'" in text or '"' in text for each in QUOTED.findall(text)]
    words = [word for text in texts for word in SHELL_WORD.findall(text)] if are_commands else []
    names = [it for it in (*texts, *quoted, *words) if "." in it and PATH.fullmatch(it)][:50]
    if not names:
        return []
    short = (text for text in texts if len(text) < 400 and "\n" not in text and "\0" not in text)
    folders = ["", *itertools.islice(filter(os.path.isdir, itertools.islice(short, 50)), 3)]
    paths: list[str] = []
    for folder, name in itertools.product(folders, names):
        path = os.path.join(folder, os.path.expanduser(name))
        paths.append(path)
        if "*" in path and "**" not in path and " " not in name:
            paths += itertools.islice(glob.iglob(path), 50)
    return [os.path.abspath(path) for path in paths[:MAX_FILES]]


def formatted_texts(formats: list[ast.JoinedStr], variables: dict[str, Any]) -> list[str]:
    """Those f-strings that hold only the names of strings, numbers and paths."""
    texts = []
    for node in formats:
        parts = [getattr(part, "value", None) for part in node.values]
        values = [variables.get(it.id) if isinstance(it, ast.Name) else it for it in parts]
        if all(type(it) in (str, int, pathlib.PosixPath, pathlib.WindowsPath) for it in values):
            texts.append("".join(str(it)[:1000] for it in values))
    return texts
