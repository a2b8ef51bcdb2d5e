"""The files, processes and connections that a cell uses, as Python's audit hook reports them."""

from __future__ import annotations

import os
import re
import sys
import threading
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .files import MAX_FILES, Status, is_pattern, status_of
from .functions import body_of

PROCESS_EVENTS = """
    subprocess.Popen os.system os.exec os.posix_spawn os.spawn os.fork os.forkpty os.startfile
    _posixsubprocess.fork_exec _winapi.CreateProcess
""".split()  # noqa: SIM905
# These run text on behalf of a cell, and let it see the cell's variables.
EVALUATORS = ("IPython", "timeit", "cProfile", "profile", "patsy", "formulaic", "__main__")
SEEN_AS_SYNTAX = ("<ipython-input", "<timed ", "<magic-timeit")
# They read source files, fonts and the machine's description for their own purposes.
BOOKKEEPERS = frozenset(
    """
    kernelmux_kernel.lineage.files kernelmux_kernel.sql.portable.csv_files
    linecache platform uuid ctypes.util matplotlib.font_manager threadpoolctl
    joblib.externals.loky.backend.context
    """.split()  # noqa: SIM905
)
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/", "/System/")
CACHE = re.compile(
    r"[/\\](__pycache__|\.cache|Caches|\.matplotlib|\.ipython|[\w.]*-packages)(?=[/\\])"
)
DATABASES = (".db", ".sqlite", ".sqlite3", ".duckdb", ".h5", ".hdf5", ".nc")
WRITING = os.O_WRONLY | os.O_RDWR
MAX_EVALUATED = 200


class Use(NamedTuple):
    statement: int
    before: Status | None
    is_read: bool
    """Its earlier content was read."""
    is_replaced: bool = False
    is_updated: bool = False
    """A write leaves the rest of it as it was."""


class Activity:
    """What one cell has done so far. Each thing has the index of its statement."""

    def __init__(self) -> None:
        self.statement = 0
        self.opened: dict[str, Use] = {}
        self.named: dict[str, Use] = {}
        self.evaluated: dict[types.CodeType, int] = {}
        self.before_code: Callable[[types.CodeType], None] = lambda _: None
        self.kinds: dict[str, int] = {}
        """Of `file`, `process` and `connection`."""
        self.counts = [0, 0]
        """Of the files that it opened to read, and to write."""
        self.environment: dict[str, str | None] = {}
        """What the environment variables that it set had been."""

    def has_changed_environment(self) -> bool:
        return any(os.environ.get(name) != value for name, value in self.environment.items())

    def name(self, paths: Iterable[str], statement: int, is_open: bool = False) -> None:
        for path in paths:
            if path not in self.named and len(self.named) < MAX_FILES:
                is_updated = is_open or path.endswith(DATABASES)
                self.named[path] = Use(statement, status_of(path), True, False, is_updated)

    def evaluated_names(self) -> Iterable[tuple[int, set[str]]]:
        return ((statement, body_of(code).loads) for code, statement in self.evaluated.items())


