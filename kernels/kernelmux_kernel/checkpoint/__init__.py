"""Saves and loads a session's variables when the supervisor asks. It decides when, and which."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import sys
import threading
from typing import Any

from ..background import Activity
from ..namespace import Namespace
from . import workers
from .chunks import Damaged, Manifest, Store, chunks_in
from .load import EMPTY, Blame, Load
from .save import Save, Snapshot
from .settings import Environment, read_settings
from .workers import Answer, Tick, Worker

Request = dict[str, Any]

BLAMES = {"stalled": "saving it takes too long", "crashed": "saving it crashes"}
MOST_ATTEMPTS = 6
MOST_NAMED = 200


class Checkpoints:
    def __init__(self, shell: Any, namespace: Namespace) -> None:
        self._shell = shell
        self._namespace = namespace
        self._activity = Activity()
        self._environment = Environment()
        self._one_at_a_time = threading.Lock()
        self._between_cells = threading.Lock()
        self._worker: Worker | None = None
        self._blamed: dict[str, tuple[int, str]] = {}
        """Variables that a save must not try while they are the same object, with why."""
        self._unforkable: dict[str, int] = {}
        self._displaced: dict[str, object] = {}
        """What the last restore removed and no checkpoint holds, in case that is undone."""

    def give_way(self) -> None:
        """Called once the namespace is marked busy. A fork in progress is all it waits for."""
        with self._between_cells:
            self._activity.loop = asyncio.get_running_loop()
            self._displaced = {}
            if self._worker:
                self._worker.give_way()

    def save(self, request: Request) -> Answer:
        with self._one_at_a_time:
            if request.get("to_hibernate") and (what := self._at_work()):
                return {"failure": f"{what} is at work"}
            cpu_s = 0.0
            for _ in range(MOST_ATTEMPTS):
                answer = self._attempt(request)
                cpu_s += answer.get("cpu_s", 0)
                if not self._learn(answer):
                    break
            if "trouble" in answer:
                answer = {"failure": f"it {answer['trouble']}"}
            if "failure" not in answer:
                answer["unsaved"] = self._named(answer["unsaved"], answer.pop("origins"))
            return {**answer, "cpu_s": cpu_s}

    def load(self, request: Request) -> Answer:
        """On the main thread, between cells."""
        store, namespace = Store(request["folder"]), self._namespace
        with self._one_at_a_time:
            try:
                if "source" in request:
                    store.borrow(Store(request["source"]), request["id"])
                manifest = store.manifest(request["id"]) if "id" in request else EMPTY
                present = self._present(store, request.get("present"))
                quiet = not (self._activity.threads() or self._activity.tasks())
                before = namespace.variables()
                load = Load(store, manifest, self._shell)
                blame = Blame(store, request.get("after_death", False))
                load.into_session(present if quiet else None, blame, request["recovery"])
            except Damaged as damage:
                return {"damaged": str(damage)}
            except KeyboardInterrupt:
                return {"failure": "it was interrupted"}
        missing = {**manifest["unsaved"], **load.failed}
        saved = [name for entry in manifest["variables"] for name in entry["names"]]
        restored = [name for name in saved if name not in missing]
        removed = sorted(before.keys() - missing.keys() - set(restored))
        for name in removed:
            namespace.values.pop(name, None)
        namespace.values.update({n: self._displaced[n] for n in missing if n in self._displaced})
        unheld = (present or EMPTY)["unsaved"].keys() - missing.keys()
        self._displaced = {name: before[name] for name in unheld if name in before}
        # Another session's cell numbers mean nothing here.
        origins = {} if "source" in request else manifest["origins"]
        namespace.set_origins({name: origins.get(name) for name in restored})
        held = namespace.values.keys() | map(_environment_name, self._environment.changed())
        return {
            "restored": len(restored),
            "removed": removed[:MOST_NAMED],
            "kept": self._named({n: why for n, why in missing.items() if n in held}, origins),
            "lost": self._named({n: why for n, why in missing.items() if n not in held}, origins),
        }

    def first_intact(self, request: Request) -> Answer:
        store = Store(request["folder"])
        for name in request["ids"]:
            with contextlib.suppress(Damaged):
                store.verify(name)
                return {"id": name}
        return {}

    def discard(self, folder: str) -> None:
        with self._one_at_a_time:
            Store(folder).remove()

    def _at_work(self) -> str | None:
        if self._activity.threads():
            return "a thread"
        if self._activity.tasks():
            return "an asyncio task"
        return "a child process" if self._activity.processes() else None

    def _attempt(self, request: Request) -> Answer:
        with self._between_cells:
            if self._namespace.busy or self._namespace.cell > request["last_cell"]:
                return {"trouble": "gave way"}
            self._worker = worker = self._start(request)
        try:
            return worker.wait()
        finally:
            self._worker = None

    def _start(self, request: Request) -> Worker:
        # Once a fork has them, the kernel keeps no variable alive that a cell deletes.
        work = functools.partial(self._write, self._snapshot(), request)
        values = self._namespace.values
        # A library's fork handlers can wait forever on a thread that is inside it.
        unsafe = self._activity.threads() or any(
            name in values and id(values[name]) == it for name, it in self._unforkable.items()
        )
        if sys.platform == "linux" and request["fork"] and not unsafe:
            with contextlib.suppress(OSError):  # No memory for a fork.
                return workers.ForkWorker(work)
        return workers.ThreadWorker(work)

    def _learn(self, answer: Answer) -> bool:
        """Whether another attempt could go better."""
        trouble, name = answer.get("trouble"), answer.get("name")
        if trouble is None or trouble == "gave way":
            return False
        name = name or "__name__"  # It was in no variable, so this holds from now on.
        identity = id(self._namespace.values.get(name))
        if trouble in BLAMES and name != "__name__":
            self._blamed[name] = (identity, BLAMES[trouble])
        else:
            self._unforkable[name] = identity
        return True

    def _snapshot(self) -> Snapshot:
        namespace = self._namespace
        variables = namespace.variables()
        blamed = dict(self._blamed.values())
        left_out = {name: blamed[id(it)] for name, it in variables.items() if id(it) in blamed}
        for name in self._environment.changed():
            left_out[_environment_name(name)] = "environment variables are never saved"
        origins = {name: namespace.origin(name) for name in variables}
        return Snapshot(
            namespace.values,
            variables,
            origins,
            namespace.passwords,
            left_out,
            read_settings(),
            self._shell,
        )

    def _write(self, snapshot: Snapshot, request: Request, forked: bool, tick: Tick) -> Answer:
        save = Save(snapshot, request, forked, tick)
        manifest = save.run()
        unsaved = manifest["unsaved"]
        if request.get("to_hibernate") and not unsaved:
            trial = Load(save.store, manifest, self._shell)
            trial.try_out(tick)
            unsaved = trial.failed
        tick("")
        pinned = [request["id"], *request["labelled"], *request["pinned"]]
        dropped = save.store.tidy(pinned, request["others"], request["cap"])
        return {
            "variables": sum(len(entry["names"]) for entry in manifest["variables"]),
            "unsaved": unsaved,
            "origins": {name: snapshot.origins.get(name) for name in unsaved},
            "bytes": sum(dict(chunks_in(manifest)).values()),
            "written": save.store.written,
            "dropped": dropped,
        }

    def _present(self, store: Store, name: str | None) -> Manifest | None:
        with contextlib.suppress(Damaged):
            return store.manifest(name) if name else None
        return None

    def _named(self, reasons: dict[str, str], origins: dict[str, Any]) -> list[Answer]:
        named = list(reasons.items())[:MOST_NAMED]
        return [{"name": name[:200], "why": why, "cell": origins.get(name)} for name, why in named]


def _environment_name(name: str) -> str:
    return f"os.environ[{name!r}]"
