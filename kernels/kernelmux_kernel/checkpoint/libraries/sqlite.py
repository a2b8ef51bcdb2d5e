"""SQLite's connections: a database in memory is copied, and one on disk is opened again."""

from __future__ import annotations

import functools
import gc
import os
import sys
import tempfile
from typing import Any

from ...kinds import attributes_of
from .. import reopen
from ..context import Context, Reduction, Refused

ARGUMENTS = ("database", "timeout", "detect_types", "isolation_level", "check_same_thread")
PRAGMAS = ("foreign_keys", "recursive_triggers", "busy_timeout", "cache_size", "query_only")
ATTRIBUTES = ("row_factory", "text_factory", "isolation_level", "autocommit")
MAX_NOTED = 10_000

_arguments: dict[int, dict[str, Any]] = {}
"""By a connection's id, since it takes no weak reference."""


def follow_connections(sqlite3: Any) -> None:
    """A connection does not tell how it was opened."""
    connect = sqlite3.connect

    @functools.wraps(connect, ("__name__", "__qualname__", "__doc__"))
    def connect_and_note(*args: Any, **kwargs: Any) -> Any:
        made = connect(*args, **kwargs)
        if len(_arguments) > MAX_NOTED:
            del _arguments[next(iter(_arguments))]
        _arguments[id(made)] = {**dict(zip(ARGUMENTS, args)), **kwargs}
        return made

    connect_and_note.__module__ = "sqlite3"
    sqlite3.connect = sqlite3.dbapi2.connect = connect_and_note


def connection(value: Any, context: Context) -> Reduction:
    try:
        in_transaction = value.in_transaction
    except sys.modules["sqlite3"].ProgrammingError:
        return reopen.closed_sqlite, (type(value),)
    given = _arguments.get(id(value), {})
    options = {name: given[name] for name in ("detect_types", "check_same_thread") if name in given}
    uri = os.fspath(given["database"]) if given.get("uri") else None
    databases, pragmas, added, attributes = context.on_main_thread(lambda: _read(value))
    for name in added:
        context.leave_out(name, "SQLite cannot give it back")
    files = [file for _, file, _ in databases if file]
    if files:
        context.note(f"uses {', '.join(files)} on disk, whose data is not undone or copied")
    if in_transaction:
        fate = "are lost" if files else "come back as committed"
        context.leave_out("open transaction", f"its changes {fate}")
    made = (type(value), uri, options, databases, pragmas)
    state = ({**attributes, **attributes_of(value)}, in_transaction and not files)
    return reopen.sqlite, made, state, None, None, reopen.fill_sqlite


def cursor(value: Any, _: Context) -> Reduction:
    """From Python 3.10, one lets go of its statement when it has given its last row."""
    holds_statement = any(type(each).__name__ == "Statement" for each in gc.get_referents(value))
    if value.description and (holds_statement or sys.version_info < (3, 11)):
        raise Refused("it may have rows that are not fetched yet")
    state = {"row_factory": value.row_factory, "arraysize": value.arraysize, **attributes_of(value)}
    return reopen.sqlite_cursor, (type(value), value.connection), (None, state)


def row(value: Any, _: Context) -> Reduction:
    return reopen.sqlite_row, (value.keys(), tuple(value))


def _read(value: Any) -> tuple[list[Any], dict[str, int], list[str], dict[str, object]]:
    sqlite3, text_factory = sys.modules["sqlite3"], value.text_factory
    value.text_factory = str
    try:
        databases = [
            (name, file, None if file else _image(value, name))
            for _, name, file in _query(value, "PRAGMA database_list")
        ]
        pragmas = {name: _query(value, f"PRAGMA {name}")[0][0] for name in PRAGMAS}
        fresh = sqlite3.Connection(":memory:")
        added = sorted(_additions(value) - _additions(fresh))
        fresh.close()
    except sqlite3.ProgrammingError:
        raise Refused("it belongs to another thread") from None
    finally:
        value.text_factory = text_factory
    attributes = {name: getattr(value, name) for name in ATTRIBUTES if hasattr(value, name)}
    return [each for each in databases if each[0] != "temp" or each[2]], pragmas, added, attributes


def _query(value: Any, statement: str) -> list[Any]:
    return list(sys.modules["sqlite3"].Cursor(value).execute(statement))


def _additions(value: Any) -> set[str]:
    functions = {f"function {it[0]}" for it in _query(value, "PRAGMA function_list") if not it[1]}
    return functions | {f"collation {it[1]}" for it in _query(value, "PRAGMA collation_list")}


def _image(value: Any, name: str) -> bytes | None:
    """The database as a file would hold it."""
    if _query(value, f"PRAGMA {reopen.quoted(name)}.page_count")[0][0] == 0:
        return None
    if hasattr(value, "serialize"):
        return bytes(value.serialize(name=name))
    if value.in_transaction or name not in ("main", "temp"):
        raise Refused(
            "before Python 3.11, it must be committed and have no database attached in memory"
        )
    with tempfile.TemporaryDirectory() as folder:
        copy = sys.modules["sqlite3"].Connection(path := os.path.join(folder, "copy"))
        value.backup(copy, name=name)
        copy.close()
        with open(path, "rb") as file:
            return file.read()
