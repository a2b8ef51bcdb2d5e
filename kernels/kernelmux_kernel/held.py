"""The objects that modules hold under a name, such as sentinels and a library's one registry."""

from __future__ import annotations

import dis
import functools
import sys
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from .kinds import DEFINITIONS, KERNEL_PACKAGES, by_class, is_unchanging, package_of

NOT_HOLDERS = ("__main__", "__mp_main__", "builtins", *KERNEL_PACKAGES)


class Place(NamedTuple):
    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"

    @property
    def is_private(self) -> bool:
        return "._" in f".{self}"


class HeldObjects:
    """It reads each module once, and keeps no object alive."""

    def __init__(self) -> None:
        self.places: dict[int, Place] = {}
        """By id. One may be out of date, which `find` checks."""
        self._read: set[str] = set()
        self._assigned: set[Place] = set()

    def refresh(self) -> None:
        for name in [name for name in list(sys.modules) if name not in self._read]:
            self.add(name)

    def add(self, home: str) -> None:
        module = sys.modules.get(home)
        if home in self._read or not issubclass(type(module), types.ModuleType):
            return
        self._read.add(home)
        names = dict(object.__getattribute__(module, "__dict__"))
        if package_of(home) in NOT_HOLDERS or not names.get("__spec__"):
            return
        for name, value in names.items():
            if _can_change(type(value)) and not str(name).startswith(("__", "last_")):
                place, first = Place(home, name), self.find(value)
                is_better = first and first.is_private and not place.is_private
                if not first or (is_better and package_of(first.module) == package_of(home)):
                    self.places[id(value)] = place

    def note_assigned(self, place: Place) -> None:
        """A cell put the object there, so an import would not."""
        self._assigned.add(place)

    def find(self, value: object) -> Place | None:
        place = self.places.get(id(value))
        module = place and sys.modules.get(place.module)
        return place if place and module and vars(module).get(place.name) is value else None

    def find_imported(self, value: object) -> Place | None:
        """Where the next import of its module will have an object that stands for this one."""
        place = self.find(value)
        return None if not place or place in self._assigned or _is_rebound(place) else place


@by_class
def _can_change(kind: type) -> bool:
    return not issubclass(kind, DEFINITIONS) and not is_unchanging(kind)


@functools.cache
def _is_rebound(place: Place) -> bool:
    return any(
        each.opname == "STORE_GLOBAL" and each.argval == place.name
        for code in code_in(vars(sys.modules[place.module]), place.module)
        if place.name in code.co_names
        for each in dis.get_instructions(code)
    )


def code_in(names: Any, home: str, depth: int = 1) -> Iterator[types.CodeType]:
    """That of the functions and methods which a module or a class has, and which `home` defines."""
    for value in list(names.values()):
        value = value.__func__ if type(value) in (staticmethod, classmethod) else value
        value = value.fget if type(value) is property else value
        if type(value) is types.FunctionType and value.__module__ == home:
            yield value.__code__
        elif depth and issubclass(type(value), type) and vars(value).get("__module__") == home:
            yield from code_in(vars(value), home, depth - 1)
