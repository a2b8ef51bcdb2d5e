"""Reads a checkpoint's variables back."""

from __future__ import annotations

import contextlib
import importlib
import json
import linecache
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import rebuild
from .chunks import Manifest, Store, allocate
from .reducers import Refused
from .save import reason_of
from .settings import SETTINGS

Entry = dict[str, Any]

EMPTY: Manifest = {"variables": [], "unsaved": {}, "origins": {}, "settings": {}}
TRIAL_BYTES = 500_000_000


class CrashGuard:
    """Notes what is being loaded, so that what kills the kernel is left out the next time."""

    def __init__(self, store: Store, after_death: bool, was_killed: bool) -> None:
        self._loading, fatal = store.note("loading"), store.note("fatal")
        if after_death and (last := _read(self._loading)):
            # A kill may be for this variable's memory, or have nothing to do with it.
            suspects = store.note("suspects")
            is_proven = not was_killed or last in _read(suspects).splitlines()
            with open(fatal if is_proven else suspects, "a") as file:
                file.write(f"{last}\n")
            self._write("")
        self._fatal = set(_read(fatal).splitlines())

    @contextlib.contextmanager
    def watch(self, name: str, entry: Entry) -> Iterator[None]:
        mark = json.dumps([name, entry["stream"]])
        if mark in self._fatal:
            raise Refused("loading it killed the kernel")
        self._write(mark)
        try:
            yield
        finally:
            self._write("")

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError), open(self._loading, "w") as file:
            file.write(text)


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path) as file:
        return file.read()
    return ""


class Load:
    def __init__(self, store: Store, manifest: Manifest, shell: Any) -> None:
        self.failed: dict[str, str] = {}
        self.values: dict[str, object] = {}
        self._store = store
        self._buffer: Callable[[Any], object] = store.buffer
        self._manifest = manifest
        self._shell = shell
        self._parts: dict[str, list[object]] = {}

    def into_session(self, same: Manifest | None, guard: CrashGuard, may_skip: bool) -> None:
        """Sets the variables. `same` is a checkpoint of the present ones, where there is one.

        An interrupt costs only the variable that is loading if `may_skip`. Any other failure of
        the whole leaves the session as it was.
        """
        session = self._shell.user_ns
        before, path, folder = dict(session), list(sys.path), None
        with contextlib.suppress(OSError):
            folder = os.getcwd()
        failures = (Exception, SystemExit, *([KeyboardInterrupt] if may_skip else []))
        unchanged = self._unchanged(same)

        def load(entry: Entry) -> None:
            name = entry["names"][0]
            if name in unchanged and name in before:
                self.values[name] = before[name]
            else:
                with guard.watch(name, entry):
                    self._variable(entry)
            # At once, since a later variable's `__setstate__` may use it.
            session.update(dict.fromkeys(entry["names"], self.values[name]))

        try:
            self._enter_folder()
            self._each(self._manifest["variables"], load, failures)
            settings = self._read_settings(guard)
        except BaseException:
            for name in set(session) - set(before):
                del session[name]
            session.update(before)
            sys.path[:] = path
            with contextlib.suppress(OSError, TypeError):
                os.chdir(folder)  # type: ignore[arg-type]
            raise
        for name, state in settings.items():
            with contextlib.suppress(Exception):
                SETTINGS[name].write(importlib.import_module(name), state)

    def try_out(self, tick: Callable[[str], None]) -> None:
        """Loads the variables with zeros for their large buffers, and sets none."""
        self._buffer = lambda blob: allocate(blob["size"])
        untried: set[str] = set()

        def load(entry: Entry) -> None:
            name = entry["names"][0]
            tick(name)
            needs = entry.get("alone", entry)["needs"]
            if entry["stream"]["size"] > TRIAL_BYTES or untried & set(needs):
                untried.add(name)
            else:
                self._variable(entry)

        self._each(self._manifest["variables"], load, (Exception, SystemExit))

    def _each(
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
            self._each(early, load, failures)

    def _unchanged(self, same: Manifest | None) -> set[str]:
        """These need no loading, so undoing a typo beside a huge frame takes no time or memory."""
        present = {entry["names"][0]: entry for entry in (same or EMPTY)["variables"]}
        found: set[str] = set()
        for entry in self._manifest["variables"]:
            name = entry["names"][0]
            whole = not entry["lent"] and "alone" not in entry and found.issuperset(entry["needs"])
            if whole and present.get(name) == entry:
                found.add(name)
        return found

    def _variable(self, entry: Entry) -> None:
        name = entry["names"][0]
        try:
            reader = self._unpickler(entry)
            value = reader.load()
            if entry["lent"]:
                self._parts[name] = reader.load()
        except Waiting:
            if "alone" not in entry:
                raise
            value = self._unpickler(entry["alone"]).load()
        self.values[name] = value

    def _unpickler(self, entry: Entry) -> pickle.Unpickler:
        blobs = filter(None, [entry["stream"], entry.get("lent")])
        buffers = map(self._buffer, entry["buffers"])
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

    def _enter_folder(self) -> None:
        """First, since imports depend on both."""
        manifest = self._manifest
        if "path" not in manifest:
            return
        sys.path[:] = manifest["path"]
        importlib.invalidate_caches()
        try:
            os.chdir(manifest["cwd"])
        except (OSError, TypeError):
            self.failed["the working directory"] = "it is gone"
        for file, lines in self._unpickler(manifest["sources"]).load().items():
            linecache.cache.setdefault(file, (sum(map(len, lines)), None, lines, file))

    def _read_settings(self, guard: CrashGuard) -> dict[str, object]:
        states = {}
        for name, entry in self._manifest["settings"].items():
            with contextlib.suppress(Exception), guard.watch(f"settings of {name}", entry):
                importlib.import_module(name)
                states[name] = self._unpickler(entry).load()
        return states


class Waiting(Refused):
    """It refers to a variable that is not loaded."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, resolve: Callable[..., object], file: Any, buffers: Any) -> None:
        super().__init__(file, buffers=buffers)
        self._resolve = resolve

    def persistent_load(self, reference: Any) -> object:
        return self._resolve(*reference)
