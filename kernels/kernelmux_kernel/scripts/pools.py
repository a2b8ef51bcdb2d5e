"""Sends the functions, classes and globals of cells to the workers of `multiprocessing`.

pickle names a function by its module, and a spawned worker's `__main__` is empty. So what a task
needs is written to files once, and the task has the worker load those into its own `__main__`.
`in_worker.py` is that side.
"""

from __future__ import annotations

import functools
import io
import itertools
import os
import pickle
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..checkpoint import rebuild
from ..checkpoint.context import reason_of
from ..imports import after_import
from ..kinds import DEFINITIONS, is_small_atom
from . import in_worker
from .worker_pickler import WorkerPickler, is_from_cell, name_of

# What a task's pickle evaluates in the worker, which cannot import this package.
RECEIVE = """(
    vars(__import__("__main__")).get("__kernelmux__")
    or (lambda scope: exec(__import__("pathlib").Path(folder, "in_worker.py").read_bytes(), scope)
        or scope["install"](folder))({})
)(*given)"""


class Sent(NamedTuple):
    value: object
    file: str | None
    """None if it cannot be pickled."""
    needs: set[str]


class Pools:
    def __init__(self, variables: dict[str, Any], folder: str | None) -> None:
        self._variables = variables
        self._parent = folder
        self._folder: str | None = None
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        self._sent: dict[str, Sent] = {}
        self._inherited: dict[str, tuple[int, object]] | None = None
        """What every live worker has from a fork, by address. None while there is no worker."""
        after_import(
            {
                "multiprocessing.reduction": self._watch_pickles,
                "multiprocessing.process": self._watch_starts,
            }
        )

    def before_cell(self, _: str) -> None:
        self._sent = {}
        if self._inherited is None or sys.modules["multiprocessing"].active_children():
            return
        folder, self._folder, self._inherited = self._folder, None, None
        if folder:
            shutil.rmtree(folder, ignore_errors=True)

    def _watch_starts(self, module: Any) -> None:
        start = module.BaseProcess.start

        @functools.wraps(start)
        def start_worker(process: Any) -> None:
            method = (
                getattr(process, "_start_method", None)
                or sys.modules["multiprocessing"].get_start_method()
            )
            self._sent = {}  # A new pool sees the variables as they are now.
            if method != "fork":
                self._inherited = {}
            elif self._inherited is None or not module.active_children():
                # An address may be used again once its object is gone, so the small ones are kept.
                self._inherited = {
                    name: (id(it), it if isinstance(it, DEFINITIONS) or is_small_atom(it) else None)
                    for name, it in self._variables.copy().items()
                }
            start(process)

        module.BaseProcess.start = start_worker

    def _watch_pickles(self, module: Any) -> None:
        def reducer_override(_: object, value: Any) -> Any:
            is_ours = callable(value) and self._inherited is not None and os.getpid() == self._pid
            return self._reduce(value) if is_ours else NotImplemented

        module.ForkingPickler.reducer_override = reducer_override

    def _reduce(self, value: Any) -> Any:
        name = name_of(value, self._variables)
        is_unnamed = name is None and is_from_cell(value, self._variables)
        if not is_unnamed and (name is None or self._is_inherited(name)):
            return NotImplemented
        with self._lock:
            data, needs = None, {name or ""}
            if is_unnamed:
                pickler = WorkerPickler(buffer := io.BytesIO(), value, self._variables)
                pickler.dump(value)
                data, needs = buffer.getvalue(), pickler.needs
            files = dict(self._files_for(needs))
            if name is not None and name not in files:
                raise pickle.PicklingError(f"{name} cannot be sent to a worker process")
            return eval, (RECEIVE, {"folder": self._own_folder(), "given": (files, name, data)})

    def _is_inherited(self, name: str) -> bool:
        return (self._inherited or {}).get(name, (0, None))[0] == id(self._variables[name])

    def _files_for(self, names: set[str]) -> Iterator[tuple[str, str]]:
        pending = sorted(names)
        for name in pending:
            if name in self._variables and not self._is_inherited(name):
                sent = self._write(name)
                pending += sorted(sent.needs.difference(pending))
                if sent.file:
                    yield name, sent.file

    def _write(self, name: str) -> Sent:
        value, written = self._variables[name], self._sent
        if name in written and written[name].value is value:
            return written[name]
        path = os.path.join(self._own_folder(), str(next(self._numbers)))
        try:
            with open(path, "wb") as file:
                pickler = WorkerPickler(file, value, self._variables)
                pickler.dump(value)
            written[name] = Sent(value, path, pickler.needs)
        except Exception as error:
            # An initializer may give the worker its own. Otherwise its use there is a NameError.
            print(f"[{name} is not sent to worker processes: {reason_of(error)}]", file=sys.stderr)
            written[name] = Sent(value, None, set())
        return written[name]

    def _own_folder(self) -> str:
        if self._folder is None:
            folder = tempfile.mkdtemp(prefix="workers-", dir=self._parent)
            for module in (rebuild, in_worker):
                loader: Any = module.__loader__
                with open(
                    os.path.join(folder, f"{module.__name__.rpartition('.')[2]}.py"), "wb"
                ) as file:
                    file.write(loader.get_source(module.__name__).encode())
            self._folder = folder
        return self._folder
