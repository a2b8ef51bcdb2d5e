"""Saves and loads a session's variables on request. The supervisor decides when, and which."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import signal
import sys
import threading
from typing import Any

from .. import protocol
from ..background import Abandoned, Activity
from ..effects import Settled
from ..namespace import Namespace
from ..protocol import RequestFailed, SaveParams
from . import workers
from .chunks import Damaged, Manifest, Store, chunks_in
from .load import EMPTY, CrashGuard, Load
from .save import Save, Snapshot
from .settings import Environment, read_settings
from .workers import Outcome, Tick, Worker

Marks = dict[str, tuple[tuple[int, "int | None"], str]]

SKIP_REASONS = {"stalled": "saving it takes too long", "crashed": "saving it crashes"}
STOP_DETAILS = {
    "stalled": "it stalled",
    "crashed": "it crashed",
    "hung": "it hung",
    "unsafe": "it cannot run in a fork",
}
MAX_ATTEMPTS = 6
MAX_NAMED = 200


class Checkpoints:
    def __init__(self, shell: Any, namespace: Namespace) -> None:
        self._shell = shell
        self._namespace = namespace
        self._activity = Activity()
        self._environment = Environment()
        self._one_at_a_time = threading.Lock()
        self._between_cells = threading.Lock()
        self._worker: Worker | None = None
        self._skipped: Marks = {}
        """Variables that a save must not try while they are the same object, with why."""
        self._unforkable: Marks = {}
        self._never_fork = False
        self._trial: Load | None = None
        self._to_settle: dict[str, Any] = {}
        self._loaded = EMPTY
        self._exact: str | None = None
        """The checkpoint that the variables are known to equal."""
        self._displaced: dict[str, object] = {}
        """What the last restore removed and no checkpoint holds, in case that is undone."""

    def give_way(self) -> None:
        """Called once the namespace is marked busy. A fork in progress is all it waits for."""
        with self._between_cells:
            self._activity.loop = asyncio.get_running_loop()
            self._displaced, self._exact = {}, None
            if self._worker:
                self._worker.give_way()

    def save(self, request: SaveParams) -> protocol.SaveResult:
        with self._one_at_a_time:
            if request.get("to_hibernate") and (what := self._at_work()):
                raise RequestFailed("error", f"{what} is at work")
            cpu_s = 0.0
            for _ in range(MAX_ATTEMPTS):
                outcome = self._attempt(request)
                cpu_s += outcome.get("cpu_s", 0)
                if not self._should_retry(outcome):
                    break
        if outcome.get("stopped") == "gave_way":
            raise RequestFailed("gaveWay", cpu_s=cpu_s)
        if "stopped" in outcome:
            raise RequestFailed("error", STOP_DETAILS[outcome["stopped"]], cpu_s)
        if "failure" in outcome:
            raise RequestFailed("error", outcome["failure"], cpu_s)
        return {
            "variables": outcome["variables"],
            "unsaved": self._named(outcome["unsaved"], outcome["origins"]),
            "bytes": outcome["bytes"],
            "written": outcome["written"],
            "restless": outcome["may_be_dirty"],
            "dropped": outcome["dropped"],
            "cpu_s": cpu_s,
            "settled": self._settle(outcome),
        }

    def load(self, request: protocol.LoadParams) -> protocol.LoadResult:
        """On the main thread, between cells."""
        store, namespace = Store(request["folder"]), self._namespace
        with self._one_at_a_time:
            try:
                if "source" in request:
                    store.borrow(Store(request["source"]), request["id"])
                manifest = store.manifest(request["id"]) if "id" in request else EMPTY
                present = self._present(store, request.get("present"))
                same = present if request.get("present") == self._exact else None
                self._exact = None
                before = namespace.variables()
                load = Load(store, manifest, self._shell)
                guard = CrashGuard(store, request["after_death"], request.get("was_killed", False))
                load.into_session(same, guard, request["recovery"])
            except Damaged as damage:
                return {"damaged": str(damage)}
            except KeyboardInterrupt:
                raise RequestFailed("error", "it was interrupted") from None
        missing = {**manifest["unsaved"], **load.failed}
        saved = [name for entry in manifest["variables"] for name in entry["names"]]
        restored = [name for name in saved if name not in missing]
        removed = sorted(before.keys() - missing.keys() - set(restored))
        for name in removed:
            namespace.values.pop(name, None)
        returning = {name: self._displaced[name] for name in missing if name in self._displaced}
        namespace.values.update(returning)
        unheld = (present or EMPTY)["unsaved"].keys() - missing.keys()
        self._displaced.update({name: before[name] for name in unheld if name in before})
        if not (load.failed or self._activity.threads() or self._activity.tasks()):
            self._exact = request.get("id")
        # Another session's cell numbers mean nothing here.
        origins = {} if "source" in request else manifest["origins"]
        namespace.set_origins({name: origins.get(name) for name in [*restored, *returning]})
        self._loaded = manifest
        if recorder := self._shell.recorder:
            values = namespace.values
            recorder.on_load(name for name, it in before.items() if values.get(name, self) is it)
        held = set(map(_environment_name, self._environment.changed()))
        for name in missing.keys() & namespace.values.keys():
            if namespace.origin(name) == origins.get(name):
                held.add(name)
            else:
                missing[name] += f"; the name keeps what cell {namespace.origin(name)} gave it"
        return {
            "restored": len(restored),
            "removed": removed[:MAX_NAMED],
            "kept": self._named({n: why for n, why in missing.items() if n in held}, origins),
            "lost": self._named({n: why for n, why in missing.items() if n not in held}, origins),
        }

    def first_intact(self, request: protocol.FirstIntactParams) -> protocol.FirstIntactResult:
        store = Store(request["folder"])
        for name in request["ids"]:
            with contextlib.suppress(Damaged):
                store.verify(name)
                return {"id": name}
        return {}

    def discard(self, request: protocol.DiscardParams) -> protocol.Done:
        with self._one_at_a_time:
            Store(request["folder"]).remove()
        return protocol.DONE

    def _at_work(self) -> str | None:
        if self._activity.threads():
            return "a thread"
        if self._activity.tasks():
            return "an asyncio task"
        if "duckdb" in sys.modules:  # Its default connection has tables that no variable holds.
            return "DuckDB"
        return "a child process" if self._activity.processes() else None

    def _attempt(self, request: SaveParams) -> Outcome:
        if self._namespace.busy:
            return {"stopped": "gave_way"}
        with self._activity.main_thread_parked() as parked, self._between_cells:
            if self._namespace.busy or self._namespace.cell > request["last_cell"]:
                return {"stopped": "gave_way"}
            may_be_dirty = self._activity.threads() or self._activity.tasks()
            self._exact = None if may_be_dirty else request["id"]
            self._worker = worker = self._start(request, parked)
        try:
            return {**worker.wait(), "may_be_dirty": may_be_dirty}
        finally:
            self._worker = None

    def _start(self, request: SaveParams, parked: bool) -> Worker:
        # Once a fork has them, the kernel keeps no variable alive that a cell deletes.
        work = functools.partial(self._write, self._snapshot(), request)
        recorder = self._shell.recorder
        self._to_settle = recorder.variables.to_settle() if recorder else {}
        # A library's fork handlers can wait forever on a thread that is inside it.
        safe = parked and not self._activity.threads() and not self._still(self._unforkable)
        if sys.platform == "linux" and request.get("fork") and safe and not self._never_fork:
            with contextlib.suppress(OSError):  # No memory for a fork.
                if not callable(signal.getsignal(signal.SIGCHLD)):  # Our child would trigger it.
                    return workers.ForkWorker(work)
        return workers.ThreadWorker(work)

    def _identity(self, name: str) -> tuple[int, int | None]:
        return id(self._namespace.values.get(name)), self._namespace.origin(name)

    def _still(self, marks: Marks) -> dict[str, str]:
        """The marked variables whose names have not been set again."""
        return {name: why for name, (it, why) in marks.items() if self._identity(name) == it}

    def _should_retry(self, outcome: Outcome) -> bool:
        """Notes what stopped a save, so that the next attempt can avoid it."""
        stopped, name = outcome.get("stopped"), outcome.get("name")
        if stopped is None or stopped == "gave_way":
            return False
        if not name:
            self._never_fork = True
        else:
            marks = self._skipped if stopped in SKIP_REASONS else self._unforkable
            marks[name] = (self._identity(name), SKIP_REASONS.get(stopped, ""))
        return True

    def _snapshot(self) -> Snapshot:
        namespace = self._namespace
        variables = namespace.variables()
        skipped = {id(variables.get(name)): why for name, why in self._still(self._skipped).items()}
        left_out = {name: skipped[id(it)] for name, it in variables.items() if id(it) in skipped}
        for name in self._environment.changed():
            left_out[_environment_name(name)] = "environment variables are never saved"
        origins = {name: namespace.origin(name) for name in variables}
        return Snapshot(
            namespace.values,
            variables,
            origins,
            namespace.passwords,
            left_out,
            namespace.context.copy().run(read_settings),
            self._shell,
        )

    def _write(self, snapshot: Snapshot, request: SaveParams, forked: bool, tick: Tick) -> Outcome:
        save = Save(snapshot, request, forked, tick)
        manifest = save.run()
        unsaved = manifest["unsaved"]
        if request.get("to_hibernate") and not unsaved:
            trial = Load(save.store, manifest, self._shell)
            trial.try_out(tick)
            unsaved = trial.failed
            self._trial = trial if forked else None  # So that no finaliser of the copies runs.
        tick("")
        pinned = [request["id"], *request["labelled"], *request["pinned"]]
        dropped = save.store.tidy(pinned, request["others"], save.cap)
        return {
            "as_loaded": self._as_loaded(manifest),
            "digests": self._digests(snapshot, unsaved, tick),
            "variables": sum(len(entry["names"]) for entry in manifest["variables"]),
            "unsaved": unsaved,
            "origins": {name: snapshot.origins.get(name) for name in unsaved},
            "bytes": sum(dict(chunks_in(manifest)).values()),
            "written": save.store.written,
            "dropped": dropped,
        }

    def _digests(self, snapshot: Snapshot, unsaved: dict[str, str], tick: Tick) -> dict[str, str]:
        """Of the variables that were too large to compare when cells reached them."""
        names = self._to_settle.keys() & snapshot.variables.keys() - unsaved.keys()
        if not names:
            return {}
        values = {name: snapshot.variables[name] for name in names}
        # The checkpoint is whole, and stands even if a cell cuts this short.
        with contextlib.suppress(Abandoned):
            digests: dict[str, str] = self._shell.recorder.variables.read_whole(
                values, lambda: tick("")
            )
            return digests
        return {}

    def _as_loaded(self, manifest: Manifest) -> list[str]:
        """Those to settle whose bytes are those of the checkpoint that was last loaded."""
        if not self._to_settle:
            return []
        before = {name: entry for entry in self._loaded["variables"] for name in entry["names"]}
        same = (it for it in manifest["variables"] if it == before.get(it["names"][0]))
        whole = (it for it in same if "alone" not in it and not it["needs"])
        return [name for entry in whole for name in entry["names"] if name in self._to_settle]

    def _settle(self, outcome: Outcome) -> list[Settled]:
        """A cell that is running may be changing them."""
        with self._between_cells:
            if not outcome["digests"] or self._namespace.busy:
                return []
            settled: list[Settled] = self._shell.recorder.variables.settle(
                self._to_settle, outcome["digests"], outcome["as_loaded"]
            )
            return settled

    def _present(self, store: Store, name: str | None) -> Manifest | None:
        with contextlib.suppress(Damaged):
            return store.manifest(name) if name else None
        return None

    def _named(self, reasons: dict[str, str], origins: dict[str, Any]) -> list[protocol.Missing]:
        named = list(reasons.items())[:MAX_NAMED]
        return [{"name": name[:200], "why": why, "cell": origins.get(name)} for name, why in named]


def _environment_name(name: str) -> str:
    return f"os.environ[{name!r}]"
