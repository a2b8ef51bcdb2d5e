"""What stored pickles call to bring a database back. Like rebuild.py, it is part of the format."""

from __future__ import annotations

import atexit
import contextlib
import functools
import graphlib
import os
import pathlib
import re
import shutil
import tempfile
import urllib.parse
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from .rebuild import module

SCRATCH = "kernelmux_checkpoint"

own_states: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
"""What each of DuckDB's connections was loaded with, beside its database."""
notes: list[str] = []
"""What a reply should say of the variable that is loading."""
_originals: dict[str, tuple[str, bool]] = {}
"""By the path of a copy: the file that it stands for, and whether that was to be read-only."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@contextlib.contextmanager
def _as_file(image: bytes) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        with open(path := os.path.join(folder, "copy"), "wb") as file:
            file.write(image)
        yield path


def _existing(path: str) -> str:
    """Either library would make an empty database in the place of one that is gone."""
    if not os.path.exists(path):
        raise FileNotFoundError(f"{path} is gone")
    return path


def sqlite(kind: Any, uri: str | None, options: Any, databases: list[Any], pragmas: Any) -> object:
    sqlite3 = module("sqlite3")
    [(_, file, image), *others] = databases
    address = uri or ":memory:"
    if file:
        address, query = _existing(file), urllib.parse.urlsplit(uri or "").query
        address = f"{pathlib.Path(address).as_uri()}?{query}" if uri else address

    class Factory:
        def __new__(cls, *args: Any, **kwargs: Any) -> Any:
            made = sqlite3.Connection.__new__(kind)
            kwargs.pop("factory", None)
            sqlite3.Connection.__init__(made, *args, **kwargs)
            return made

    made = sqlite3.connect(address, uri=bool(uri), factory=Factory, **options)
    run = sqlite3.Cursor(made).execute
    if image:
        with _as_file(image) as path, contextlib.closing(sqlite3.Connection(path)) as source:
            run(f"PRAGMA page_size = {source.execute('PRAGMA page_size').fetchone()[0]}")
            source.backup(made)
    for name, file, image in others:
        if name == "temp":
            continue
        run(f"ATTACH ? AS {quoted(name)}", [_existing(file) if file else ":memory:"])
        if image:
            made.deserialize(image, name=name)
    for image in (image for name, _, image in others if name == "temp"):
        _sqlite_temporaries(made, run, image)
    for name, value in pragmas.items():
        run(f"PRAGMA {name} = {int(value)}")
    return made


def _sqlite_temporaries(made: Any, run: Any, image: bytes) -> None:
    with _as_file(image) as path:
        run(f"ATTACH ? AS {SCRATCH}", [path])
        listed = f"SELECT type, name, sql FROM {SCRATCH}.sqlite_master"
        own = f"{listed} WHERE name NOT LIKE 'sqlite_%' ORDER BY type != 'table'"
        for kind, name, sql in list(run(own)):
            run(sql if kind == "index" else re.sub("^CREATE ", "CREATE TEMP ", sql))
            if kind == "table":
                table = quoted(name)
                run(f"INSERT INTO temp.{table} SELECT * FROM {SCRATCH}.{table}")
        made.commit()
        run(f"DETACH {SCRATCH}")


def fill_sqlite(target: Any, state: tuple[dict[str, Any], bool]) -> None:
    attributes, in_transaction = state
    for name, value in attributes.items():
        if name != "autocommit" or hasattr(target, name):
            setattr(target, name, value)
    if in_transaction and not target.in_transaction:
        target.execute("BEGIN")


def closed_sqlite(kind: Any) -> object:
    made: Any = sqlite(kind, None, {}, [("main", "", None)], {})
    made.close()
    return made


def sqlite_cursor(kind: Any, connection: Any) -> object:
    sqlite3 = module("sqlite3")
    made = sqlite3.Cursor.__new__(kind)
    sqlite3.Cursor.__init__(made, connection)
    return made


def sqlite_row(names: list[str], values: tuple[object, ...]) -> object:
    sqlite3 = module("sqlite3")
    with contextlib.closing(sqlite3.Connection(":memory:")) as scratch:
        columns = ", ".join(f"NULL AS {quoted(name)}" for name in names)
        return sqlite3.Row(scratch.execute(f"SELECT {columns}"), values)


class DuckDBInstance:
    """Its first connection is the one that opened it. The others are cursors of that."""

    def __init__(self, first: Any) -> None:
        self.first, self.is_taken = first, False


def duckdb_instance(databases: list[Any], extensions: list[str], settings: Any) -> DuckDBInstance:
    duckdb = module("duckdb")
    [(_, path, is_read_only, _), *others] = databases
    if path:
        made = _open_duckdb(path, is_read_only, lambda it, only: duckdb.connect(it, read_only=only))
    else:
        made = duckdb.connect()
    loaded = made.sql("SELECT extension_name FROM duckdb_extensions() WHERE loaded").fetchall()
    for name in set(extensions) - {each[0] for each in loaded}:
        made.load_extension(name)
    attached = {each[0] for each in made.sql("SHOW DATABASES").fetchall()}
    for name, path, is_read_only, _ in (each for each in others if each[0] not in attached):

        def attach(path: str, only: bool, name: str = name) -> None:
            made.sql(f"ATTACH {literal(path)} AS {quoted(name)} {'(READ_ONLY)' if only else ''}")

        _open_duckdb(path, is_read_only, attach) if path else attach(":memory:", False)
    for name, _, _, image in databases:
        if image:
            _copy_from(made, image, functools.partial(copy_statements, made, SCRATCH, name))
    for name, value in settings.items():
        with contextlib.suppress(duckdb.Error):
            made.sql(f"SET {quoted(name)} = {literal(value)}")
    return DuckDBInstance(made)


def _open_duckdb(path: str, is_read_only: bool, connect: Any) -> Any:
    """A writer's lock keeps out readers too, so they get a copy."""
    try:
        return connect(_existing(path), is_read_only)
    except module("duckdb").IOException as error:
        if "lock" not in str(error) and "another process" not in str(error):
            raise
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = os.path.join(folder, os.path.basename(path))
    for suffix in ("", ".wal"):
        if os.path.exists(path + suffix):
            shutil.copyfile(path + suffix, copy + suffix)
    _originals[os.path.realpath(copy)] = (path, is_read_only)
    notes.append(
        f"is read-only, on a copy of {path} as it is now, since another process has its lock"
    )
    return connect(copy, True)


