"""What saves and loads both know: the kernel's state, and the checkpoint that it is based on."""

from __future__ import annotations

import asyncio
import sys
from typing import Any

from .. import compat
from ..background import Activity
from ..held import HeldObjects
from ..lineage.touched import Touched
from ..namespace import Namespace
from ..protocol import Missing
from ..settings import Settings
from ..settings.environment import Environment
from .chunks import Store
from .reuse import Records
from .snapshot import Snapshot

MAX_NAMED = 5000


class Session:
    def __init__(self, shell: Any, namespace: Namespace, held: HeldObjects) -> None:
        self.shell = shell
        self.namespace = namespace
        self.activity = Activity()
        self.settings = Settings()
        self.records: Records = {}
        self.base_cell = 0
        """The last cell before the checkpoint that the records are of."""
        self.exact: str | None = None
        """The checkpoint that no cell has run since."""
        self.source_files: set[str] = set()
        """The cells that loaded functions came from."""
        self.unsaved: dict[str, Missing] = {}
        self._held = held
        self._first_seen: dict[str, Any] = {}
        self._own_path: list[str] | None = None
        self._environment = Environment(lambda: namespace.cell)
        self._store: tuple[str, Store] | None = None

    def note_main_thread(self) -> None:
        """Called there before each cell and each load."""
        self.activity.loop = asyncio.get_running_loop()
        self._own_path = self._own_path or list(sys.path)

    @property
    def env_path(self) -> list[str]:
        """`sys.path` before any cell."""
        return self._own_path or list(sys.path)

    def store(self, folder: str) -> Store:
        if not self._store or self._store[0] != folder:
            self._store = (folder, Store(folder))
        return self._store[1]

    def snapshot(self) -> Snapshot:
        return Snapshot(self.shell, self.namespace, self._held, self.activity, self._first_seen)

    @property
    def touched(self) -> Touched:
        """With no lineage, that is everything."""
        touched: Touched = self.shell.recorder.touched if self.shell.recorder else Touched()
        touched.everything |= not self.shell.recorder
        return touched

    def take_touched(self) -> Touched:
        touched = self.touched
        if self.shell.recorder:
            self.shell.recorder.touched = Touched()
        return touched

    def put_back(self, touched: Touched) -> None:
        """After a save that did not end."""
        self.touched.include(touched)

    def outside_variables(self) -> dict[str, Missing]:
        """What cells have changed that no checkpoint can hold, and no restore take back."""
        recorder = self.shell.recorder
        changes = recorder.modules.in_force() if recorder else {}
        found = [
            (name, [cell], "environment variables are never saved")
            for name, cell in self._environment.changed().items()
        ]
        found += [(name, cells, "a change inside a module") for name, cells in changes.items()]
        return {
            name: {"name": name, "why": why, "cell": cells[-1], "cells": cells, "remakeable": True}
            for name, cells, why in found
        }

    def own_stamps(self) -> dict[str, Any] | None:
        """Those of the user's modules. None if what happens inside modules is not followed."""
        return self.shell.recorder.own_modules.stamps() if self.shell.recorder else None

    def edited_modules(self) -> dict[str, Missing]:
        """A new kernel would import other code than this one runs, unless this one reloads it."""
        recorder = self.shell.recorder
        is_reloading = getattr(compat.reloader_of(self.shell), "enabled", False)
        names = (
            [f"the loaded code of {it}" for it in recorder.own_modules.edited()]
            if recorder and not is_reloading
            else []
        )
        return {
            name: {"name": name, "why": "its file has changed", "remakeable": True}
            for name in names
        }

    def note_unsaved(self, unsaved: dict[str, Missing]) -> list[Missing]:
        """An open connection or file cannot be made again as it was."""
        known = self.shell.recorder.variables.known if self.shell.recorder else {}
        for name, missing in unsaved.items():
            if (found := known.get(name)) and (found.is_connection or found.open_files):
                missing["remakeable"] = False
        self.unsaved = unsaved
        return named(unsaved)


def named(gaps: dict[str, Missing]) -> list[Missing]:
    return [{**it, "name": name[:200]} for name, it in list(gaps.items())[:MAX_NAMED]]
