"""DuckDB's connections: a database in memory is copied, and one on disk is opened again.

A query on the user's own connection would drop a result that is not fetched yet. So the database
is read through a cursor, and what only that connection knows is read when it has no such result.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import sys
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

from .. import reopen
from ..context import Context, Reduction, StandIn, UnsafeInFork
from ..reopen import SCRATCH, literal, quoted

DEFAULT = "DuckDB's default connection"
# Code with one of these may have given a connection state that its cursors do not see.
OWN_STATE = re.compile(
    r"\bcreate\s+(or\s+replace\s+)?temp|\.begin\(|\.(create|to)_view\("
    r"|([\"';]|^)\s*(use|set|reset|prepare|begin|start)\b\s*[\w\"';]",
    re.I | re.M,
)
STREAMS = """
    execute fetchone fetchmany fetch_df_chunk fetch_arrow_reader record_batch arrow to_arrow_reader
    fetch_record_batch
"""
SECRET = re.compile(r"key|secret|token|password|connection_string")
# A view of a Python object holds its address.
POINTS_INTO_PYTHON = re.compile(r"^$|\b(pandas_scan|arrow_scan\w*|python_\w+)\(")
SETTINGS = "SELECT name, value FROM duckdb_settings()"
UNDOES = {"unregister": "register", "remove_function": "create_function"}


class _Known:
    def __init__(self) -> None:
        self.calls: dict[tuple[str, str], tuple[Any, Any]] = {}
        """The arguments of each `register` and `create_function`, by the method and the name."""
        self.own: tuple[Any, ...] | None = None
        """Its own state when that was last read, and the value of `_suspicions` then."""
        self.read_at = 0


_known: weakref.WeakKeyDictionary[Any, _Known] = weakref.WeakKeyDictionary()
_suspicions = 0
_default: object = None
_streaming: weakref.WeakSet[Any] = weakref.WeakSet()
"""DuckDB 1's relations and readers that may have rows left to fetch."""


def note_cell(code: str) -> None:
    global _suspicions
    if ("duckdb" in sys.modules or "duckdb" in code or "%%sql" in code) and OWN_STATE.search(code):
        _suspicions += 1


