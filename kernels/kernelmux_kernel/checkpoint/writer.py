"""Writes one value of a checkpoint: within the limits on its size, tried out and outlined."""

from __future__ import annotations

import math
import pickle
import shutil
import sys
import time
import types
from collections.abc import Callable

from ..kinds import package_of
from ..protocol import SaveParams
from . import rebuild, trial
from .chunks import Entry, Sink, Store, chunks_in
from .context import Call, NoRoom
from .outline import outline_of
from .pickling import Pickler, Sharing
from .snapshot import Snapshot

# Left free for the journal and the user's own files.
DISK_RESERVE_BYTES = 500_000_000
OVER_CAP = "it does not fit under --max-checkpoint-bytes"
OUTLINE_OBJECTS = 60


class Writer:
    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        request: SaveParams,
        forked: bool,
        tick: Callable[[str], None],
        tried: set[str],
    ) -> None:
        """`tick` is called at each step with the name being saved, and raises to end the work.

        `tried` are the shapes that have passed a trial.
        """
        self.sharing = Sharing(snapshot, forked, lambda: tick(self._name))
        self.passed: set[str] = set()
        self._store = store
        self._snapshot = snapshot
        self._labelled = request["labelled"]
        self._tick = tick
        self._tried = tried
        self._name = ""
        self._cap = request.get("cap", math.inf)
        self._max_bytes = None if forked else request.get("max_unforked_bytes")
        self._files: dict[str, int] = {}
        self._bytes_left = 0.0

    def start(self) -> None:
        """Old automatic checkpoints make way afterwards, so only the lasting ones count here."""
        self._files = self._store.sizes(self._labelled)
        self._bytes_left = self._cap - sum(self._files.values())

    def write(self, name: str, value: object) -> tuple[Entry, Pickler, float]:
        """With the time that a trial took, which the next save need not spend."""
        try:
            written = self._pickle(name, value, self._snapshot.stand_in_for(value))
        except Exception:
            imported = _as_imported(name, value)
            if imported is None:
                raise
            written = self._pickle(name, value, imported)
        if not self.admit(written[0]):
            raise NoRoom(OVER_CAP)
        return written

    def admit(self, entry: Entry) -> bool:
        new = {chunk: size for chunk, size in chunks_in(entry) if chunk not in self._files}
        if sum(new.values()) > self._bytes_left:
            return False
        self._files.update(new)
        self._bytes_left -= sum(new.values())
        return True

    def _pickle(
        self, name: str, value: object, stand_in: Call | None
    ) -> tuple[Entry, Pickler, float]:
        snapshot, pickler = self._snapshot, self.pickler(name, False)
        pickler.save(value, stand_in)
        began = time.thread_time()
        self.try_out(pickler)
        trial_s, outline = time.thread_time() - began, None
        # Plain data needs none, and what a thread is changing may not match it.
        if (
            not stand_in
            and not snapshot.is_restless
            and (pickler.kinds or snapshot.is_fixed(value))
        ):
            owners = self.sharing.owners
            outline = outline_of(
                value, OUTLINE_OBJECTS, lambda it: id(it) in owners or snapshot.is_fixed(it)
            )
        entry = pickler.finish(outline)
        entry.update(borrows=sorted(pickler.borrows), holds=sorted(pickler.holds))
        entry["packages"] = sorted(
            {package_of(it.__module__) for kind in pickler.kinds for it in kind.__mro__}
        )
        optional = {
            "left_out": pickler.left_out,
            "notes": list(pickler.notes),
            "fills": snapshot.filled.get(id(value)),
        }
        entry.update({key: it for key, it in optional.items() if it})
        if pickler.borrows:  # For when the variable that it borrows from does not load.
            alone = self.pickler(name, True)
            alone.save(value, stand_in)
            entry["alone"] = alone.finish()
        return entry, pickler, trial_s

    def try_out(self, pickler: Pickler) -> None:
        new = pickler.samples.keys() - self._tried - self.passed
        if new and (self.sharing.forked or not any(map(trial.may_change_session, pickler.kinds))):
            is_still = not self._snapshot.is_restless
            samples = [it for shape, it in pickler.samples.items() if shape in new]
            trial.try_out(pickler.value, samples, self._snapshot.is_fixed, is_still)
            self.passed |= new if is_still else set()

    def pickler(self, name: str, alone: bool, max_bytes: float | None = None) -> Pickler:
        total, free, store = 0, None, self._store
        self._name = name
        max_bytes = max_bytes or self._max_bytes

        def admit(size: int) -> None:
            nonlocal total, free
            self._tick(name)
            total += size
            if total < 1 << 16:
                return
            if max_bytes is not None and total > max_bytes:
                raise NoRoom("it is too large for an automatic checkpoint; call checkpoint")
            if total > self._cap or store.written - before > self._bytes_left:
                raise NoRoom(OVER_CAP)
            free = shutil.disk_usage(store.folder).free if free is None else free
            if store.written - before > max(free - DISK_RESERVE_BYTES, 0):
                raise NoRoom("the disk is nearly full")

        before = store.written
        return Pickler(name, self.sharing, lambda: Sink(store, admit), alone)

    def plain(self, value: object) -> Entry:
        sink = Sink(self._store, lambda _: None)
        sink.write(pickle.dumps(value, 5))
        return {"stream": sink.finish(), "buffers": [], "needs": [], "borrows": []}


def _as_imported(name: str, value: object) -> Call | None:
    """What came by `from module import name` can come that way again."""
    for home, module in list(sys.modules.items()):
        found = vars(module).get(name) if type(module) is types.ModuleType else None
        if found is value and module.__spec__ is not None and module.__name__ != "__main__":
            return Call(rebuild.attribute, home, name)
    return None
