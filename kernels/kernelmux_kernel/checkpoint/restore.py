"""Puts a checkpoint into the session: its folder, settings, modules' attributes and variables."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import linecache
import os
import re
import sys
from typing import Any

from .. import compat
from ..held import Place
from ..lineage.own_modules import holder_of
from ..settings import States, name_of
from ..settings.table import SETTINGS
from .chunks import Entry, Manifest, Store, has_same_bytes
from .context import reason_of
from .libraries import duckdb
from .load import CrashGuard, Load
from .session import Session
from .snapshot import DEFAULT_CONNECTION, Snapshot

EMPTY: Manifest = {"variables": [], "slots": {}, "unsaved": {}, "origins": {}, "settings": {}}
# The folders of an interpreter, for a checkpoint that does not say which were its env's.
OF_AN_ENV = re.compile(r"-packages$|[/\\](python[\d.]+t?(\.zip)?|lib-dynload|Lib|DLLs)$")


def _path_here(manifest: Manifest, ours: list[str]) -> list[str]:
    """In another env, only what cells added to `sys.path` holds."""
    path: list[str] = manifest["path"]
    theirs = manifest.get("env_path") or [each for each in path if OF_AN_ENV.search(each)]
    if set(filter(OF_AN_ENV.search, theirs)) == set(filter(OF_AN_ENV.search, ours)):
        return path
    first = next((place for place, each in enumerate(path) if each in theirs), 0)
    is_added = [each not in (*theirs, *ours) and not each.endswith("-packages") for each in path]
    before, after = (
        list(itertools.compress(path[part], is_added[part]))
        for part in (slice(first), slice(first, None))
    )
    return [*before, *ours, *after]


class Restore:
    def __init__(
        self,
        session: Session,
        store: Store,
        manifest: Manifest,
        before: Snapshot,
        guard: CrashGuard,
    ) -> None:
        self.load = Load(store, session.shell)
        self.failed_settings: dict[str, str] = {}
        """By the names that replies have for them."""
        self._session = session
        self._manifest = manifest
        self._before = before
        self._guard = guard
        recorder = session.shell.recorder
        self._own_modules = recorder.own_modules if recorder else None

    def run(self, unchanged: set[str], present: Manifest | None, may_skip: bool) -> None:
        """An interrupt costs only the variable that is loading if `may_skip`.

        Any other failure of the whole leaves the session as it was.
        """
        values, settings = self._session.namespace.values, self._session.settings
        before, path, folder = dict(values), list(sys.path), None
        old_settings = settings.read()[0]
        with contextlib.suppress(OSError):
            folder = os.getcwd()
        failures = (Exception, SystemExit, *([KeyboardInterrupt] if may_skip else []))
        try:
            self._enter_folder()
            # Settings come first, since they decide how values load. Some hold variables, though.
            wanted = self._manifest["settings"]
            late = {key for key, entry in wanted.items() if entry["needs"]}
            states = self._read_settings(wanted.keys() - late, old_settings, present, unchanged)
            settings.write(
                states, but=[*late, *(key for key in SETTINGS if SETTINGS[key].is_random)]
            )
            self._open_modules()
            self.load.each(
                self._manifest["variables"], lambda it: self._variable(it, unchanged), failures
            )
            states.update(self._read_settings(late, old_settings, present, unchanged))
        except BaseException:
            for name in set(values) - set(before):
                del values[name]
            values.update(before)
            for name, place in self._before.slots.items():
                self._put(place, self._before.variables[name])
            settings.write(old_settings)
            sys.path[:] = path
            with contextlib.suppress(OSError, TypeError):
                os.chdir(folder)  # type: ignore[arg-type]
            raise
        # Again, since an import can change them. One that was not saved stays as it is.
        unknown = [
            key
            for key in SETTINGS
            if name_of(key) in {*self._manifest["unsaved"], *self.failed_settings}
        ]
        self.failed_settings.update(
            {name_of(key): why for key, why in settings.write(states, unknown).items()}
        )
        if self._own_modules:
            self._own_modules.note_imports()

    def revert_slots(self, names: set[str]) -> list[str]:
        """To what an import gives. Returns those that cannot be."""
        failed = []
        for name in names:
            place = self._before.slots[name]
            if place == DEFAULT_CONNECTION:
                self._put(place, sys.modules["duckdb"].connect())
            elif not (self._own_modules and self._own_modules.revert(place)):
                failed.append(name)
        return sorted(failed)

    def put_results(self) -> list[int]:
        """Gives `Out` its values again. Returns the cells whose results are gone."""
        cells, saved = (
            self._manifest.get("results", {}).get(key, ()) for key in ("cells", "saved")
        )
        results = {}
        for cell in saved:
            with (
                contextlib.suppress(Exception, SystemExit),
                self._guard.watch(f"Out[{cell}]", saved[cell]),
            ):
                results[int(cell)] = self.load.value_of(saved[cell])
        compat.set_results(self._session.shell, results, cells)
        return sorted(set(cells) - results.keys())

    def _variable(self, entry: Entry, unchanged: set[str]) -> None:
        name, before = entry["names"][0], self._before.variables
        if name in unchanged and name in before:
            self.load.values[name] = before[name]
        elif name not in unchanged:
            with self._guard.watch(name, entry):
                self.load.variable(entry)
        # At once, since a later variable's `__setstate__` may use it.
        for each in entry["names"] if name in self.load.values else ():
            if each in self._manifest["slots"]:
                self._put(Place(*self._manifest["slots"][each]), self.load.values[name])
            else:
                self._session.namespace.values[each] = self.load.values[name]

    def _put(self, place: Place, value: object) -> None:
        if place == DEFAULT_CONNECTION:
            duckdb.set_default_connection(value)
        else:
            setattr(*holder_of(place), value)

    def _open_modules(self) -> None:
        """Lineage must see the user's modules as their imports leave them."""
        filled = [entry["fills"] for entry in self._manifest["variables"] if "fills" in entry]
        for home, _ in (*self._manifest["slots"].values(), *filled):
            with (
                contextlib.suppress(Exception, SystemExit),
                self._guard.watch(home, {"stream": ""}),
            ):
                importlib.import_module(home)
        if self._own_modules:
            self._own_modules.note_imports()

    def _enter_folder(self) -> None:
        """First, since imports depend on both."""
        manifest = self._manifest
        if "path" not in manifest:
            return
        sys.path[:] = _path_here(manifest, self._session.env_path)
        importlib.invalidate_caches()
        try:
            os.chdir(manifest["cwd"])
        except (OSError, TypeError):
            self.load.failed["the working directory"] = "it is gone"
        for file, lines in self.load.value_of(manifest["sources"]).items():
            linecache.cache.setdefault(file, (sum(map(len, lines)), None, lines, file))
            self._session.source_files.add(file)

    def _read_settings(
        self, keys: Any, now: States, present: Manifest | None, unchanged: set[str]
    ) -> States:
        states = {}
        for key in keys:
            entry = self._manifest["settings"][key]
            is_same = has_same_bytes(entry, (present or EMPTY)["settings"].get(key))
            if is_same and key in now and unchanged.issuperset(entry["needs"]):
                states[key] = now[key]
                continue
            try:
                with self._guard.watch(name_of(key), entry):
                    states[key] = self.load.value_of(entry)
            except Exception as error:
                self.failed_settings[name_of(key)] = reason_of(error)
        return states
