"""Short, plain tracebacks: the user's frames, and the ends of each run of library frames."""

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
CARETS = re.compile(r"^[ |]*[~^]+\n", re.MULTILINE)
HIDDEN = re.compile(r'File "<hidden>", line (\d+), in \n(?: *\n)?')


def describe(error: BaseException, trace: TracebackType | None) -> list[str]:
    report = TracebackException(type(error), error, trace)
    _shorten(report, set())
    parts = []
    for part in report.format():
        part = PACKAGE_FILE.sub('File "', CELL_FILE.sub(r"Cell \1", part))
        part = HIDDEN.sub(r"... \1 library frames ...\n", part)
        # Carets under a frame are dropped to save room. A syntax error's are a separate part.
        parts.append(CARETS.sub("", part) if ", in " in part.partition("\n")[0] else part)
    return "".join(parts).splitlines()


def _shorten(report: TracebackException | None, seen: set[int]) -> None:
    if report is None or id(report) in seen:
        return
    seen.add(id(report))
    frames = [frame for frame in report.stack if not frame.filename.startswith(KERNEL_FOLDERS)]
    report.stack = StackSummary()
    for in_library, group in itertools.groupby(frames, _in_library):
        run = list(group)
        if in_library and len(run) > 4:
            run[1:-2] = [FrameSummary("<hidden>", len(run) - 3, "", line="")]
        report.stack.extend(run)
    grouped = getattr(report, "exceptions", None) or []
    for linked in (report.__cause__, report.__context__, *grouped):
        _shorten(linked, seen)


def _in_library(frame: FrameSummary) -> bool:
    name = frame.filename
    return "-packages" in name or name.startswith((sysconfig.get_path("stdlib"), "<frozen "))
