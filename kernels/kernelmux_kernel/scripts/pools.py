"""Sends the functions, classes and globals of cells to the workers of `multiprocessing`.

pickle names a function by its module, and a spawned worker's `__main__` is empty. So what a task
needs is written to files once, and the task has the worker load those into its own `__main__`.
`in_worker.py` is that side.
"""

from __future__ import annotations

import functools
import hashlib
import io
import itertools
import os
import pickle
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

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


SMALL_BYTES = 16_000
AT_FORK: dict[str, int] = {}
"""Each variable's version when the latest worker was forked, which reads its own copy of this."""


class Sent(NamedTuple):
    value: object
    file: str | None
    """None if it cannot be pickled."""
    needs: set[str]
    is_final: bool = True
    """Otherwise it is written for each task, since the cell may change it in between."""


class Version(NamedTuple):
    number: int
    address: int
    kept: object
    """An address may be used again once its object is gone, so the small ones are kept."""


class Hashing:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.digest = file, hashlib.sha256()

    def write(self, data: Any) -> int:
        self.digest.update(pickle.PickleBuffer(data).raw())
        return self._file.write(data)


def _is_ours(process: Any) -> bool:
    """joblib's workers get their tasks by cloudpickle."""
    return "loky" not in type(process).__module__


def _has_workers() -> bool:
    return any(map(_is_ours, sys.modules["multiprocessing"].active_children()))


class Pools:
    def __init__(self, variables: dict[str, Any], folder: str | None) -> None:
        self._variables = variables
        self._parent = folder
        self._folder: str | None = None
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._numbers = itertools.count()
        self._sent: dict[str, Sent] = {}
        self._versions: dict[str, Version] = {}
        self._inherited: dict[str, int] | None = None
        """The versions that every live worker has from a fork. None while there is no worker."""
        after_import(
            {
                "multiprocessing.reduction": self._watch_pickles,
                "multiprocessing.process": self._watch_starts,
            }
        )

    def before_cell(self, _: str) -> None:
        self._sent = {}
        if self._inherited is None:
            return
        if _has_workers():
            self._note_versions()
            return
        folder, self._folder, self._inherited, self._versions = self._folder, None, None, {}
        if folder:
            shutil.rmtree(folder, ignore_errors=True)

    def _note_versions(self) -> dict[str, int]:
        found = {name: self._version_of(name, it) for name, it in self._variables.copy().items()}
        self._versions = {name: self._versions[name] for name in found}
        return found

    def _version_of(self, name: str, value: object) -> int:
        known = self._versions.get(name)
        if known is None or known.address != id(value):
            kept = value if isinstance(value, DEFINITIONS) or is_small_atom(value) else None
            known = self._versions[name] = Version(next(self._numbers), id(value), kept)
        return known.number

    def _watch_starts(self, module: Any) -> None:
        start = module.BaseProcess.start

        @functools.wraps(start)
        def start_worker(process: Any) -> None:
            if _is_ours(process) and os.getpid() == self._pid:
                method = getattr(process, "_start_method", None)
                self._note_start(method or sys.modules["multiprocessing"].get_start_method())
            start(process)

        module.BaseProcess.start = start_worker

    def _note_start(self, method: str) -> None:
        self._sent = {}  # A new pool sees the variables as they are now.
        now = self._note_versions() if method == "fork" else {}
        AT_FORK.clear()
        AT_FORK.update(now)
        if self._inherited is not None and _has_workers():
            now = dict(now.items() & self._inherited.items())
        self._inherited = now

    def _watch_pickles(self, module: Any) -> None:
        def reducer_override(_: object, value: Any) -> Any:
            is_ours = callable(value) and self._inherited is not None and os.getpid() == self._pid
            return self._reduce(value) if is_ours else NotImplemented

        module.ForkingPickler.reducer_override = reducer_override

    def _reduce(self, value: Any) -> Any:
        name = name_of(value, self._variables)
        is_unnamed = name is None and is_from_cell(value, self._variables)
        if not is_unnamed and (name is None or self._is_in(self._inherited, name)):
            return NotImplemented
        with self._lock:
            data, needs = None, {name or ""}
            if is_unnamed:
                pickler = WorkerPickler(buffer := io.BytesIO(), value, self._variables)
                pickler.dump(value)
                data, needs = buffer.getvalue(), pickler.needs
            files = dict(self._files_for(needs))
            if name is not None and name not in files:
                if self._is_in(AT_FORK, name):
                    return NotImplemented
                raise pickle.PicklingError(f"{name} cannot be sent to a worker process")
            return eval, (RECEIVE, {"folder": self._own_folder(), "given": (files, name, data)})

    def _is_in(self, versions: dict[str, int] | None, name: str) -> bool:
        return (versions or {}).get(name) == self._version_of(name, self._variables[name])

    def _files_for(self, names: set[str]) -> Iterator[tuple[str, tuple[str, int]]]:
        pending = sorted(names)
        for name in pending:
            if name in self._variables and not self._is_in(self._inherited, name):
                sent = self._write(name)
                pending += sorted(sent.needs.difference(pending))
                if sent.file:
                    yield name, (sent.file, self._version_of(name, sent.value))

    def _write(self, name: str) -> Sent:
        """A file is named by its content, so that a worker loads only what has changed."""
        value, written, folder = self._variables[name], self._sent, self._own_folder()
        if name in written and written[name].value is value and written[name].is_final:
            return written[name]
        draft = os.path.join(folder, "draft")
        try:
            with open(draft, "wb") as file:
                pickler = WorkerPickler(hashing := Hashing(file), value, self._variables)
                pickler.dump(value)
            path = os.path.join(folder, hashing.digest.hexdigest())
            os.remove(draft) if os.path.exists(path) else os.rename(draft, path)
            is_fixed = isinstance(value, DEFINITIONS) or is_small_atom(value)
            is_final = is_fixed or os.path.getsize(path) > SMALL_BYTES
            written[name] = Sent(value, path, pickler.needs, is_final)
        except Exception as error:
            # An initializer may give the worker its own. Otherwise its use there is a NameError.
            if not self._is_in(AT_FORK, name):
                note = f"[{name} is not sent to worker processes: {reason_of(error)}]"
                print(note, file=sys.stderr)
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
