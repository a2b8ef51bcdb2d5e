"""All that a checkpoint is to hold, as it stands between two cells."""

from __future__ import annotations

import sys
import types
from collections.abc import Mapping
from typing import Any

from ..background import Activity
from ..held import HeldObjects, Place
from ..kinds import (
    ATOMS,
    DEFINITIONS,
    is_small_atom,
    names_of,
    package_of,
    shared_objects,
    submodules_of,
)
from ..lineage.libraries import copies_on_write
from ..namespace import Namespace, address
from ..protocol import Missing
from ..settings import Failures, States, name_of
from ..settings.table import module_of
from . import rebuild
from .context import Call
from .libraries import arrays, duckdb, frames
from .memory import Span, span_of

Identity = list[Any]
"""An object's address, and the cell that bound it."""

DEFAULT_CONNECTION = Place("duckdb", "")
DATA = {
    "numpy.ndarray",
    "pandas.NDFrame",
    "polars.DataFrame",
    "pyarrow.Table",
    "torch.Tensor",
    "sqlite3.Connection",
    "duckdb.DuckDBPyConnection",
    "_duckdb.DuckDBPyConnection",
}
MAX_FILLED_ITEMS = 5000


class Snapshot:
    """A *slot* is saved as a variable is, though a module holds it."""

    def __init__(
        self,
        shell: Any,
        namespace: Namespace,
        held: HeldObjects,
        activity: Activity,
        first_seen: dict[str, Identity],
    ) -> None:
        self._first_seen = first_seen
        recorder = shell.recorder
        self.shell = shell
        self.session_globals = namespace.values
        self.variables: dict[str, Any] = namespace.variables()
        self.origins = {name: namespace.origin(name) for name in self.variables}
        self.passwords = {id(each) for each in namespace.passwords if len(each) > 1}
        self.settings: States = {}
        self.left_out: dict[str, Missing] = {}
        self.slots: dict[str, Place] = {}
        self.own_modules: Mapping[str, Any] = recorder.own_modules.originals if recorder else {}
        self.activity = activity
        self.is_restless = activity.threads() or activity.tasks()
        self._held = held
        self.held_places = held.places
        self.fixed = shared_objects()
        self.fixed.update({id(namespace.values): ("globals",), id(shell): ("shell",)})
        self._unheld: set[int] = set()
        self.filled: dict[int, Place] = {}
        """Modules' own objects, which a load fills and does not replace."""
        if recorder:
            self._add_slots(recorder.own_modules)
        if (connection := duckdb.default_connection()) is not None:
            self.variables[duckdb.DEFAULT], self.slots[duckdb.DEFAULT] = (
                connection,
                DEFAULT_CONNECTION,
            )
        objects = [it for it in self.variables.values() if type(it) not in ATOMS]
        if any(not issubclass(type(each), types.ModuleType) for each in objects):
            held.refresh()
        for value in objects:
            if id(value) in held.places and id(value) not in self.fixed:
                self._note_if_filled(value)

    def add_settings(self, states: States, failures: Failures) -> None:
        self.settings = states
        for key, why in failures.items():
            self.leave_out(name_of(key), why, module_of(key))

    def leave_out(self, name: str, why: str, home: str) -> None:
        """Something that the module `home` holds."""
        self.left_out[name] = {
            "name": name,
            "why": why,
            "cell": self._cell_behind(name, home),
            "remakeable": True,
        }

    def _cell_behind(self, name: str, home: str, value: object = None) -> int | None:
        """The last cell that had used the package when this was first seen."""
        last_use = self.shell.recorder.last_use if self.shell.recorder else {}
        seen = self._first_seen.get(name)
        if not seen or seen[0] != address(value):
            seen = self._first_seen[name] = [address(value), last_use.get(package_of(home))]
        cell: int | None = seen[1]
        return cell

    def identity(self, name: str) -> Identity:
        return [address(self.variables.get(name)), self.origins.get(name)]

    def groups(self) -> list[list[str]]:
        """The names of each object, in the order to save them.

        Modules and definitions lead, as others' loading needs them. Arrays, frames and databases
        come before containers, which then refer to them by name.
        """
        groups: dict[int, list[str]] = {}
        for name, value in self.variables.items():
            if name not in self.left_out:
                # Equal numbers and texts may or may not be one object, which means nothing.
                is_small = is_small_atom(value)
                groups.setdefault(-len(groups) if is_small else id(value), []).append(name)
        ranks: dict[type, int] = {}

        def rank(names: list[str]) -> int:
            value = self.variables[names[0]]
            kind = type(value)
            if kind not in ranks:
                ranks[kind] = _rank_of(kind)
            if id(value) in self.filled:
                return 1
            is_view = ranks[kind] == 3 and arrays.has_plain_memory(value) and not _is_whole(value)
            return ranks[kind] + is_view

        return sorted(groups.values(), key=rank)

    def spans(self) -> dict[str, list[Span]]:
        """The memory of the variables that are arrays or frames, each under its first name."""
        found: dict[str, list[Span]] = {}
        frame = getattr(sys.modules.get("pandas.core.generic"), "NDFrame", None)
        frame = frame if frame and not copies_on_write() else ()
        seen: set[int] = set()
        for name, value in self.variables.items() if "numpy" in sys.modules else ():
            inner = frames.arrays_in(value._mgr) if issubclass(type(value), frame) else [value]
            for each in inner:
                if arrays.has_plain_memory(each) and id(each) not in seen:
                    seen.add(id(each))
                    found.setdefault(name, []).append(span_of(each))
        return found

    def roots(self) -> dict[Span, str]:
        """The variables whose arrays others can be views on."""
        whole = {name: it for name, it in self.variables.items() if arrays.has_plain_memory(it)}
        return {span_of(it): name for name, it in reversed(whole.items()) if _is_whole(it)}

    def reference_to(self, value: object) -> tuple[str, ...] | None:
        """For an object that is never saved, since the next kernel has its own."""
        if id(value) in self.fixed:
            return self.fixed[id(value)]
        is_saved = id(value) in self._unheld or id(value) in self.filled
        place = None if is_saved else self._held.find_imported(value)
        return ("attribute", *place) if place else None

    def is_fixed(self, value: object) -> bool:
        return self.reference_to(value) is not None

    def stand_in_for(self, value: Any) -> Call | None:
        """After `from config import SETTINGS`, the session and the module share one object."""
        if place := self.filled.get(id(value)):
            kind = type(value)
            contents = kind(value) if kind in (dict, list, set) else dict(vars(value))
            return Call(rebuild.modules_own, *place, kind, contents)
        return _with_submodules(value)

    def _add_slots(self, own_modules: Any) -> None:
        for place, value in own_modules.changed().items():
            name = str(place)
            if own_modules.is_deleted(value):
                self.leave_out(name, "it was deleted", place.module)
                continue
            if type(value) is types.FunctionType and own_modules.is_original(place, value):
                self.leave_out(name, "what the function holds has changed", place.module)
                continue
            self.variables[name], self.slots[name] = value, place
            self.origins[name] = self._cell_behind(name, place.module, value)
            self._unheld.add(id(value))
            if own_modules.is_original(place, value) and "." not in place.name and _can_fill(value):
                self.filled.setdefault(id(value), place)

    def _note_if_filled(self, value: Any) -> None:
        place = None if id(value) in self._unheld else self._held.find_imported(value)
        if place and place.module in self.own_modules:
            is_filled = _can_fill(value) and (type(value).__module__ in ("builtins", place.module))
        else:
            is_filled = type(value) in (dict, list, set) and len(value) < MAX_FILLED_ITEMS
            items = value.values() if type(value) is dict else value
            is_filled = is_filled and ATOMS.issuperset(map(type, items))
        if place and is_filled:
            self.filled[id(value)] = place


def _can_fill(value: object) -> bool:
    kind = type(value)
    is_record = kind.__bases__ == (object,) and kind.__dictoffset__ != 0
    return kind in (dict, list, set) or (is_record and kind.__module__ != "builtins")


def _is_whole(array: Any) -> bool:
    """It is contiguous, and no part of a larger array."""
    base = array.base
    is_part = type(base) is type(array) and base.nbytes > array.nbytes
    return bool(array.flags.forc and array.flags.writeable) and not is_part


def _rank_of(kind: type) -> int:
    if kind in ATOMS or issubclass(kind, types.ModuleType):
        return 0
    if issubclass(kind, DEFINITIONS) or kind in arrays.BUFFERS:
        return 2
    return 5 if DATA.isdisjoint(names_of(kind)) else 3 if kind.__name__ == "ndarray" else 4


def _with_submodules(value: Any) -> Call | None:
    """`import scipy.stats` leaves only the name `scipy`."""
    if not issubclass(type(value), types.ModuleType) or value.__spec__ is None:
        return None
    name = value.__name__
    if sys.modules.get(name) is not value:
        return None
    return Call(rebuild.module, name, submodules_of(name))
