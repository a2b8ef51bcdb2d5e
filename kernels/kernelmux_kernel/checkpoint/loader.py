"""Carries out a request to load a checkpoint, and says what became of each variable."""

from __future__ import annotations

import contextlib
import contextvars
from typing import Any

from .. import protocol
from ..protocol import LoadParams, Missing, RequestFailed
from ..settings import name_of
from ..settings.table import SETTINGS
from .chunks import Damaged, Manifest, Store, has_same_bytes
from .load import CrashGuard
from .restore import EMPTY, Restore
from .reuse import records_after_load
from .session import MAX_NAMED, Session, named
from .snapshot import Snapshot
from .unchanged import unchanged_in

Gaps = dict[str, Missing]

MAX_NOTES = 10
SETTING_NAMES = set(map(name_of, SETTINGS))


class Loader:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.displaced: dict[str, object] = {}
        """What the last restore removed and no checkpoint holds, in case that is undone."""

    def load(self, request: LoadParams) -> protocol.LoadResult:
        """On the main thread, between cells."""
        session = self._session
        session.note_main_thread()
        store = session.store(request["folder"])
        try:
            if "source" in request:
                store.borrow(Store(request["source"]), request["id"])
            manifest = store.manifest(request["id"]) if "id" in request else EMPTY
            present = _manifest_or_none(store, request.get("present"))
            same = present if request.get("present") == session.exact else None
            before, session.exact = session.snapshot(), None
            threads = _threads_own(request, manifest, same, before)
            unchanged = unchanged_in(manifest, same or EMPTY, threads)
            guard = CrashGuard(store, request["after_death"], request.get("was_killed", False))
            with contextlib.closing(guard):
                restore = Restore(session, store, manifest, before, guard)
                restore.run(unchanged, same, request["recovery"])
                gone = restore.put_results() if request["recovery"] else []
        except Damaged as damage:
            return {"damaged": str(damage)}
        except KeyboardInterrupt:
            raise RequestFailed("error", "it was interrupted") from None
        finally:
            session.namespace.context = contextvars.copy_context()

        loaded = {it["names"][0] for it in manifest["variables"]} - unchanged
        threads -= {
            name for it in manifest["variables"] if it["names"][0] in loaded for name in it["names"]
        }
        result = self._settle(request, manifest, present, before, restore, threads, loaded)
        if not restore.load.failed:
            session.exact = request.get("id")
        self._rebase(
            manifest,
            before,
            unchanged - threads if same else set(),
            restore.load.values.keys() & loaded,
        )
        is_new = request["recovery"] or "source" in request
        return {**result, "notes": _notes(manifest, restore, gone, is_new and session.own_stamps())}

    def _settle(
        self,
        request: LoadParams,
        manifest: Manifest,
        present: Manifest | None,
        before: Snapshot,
        restore: Restore,
        threads: set[str],
        loaded: set[str],
    ) -> protocol.LoadRestored:
        """Removes the variables that the checkpoint does not know, and names what it lacks."""
        session, namespace = self._session, self._session.namespace
        # Another session's cell numbers mean nothing here.
        origins = {} if "source" in request else manifest["origins"]
        missing: Gaps = {}
        for name, gap in manifest["unsaved"].items():
            if "of" not in gap or gap["of"] in loaded:
                missing[name] = gap
                if "source" in request and gap.get("cell"):
                    why = f"cell {gap['cell']} of the original session: {gap['why']}"
                    gap.update(why=why, cell=None, cells=None)
        missing.update(_gaps({**restore.load.failed, **restore.failed_settings}, origins))
        missing = {name: it for name, it in missing.items() if it.get("of") not in missing}
        saved = [name for entry in manifest["variables"] for name in entry["names"]]
        restored = [name for name in saved if name not in missing and name not in manifest["slots"]]
        unknown = before.variables.keys() - missing.keys() - set(saved) - threads
        removed = sorted(unknown - before.slots.keys())
        for name in removed:
            namespace.values.pop(name, None)
        stuck = restore.revert_slots(unknown & before.slots.keys())
        returning = {name: self.displaced[name] for name in missing if name in self.displaced}
        namespace.values.update(returning)
        unheld = (present or EMPTY)["unsaved"].keys() - missing.keys()
        self.displaced.update(
            {name: before.variables[name] for name in unheld if name in before.variables}
        )
        namespace.set_origins(
            {name: origins.get(name) for name in [*restored, *returning] if name not in threads}
        )

        outside = {**before.left_out, **session.outside_variables()}
        kept = _gaps(
            dict.fromkeys(sorted(threads), "a thread changes it, and no cell did"), before.origins
        )
        kept.update(_gaps(dict.fromkeys(stuck, "a change in place cannot be taken back"), {}))
        kept.update({name: it for name, it in outside.items() if missing.pop(name, None) != it})
        is_in_place = not request["recovery"] and "source" not in request
        for name in list(missing):
            is_same = name in namespace.values and namespace.origin(name) == origins.get(name)
            is_setting = name in restore.failed_settings or name in SETTING_NAMES
            if is_same or name in before.slots or (is_setting and is_in_place):
                kept[name] = missing.pop(name)
            elif name in namespace.values:
                missing[name]["why"] += (
                    f"; the name keeps what cell {namespace.origin(name)} gave it"
                )
        _offer_older(
            session.store(request["folder"]), request.get("earlier", []), manifest, missing
        )
        session.unsaved = {
            **{name: it for name, it in kept.items() if name in manifest["unsaved"]},
            **outside,
        }
        return {
            "restored": len(restored),
            "removed": removed[:MAX_NAMED],
            "kept": named(kept),
            "lost": named(missing),
        }

    def _rebase(
        self, manifest: Manifest, before: Snapshot, kept: set[str], loaded: set[str]
    ) -> None:
        """The next save need not read what is as the checkpoint has it."""
        session, values = self._session, self._session.namespace.values
        if recorder := session.shell.recorder:
            recorder.on_load(
                name for name, it in before.variables.items() if values.get(name, self) is it
            )
        records = {name: session.records[name] for name in kept & session.records.keys()}
        session.records = records_after_load(manifest, session.snapshot(), records, loaded)
        session.base_cell = session.namespace.cell
        session.take_touched()


