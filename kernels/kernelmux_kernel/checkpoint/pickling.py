"""Pickles one variable at a time, so that one failure spares the rest. Shared objects stay shared.

An object belongs to the first variable that has it. A later one refers to it: by that variable's
name if it is the whole value, and otherwise by its place in a list that ends the owner's pickle.
"""

from __future__ import annotations

import enum
import pickle
import types
from collections.abc import Callable
from typing import Any

from .chunks import CHUNK_BYTES, INLINE_BYTES, Blob, Store
from .definitions import Reduction, is_importable, reduce_class, reduce_function, reduce_member
from .reducers import Reducer, Refused, full_name, reducer_for

# Immutable values, which need not stay shared. They are known by a class among their bases.
UNCHANGING = set(
    """
    builtins.NoneType builtins.int builtins.float builtins.complex builtins.str builtins.bytes
    builtins.tuple builtins.frozenset builtins.range builtins.slice builtins.ellipsis builtins.code
    builtins.builtin_function_or_method builtins.module pickle.PickleBuffer enum.Enum re.Pattern
    datetime.date datetime.time datetime.timedelta datetime.tzinfo decimal.Decimal pathlib.PurePath
    numpy.dtype numpy.generic numpy.ufunc pandas.ExtensionDtype pandas.NAType pyarrow.DataType
    sympy.Basic typing._Final
    """.split()  # noqa: SIM905
)
# Their objects need threads or devices that a forked child does not have.
FORK_UNSAFE = {"polars", "jax", "jaxlib", "tensorflow", "keras", "cupy", "cudf", "ray", "pyspark"}
OUT_OF_BAND_BYTES = 64 << 10

PLAIN, TRACKED, DEFINITION, TEXT = range(4)


class UnsafeInFork(BaseException):
    pass


class Sharing:
    """What the pickles of one checkpoint have in common."""

    def __init__(self, session_globals: dict[str, Any], forked: bool) -> None:
        self.globals = session_globals
        self.fixed: dict[int, tuple[str, ...]] = {}
        """References to objects that are never saved, by id."""
        self.special: dict[int, Reduction] = {}
        self.passwords: set[int] = set()
        self.owners: dict[int, Pickler] = {}
        self.files: set[str] = set()
        """The source files that the saved code came from."""
        self.treatments: dict[type, int] = {}
        self.reducers: dict[type, Reducer | None] = {}
        self.forked = forked

    def treatment(self, kind: type) -> int:
        names = {full_name(each) for each in kind.__mro__}
        if self.forked and any(name.partition(".")[0] in FORK_UNSAFE for name in names):
            raise UnsafeInFork
        if kind is types.FunctionType or issubclass(kind, type):
            found = DEFINITION
        elif kind is str and self.passwords:
            found = TEXT
        else:
            found = PLAIN if names & UNCHANGING else TRACKED
        self.treatments[kind] = found
        return found


class Sink:
    """Cuts what is written into chunks. `admit` gets each size first, and may raise."""

    def __init__(self, store: Store, admit: Callable[[int], None]) -> None:
        self._store = store
        self._admit = admit
        self._pending = bytearray()
        self._chunks: list[str] = []
        self._size = 0

    def write(self, data: Any) -> None:
        view = pickle.PickleBuffer(data).raw()
        self._admit(len(view))
        self._size += len(view)
        while view:
            room = CHUNK_BYTES - len(self._pending)
            part, view = view[:room], view[room:]
            if len(part) == CHUNK_BYTES:
                self._put(part)
            else:
                self._pending += part
                if len(part) == room:
                    self._flush()

    def finish(self) -> Blob:
        if self._size <= INLINE_BYTES:
            blob = self._store.inline(self._pending)
        else:
            self._flush()
            blob = {"size": self._size, "chunks": self._chunks}
        self._pending, self._chunks, self._size = bytearray(), [], 0
        return blob

    def _flush(self) -> None:
        if self._pending:
            self._put(memoryview(self._pending))
            self._pending = bytearray()

    def _put(self, chunk: memoryview) -> None:
        self._admit(0)
        self._chunks.append(self._store.put(chunk))


class Pickler(pickle.Pickler):
    """With `alone`, the pickle neither refers to another variable's objects nor offers its own."""

    def __init__(
        self, name: str, sharing: Sharing, new_sink: Callable[[], Sink], alone: bool = False
    ) -> None:
        self.name = name
        self.value: object = None
        self.borrows_parts = False
        self._sharing = sharing
        self._treatments = sharing.treatments
        self._alone = alone
        self._new_sink = new_sink
        self._sink = new_sink()
        self._buffers: list[Blob] = []
        self._needs: set[str] = set()
        self._met: list[object] = []
        self._lent: dict[int, tuple[int, object]] = {}
        self._classes: set[type] = set()
        super().__init__(self._sink, 5, buffer_callback=self._keeps_in_band)

    def save(self, value: object) -> dict[str, Any]:
        self.value = value
        self.dump(value)
        stream = self._sink.finish()
        return {"stream": stream, "buffers": self._buffers, "needs": sorted(self._needs)}

    def claim(self, value: object) -> None:
        """Once it is saved, later variables may refer to its objects, and to what it stands for."""
        if value is not self.value:
            self.value = value
            self._met.append(value)
        self._sharing.owners.update(dict.fromkeys(map(id, self._met), self))

    def save_lent(self) -> Blob | None:
        """The pickle's memo has each of these, so this writes only their numbers."""
        if not self._lent:
            return None
        self.dump([part for _, part in self._lent.values()])
        return self._sink.finish()

    def persistent_id(self, value: Any) -> object:
        treatment = self._treatments.get(type(value))
        if treatment == PLAIN:
            return None
        sharing = self._sharing
        if treatment is None and (treatment := sharing.treatment(type(value))) == PLAIN:
            return None
        if treatment == TEXT:
            if id(value) in sharing.passwords:
                raise Refused("it holds the answer to a password prompt")
            return None
        if id(value) in sharing.fixed:
            return sharing.fixed[id(value)]
        owner = sharing.owners.get(id(value))
        if owner is None or owner is self:
            if owner is None and (treatment == TRACKED or not is_importable(value)):
                self._met.append(value)
            return None
        if value is owner.value:
            self._needs.add(owner.name)
            return ("variable", owner.name)
        if self._alone:
            return None
        self.borrows_parts = True
        place, _ = owner._lent.setdefault(id(value), (len(owner._lent), value))
        return ("part", owner.name, place)

    def reducer_override(self, value: Any) -> Any:
        kind, sharing = type(value), self._sharing
        if self._treatments[kind] == DEFINITION:
            if is_importable(value):
                return NotImplemented
            if kind is types.FunctionType:
                sharing.files.add(value.__code__.co_filename)
                return reduce_function(value, sharing.globals)
            self._classes.add(value)
            return reduce_class(value)
        if kind in self._classes and issubclass(kind, enum.Enum):
            return reduce_member(value)
        if sharing.forked and getattr(kind, "is_cuda", None) and value.is_cuda:
            raise UnsafeInFork
        if kind not in sharing.reducers:
            sharing.reducers[kind] = reducer_for(kind)
        reducer = sharing.reducers[kind]
        return sharing.special.get(id(value)) or (reducer and reducer(value)) or NotImplemented

    def _keeps_in_band(self, buffer: pickle.PickleBuffer) -> bool:
        """A large buffer gets chunks of its own, which no change before it can shift."""
        if buffer.raw().nbytes < OUT_OF_BAND_BYTES:
            return True
        sink = self._new_sink()
        sink.write(buffer)
        self._buffers.append(sink.finish())
        return False
