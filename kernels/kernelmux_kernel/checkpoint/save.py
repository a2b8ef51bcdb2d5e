"""Writes one checkpoint. It runs in a forked child, or on a thread of the kernel."""

from __future__ import annotations

import contextlib
import errno
import linecache
import math
import os
import shutil
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from ..protocol import SaveParams
from . import rebuild
from .chunks import Manifest, Store, chunks_in
from .definitions import Call
from .pickling import Pickler, Sharing, Sink
from .reducers import Refused, array_views, modules_own
from .settings import shared_objects

# Left free for the journal and the user's own files.
DISK_RESERVE_BYTES = 500_000_000
OVER_CAP = "it does not fit under --max-checkpoint-bytes"


class Snapshot(NamedTuple):
    session_globals: dict[str, Any]
    variables: dict[str, Any]
    origins: dict[str, int | None]
    passwords: list[str]
    left_out: dict[str, str]
    """Names not to try, with why."""
    settings: dict[str, object]
    shell: object


def reason_of(error: BaseException) -> str:
    if isinstance(error, Refused):
        return str(error)
    try:
        return f"{type(error).__name__}: {error}".partition("\n")[0][:160]
    except Exception:
        return type(error).__name__


class Save:
    def __init__(
        self,
        snapshot: Snapshot,
        request: SaveParams,
        forked: bool,
        tick: Callable[[str], None],
    ) -> None:
        """`tick` is called at each step with the name being saved, and raises to end the work."""
        self.store = Store(request["folder"])
        self.cap = request.get("cap", math.inf)
        self._snapshot = snapshot
        self._request = request
        self._tick = tick
        self._max_bytes = None if forked else request.get("max_unforked_bytes")
        self._sharing = sharing = Sharing(snapshot.session_globals, forked)
        sharing.fixed = shared_objects()
        sharing.fixed[id(snapshot.session_globals)] = ("globals",)
        sharing.fixed[id(snapshot.shell)] = ("shell",)
        sharing.special = array_views(snapshot.variables.values())
        self._modules_own = modules_own(snapshot.variables)
        sharing.passwords = {id(each) for each in snapshot.passwords if len(each) > 1}
        self._files: dict[str, int] = {}
        self._bytes_left = 0.0
        self._unsaved = dict(snapshot.left_out)

    def run(self) -> Manifest:
        self.store.create()
        # Old automatic checkpoints make way afterwards, so only the lasting ones count here.
        self._files = self.store.sizes(self._request["labelled"])
        self._bytes_left = self.cap - sum(self._files.values())
        saved = [found for names in self._groups() if (found := self._variable(names))]
        for entry, pickler in saved:
            entry["lent"] = pickler.save_lent()
        self._sharing.owners.clear()
        cells = sorted(file for file in self._sharing.files if file.startswith("<"))
        sources = {file: linecache.getlines(file) for file in cells}
        manifest = {
            "variables": [entry for entry, _ in saved],
            "unsaved": self._unsaved,
            "origins": self._snapshot.origins,
            "cwd": _working_folder(),
            "path": [entry for entry in sys.path if isinstance(entry, str)],
            "sources": self._pickler("", True, limited=False).save(sources),
            "settings": self._settings(),
        }
        self._tick("")
        self.store.commit(self._request["id"], manifest)
        return manifest

    def _groups(self) -> list[list[str]]:
        """The names of each object. Modules and definitions lead, as others' loading needs them."""
        groups: dict[int, list[str]] = {}
        for name, value in self._snapshot.variables.items():
            if name not in self._unsaved:
                groups.setdefault(id(value), []).append(name)

        def rank(names: list[str]) -> int:
            value = self._snapshot.variables[names[0]]
            kind = type(value)
            if issubclass(kind, types.ModuleType) or id(value) in self._modules_own:
                return 0
            return 1 if issubclass(kind, (type, types.FunctionType)) else 2

        return sorted(groups.values(), key=rank)

    def _variable(self, names: list[str]) -> tuple[dict[str, Any], Pickler] | None:
        name = names[0]
        value = self._snapshot.variables[name]
        self._tick(name)
        try:
            try:
                stand_in = self._modules_own.get(id(value)) or _with_submodules(value)
                entry, pickler = self._pickle(name, stand_in)
            except Exception:
                imported = _as_imported(name, value)
                if imported is None:
                    raise
                entry, pickler = self._pickle(name, imported)
            new = {chunk: size for chunk, size in chunks_in(entry) if chunk not in self._files}
            if sum(new.values()) > self._bytes_left:
                raise Refused(OVER_CAP)
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise
            self._unsaved.update(dict.fromkeys(names, reason_of(error)))
            return None
        pickler.claim(value)
        self._files.update(new)
        self._bytes_left -= sum(new.values())
        return {"names": names, **entry}, pickler

    def _pickle(self, name: str, value: object) -> tuple[dict[str, Any], Pickler]:
        pickler = self._pickler(name, False)
        entry = pickler.save(value)
        if pickler.borrows_parts:  # For when the variable that it borrows from does not load.
            entry["alone"] = self._pickler(name, True).save(value)
        return entry, pickler

    def _pickler(self, name: str, alone: bool, limited: bool = True) -> Pickler:
        total, free = 0, None

        def admit(size: int) -> None:
            nonlocal total, free
            self._tick(name)
            total += size
            if not limited or total < 1 << 16:
                return
            if self._max_bytes is not None and total > self._max_bytes:
                raise Refused("it is too large for an automatic checkpoint; call checkpoint")
            if total > self.cap or self.store.written - before > self._bytes_left:
                raise Refused(OVER_CAP)
            free = shutil.disk_usage(self.store.folder).free if free is None else free
            if self.store.written - before > max(free - DISK_RESERVE_BYTES, 0):
                raise Refused("the disk is nearly full")

        before = self.store.written
        return Pickler(name, self._sharing, lambda: Sink(self.store, admit), alone)

    def _settings(self) -> dict[str, Any]:
        saved = {}
        for name, state in self._snapshot.settings.items():
            with contextlib.suppress(Exception):
                saved[name] = self._pickler("", True, limited=False).save(state)
        return saved


def _working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None


def _with_submodules(value: Any) -> object:
    """`import scipy.stats` leaves only the name `scipy`."""
    if not issubclass(type(value), types.ModuleType) or value.__spec__ is None:
        return value
    name = value.__name__
    if sys.modules.get(name) is not value:
        return value
    inner = [each for each in list(sys.modules) if each.startswith(f"{name}.") and "._" not in each]
    return Call(rebuild.module, name, tuple(inner))


def _as_imported(name: str, value: object) -> Call | None:
    """What came by `from module import name` can come that way again."""
    for home, module in list(sys.modules.items()):
        found = vars(module).get(name) if type(module) is types.ModuleType else None
        if found is value and module.__spec__ is not None and module.__name__ != "__main__":
            return Call(rebuild.attribute, home, name)
    return None
