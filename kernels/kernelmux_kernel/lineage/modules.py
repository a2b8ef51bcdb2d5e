"""The changes that cells have made inside modules, which no checkpoint holds."""

from __future__ import annotations

import types
from typing import Any

from ..held import HeldObjects, Place
from .module_watch import Change, ModuleWatch
from .own_modules import OwnModules


class ModuleChanges:
    def __init__(self, variables: dict[str, Any], held: HeldObjects, own: OwnModules) -> None:
        self._variables = variables
        self._held = held
        self._own = own
        self._made: dict[str, tuple[Change, list[int]]] = {}

    def in_force(self) -> dict[str, list[int]]:
        """By the dotted name of what was changed: the cells that did it."""
        return {name: cells for name, (it, cells) in list(self._made.items()) if it.is_in_force}

    def watch(self) -> ModuleWatch:
        return ModuleWatch(self._variables, self._held, self._own.originals)

    def add(self, changes: dict[str, Change], cell: int) -> dict[str, Change]:
        """Returns those that did not just take an earlier change back."""
        for name, change in changes.items():
            first, cells = self._made.get(name, (change, []))
            self._made[name] = (first, [*cells, cell])
            if not first.is_in_force:
                del self._made[name]
            if change.key and issubclass(type(change.owner), types.ModuleType):
                self._held.note_assigned(Place(change.owner.__name__, change.key))
        return {name: change for name, change in changes.items() if name in self._made}
