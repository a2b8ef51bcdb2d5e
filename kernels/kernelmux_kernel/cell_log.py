"""The cells that this kernel has begun, and how they ended.

A full disk can leave the supervisor's journal behind the kernel. The next supervisor reads this
log, and the kernel refuses a number that it has had, so no cell runs twice.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from typing import Any

from .output.limits import clip
from .protocol import ListCellsParams, LoggedCell, LoggedCells

MAX_CELLS = 2000
MAX_ERROR_CHARS = 4000


class CellLog:
    def __init__(self) -> None:
        self._cells: deque[LoggedCell] = deque()
        self._forgotten = 0

    def has_passed(self, number: int) -> bool:
        return bool(self._cells) and number <= self._cells[-1]["cell"]

    def begin(self, number: int, code: str, unsaved: str | None) -> None:
        if len(self._cells) == MAX_CELLS:
            self._forgotten = self._cells.popleft()["cell"]
        self._cells.append({"cell": number, "code": code, "unsaved": unsaved})

    def end(self, reply: Mapping[str, Any]) -> None:
        """Takes the content of an `execute_reply`. Does nothing unless a cell is running."""
        if not self._cells or "ran_ms" in self._cells[-1]:
            return
        cell = self._cells[-1]
        if reply.get("status") != "ok":
            lines = map(str, reply.get("traceback") or [])
            cell["error"] = {
                "name": clip(str(reply.get("ename", "Error")), MAX_ERROR_CHARS),
                "value": clip(str(reply.get("evalue", "")), MAX_ERROR_CHARS),
                "traceback": clip("\n".join(lines), MAX_ERROR_CHARS),
            }
        cell["effects"] = reply["effects"]
        cell["ran_ms"] = reply["ran_ms"]

    def list_cells(self, params: ListCellsParams) -> LoggedCells:
        cells = [cell.copy() for cell in self._cells.copy() if cell["cell"] > params["after"]]
        return {"cells": cells, "forgotten": self._forgotten}
