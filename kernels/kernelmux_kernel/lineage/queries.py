"""What SQL did in one statement of a cell, which its Python syntax does not show."""

from __future__ import annotations

from collections.abc import Iterable

from ..effects import SETTINGS, TABLE, How, Span

DUCKDB = f"{SETTINGS}duckdb"


class Queries:
    def __init__(self, uses_default: bool) -> None:
        self.uses_default = self.uses_duckdb = uses_default
        self.reads: set[str] = set()
        self.writes: dict[str, How] = {}
        self.inputs = {DUCKDB}
        """The variables, files and tables that the latest SQL statement read."""
        self.sources: dict[str, set[str]] = {}
        """By what it wrote: the inputs that went into that."""
        self._passed_on = {DUCKDB}
        self.changes_database = False
        """It changed the default database other than by a table's name."""
        self.changed_connection: str | None = None
        self.bound: str | None = None
        self.finished = 0
        self.running = ("", 0, 0)
        """The SQL, and where in it the latest statement starts and ends."""

    @property
    def has_side_effects(self) -> bool:
        """Running it again would not by itself leave the database as it did the first time."""
        is_changed = self.changes_database or "changed" in self.writes.values()
        return is_changed or self.changed_connection is not None

    def begin_statement(self, sql: str, start: int, end: int) -> None:
        self.running, self.inputs = (sql, start, end), set(self._passed_on)

    def pass_on(self) -> None:
        """Its inputs can reach any later statement, as by way of a file."""
        self._passed_on |= self.inputs

    def read_tables(self, names: Iterable[str]) -> None:
        for table in (TABLE + name for name in names):
            self.inputs |= self.sources.get(table, {table})
            self.reads |= {table} - self.writes.keys()

    def bind(self, name: str) -> None:
        self.bound = name
        if self.uses_default:
            self.sources[name] = self.inputs

    def write_table(self, name: str, how: How) -> None:
        if how == "changed":
            self.read_tables([name])
            self.writes.setdefault(TABLE + name, how)
        else:
            self.writes[TABLE + name] = how
        self.sources[TABLE + name] = set(self.inputs)

    def change_database(self) -> None:
        self.changes_database = True
        self.pass_on()
        self.sources[DUCKDB] = set(self._passed_on)

    def stopped_span(self, code: str) -> Span | None:
        """Of the SQL statement that stopped the cell, if others ran before it."""
        sql, start, end = self.running
        at = code.rfind(sql.rstrip())
        if not self.finished or at < 0:
            return None
        start, end = (
            len(code[: at + each].encode("utf-16-le", "replace")) // 2 for each in (start, end)
        )
        return {"start": start, "end": end}
