"""Runs a `%%sql` cell: `%%sql [name] [--con variable]`, and then its statements."""

import contextlib
import keyword
import re
from collections.abc import Callable, Iterator
from typing import Any, Optional

from .drivers import Driver
from .duck import Duck
from .frames import library_of
from .statements import Statement


def parse_line(line: str) -> tuple[Optional[str], Optional[str]]:
    """The names of the result and of the connection."""
    con = re.search(r"(?<!\S)--con[= ]\s*(\w+)(?!\S)", line)
    name = (line.replace(con[0], "", 1) if con else line).strip()
    if name and (not name.isidentifier() or keyword.iskeyword(name)):
        usage = "%%sql [name] [--con variable], with the SQL on the lines below"
        raise ValueError(f"{name!r} is not a name for the result. Write {usage}.")
    return name or None, con[1] if con else None


@contextlib.contextmanager
def database(con: Optional[str], variables: dict[str, Any], load: Any) -> Iterator[Any]:
    """`load` imports DuckDB."""
    if con is None:
        default = load().default_connection
        connection = default() if callable(default) else default
        with contextlib.suppress(Exception):  # In a transaction that has failed.
            connection.sql("SET enable_progress_bar = false")
        yield Duck(connection, variables)
        return
    if con not in variables:
        raise ValueError(f"--con names {con}, and there is no such variable.")
    value = variables[con]
    if library_of(value) == "duckdb" and hasattr(value, "cursor"):
        yield Duck(value, variables)
    elif hasattr(value, "raw_connection"):
        with value.connect() as connection:
            yield Driver(connection)
    elif hasattr(value, "exec_driver_sql") or callable(getattr(value, "cursor", None)):
        yield Driver(value)
    else:
        wanted = "a DB-API connection, or SQLAlchemy's Engine or Connection"
        raise ValueError(f"--con needs {wanted}, and {con} is a {type(value).__name__}.")


def run_statements(
    statements: list[Statement],
    name: Optional[str],
    variables: dict[str, Any],
    run: Callable[[Statement, bool], object],
) -> object:
    """Returns the last statement's result, and prints those of the others."""
    for statement in statements:
        is_last = statement is statements[-1]
        result = run(statement, is_last and name is not None)
        if isinstance(result, int):
            print(f"[{statement.verb.upper()}: {result} row{'s' * (result != 1)}]")
        elif is_last and result is not None and not isinstance(result, str):
            if name:
                variables[name] = result
            return result
        elif result is not None:
            print(result)
    if name:
        print(f"[{name} was not set, since the last statement is no query]")
    return None
