"""Loads a copy of a value with unfamiliar objects in it, and compares the two.

A class is tried once. One that pickles itself is tried again for an object with other attributes.
"""

from __future__ import annotations

import builtins
import contextlib
import enum
import functools
import io
import os
import pickle
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

from ..kinds import ATOMS, DEFINITIONS, attributes_of, by_class, is_users_class, pickled_as
from ..lineage.functions import body_of
from . import reducers
from .context import Refused, reason_of
from .outline import difference, is_familiar, outline_of

MAX_BYTES = 30_000_000
COPIED_ARRAY_BYTES = 1_000_000
OBJECTS = 400
FORBIDDEN = frozenset(
    """
    os.remove os.rename os.rmdir os.mkdir os.truncate os.kill os.killpg os.system os.exec os.fork
    os.posix_spawn os.spawn os.chdir os.putenv shutil.rmtree subprocess.Popen socket.connect
    socket.bind socket.sendto socket.getaddrinfo sqlite3.connect ctypes.string_at builtins.input
    """.split()  # noqa: SIM905
)

_trying = threading.local()
_kept: list[object] = []
"""Copies with a `__del__`, which might release what the original holds."""


class Untried(BaseException):
    """A copy would be too large, or making it would reach outside the process."""


@functools.cache
def _add_guard() -> None:
    def guard(event: str, args: Any) -> None:
        is_write = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if (is_write or event in FORBIDDEN) and getattr(_trying, "now", False):
            raise Untried

    sys.addaudithook(guard)


@contextlib.contextmanager
def without_side_effects() -> Iterator[None]:
    """A `__setstate__` may open its log for writing, or connect to a server."""
    _add_guard()
    _trying.now = True
    try:
        yield
    finally:
        _trying.now = False


def keep_if_finalised(copies: object, kinds: Any) -> None:
    if any(hasattr(kind, "__del__") for kind in kinds):
        _kept.append(copies)


@by_class
def may_change_session(kind: type) -> bool:
    """Whether loading its objects runs code of the user's that names a variable or a module."""
    names = ("__new__", "__setstate__", *(["__init__"] if pickled_as(kind) is not object else []))
    own = [vars(each).get(name) for each in kind.__mro__ if is_users_class(each) for name in names]
    functions = (getattr(each, "__func__", each) for each in own)
    bodies = [body_of(it.__code__) for it in functions if type(it) is types.FunctionType]
    return any(body.stores or not vars(builtins).keys() >= body.loads for body in bodies)


def shape_of(value: object) -> str:
    """The same for objects that one trial speaks for."""
    kind = type(value)
    own = attributes_of(value).items() if pickled_as(kind) is not object else ()
    shape = [(name, type(it), type(it) in TESTED and bool(it)) for name, it in own]
    return f"{id(kind)} {kind.__qualname__} {hash(tuple(shape))}"


TESTED = ATOMS | {list, dict, set, tuple}


def try_out(
    value: object, samples: list[object], is_fixed: Callable[[object], bool], compare: bool
) -> None:
    """Raises `Refused` if the `samples`, which are in the value, would not come back the same."""
    for whole in (value, None):
        try:
            copies = _copy((whole, samples), is_fixed)[1]
        except Untried:
            continue
        except (Exception, SystemExit) as error:
            raise Refused(f"it would not load again: {reason_of(error)}") from None
        for original, copy in zip(samples, copies if compare else ()):
            outline = None if copy is original else outline_of(original, OBJECTS, is_fixed, True)
            if outline and (path := difference(outline, copy, True)) is not None:
                raise Refused(f"it would come back changed ({type(original).__name__}{path})")
        return


def _copy(value: Any, is_fixed: Callable[[object], bool]) -> Any:
    file = _Bounded()
    copier = _Copier(file, is_fixed)
    copier.dump(value)
    file.seek(0)
    loader = _Loader(file, copier.originals)
    keep_if_finalised(loader, copier.kinds)
    with without_side_effects():
        return loader.load()


class _Bounded(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_BYTES:
            raise Untried
        return super().write(data)


class _Copier(pickle.Pickler):
    """What is known to come back right is not copied: the copy gets the original."""

    def __init__(self, file: io.BytesIO, is_fixed: Callable[[object], bool]) -> None:
        super().__init__(file, 5)
        self.originals: list[object] = []
        self.kinds: set[type] = set()
        self._is_fixed = is_fixed

    def persistent_id(self, value: Any) -> object:
        kind = type(value)
        if kind in ATOMS:
            return None
        is_small_array = kind.__name__ == "ndarray" and value.nbytes < COPIED_ARRAY_BYTES
        is_known = issubclass(kind, (*DEFINITIONS, enum.Enum)) or is_familiar(kind)
        if self._is_fixed(value) or (is_known and not (is_small_array and value.flags.writeable)):
            self.originals.append(value)
            return len(self.originals) - 1
        return None

    def reducer_override(self, value: Any) -> Any:
        self.kinds.add(type(value))
        reducer = reducers.reducer_for(type(value))
        return (reducer and reducer(value)) or NotImplemented


class _Loader(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, originals: list[object]) -> None:
        super().__init__(file)
        self._originals = originals

    def persistent_load(self, place: int) -> object:
        return self._originals[place]
