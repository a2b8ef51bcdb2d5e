"""Pickles one variable at a time, so that one failure spares the rest. Shared objects stay shared.

An object belongs to the first variable that has it. A later one refers to it: by that variable's
name if it is the whole value, and otherwise by its place in a list that ends the owner's pickle.
"""

from __future__ import annotations

import enum
import pickle
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from ..kinds import (
    attributes_of,
    is_importable,
    is_unchanging,
    is_users_class,
    names_of,
    package_of,
    pickled_as,
)
from ..namespace import address
from . import libraries, rebuild, reducers
from .chunks import Blob, Sink
from .context import Reduction, Refused, StandIn, T, UnsafeInFork
from .definitions import reduce_class, reduce_function, reduce_member
from .memory import Group, Groups, Span, bytes_at
from .outline import is_familiar
from .registries import Registration, Registries
from .snapshot import Snapshot
from .trial import shape_of

OUT_OF_BAND_BYTES = 64 << 10
# Of a class that pickles itself, so many objects in a variable are looked at for a new shape.
MAX_SHAPED = 5000

PLAIN, TRACKED, DEFINITION, TEXT, STAND_IN, UNLENT, FLOAT = range(7)


def _nan_reference(value: float) -> object:
    """A NaN equals nothing, so `np.nan in items` and a lookup by it go by its identity."""
    homes = (
        home for home in ("numpy", "math") if getattr(sys.modules.get(home), "nan", 0) is value
    )
    return next((("attribute", home, "nan") for home in homes), None)


class Owner:
    """A variable that is saved, whose objects later ones can refer to."""

    def __init__(self, name: str, value: object) -> None:
        self.name = name
        self.value = value
        self.lent: dict[int, tuple[int, object]] = {}
        """By an object's id or a stand-in's key: its place in the list, and itself."""


class Kind(NamedTuple):
    reducer: reducers.Reducer | None
    library_reducer: libraries.Reducer | None
    needs_trial: bool
    registries: Registries | None


class Sharing:
    """What the pickles of one checkpoint have in common."""

    def __init__(self, snapshot: Snapshot, forked: bool, check: Callable[[], object]) -> None:
        self.snapshot = snapshot
        self.forked = forked
        self.check = check
        self.groups = Groups((), (), {})
        self.owners: dict[int, Owner] = {}
        self.stand_ins: dict[int, Any] = {}
        self.treatments: dict[type, int] = {}
        self.kinds: dict[type, Kind] = {}
        self._importable: dict[int, tuple[bool, object]] = {}

    def treatment(self, kind: type) -> int:
        if self.forked and not libraries.FORK_UNSAFE.isdisjoint(map(package_of, names_of(kind))):
            raise UnsafeInFork
        if kind is types.FunctionType or issubclass(kind, type):
            found = DEFINITION
        elif kind is str and self.snapshot.passwords:
            found = TEXT
        elif kind is float:
            found = FLOAT
        elif issubclass(kind, StandIn):
            found = STAND_IN
        elif not libraries.NEVER_LENT.isdisjoint(names_of(kind)):
            found = UNLENT
        else:
            found = PLAIN if is_unchanging(kind) else TRACKED
        self.treatments[kind] = found
        return found

    def is_importable(self, definition: object) -> bool:
        """Every instance asks this of its class."""
        key = address(definition)
        if key not in self._importable:
            self._importable[key] = (is_importable(definition), definition)
        return self._importable[key][0]

    def learn(self, kind: type) -> Kind:
        reducer, is_plain = reducers.reducer_for(kind), self.treatments[kind] == PLAIN
        is_known = (
            reducer is not None
            or is_familiar(kind)
            or issubclass(kind, enum.Enum)
            or package_of(kind.__module__) == "kernelmux_kernel"
            or (is_plain and not is_users_class(kind))
        )
        registries = None if is_known or is_plain else Registries(kind, self.snapshot.own_modules)
        self.kinds[kind] = Kind(
            reducer, libraries.reducer_for(kind), not is_known, registries or None
        )
        return self.kinds[kind]


