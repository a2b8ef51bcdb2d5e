"""The attributes of the user's own modules that are no longer as their import left them."""

from __future__ import annotations

import contextlib
import enum
import functools
import importlib
import io
import os
import pickle
import re
import sys
import types
from collections import Counter
from typing import Any, NamedTuple

from ..held import Place
from ..kinds import ATOMS, DEFINITIONS, is_library, is_the_users, package_of
from .fingerprint import Fingerprinter, clock

# A larger package is a library, though it is installed from a checkout.
MAX_MODULES = 50
READ_S = 0.05
# Python and libraries fill these in.
BOOKKEEPING = re.compile(
    r"_abc_impl|__(builtins|spec|loader|file|cached|path|package|doc|dict|weakref|module|slotnames"
    r"|warningregistry|annotat\w+|abstractmethods|firstlineno|static_attributes|pydantic\w*"
    r"|dataclass\w*|parameters|orig_bases|signature|conditional_annotations)__"
)


class Original(NamedTuple):
    value: object
    summary: tuple[str | None, str | None] | None = None
    """Its sample and its digest, if it can change in place."""
    copy: bytes | None = None
    """A pickle of it, if it is small and plain."""


class OwnModules:
    def __init__(self, session_globals: dict[str, Any]) -> None:
        self.originals: dict[str, dict[str, Original]] = {}
        self._fingerprinter = Fingerprinter(session_globals, with_modules=False)
        self._seen: set[str] = set(sys.modules)
        self._count = len(sys.modules)
        self._imported: dict[str, tuple[object, list[int] | None]] = {}
        """Each module's spec, which a reload replaces, and its file's size and date then."""

    def note_imports(self, may_have_run: bool = False) -> None:
        """Called between statements. One that `may_have_run` their code leaves no data known."""
        if len(sys.modules) == self._count:
            return
        modules = dict(sys.modules)
        new = [name for name in modules if name not in self._seen]
        self._seen, self._count = set(modules), len(modules)
        own = [name for name in new if _is_own(name, modules[name])]
        sizes = Counter(map(package_of, modules if own else ()))
        deadline = clock() + READ_S
        for home in (name for name in own if sizes[package_of(name)] <= MAX_MODULES):
            self._note(home, deadline, may_have_run)

    def note_reloaded(self, home: str) -> None:
        self._note(home, clock() + READ_S, False)

    def note_rebound(self, home: str, name: str, old: object, new: object) -> None:
        """What it imported from a reloaded module is still as its own import would give it."""
        if self.is_original(Place(home, name), old):
            self.originals[home][name] = self._original(new, clock() + READ_S)

    def _note(self, home: str, deadline: float, may_have_run: bool) -> None:
        self._imported[home] = (sys.modules[home].__spec__, self.stamp_now(home))
        self.originals[home] = {
            name: self._original(value, deadline)
            for name, value in _attributes(home).items()
            if not (may_have_run and _is_plain(value))
        }

    def changed(self) -> dict[Place, object]:
        """With their values. One that was deleted has `DELETED`."""
        found: dict[Place, object] = {}
        for home, originals in list(self.originals.items()):
            now = _attributes(home)
            if not now:
                continue
            for name, value in now.items():
                if not self._is_as_imported(Place(home, name), value):
                    found[Place(home, name)] = value
            found.update({Place(home, name): DELETED for name in originals if name not in now})
        return found

    def stamps(self) -> dict[str, list[int] | None]:
        """The size and date of each module's file, when it was last imported."""
        for home, (spec, _) in self._imported.items():
            if (now := getattr(sys.modules.get(home), "__spec__", spec)) is not spec:
                self._imported[home] = (now, self.stamp_now(home))
        return {home: stamp for home, (_, stamp) in self._imported.items()}

    def edited(self) -> list[str]:
        return [home for home, stamp in self.stamps().items() if stamp != self.stamp_now(home)]

    def stamp_now(self, home: str) -> list[int] | None:
        with contextlib.suppress(OSError, KeyError, TypeError):
            status = os.stat(vars(sys.modules[home])["__file__"])
            return [status.st_size, status.st_mtime_ns]
        return None

    def is_original(self, place: Place, value: object) -> bool:
        original = self.originals.get(place.module, {}).get(place.name)
        return original is not None and original.value is value

    def is_deleted(self, value: object) -> bool:
        return value is DELETED

    def revert(self, place: Place) -> bool:
        """False if a change in place cannot be taken back."""
        holder, name = holder_of(place)
        original = self.originals[place.module].get(place.name)
        if original is None:
            with contextlib.suppress(AttributeError):
                delattr(holder, name)
            return True
        value: Any = original.value
        setattr(holder, name, value)
        if original.copy and not self._is_as_imported(place, value):
            value.clear()
            (value.extend if type(value) is list else value.update)(pickle.loads(original.copy))
            self.originals[place.module][place.name] = self._original(value, clock() + READ_S)
        return self._is_as_imported(place, value)

    def _is_as_imported(self, place: Place, value: Any) -> bool:
        original = self.originals[place.module].get(place.name)
        if original is None or original.value is not value:
            # An import of a submodule adds its name, and a reload makes its definitions anew.
            if type(value) is types.ModuleType:
                return value.__name__ == str(place)
            inner: Any = value.fget if type(value) is property else value
            inner = inner.__func__ if type(inner) in (staticmethod, classmethod) else inner
            is_definition = issubclass(type(inner), (type, types.FunctionType))
            return is_definition and (inner.__module__, inner.__qualname__) == place
        if original.summary is None:
            return True
        sample, digest = original.summary
        now = self._summary(value, clock() + (READ_S * 4 if digest else 0))
        return now[0] == sample and (digest is None or now[1] == digest)

    def _original(self, value: Any, deadline: float) -> Original:
        is_fixed = issubclass(type(value), DEFINITIONS) or hasattr(type(value), "__get__")
        if type(value) in ATOMS or (is_fixed and type(value) is not types.FunctionType):
            return Original(value)
        summary = self._summary(value, deadline)
        is_small = type(value) in (dict, list, set) and summary[0] == summary[1]
        return Original(value, summary, _plain_pickle(value) if is_small else None)

    def _summary(self, value: object, deadline: float) -> tuple[str | None, str | None]:
        state: Any = _state_of(value)
        if state is not value and not any(state):
            return "", ""
        found = self._fingerprinter.quick(state)
        self._fingerprinter.complete(found, state, deadline)
        return found.sample, found.digest


