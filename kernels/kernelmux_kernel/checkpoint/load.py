"""Reads a checkpoint's variables back, and checks each against its outline."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from json import dumps  # By name, since a cell may patch the module.
from typing import Any

from ..protocol import Missing
from . import rebuild, reopen, trial
from .chunks import Entry, Manifest, Store, allocate
from .context import Refused, reason_of
from .outline import difference
from .snapshot import Snapshot

TRIAL_BYTES = 500_000_000


class CrashGuard:
    """Notes what is being loaded, so that what kills the kernel is left out the next time."""

    def __init__(self, store: Store, after_death: bool, was_killed: bool) -> None:
        loading, fatal = store.note("loading"), store.note("fatal")
        if after_death and (last := _read(loading).strip()):
            # A kill may be for this variable's memory, or have nothing to do with it.
            suspects = store.note("suspects")
            is_proven = not was_killed or last in _read(suspects).splitlines()
            with open(fatal if is_proven else suspects, "a") as file:
                file.write(f"{last}\n")
        self._fatal = set(_read(fatal).splitlines())
        self._file: int | None = None
        with contextlib.suppress(OSError):
            self._file = os.open(loading, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)

    @contextlib.contextmanager
    def watch(self, name: str, entry: Entry) -> Iterator[None]:
        text = dumps([name, entry["stream"]])
        mark = hashlib.sha256(text.encode()).hexdigest()
        if not self._fatal.isdisjoint((mark, text)):  # Release 0.1 wrote the text itself.
            raise Refused("loading it killed the kernel")
        self._write(mark)
        try:
            yield
        finally:
            self._write(" " * len(mark))

    def _write(self, mark: str) -> None:
        """In place, since truncating a file takes a thousand times as long."""
        if self._file is not None:
            with contextlib.suppress(OSError):
                os.lseek(self._file, 0, os.SEEK_SET)
                os.write(self._file, mark.encode())


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path) as file:
        return file.read()
    return ""


class Waiting(Refused):
    """It refers to a variable that is not loaded."""


class Load:
    def __init__(self, store: Store, shell: Any, is_trial: bool = False) -> None:
        """A trial has zeros for large buffers, and neither checks nor attaches anything."""
        self.failed: dict[str, str] = {}
        self.values: dict[str, object] = {}
        self.notes: dict[str, list[str]] = {}
        self._store = store
        self._shell = shell
        self._is_trial = is_trial
        self._parts: dict[str, list[object]] = {}

    def each(
        self, entries: list[Entry], load: Callable[[Entry], None], failures: tuple[Any, ...]
    ) -> None:
        early = []
        for entry in entries:
            try:
                load(entry)
                for name in entry["names"]:
                    self.failed.pop(name, None)
            except failures as error:
                self.failed.update(dict.fromkeys(entry["names"], reason_of(error)))
                if isinstance(error, (NameError, Waiting)):
                    early.append(entry)
        # Their loading used a variable that came later.
        if 0 < len(early) < len(entries):
            self.each(early, load, failures)

    def variable(self, entry: Entry) -> None:
        name = entry["names"][0]
        reopen.notes.clear()
        try:
            reader = self._unpickler(entry)
            value = self._checked(name, reader, entry)
            if entry["lent"]:
                self._parts[name] = reader.load()
        except Waiting:
            if "alone" not in entry:
                raise
            value = self.value_of(entry["alone"])
        self.values[name] = value
        if reopen.notes:
            self.notes[name] = list(reopen.notes)

    def value_of(self, entry: Entry) -> Any:
        return self._checked("", self._unpickler(entry), entry)

    def _checked(self, name: str, reader: pickle.Unpickler, entry: Entry) -> object:
        value = reader.load()
        outline, registrations = reader.load() if entry.get("trailer") else (None, [])
        if self._is_trial:
            return value
        if outline and (path := difference(outline, value, False)) is not None:
            raise Refused(f"it came back changed{path and f' at {name}{path}'}")
        for each in registrations:
            rebuild.register(*each)
        return value

    def _unpickler(self, entry: Entry) -> pickle.Unpickler:
        blobs = filter(None, [entry["stream"], entry.get("lent")])
        buffers = (
            allocate(it["size"]) if self._is_trial else self._store.buffer(it)
            for it in entry["buffers"]
        )
        return _Unpickler(self._resolve, self._store.stream(*blobs), buffers)

    def _resolve(self, kind: str, *details: Any) -> object:
        if kind == "attribute":
            return rebuild.attribute(*details)
        if kind in ("globals", "shell"):
            return self._shell if kind == "shell" else self._shell.user_ns
        name = details[0]
        if name not in (self.values if kind == "variable" else self._parts):
            raise Waiting(f"it holds {name}, which did not load")
        return self.values[name] if kind == "variable" else self._parts[name][details[1]]


def try_loading(
    store: Store, manifest: Manifest, snapshot: Snapshot, tick: Callable[[str], None]
) -> dict[str, Missing]:
    """The variables that do not load again. One whose copy could do harm stands for itself."""
    load = Load(store, snapshot.shell, is_trial=True)
    untried: set[str] = set()

    def attempt(entry: Entry) -> None:
        name = entry["names"][0]
        tick(name)
        is_database = not {"sqlite3", "duckdb", "_duckdb"}.isdisjoint(entry.get("packages", ()))
        is_risky = is_database or "fills" in entry or entry["stream"]["size"] > TRIAL_BYTES
        with contextlib.suppress(trial.Untried), trial.without_side_effects():
            if not is_risky and untried.isdisjoint([*entry["needs"], *entry["borrows"]]):
                return load.variable(entry)
        untried.add(name)

    load.each(manifest["variables"], attempt, (Exception, SystemExit))
    trial.keep_if_finalised(load, map(type, load.values.values()))
    return {
        name: {
            "name": name,
            "why": f"it would not load again: {why}",
            "cell": snapshot.origins.get(name),
            "remakeable": True,
        }
        for name, why in load.failed.items()
    }


class _Unpickler(pickle.Unpickler):
    def __init__(self, resolve: Callable[..., object], file: Any, buffers: Any) -> None:
        super().__init__(file, buffers=buffers)
        self._resolve = resolve

    def persistent_load(self, reference: Any) -> object:
        return self._resolve(*reference)
