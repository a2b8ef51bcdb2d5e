"""Finds where a library keeps its own hold on an object, or keeps what the object stands for."""

from __future__ import annotations

import dis
import re
import sys
import weakref
from typing import Any

from ..held import code_in
from ..kinds import ATOMS, attributes_of, is_library, package_of
from .context import Refused

Registration = tuple[str, str, object, object]
"""The arguments of `rebuild.register`."""

MAPPINGS = (dict, weakref.WeakValueDictionary)
CONTAINERS = (*MAPPINGS, list, set, weakref.WeakSet)
MAX_ITEMS = 20_000
HANDLE = re.compile(r"(^|_)(id|handle|key|token|uuid|ref|slot)$")


class Registries:
    """Those in the modules and classes that define one class."""

    def __init__(self, kind: type, own_modules: Any) -> None:
        self._places: dict[int, list[tuple[str, str, object]]] = {}
        self._tables: dict[str, Any] = {}
        bases = [each for each in kind.__mro__ if is_library(package_of(each.__module__))]
        bases = [each for each in bases if each.__module__ not in own_modules]
        for home in {each.__module__ for each in bases} & sys.modules.keys():
            names = dict(vars(sys.modules[home]))
            self._add(kind, home, "", names)
            classes = [
                each for each in bases if each.__module__ == home and "<" not in each.__qualname__
            ]
            used = {
                name
                for each in classes
                for code in code_in(vars(each), home)
                for name in code.co_names
            }
            for each in classes:
                self._add(kind, home, f"{each.__qualname__}.", vars(each))
                names.update(vars(each))
            for name in used & names.keys():
                if (
                    type(names[name]) is dict
                    and _is_registry(name, names[name])
                    and _is_filled(home, name)
                ):
                    self._tables[f"{home}.{name}"] = names[name]

    def __bool__(self) -> bool:
        return bool(self._places or self._tables)

    def holding(self, value: object) -> list[Registration]:
        """Raises `Refused` if the object is only a key to what its library holds."""
        if found := self._places.get(id(value)):
            return [(*place, value) for place in found]
        for name, key in attributes_of(value).items() if self._tables else ():
            if type(key) is int or (type(key) in ATOMS and HANDLE.search(name)):
                for path in (path for path, table in self._tables.items() if key in table):
                    raise Refused(
                        f"its {name} points into {path}, which a new kernel will not have"
                    )
        return []

    def _add(self, kind: type, home: str, prefix: str, names: Any) -> None:
        for name, held in list(names.items()):
            if type(held) is kind and not prefix:
                self._places.setdefault(id(held), []).append((home, "", name))
            elif _is_registry(name, held):
                is_mapping = isinstance(held, MAPPINGS)
                for key, item in list(held.items() if is_mapping else enumerate(held)):
                    if type(item) is kind:
                        self._places.setdefault(id(item), []).append((home, prefix + name, key))


def _is_registry(name: str, value: Any) -> bool:
    is_container = issubclass(type(value), CONTAINERS) and 0 < len(value) < MAX_ITEMS
    return is_container and name[:2] != "__" and "cache" not in name.lower()


def _is_filled(home: str, name: str) -> bool:
    """By its module's functions, and not only by its import."""
    for code in (it for it in code_in(vars(sys.modules[home]), home) if name in it.co_names):
        is_target = False
        for each in dis.get_instructions(code):
            if is_target and each.opname == "STORE_SUBSCR":
                return True
            is_target = each.opname.startswith("LOAD_") and (is_target or each.argval == name)
    return False
