"""A database connection's tables and columns."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ..kinds import names_of
from ..protocol import Detail, Variable

MAX_TABLES = 100
MAX_COLUMNS = 50
DUCKDB_COLUMNS = """
    SELECT concat_ws('.', nullif(nullif(table_catalog, current_database()), 'temp'),
        nullif(table_schema, 'main'), table_name) AS name,
        if(table_type = 'VIEW', 'view', 'table'), column_name, data_type
    FROM information_schema.tables
    JOIN information_schema.columns USING (table_catalog, table_schema, table_name)
    ORDER BY name, table_catalog, ordinal_position
"""

Table = tuple[str, str, Callable[[], list[tuple[str, object]]]]
"""Its name, its kind, and a way to read its columns' names and types."""
WhenIdle = Callable[[Callable[[], None]], bool]
"""Runs work on the main thread. False, without running it, while a cell has that thread."""


def describe(value: Any, facts: Detail, when_idle: WhenIdle) -> bool:
    """False if it is no connection that is known here."""
    kinds = {name.lstrip("_") for name in names_of(type(value))}

    def add(tables: Callable[[Any], Iterator[Table]], source: Any = value) -> None:
        try:
            _add_tables(tables(source), facts)
        except Exception as error:
            facts["note"] = f"Its tables could not be read: {getattr(error, 'orig', error)}"[:300]

    if "duckdb.DuckDBPyConnection" in kinds:
        # Only the connection itself sees its temporary tables, but a query drops its open result.
        if _has_result(value) or not when_idle(lambda: add(_duckdb)):
            facts["note"] = "It is in use, so temporary and uncommitted tables are left out."
            add(_duckdb_by_cursor)
        return True
    tables: Callable[[Any], Iterator[Table]]
    if "sqlite3.Connection" in kinds:
        tables = _sqlite
    elif not kinds & {"sqlalchemy.Engine", "sqlalchemy.Connection"}:
        return False
    elif value.dialect.name in ("sqlite", "duckdb"):
        tables = _sqlalchemy
    else:  # A slow server must not hold up the main thread.
        add(_sqlalchemy, value.engine)
        return True
    if not when_idle(lambda: add(tables)):
        facts["note"] = "Its tables cannot be read while a cell runs."
    return True


def _add_tables(tables: Iterator[Table], facts: Detail) -> None:
    members: list[Variable] = []
    facts["members"] = members
    for name, kind, read in itertools.islice(tables, MAX_TABLES):
        try:
            columns = [f"{column} {its_type}".strip() for column, its_type in read()]
        except Exception as error:  # Such as a view of a table that is gone.
            columns = [f"(its columns could not be read: {getattr(error, 'orig', error)})"[:200]]
        more = [f"and {len(columns) - MAX_COLUMNS} more"] * (len(columns) > MAX_COLUMNS)
        preview = ", ".join([*columns[:MAX_COLUMNS], *more])
        members.append({"name": name, "type": kind, "preview": preview})
    total = len(members) + sum(1 for _ in tables)
    facts["shape"], facts["size_bytes"] = [total], None
    facts["preview"] = f"{total} table{'s' * (total != 1)} or view{'s' * (total != 1)}"


def _has_result(connection: Any) -> bool:
    with contextlib.suppress(Exception):
        return [each[0] for each in connection.description or ()] not in (
            [],
            ["Count"],
            ["Success"],
        )
    return False


def _duckdb(connection: Any) -> Iterator[Table]:
    rows = connection.sql(DUCKDB_COLUMNS).fetchall()
    for (name, kind), group in itertools.groupby(rows, lambda row: row[:2]):
        yield name, kind, [row[2:] for row in group].copy


def _duckdb_by_cursor(connection: Any) -> Iterator[Table]:
    with connection.cursor() as cursor:
        yield from _duckdb(cursor)


def _sqlite(connection: Any) -> Iterator[Table]:
    cursor = sys.modules["sqlite3"].Cursor(connection)  # It has no row factory.

    def reader(name: str, schema: str) -> Callable[[], list[Any]]:
        query = "SELECT name, type FROM pragma_table_xinfo(?, ?) WHERE hidden != 1"
        return lambda: list(cursor.execute(query, (name, schema)))

    for _, schema, _ in list(cursor.execute("PRAGMA database_list")):
        quoted = schema.replace('"', '""')
        listed = (
            f'SELECT name, type FROM "{quoted}".sqlite_master'
            " WHERE type IN ('table', 'view') AND substr(name, 1, 7) != 'sqlite_' ORDER BY name"
        )
        for name, kind in list(cursor.execute(listed)):
            yield name if schema == "main" else f"{schema}.{name}", kind, reader(name, schema)


def _sqlalchemy(source: Any) -> Iterator[Table]:
    was_open = getattr(source, "in_transaction", lambda: True)()
    inspector = sys.modules["sqlalchemy"].inspect(source)

    def reader(name: str) -> Callable[[], list[Any]]:
        return lambda: [(each["name"], each["type"]) for each in inspector.get_columns(name)]

    try:
        listed = {"table": inspector.get_table_names(), "view": inspector.get_view_names()}
        yield from ((name, kind, reader(name)) for kind in listed for name in listed[kind])
    finally:
        if not was_open and source.in_transaction():  # Reading began one.
            source.rollback()