class Audit:
    """Its hook cannot be removed, so it does as little as it can for the events that it ignores."""

    def __init__(self) -> None:
        self.activity: Activity | None = None
        own = {sys.prefix, sys.base_prefix, os.environ.get("MPLCONFIGDIR") or sys.prefix}
        folders = [os.path.join(each, "") for each in own if len(each) > 4]
        self._libraries = (*SYSTEM_FOLDERS, *folders, os.path.dirname(os.__file__))
        handlers: dict[str, Callable[[Activity, Any], None]] = {
            "open": self._open,
            "exec": self._exec,
            "os.rename": self._rename,
            **dict.fromkeys(
                ("os.remove", "os.truncate"), lambda it, args: self._use(it, args[0], True)
            ),
            "sqlite3.connect": lambda it, args: it.name([_absolute(args[0])], it.statement, True),
            "glob.glob": lambda it, args: _note_pattern(it, args[0]),
            "pathlib.Path.glob": lambda it, args: _note_pattern(it, os.path.join(*args)),
            **dict.fromkeys(PROCESS_EVENTS, _note("process")),
            **dict.fromkeys(("socket.connect", "socket.sendto"), _note("connection")),
            **dict.fromkeys(("os.putenv", "os.unsetenv"), _note_variable),
        }

        def hook(event: str, args: Any) -> None:
            if event in handlers and (activity := self.activity):
                try:  # noqa: SIM105 - The handlers count frames, and an error would be the cell's.
                    handlers[event](activity, args)
                except Exception:
                    pass

        sys.addaudithook(hook)

    def _open(self, activity: Activity, args: Any) -> None:
        path, _, flags = args
        if not isinstance(path, int):
            self._use(activity, path, bool(flags & WRITING), bool(flags & (os.O_TRUNC | os.O_EXCL)))

    def _rename(self, activity: Activity, args: Any) -> None:
        self._use(activity, args[0], True)
        self._use(activity, args[1], True, True)

    def _use(self, activity: Activity, given: Any, writes: bool, replaces: bool = False) -> None:
        if activity.counts[writes] >= MAX_FILES:
            return
        path = _absolute(given)
        if path in activity.opened or path.endswith(".pyc"):
            return
        is_theirs = path.startswith(self._libraries) and not path.startswith(os.getcwd() + os.sep)
        if is_theirs or _is_in_a_cache(path):
            # A cell may write anywhere itself.
            if not writes or path.startswith(("/dev/", "/proc/")) or not _is_by_a_cell():
                return
        elif _is_beside_the_cell():
            return
        activity.counts[writes] += 1
        is_read = not replaces and not writes
        activity.opened[path] = Use(
            activity.statement, status_of(path), is_read, replaces, not replaces
        )

    def _exec(self, activity: Activity, args: Any) -> None:
        (code,) = args
        if len(activity.evaluated) < MAX_EVALUATED and isinstance(code, types.CodeType):
            caller = str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0]
            # The syntax of a cell, and of a magic's body, is read instead.
            if caller in EVALUATORS and not code.co_filename.startswith(SEEN_AS_SYNTAX):
                activity.evaluated.setdefault(code, activity.statement)
                activity.before_code(code)


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))


def _is_in_a_cache(path: str) -> bool:
    """The folders above the working directory do not count, since the work may lie in a cache."""
    caches = (path[: found.end() + 1] for found in CACHE.finditer(path))
    return any(not os.path.join(os.getcwd(), "").startswith(cache) for cache in caches)


def _note(kind: str) -> Callable[[Activity, Any], None]:
    def note(activity: Activity, _: Any) -> None:
        if not _is_beside_the_cell():
            activity.kinds[kind] = activity.statement

    return note


def _note_pattern(activity: Activity, pattern: Any) -> None:
    path = _absolute(pattern)
    if is_pattern(path) and not _is_in_a_cache(path) and not _is_beside_the_cell():
        activity.name([path], activity.statement)


def _note_variable(activity: Activity, args: Any) -> None:
    name = os.fsdecode(args[0])
    if name not in activity.environment and not _is_beside_the_cell():
        activity.environment[name] = os.environ.get(name)


def _is_by_a_cell() -> bool:
    frame: types.FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_globals is globals():
        frame = frame.f_back
    return frame is not None and frame.f_globals.get("__name__") == "__main__"


def _is_beside_the_cell() -> bool:
    """It is part of an import, of showing a traceback, or of kernelmux's own work."""
    if threading.current_thread().name == "kernelmux":
        return True
    frame: types.FrameType | None = sys._getframe(1)
    while frame is not None and not frame.f_code.co_filename.startswith("<ipython-input"):
        module = frame.f_globals.get("__name__", "")
        if frame.f_code.co_filename.startswith("<frozen importlib") or module in BOOKKEEPERS:
            return True
        frame = frame.f_back
    return False
