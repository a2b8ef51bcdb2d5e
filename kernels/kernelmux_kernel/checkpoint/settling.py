"""Tells lineage whether cells changed the variables that were too large to compare at the time."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from ..background import Abandoned
from ..effects import Settled
from .chunks import has_same_bytes
from .reuse import Plan, entry_of
from .save import Save
from .session import Session
from .snapshot import Snapshot


class Settling:
    """It is made when a save begins."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._variables: Any = session.shell.recorder and session.shell.recorder.variables
        self._asked = self._variables.to_settle() if self._variables else {}

    def read(
        self, snapshot: Snapshot, plan: Plan, save: Save, tick: Callable[[], None]
    ) -> dict[str, Any]:
        """Where the save runs. One with the bytes that it had keeps its digest."""
        digests, as_loaded, values = {}, [], {}
        for names in (each for each in plan.names if each[0] in save.read):
            entry, earlier = (entry_of(each, names[0]) for each in (save.records, plan.records))
            is_whole = entry and not (entry["needs"] or entry["borrows"])
            for name in (it for it in names if entry and it in self._asked):
                unsettled = self._variables.unsettled_after(name, self._session.base_cell)
                is_same = unsettled and is_whole and has_same_bytes(entry, earlier)
                if is_same and unsettled.digest:
                    digests[name] = unsettled.digest
                    continue
                as_loaded += [name] if is_same else []
                values[name] = snapshot.variables[name]
        # The checkpoint is whole, and stands even if a cell cuts this short.
        with contextlib.suppress(Abandoned):
            digests.update(self._variables.read_whole(values, tick) if values else {})
        return {"digests": digests, "as_loaded": as_loaded}

    def settle(self, found: dict[str, Any]) -> list[Settled]:
        """In the kernel. A cell that is running may be changing them."""
        if not found["digests"] or self._session.namespace.busy:
            return []
        settled: list[Settled] = self._variables.settle(
            self._asked, found["digests"], found["as_loaded"]
        )
        return settled