def original_of(path: str, is_read_only: bool) -> tuple[str, bool]:
    return _originals.get(os.path.realpath(path), (path, is_read_only))


def copy_statements(connection: Any, source: str, target: str) -> list[str]:
    """DuckDB 1's own copy can fill a table before the one that its foreign key refers to."""
    copy = f"COPY FROM DATABASE {quoted(source)} TO {quoted(target)}"
    where = f"WHERE database_name = {literal(source)}"
    keys = f"FROM duckdb_constraints() {where} AND constraint_type = 'FOREIGN KEY'"
    links = connection.sql(f"SELECT table_name, referenced_table {keys}").fetchall()
    if not links:
        return [copy]
    tables = connection.sql(
        f"SELECT schema_name, table_name FROM duckdb_tables() {where}"
    ).fetchall()
    needs = {name: {it for each, it in links if each == name != it} for _, name in tables}
    order = list(graphlib.TopologicalSorter(needs).static_order())
    paths = [
        f"{quoted(schema)}.{quoted(name)}"
        for schema, name in sorted(tables, key=lambda it: order.index(it[1]))
    ]
    return [
        f"{copy} (SCHEMA)",
        *(f"INSERT INTO {quoted(target)}.{it} FROM {quoted(source)}.{it}" for it in paths),
    ]


def _copy_from(made: Any, image: bytes, statements: Callable[[], list[str]]) -> None:
    with _as_file(image) as path:
        made.sql(f"ATTACH {literal(path)} AS {SCRATCH} (READ_ONLY)")
        try:
            for statement in statements():
                made.sql(statement)
        finally:
            made.sql(f"DETACH {SCRATCH}")


def duckdb_connection(instance: DuckDBInstance, own: tuple[Any, ...] | None) -> object:
    made = instance.first.cursor() if instance.is_taken else instance.first
    instance.is_taken = True
    if not own:
        return made
    temporaries, variables, settings = own_states[made] = own
    for name, value in settings.items():
        with contextlib.suppress(module("duckdb").Error):  # Some only tell of others.
            made.sql(f"SET SESSION {quoted(name)} = {literal(value)}")
    for name, value, kind in variables:
        cast = "NULL" if value is None else f"CAST({literal(value)} AS {kind})"
        made.sql(f"SET VARIABLE {quoted(name)} = {cast}")
    if temporaries:
        statements, tables, image = temporaries
        copies = [f"INSERT INTO temp.{quoted(it)} FROM {SCRATCH}.{quoted(it)}" for it in tables]
        _copy_from(made, image, lambda: [*statements, *copies])
    return made


def repeat_calls(target: Any, calls: list[Any]) -> None:
    for method, args, kwargs in calls:
        getattr(target, method)(*args, **kwargs)


def closed_duckdb() -> object:
    made = module("duckdb").connect()
    made.close()
    return made