class Pickler(pickle.Pickler):
    """With `alone`, the pickle neither refers to another variable's objects nor offers its own.

    It is also the `Context` of the libraries' reducers.
    """

    def __init__(
        self, name: str, sharing: Sharing, new_sink: Callable[[], Sink], alone: bool = False
    ) -> None:
        self.value: object = None
        self.forked = sharing.forked
        self.stand_ins = sharing.stand_ins
        self.owner = Owner(name, None)
        self.needs: set[str] = set()
        self.borrows: set[str] = set()
        self.holds: set[str] = set()
        """Those of both that it has more of than memory."""
        self.kinds: dict[type, int] = {}
        """How many objects of each class it has reduced."""
        self.samples: dict[str, object] = {}
        """An unfamiliar object of each shape."""
        self.files: set[str] = set()
        """The source files that its code came from."""
        self.spans: list[Span] = []
        self.groups: set[Group] = set()
        self.left_out: dict[str, str] = {}
        self.notes: dict[str, None] = {}
        self.registrations: list[Registration] = []
        self._sharing = sharing
        self._snapshot = sharing.snapshot
        self._treatments = sharing.treatments
        self._alone = alone
        self._new_sink = new_sink
        self._sink = new_sink()
        self._buffers: list[Blob] = []
        self._met: list[object] = []
        self._met_keys: list[int] = []
        self._apart: dict[int, object] = {}
        self._memories: set[int] = set()
        self._classes: set[type] = set()
        super().__init__(self._sink, 5, buffer_callback=self._keeps_in_band)

    def save(self, value: object, stand_in: object = None) -> None:
        self.value = self.owner.value = value
        self.dump(stand_in or value)

    def finish(self, outline: object = None) -> dict[str, Any]:
        """A second pickle follows the value, if there is something to check or to attach."""
        entry: dict[str, Any] = {"buffers": self._buffers}
        if outline or self.registrations:
            self.dump((outline, self.registrations))
            entry["trailer"] = True
        return {**entry, "stream": self._sink.finish(), "needs": sorted(self.needs)}

    def claim(self) -> None:
        """Once it is saved, later variables may refer to its objects."""
        owners = self._sharing.owners
        owners.update(dict.fromkeys(map(id, self._met), self.owner))
        owners.update(dict.fromkeys(self._met_keys, self.owner))
        if self._treatments.get(type(self.value), TRACKED) in (TRACKED, UNLENT):
            owners.setdefault(id(self.value), self.owner)

    def save_lent(self) -> Blob | None:
        """The pickle's memo has each of these, so this writes only their numbers."""
        if not self.owner.lent:
            return None
        self.dump([part for _, part in self.owner.lent.values()])
        return self._sink.finish()

    def persistent_id(self, value: Any) -> object:
        treatment = self._treatments.get(type(value))
        if treatment == PLAIN:
            return None
        if treatment is None and (treatment := self._sharing.treatment(type(value))) == PLAIN:
            return None
        if treatment == FLOAT:
            return None if value == value else _nan_reference(value)
        if treatment == DEFINITION and self._sharing.is_importable(value):
            return None
        snapshot, key = self._snapshot, value.key if treatment == STAND_IN else id(value)
        if treatment == TEXT:
            if key in snapshot.passwords:
                raise Refused("it holds the answer to a password prompt")
            return None
        if key in self._apart:
            return None
        owner = self._sharing.owners.get(key)
        if owner is None:
            is_known = key in snapshot.fixed or key in snapshot.held_places
            if is_known and (reference := snapshot.reference_to(value)):
                return reference
            if treatment == STAND_IN:
                self._met_keys.append(key)
            elif treatment != UNLENT:
                self._met.append(value)
            return None
        if owner is self.owner or (self._alone and value is not owner.value):
            return None
        if key not in self._memories:
            self.holds.add(owner.name)
        if value is owner.value:
            self.needs.add(owner.name)
            return ("variable", owner.name)
        self.borrows.add(owner.name)
        place, _ = owner.lent.setdefault(key, (len(owner.lent), value))
        return ("part", owner.name, place)

    def reducer_override(self, value: Any) -> Any:
        kind, sharing = type(value), self._sharing
        treatment = self._treatments[kind]
        if treatment == DEFINITION:
            return self._reduce_definition(value)
        if treatment == STAND_IN:
            return value.reduce(self)
        if kind in self._classes and issubclass(kind, enum.Enum):
            return reduce_member(value)
        if treatment == UNLENT or (self._apart and self.is_apart(value)):
            self.keep_apart(attributes_of(value))
        about = sharing.kinds.get(kind) or sharing.learn(kind)
        count = self.kinds[kind] = self.kinds.get(kind, 0) + 1
        if about.needs_trial and (
            count == 1 or (count < MAX_SHAPED and pickled_as(kind) is not object)
        ):
            self.samples.setdefault(shape_of(value), value)
        if about.registries:
            self.registrations += about.registries.holding(value)
        reduction = about.library_reducer and about.library_reducer(value, self)
        return reduction or (about.reducer and about.reducer(value)) or NotImplemented

    def leave_out(self, part: str, why: str) -> None:
        self.left_out[part] = why

    def note(self, text: str) -> None:
        self.notes[text] = None

    def on_main_thread(self, work: Callable[[], T]) -> T:
        if self.forked:
            raise UnsafeInFork
        return self._snapshot.activity.on_main_thread(work, self._sharing.check)

    def keep_apart(self, part: object) -> None:
        self._apart[id(part)] = part

    def is_apart(self, part: object) -> bool:
        return id(part) in self._apart

    def is_variable(self, value: object) -> bool:
        owner = self._sharing.owners.get(id(value))
        return owner is not None and owner.value is value

    def share(self, span: Span, owner: object) -> tuple[Group, object] | None:
        self.spans.append(span)
        group = self._sharing.groups.of(span)
        if group is None:
            return None
        root = self._snapshot.variables.get(group.root or "")
        if root is owner:
            return None
        self.groups.add(group)
        if self.is_variable(root):
            self._memories.add(id(root))
            return group, root
        if self._alone:
            return None

        def reduce(_: object) -> Reduction:
            return rebuild.memory, (bytes_at(group[:2], owner),)

        self._memories.add(group.key)
        return group, self.stand_ins.setdefault(group.key, StandIn(group.key, reduce))

    def _reduce_definition(self, value: Any) -> Any:
        if self._sharing.is_importable(value):
            return NotImplemented
        if type(value) is types.FunctionType:
            self.files.add(value.__code__.co_filename)
            return reduce_function(value, self._snapshot.session_globals)
        self._classes.add(value)
        return reduce_class(value)

    def _keeps_in_band(self, buffer: pickle.PickleBuffer) -> bool:
        """A large buffer gets chunks of its own, which no change before it can shift."""
        if buffer.raw().nbytes < OUT_OF_BAND_BYTES:
            return True
        sink = self._new_sink()
        sink.write(buffer)
        self._buffers.append(sink.finish())
        return False
