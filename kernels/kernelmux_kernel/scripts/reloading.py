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
from ..lineage import Recorder
from ..lineage.own_modules import holder_of
from ..namespace import Namespace

MAX_NAMES = 20


class Edited(TypedDict, total=False):
    module: str
    reloaded: bool
    error: str
    stale: list[str]
    """Names that were imported from it, and keep their old values."""
    has_workers: bool


class Reloader:
    def __init__(self, namespace: Namespace, recorder: Recorder) -> None:
        self._namespace, self._recorder = namespace, recorder
        self._variables = namespace.values
        self._own = recorder.own_modules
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
        self._rebind(module, old)
        pools = sys.modules.get("multiprocessing.process")
        return {
            "module": name,
            "reloaded": True,
            "stale": self._stale(module, old)[:MAX_NAMES],
            "has_workers": bool(pools and pools.active_children()),
        }

    def _scopes(self, module: types.ModuleType) -> dict[str, dict[str, Any]]:
        """Where its names may have been imported to, by the prefix of a name there."""
        others = {
            f"{it}.": vars(sys.modules[it])
            for it in self._own.originals
            if it in sys.modules and sys.modules[it] is not module
        }
        return {"": self._variables, **others}

    def _rebind(self, module: types.ModuleType, old: dict[str, Any]) -> None:
        """pickle and `isinstance` go by identity, so the old object's new code is not enough."""
        now = vars(module)
        newer = {
            id(it): now[name]
            for name, it in old.items()
            if isinstance(it, DEFINITIONS)
            and getattr(it, "__module__", None) == module.__name__
            and now.get(name, it) is not it
        }
        variables = self._namespace.variables()
        origins = {name: self._namespace.origin(name) for name in variables}
        for prefix, scope in self._scopes(module).items():
            for name, value in scope.copy().items():
                if id(value) in newer:
                    self._own.note_rebound(prefix[:-1], name, value, newer[id(value)])
                    scope[name] = newer[id(value)]
        # They are still what their imports made, and no work of the cell that comes now.
        self._namespace.set_origins(origins)
        self._recorder.on_load(name for name, it in variables.items() if id(it) not in newer)

    def _stale(self, module: types.ModuleType, old: dict[str, Any]) -> list[str]:
        """`from module import DATA` keeps the old value."""
        now = vars(module)
        outdated = {
            name: it
            for name, it in old.items()
            if not name.startswith("__")
            and not isinstance(it, DEFINITIONS)
            and not _is_equal(it, now.get(name, self))
        }
        return [
            prefix + name
            for prefix, scope in self._scopes(module).items()
            for name, value in outdated.items()
            if scope.get(name, self) is value
        ]


def _is_equal(old: Any, new: Any) -> bool:
    with contextlib.suppress(Exception):
        return old is new or (type(old) is type(new) and bool(old == new))
    return False