def _gaps(reasons: dict[str, str], origins: dict[str, int | None]) -> Gaps:
    return {
        name: {"name": name, "why": why, "cell": origins.get(name)} for name, why in reasons.items()
    }


def _notes(manifest: Manifest, restore: Restore, results: list[int], stamps: Any) -> list[str]:
    """`results` are the cells that `Out` has lost. In a new kernel, `stamps` are its modules'."""
    notes = [
        f"{name} {note}."
        for entry in manifest["variables"]
        if (name := entry["names"][0]) in restore.load.values
        for note in restore.load.notes.get(name) or entry.get("notes", ())
    ][:MAX_NOTES]
    if results:
        notes.append(f"Gone from Out: {', '.join(map(str, results[-MAX_NOTES:]))}.")
    then = manifest.get("own_modules")
    if stamps is not False and then is None and manifest is not EMPTY:
        notes.append("State inside imported modules starts afresh.")
    elif edited := [
        home for home in stamps or () if then and then.get(home, stamps[home]) != stamps[home]
    ]:
        notes.append(
            f"Imported from files that have changed since: {', '.join(edited[:MAX_NOTES])}."
        )
    return notes


def _manifest_or_none(store: Store, name: str | None) -> Manifest | None:
    with contextlib.suppress(Damaged):
        return store.manifest(name) if name else None
    return None


def _threads_own(
    request: LoadParams, target: Manifest, present: Manifest | None, before: Snapshot
) -> set[str]:
    """For an undo: the variables that differ, though the cells to undo did not change them."""
    if (
        "undone" not in request
        or not present
        or not (present.get("restless") or target.get("restless"))
    ):
        return set()
    then, now = (
        {name: it for it in each["variables"] for name in it["names"]} for each in (target, present)
    )
    differing = {
        name for name in before.variables if not has_same_bytes(then.get(name), now.get(name))
    }
    return differing.difference(request["undone"], target["unsaved"], before.slots)


def _offer_older(store: Store, earlier: list[str], manifest: Manifest, missing: Gaps) -> None:
    """For a variable that grew too large to save, or was changed so that it could not be."""
    wanted = {
        name for name in missing.keys() & manifest["unsaved"].keys() if name in manifest["origins"]
    }
    for name in earlier:
        if not wanted:
            return
        older = _manifest_or_none(store, name) or EMPTY
        held = {each for entry in older["variables"] for each in entry["names"]}
        for each in wanted & held:
            if older["origins"].get(each) == manifest["origins"][each] or not missing[each].get(
                "remakeable"
            ):
                missing[each]["older"] = name
        wanted &= older["unsaved"].keys()
