"""Loads the user's own modules again when their files have been edited."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import types
from typing import Any, TypedDict

from ..checkpoint.context import reason_of
from ..kinds import DEFINITIONS
from ..lineage.own_modules import OwnModules, holder_of

MAX_NAMES = 20


class Edited(TypedDict, total=False):
    module: str
    reloaded: bool
    error: str
    stale: list[str]
    """Names that were imported from it, and keep their old values."""


class Reloader:
    def __init__(self, variables: dict[str, Any], own_modules: OwnModules) -> None:
        self._variables = variables
        self._own = own_modules
        self._told: dict[str, object] = {}
        self._old_objects: dict[object, object] = {}

    def update(self, may_reload: bool) -> list[Edited]:
        """In the order in which their imports ended. An edit that is not loaded is told of once."""
        edited = self._own.edited()
        if len(edited) > 1:
            edited = [name for name in sys.modules.copy() if name in edited]
        found: list[Edited] = []
        for name in edited:
            stamp = self._own.stamp_now(name)
            if stamp is not None and self._told.get(name) != stamp:
                self._told[name] = stamp
                found.append(self._reload(name) if may_reload else {"module": name})
        return found

    def _reload(self, name: str) -> Edited:
        from IPython.extensions.autoreload import superreload

        module = sys.modules[name]
        old = dict(vars(module))
        from_cells = {
            place: it
            for place, it in self._own.changed().items()
            if place.module == name and not self._own.is_original(place, it)
        }
        # Bytecode counts as current after an edit in the same second that keeps the size.
        with contextlib.suppress(OSError, KeyError, TypeError):
            os.remove(old["__cached__"])
        try:
            superreload(module, importlib.reload, self._old_objects)
        except (Exception, SystemExit) as error:
            vars(module).clear()
            vars(module).update(old)
            return {"module": name, "error": reason_of(error)}
        self._own.note_reloaded(name)
        for place, value in from_cells.items():
            with contextlib.suppress(Exception):
                if not self._own.is_deleted(value):
                    setattr(*holder_of(place), value)
        return {"module": name, "reloaded": True, "stale": self._stale(module, old)[:MAX_NAMES]}

    def _stale(self, module: types.ModuleType, old: dict[str, Any]) -> list[str]:
        """Functions and classes are updated in place. `from module import DATA` is not."""
        now = vars(module)
        outdated = {
            name: it
            for name, it in old.items()
            if not name.startswith("__")
            and not isinstance(it, DEFINITIONS)
            and not _is_equal(it, now.get(name, self))
        }
        others = {
            f"{it}.": vars(sys.modules[it])
            for it in self._own.originals
            if it in sys.modules and sys.modules[it] is not module
        }
        return [
            prefix + name
            for prefix, scope in {"": self._variables, **others}.items()
            for name, value in outdated.items()
            if scope.get(name, self) is value
        ]


def _is_equal(old: Any, new: Any) -> bool:
    with contextlib.suppress(Exception):
        return old is new or (type(old) is type(new) and bool(old == new))
    return False
