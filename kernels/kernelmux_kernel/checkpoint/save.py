"""Writes one checkpoint. It runs in a forked child, or on a thread of the kernel."""

from __future__ import annotations

import contextlib
import errno
import linecache
import math
import os
import pickle
import shutil
import sys
import time
import types
from collections.abc import Callable
from typing import Any

from ..kinds import ATOMS, names_of, package_of, pickled_as
from ..protocol import Missing, SaveParams
from ..settings import name_of
from ..settings.table import module_of
from . import rebuild, trial
from .chunks import Manifest, Sink, Store, chunks_in
from .context import Call, NoRoom, UnsafeInFork, reason_of
from .libraries import HOLDS_NO_VARIABLE
from .memory import Groups, Span
from .outline import outline_of
from .pickling import Owner, Pickler, Sharing
from .reuse import Entry, Plan, Record, Records, is_regrouped
from .snapshot import Snapshot

# Left free for the journal and the user's own files.
DISK_RESERVE_BYTES = 500_000_000
OVER_CAP = "it does not fit under --max-checkpoint-bytes"
OUTLINE_OBJECTS = 60
SMALL_ATOM_BYTES = 1000
RESULT_BYTES, RESULTS_S = 10_000_000, 2.0


class Save:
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
        self.records: Records = {}
        self.passed: set[str] = set()
        self.read: set[str] = set()
        self._store = store
        self._snapshot = snapshot
        self._request = request
        self._tick = tick
        self._tried = tried
        self._name = ""
        self._cap = request.get("cap", math.inf)
        self._max_bytes = None if forked else request.get("max_unforked_bytes")
        self._sharing = Sharing(snapshot, forked, lambda: tick(self._name))
        self._picklers: list[Pickler] = []
        """They keep alive what reducers made, so that its addresses stand for nothing else."""
        self._spans: dict[str, list[Span]] = {}
        self._files: dict[str, int] = {}
        self._bytes_left = 0.0

    def run(
        self, plan: Plan, groups: Groups, files: set[str], results: Any, more: Manifest
    ) -> Manifest:
        """`files` hold the source of loaded functions. `results` are `Out`, if that is wanted."""
        self._store.create()
        entries = self._save_all(plan.names, plan.records, plan.reusable, groups)
        # Arrays inside other objects are met only now. Those that share memory are saved again.
        spans = {**plan.spans, **self._spans}
        found = Groups([it for each in spans.values() for it in each], groups.all, plan.roots)
        if found.all != groups.all:
            first = self.records
            same = {it for it in first if not is_regrouped(it, first[it], spans.get(it, []), found)}
            entries = self._save_all(plan.names, first, same, found)
        files = files.union(*(record.get("files", ()) for record in self.records.values()))
        settings = self._settings(files)
        unsaved = dict(self._snapshot.left_out)
        for names in plan.names:
            unsaved.update(self._gaps(names))
        manifest = {
            **more,
            "variables": entries,
            "slots": {name: list(place) for name, place in self._snapshot.slots.items()},
            "unsaved": unsaved,
            "restless": self._snapshot.is_restless,
            "origins": self._snapshot.origins,
            "cwd": _working_folder(),
            "path": [entry for entry in sys.path if isinstance(entry, str)],
            "settings": settings,
        }
        if results:
            manifest["results"] = self._results(*results)
        sources = {file: linecache.getlines(file) for file in sorted(files) if file.startswith("<")}
        manifest["sources"] = self._plain(sources)
        self._tick("")
        self._store.commit(self._request["id"], manifest)
        return manifest

    def _save_all(
        self, groups: list[list[str]], records: Records, reusable: set[str], shared: Groups
    ) -> list[Entry]:
        sharing = self._sharing
        sharing.groups, sharing.owners, sharing.stand_ins = shared, {}, {}
        # Old automatic checkpoints make way afterwards, so only the lasting ones count here.
        self._files = self._store.sizes(self._request["labelled"])
        self._bytes_left = self._cap - sum(self._files.values())
        on_disk, self.records = self._store.names(), {}
        entries: list[Entry] = []
        reused: set[str] = set()
        picklers: list[tuple[Entry, Pickler]] = []
        for names in groups:
            name = self._name = names[0]
            value = self._snapshot.variables[name]
            is_small = type(value) in ATOMS and sys.getsizeof(value) < SMALL_ATOM_BYTES
            if is_small and value == value and id(value) not in self._snapshot.passwords:
                entries.append({"names": names, **self._plain(value), "lent": None})
                continue
            self._tick(name)
            if name in reusable and self._can_reuse(name, records, reused, on_disk):
                self._reuse(name, records[name])
                reused.add(name)
            elif pickler := self._read(name, value):
                picklers.append((self.records[name]["entry"], pickler))
            if entry := self.records[name].get("entry"):
                entry["names"] = names
                entries.append(entry)
        for entry, pickler in picklers:
            entry["lent"] = pickler.save_lent()
            self.records[entry["names"][0]]["lent"] = list(pickler.owner.lent)
        return entries

    def _can_reuse(self, name: str, records: Records, reused: set[str], on_disk: set[str]) -> bool:
        """Not if what it refers to has moved, or an earlier variable has taken over its objects."""
        record, owners = records[name], self._sharing.owners
        if "entry" not in record:
            return True
        entry = record["entry"]
        return (
            reused.issuperset(entry["borrows"])
            and all(
                "entry" in self.records.get(each, ())
                and each in records
                and self.records[each]["identity"] == records[each]["identity"]
                for each in entry["needs"]
            )
            and owners.keys().isdisjoint(
                [id(self._snapshot.variables[name]), *record.get("lent", ())]
            )
            and on_disk.issuperset(chunk for chunk, _ in chunks_in(entry))
            and self._admit(entry)
        )

    def _reuse(self, name: str, record: Record) -> None:
        self.records[name] = {**record, "is_reused": name not in self.read}
        if "entry" in record:
            self.records[name]["entry"] = dict(record["entry"])
            owner = Owner(name, self._snapshot.variables[name])
            owner.lent = {key: (place, None) for place, key in enumerate(record.get("lent", ()))}
            is_own = record["entry"].get("is_own", True)
            self._sharing.owners.update(
                dict.fromkeys([*owner.lent, *[id(owner.value)] * is_own], owner)
            )

    def _admit(self, entry: Entry) -> bool:
        new = {chunk: size for chunk, size in chunks_in(entry) if chunk not in self._files}
        if sum(new.values()) > self._bytes_left:
            return False
        self._files.update(new)
        self._bytes_left -= sum(new.values())
        return True

    def _read(self, name: str, value: object) -> Pickler | None:
        self.read.add(name)
        began = time.thread_time()
        record = self.records[name] = {"identity": self._snapshot.identity(name), "cost_s": 0}
        try:
            try:
                entry, pickler, trial_s = self._pickle(
                    name, value, self._snapshot.stand_in_for(value)
                )
            except Exception:
                imported = _as_imported(name, value)
                if imported is None:
                    raise
                entry, pickler, trial_s = self._pickle(name, value, imported)
            if not self._admit(entry):
                raise NoRoom(OVER_CAP)
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise
            is_large = isinstance(error, (NoRoom, MemoryError))
            record["failure"] = {"name": name, "why": reason_of(error), "remakeable": not is_large}
            record["cost_s"] = time.thread_time() - began
            record["holds_nothing"] = not HOLDS_NO_VARIABLE.isdisjoint(names_of(type(value)))
            return None
        pickler.claim()
        if id(value) not in self._sharing.owners:
            entry["is_own"] = False
        self._picklers.append(pickler)
        self._spans[name] = pickler.spans
        record["entry"], record["cost_s"] = entry, time.thread_time() - began - trial_s
        record["is_familiar"] = all(
            pickled_as(type(it)) is object for it in pickler.samples.values()
        )
        record["groups"], record["files"] = (
            sorted(pickler.groups, key=lambda it: it.low),
            sorted(pickler.files),
        )
        return pickler

    def _pickle(
        self, name: str, value: object, stand_in: Call | None
    ) -> tuple[Entry, Pickler, float]:
        """With the time that a trial took, which the next save need not spend."""
        snapshot, pickler = self._snapshot, self._pickler(name, False)
        pickler.save(value, stand_in)
        began = time.thread_time()
        self._try_out(pickler)
        trial_s, outline = time.thread_time() - began, None
        # Plain data needs none, and what a thread is changing may not match it.
        if (
            not stand_in
            and not snapshot.is_restless
            and (pickler.kinds or snapshot.is_fixed(value))
        ):
            owners = self._sharing.owners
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
            alone = self._pickler(name, True)
            alone.save(value, stand_in)
            entry["alone"] = alone.finish()
        return entry, pickler, trial_s

    def _try_out(self, pickler: Pickler) -> None:
        new = pickler.samples.keys() - self._tried - self.passed
        if new and (self._sharing.forked or not any(map(trial.may_change_session, pickler.kinds))):
            is_still = not self._snapshot.is_restless
            samples = [it for shape, it in pickler.samples.items() if shape in new]
            trial.try_out(pickler.value, samples, self._snapshot.is_fixed, is_still)
            self.passed |= new if is_still else set()

    def _gaps(self, names: list[str]) -> dict[str, Missing]:
        record, origins = self.records.get(names[0]), self._snapshot.origins
        if record and "failure" in record:
            return {it: {**record["failure"], "name": it, "cell": origins.get(it)} for it in names}
        name, parts = names[0], record["entry"].get("left_out", {}) if record else {}
        return {
            f"the {part} of {name}": {
                "name": f"the {part} of {name}",
                "why": why,
                "cell": origins.get(name),
                "of": name,
                "remakeable": not part.endswith("transaction"),
            }
            for part, why in parts.items()
        }

    def _pickler(self, name: str, alone: bool, max_bytes: float | None = None) -> Pickler:
        total, free, store = 0, None, self._store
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
        return Pickler(name, self._sharing, lambda: Sink(store, admit), alone)

    def _plain(self, value: object) -> Entry:
        sink = Sink(self._store, lambda _: None)
        sink.write(pickle.dumps(value, 5))
        return {"stream": sink.finish(), "buffers": [], "needs": [], "borrows": []}

    def _settings(self, files: set[str]) -> dict[str, Entry]:
        saved = {}
        for key, state in self._snapshot.settings.items():
            name = self._name = name_of(key)
            try:
                pickler = self._pickler(name, True, math.inf)
                pickler.save(state)
                saved[key] = pickler.finish()
                files |= pickler.files
            except Exception as error:
                self._snapshot.leave_out(name, reason_of(error), module_of(key))
        return saved

    def _results(self, results: dict[int, object], skipped: set[str]) -> dict[str, Any]:
        """`Out`, the latest first, as far as that is quick."""
        saved, deadline = {}, time.thread_time() + RESULTS_S
        cells = sorted(results, reverse=True)
        for cell in cells:
            name = self._name = f"Out[{cell}]"
            if time.thread_time() < deadline and name not in skipped:
                with contextlib.suppress(Exception, SystemExit, UnsafeInFork):
                    pickler = self._pickler(name, True, RESULT_BYTES)
                    pickler.save(results[cell])
                    self._try_out(pickler)
                    if not pickler.left_out:
                        saved[str(cell)] = pickler.finish()
        return {"cells": cells, "saved": saved}


def _working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None


def _as_imported(name: str, value: object) -> Call | None:
    """What came by `from module import name` can come that way again."""
    for home, module in list(sys.modules.items()):
        found = vars(module).get(name) if type(module) is types.ModuleType else None
        if found is value and module.__spec__ is not None and module.__name__ != "__main__":
            return Call(rebuild.attribute, home, name)
    return None
