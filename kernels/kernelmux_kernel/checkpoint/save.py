"""Makes one checkpoint's manifest, from new entries and from those that still hold.

It runs in a forked child, or on a thread of the kernel.
"""

from __future__ import annotations

import contextlib
import errno
import linecache
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from ..kinds import is_small_atom, names_of, pickled_as
from ..protocol import Missing
from ..settings import name_of
from ..settings.table import module_of
from .chunks import Entry, Manifest, Store, chunks_in
from .context import NoRoom, UnsafeInFork, reason_of
from .libraries import HOLDS_NO_VARIABLE
from .memory import Groups, Span
from .pickling import Owner, Pickler
from .reuse import Plan, Record, Records, is_regrouped
from .writer import Writer

RESULT_BYTES, RESULTS_S = 10_000_000, 2.0


class Save:
    def __init__(self, store: Store, writer: Writer, tick: Callable[[str], None]) -> None:
        self.records: Records = {}
        self.read: set[str] = set()
        self._store = store
        self._writer = writer
        self._sharing = writer.sharing
        self._snapshot = writer.sharing.snapshot
        self._tick = tick
        self._picklers: list[Pickler] = []
        """They keep alive what reducers made, so that its addresses stand for nothing else."""
        self._spans: dict[str, list[Span]] = {}

    def run(self, plan: Plan, groups: Groups, files: set[str], results: Any) -> Manifest:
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
        manifest["sources"] = self._writer.plain(sources)
        return manifest

    def _save_all(
        self, groups: list[list[str]], records: Records, reusable: set[str], shared: Groups
    ) -> list[Entry]:
        sharing = self._sharing
        sharing.groups, sharing.owners, sharing.stand_ins = shared, {}, {}
        self._writer.start()
        on_disk, self.records = self._store.names(), {}
        entries: list[Entry] = []
        reused: set[str] = set()
        picklers: list[tuple[Entry, Pickler]] = []
        for names in groups:
            name = names[0]
            value = self._snapshot.variables[name]
            is_small = is_small_atom(value)
            if is_small and value == value and id(value) not in self._snapshot.passwords:
                entries.append({"names": names, **self._writer.plain(value), "lent": None})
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
            and self._writer.admit(entry)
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

    def _read(self, name: str, value: object) -> Pickler | None:
        self.read.add(name)
        began = time.thread_time()
        record = self.records[name] = {"identity": self._snapshot.identity(name), "cost_s": 0}
        try:
            entry, pickler, trial_s = self._writer.write(name, value)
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

    def _settings(self, files: set[str]) -> dict[str, Entry]:
        saved = {}
        for key, state in self._snapshot.settings.items():
            name = name_of(key)
            try:
                pickler = self._writer.pickler(name, True, math.inf)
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
            name = f"Out[{cell}]"
            if time.thread_time() < deadline and name not in skipped:
                with contextlib.suppress(Exception, SystemExit, UnsafeInFork):
                    pickler = self._writer.pickler(name, True, RESULT_BYTES)
                    pickler.save(results[cell])
                    self._writer.try_out(pickler)
                    if not pickler.left_out:
                        saved[str(cell)] = pickler.finish()
        return {"cells": cells, "saved": saved}


def _working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None