DELETED = object()


def holder_of(place: Place) -> tuple[object, str]:
    """The module or class that has this attribute, and its name there."""
    *owners, name = place.name.split(".")
    return functools.reduce(getattr, owners, importlib.import_module(place.module)), name


def _is_own(name: str, module: Any) -> bool:
    is_module = type(module) is types.ModuleType and module.__spec__ is not None
    return is_module and is_the_users(module) and is_library(package_of(name))


def _attributes(home: str) -> dict[str, object]:
    """Its own, and under dotted names those of the classes that it defines."""
    found = dict(vars(sys.modules[home])) if home in sys.modules else {}
    pending = list(found.items())
    for name, kind in pending:
        is_class = issubclass(type(kind), type) and not issubclass(kind, enum.Enum)
        if is_class and (kind.__module__, kind.__qualname__) == (home, name):
            inner = {f"{name}.{key}": it for key, it in vars(kind).items()}
            found.update(inner)
            pending += inner.items()
    return {
        name: it for name, it in found.items() if not BOOKKEEPING.fullmatch(name.rpartition(".")[2])
    }


def _state_of(value: Any) -> object:
    """That of a function is what it holds."""
    if type(value) is not types.FunctionType:
        return value
    cells = []
    for cell in value.__closure__ or ():
        with contextlib.suppress(ValueError):
            cells.append(cell.cell_contents)
    return value.__defaults__, value.__kwdefaults__, dict(vars(value)), cells


def _is_plain(value: object) -> bool:
    return type(value) in ATOMS or type(value) in (dict, list, set, tuple)


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, _: object) -> Any:
        raise pickle.PicklingError


def _plain_pickle(value: object) -> bytes | None:
    with contextlib.suppress(Exception):
        _PlainPickler(file := io.BytesIO(), 5).dump(value)
        return file.getvalue()
    return None
