"""Short, plain tracebacks: the user's frames, and the last of a library's."""

from __future__ import annotations

import itertools
import os
import re
import sysconfig
from traceback import FrameSummary, StackSummary, TracebackException
from types import TracebackType

import ipykernel
import IPython

KERNEL_FOLDERS = tuple(
    os.path.dirname(file) + os.sep for file in (IPython.__file__, ipykernel.__file__, __file__)
)
CELL_FILE = re.compile(r'File "<ipython-input-(\d+)-\w+>"')
PACKAGE_FILE = re.compile(r'File "[^"\n]*[/\\](?:site|dist)-packages[/\\]')
STANDARD_FILE = f'File "{sysconfig.get_path("stdlib")}{os.sep}'
CARETS = re.compile(r"^[ |]*[~^]+\n", re.MULTILINE)
EMPTY_LINE = re.compile(r"^ +\n", re.MULTILINE)
HIDDEN = re.compile(r'File "<hidden>", line \d+, in \n(?: *\n)?')


def describe(error: BaseException, trace: TracebackType | None) -> list[str]:
    report = TracebackException(type(error), error, trace)
    _shorten(report, set())
    parts = []
    for part in report.format():
        part = PACKAGE_FILE.sub('File "', CELL_FILE.sub(r"Cell \1", part))
        part = HIDDEN.sub(r"... library code ...\n", part.replace(STANDARD_FILE, 'File "'))
        part = EMPTY_LINE.sub("", part) if ", in " in part else part
        # Carets under a frame are dropped to save room. A syntax error's are a separate part.
        parts.append(CARETS.sub("", part) if ", in " in part.partition("\n")[0] else part)
    return "".join(parts).splitlines()


def _shorten(report: TracebackException, seen: set[int]) -> bool:
    """Returns whether it has any of the user's frames."""
    seen.add(id(report))
    frames = [frame for frame in report.stack if not frame.filename.startswith(KERNEL_FOLDERS)]
    report.stack = StackSummary()
    for is_users, group in itertools.groupby(frames, lambda it: is_users_code(it.filename)):
        run = list(group)
        if not is_users:
            last = [_without_raise(run.pop())] if run[-1] is frames[-1] else []
            run = [FrameSummary("<hidden>", 1, "", line="")] * bool(run and not last) + last
        report.stack.extend(run)
    for member in getattr(report, "exceptions", None) or []:
        _shorten(member, seen)
    for link in ("__cause__", "__context__"):
        linked = getattr(report, link)
        if linked is None or id(linked) in seen or _shorten(linked, seen):
            continue
        # A library raised and caught it. Its message may add something, and its frames do not.
        linked.stack = StackSummary()
        if str(linked) in str(report) and not (linked.__cause__ or linked.__context__):
            setattr(report, link, None)
            report.__suppress_context__ = True
    return any(is_users_code(frame.filename) for frame in frames)


def _without_raise(frame: FrameSummary) -> FrameSummary:
    """The error itself says what that line would."""
    is_raise = (frame.line or "").startswith("raise")
    return FrameSummary(frame.filename, frame.lineno, frame.name, line="") if is_raise else frame


def is_users_code(file: str) -> bool:
    libraries = (sysconfig.get_path("stdlib"), "<frozen ", *KERNEL_FOLDERS)
    return not (
        "-packages" in file or file.startswith(libraries) or file.endswith((".pyx", ".pxi", ".pxd"))
    )