def follow_registrations(duckdb: Any) -> None:
    """A connection does not give back the frames and functions that it was given."""

    def noting(method: str, original: Any, is_function: bool) -> Any:
        @functools.wraps(original, ("__name__", "__doc__"))
        def call_and_note(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            if is_function:
                args = (kwargs.pop("connection", None) or default_connection(), *args)
            calls = _known.setdefault(args[0], _Known()).calls
            name = str(args[1] if args[1:] else kwargs.get("view_name") or kwargs.get("name"))
            calls.pop((UNDOES.get(method, method), name.lower()), None)
            if method not in UNDOES:
                calls[method, name.lower()] = (args[1:], kwargs)
            return result

        call_and_note.__module__, call_and_note.__qualname__ = "duckdb", method
        return call_and_note

    for method in (*UNDOES, *UNDOES.values()):
        for owner in (duckdb, duckdb.DuckDBPyConnection):
            setattr(owner, method, noting(method, getattr(owner, method), owner is duckdb))
    for method in () if _refuses_to_drop_results() else STREAMS.split():
        if original := getattr(duckdb.DuckDBPyRelation, method, None):
            setattr(duckdb.DuckDBPyRelation, method, _noting_stream(original))


def _noting_stream(original: Any) -> Any:
    @functools.wraps(original, ("__name__", "__doc__"))
    def call_and_note(relation: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(relation, *args, **kwargs)
        _streaming.add(result if hasattr(result, "read_next_batch") else relation)
        return result

    return call_and_note


def default_connection() -> object | None:
    """It is kept, since DuckDB would make a new Python object for it, with no notes."""
    global _default
    get = getattr(sys.modules.get("duckdb"), "default_connection", None)
    _default = get() if callable(get) else get
    return _default


def set_default_connection(value: object) -> None:
    importlib.import_module("duckdb").set_default_connection(value)
    default_connection()


def connection(value: Any, context: Context) -> Reduction:
    if context.forked:
        raise UnsafeInFork
    try:
        cursor = context.on_main_thread(value.cursor)
    except sys.modules["duckdb"].ConnectionException:
        return reopen.closed_duckdb, ()
    with contextlib.closing(cursor):
        database = _instance_of(value, cursor, context)
    known = _known.setdefault(value, _Known())
    own = context.on_main_thread(lambda: _own_state(value, known, context))
    calls = [(method, *arguments) for (method, _), arguments in known.calls.items()]
    return reopen.duckdb_connection, (database, own), calls, None, None, reopen.repeat_calls


class _Instance(StandIn):
    """A database, which cursors and connections by one name share."""

    def __init__(self, value: Any) -> None:
        super().__init__(-id(value), lambda context: _read_instance(value, context))
        self.connection = value


def _instance_of(value: Any, cursor: Any, context: Context) -> StandIn:
    """Two connections have one database if what one attaches, the other sees."""
    others = [each for each in context.stand_ins.values() if isinstance(each, _Instance)]
    with _attached(cursor, ":memory:") if others else contextlib.nullcontext():
        for other in others:
            with contextlib.closing(other.connection.cursor()) as theirs:
                if SCRATCH in _column(theirs, "SELECT database_name FROM duckdb_databases()"):
                    return other
    made = context.stand_ins[-id(value)] = _Instance(value)
    return made


def _read_instance(value: Any, context: Context) -> Reduction:
    with contextlib.closing(value.cursor()) as cursor:
        [main] = _column(cursor, "SELECT current_database()")
        listed = (
            "SELECT database_name, path, readonly, type FROM duckdb_databases() WHERE NOT internal"
        )
        databases: list[Any] = []
        for name, path, is_read_only, kind in sorted(
            _rows(cursor, listed), key=lambda it: it[0] != main
        ):
            if kind != "duckdb" or (path and "://" in path):  # Its address may hold a password.
                context.leave_out(f"database {name}", "it is attached from elsewhere")
            elif path:
                path, is_read_only = reopen.original_of(os.path.abspath(path), is_read_only)
                context.note(f"uses {path} on disk, whose data is not undone or copied")
                databases.append((name, path, is_read_only, None))
            else:
                databases.append((name, None, False, _image(cursor, name, context)))
        settings = dict(_rows(cursor, SETTINGS))
        changed = {name: it for name, it in settings.items() if _defaults().get(name, it) != it}
        extensions = _column(cursor, "SELECT extension_name FROM duckdb_extensions() WHERE loaded")
        secrets = _column(cursor, "SELECT name FROM duckdb_secrets() WHERE NOT persistent")
    for name in [*filter(SECRET.search, list(changed)), *secrets]:
        changed.pop(name, None)
        context.leave_out(f"secret {name}", "secrets are never saved")
    for name in ("temp_directory", "access_mode"):
        changed.pop(name, None)
    return reopen.duckdb_instance, (databases, extensions, changed)


@functools.cache
def _defaults() -> dict[str, str]:
    with sys.modules["duckdb"].connect() as fresh:
        return dict(_rows(fresh, SETTINGS))


def _own_state(value: Any, known: _Known, context: Context) -> tuple[Any, ...] | None:
    """Its temporary tables, variables and settings. If they cannot be read, the last known."""
    if known.own is None and value in reopen.own_states:
        known.own = reopen.own_states.pop(value)
    columns = [each[0] for each in value.description or ()]
    is_safe = _refuses_to_drop_results() or (
        columns in ([], ["Count"], ["Success"]) and not _streaming
    )
    transactions = None
    with contextlib.suppress(sys.modules["duckdb"].Error):
        transactions = is_safe and [_column(value, "SELECT txid_current()") for _ in range(2)]
    if transactions and transactions[0] != transactions[1]:
        known.own, known.read_at = _read_own_state(value, known, context), _suspicions
        return known.own
    if transactions:
        context.leave_out("open transaction", "its changes are lost")
    elif known.read_at != _suspicions or (known.own and known.own[0]):
        why = "they cannot be read while a query's result is open"
        context.leave_out("temporary tables, variables and settings", why)
    return known.own and (known.own[0] if transactions else None, *known.own[1:])


def _read_own_state(value: Any, known: _Known, context: Context) -> tuple[Any, ...]:
    temporaries = _temporaries(value, context, {name for _, name in known.calls})
    variables = [
        (name, _column(value, f"SELECT getvariable({literal(name)})::VARCHAR")[0], kind)
        for name, kind in _rows(value, "SELECT name, type FROM duckdb_variables()")
    ]
    with contextlib.closing(value.cursor()) as cursor:
        shared = dict(_rows(cursor, SETTINGS))
    settings = {name: it for name, it in _rows(value, SETTINGS) if it != shared.get(name, it)}
    others = {
        "temporary macro": "SELECT function_name FROM duckdb_functions()"
        " WHERE database_name = 'temp'",
        "temporary sequence": "SELECT sequence_name FROM duckdb_sequences() WHERE temporary",
        "prepared statement": "SELECT name FROM duckdb_prepared_statements()",
    }
    for kind, query in others.items() if _suspicions else ():
        for name in _column(value, query):
            context.leave_out(f"{kind} {name}", "it cannot be copied")
    for name in filter(SECRET.search, list(settings)):
        del settings[name]
        context.leave_out(f"secret {name}", "secrets are never saved")
    return temporaries, variables, settings


def _refuses_to_drop_results() -> bool:
    return int(sys.modules["duckdb"].__version__.partition(".")[0]) >= 2


def _image(cursor: Any, name: str, context: Context) -> bytes | None:
    """The database as a file would hold it. None if it is empty."""
    views, pointing = _views(cursor, name, context)
    where = f"WHERE database_name = {literal(name)}"
    queries = [
        f"SELECT 1 FROM duckdb_tables() {where}",
        f"SELECT 1 FROM duckdb_sequences() {where}",
        *(
            f"SELECT 1 FROM duckdb_{it}() {where} AND NOT internal"
            for it in ("schemas", "types", "functions")
        ),
    ]
    if not views and not any(_rows(cursor, f"{each} LIMIT 1") for each in queries):
        return None
    drops = [
        f"DROP VIEW IF EXISTS {SCRATCH}.{quoted(schema)}.{quoted(it)}" for schema, it in pointing
    ]
    return _written(cursor, [*reopen.copy_statements(cursor, name, SCRATCH), *drops])


def _temporaries(value: Any, context: Context, registered: set[str]) -> tuple[Any, ...] | None:
    """The statements that make them, the tables' names, and a database with their rows."""
    views, _ = _views(value, "temp", context, registered)
    tables = dict(_rows(value, "SELECT table_name, sql FROM duckdb_tables() WHERE temporary"))
    copies = [f"CREATE TABLE {SCRATCH}.{quoted(it)} AS FROM temp.{quoted(it)}" for it in tables]
    # DuckDB 1.4 leaves TEMP out of a table's statement.
    statements = [
        re.sub("^CREATE (?!TEMP)", "CREATE TEMP ", it) for it in (*tables.values(), *views)
    ]
    return (statements, list(tables), _written(value, copies)) if statements else None


def _views(
    cursor: Any, name: str, context: Context, registered: Any = ()
) -> tuple[list[str], list[Any]]:
    """The statements that make its views, and the schemas and names of those that are left out."""
    where = f"WHERE database_name = {literal(name)} AND NOT internal"
    views = _rows(cursor, f"SELECT schema_name, view_name, sql FROM duckdb_views() {where}")
    pointing = [each[:2] for each in views if POINTS_INTO_PYTHON.search(each[2] or "")]
    for view in (view for _, view in pointing if view.lower() not in registered):
        context.leave_out(f"view {view}", "it reads a Python object; register that instead")
    return [each[2] for each in views if each[:2] not in pointing], pointing


def _written(cursor: Any, statements: list[str]) -> bytes:
    """A new database, after these statements."""
    with tempfile.TemporaryDirectory() as folder:
        with _attached(cursor, path := os.path.join(folder, "copy"), "(BLOCK_SIZE 16384)"):
            for statement in statements:
                cursor.sql(statement)
        with open(path, "rb") as file:
            return file.read()


@contextlib.contextmanager
def _attached(cursor: Any, path: str, options: str = "") -> Iterator[None]:
    try:
        cursor.sql(f"ATTACH {literal(path)} AS {SCRATCH} {options}")
        yield
    finally:
        cursor.sql(f"DETACH DATABASE IF EXISTS {SCRATCH}")


def _rows(cursor: Any, query: str) -> list[Any]:
    return list(cursor.sql(query).fetchall())


def _column(cursor: Any, query: str) -> list[Any]:
    return [each[0] for each in _rows(cursor, query)]
