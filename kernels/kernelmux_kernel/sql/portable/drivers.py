"""Runs statements on a DB-API or a SQLAlchemy connection."""

import contextlib
from typing import Any

from .frames import frame_of_rows
from .rows import PREVIEW_ROWS, Rows
from .statements import Statement


class Driver:
    """It commits each statement, unless that is part of a transaction of the user's."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.has_begun = False

    def in_transaction(self) -> Any:
        """None if the driver does not say."""
        status = getattr(getattr(self.connection, "info", None), "transaction_status", None)
        found = getattr(self.connection, "in_transaction", status)
        return found() if callable(found) else found

    def run(self, statement: Statement, whole: bool) -> object:
        verb, was_open = statement.verb, self.in_transaction()
        if verb in ("commit", "rollback") and len(statement.words) == 1:
            self.has_begun = False
            return getattr(self.connection, verb)()
        self.has_begun |= verb in ("begin", "start", "savepoint")
        is_ours = not (was_open or self.has_begun or (was_open is None and verb == "select"))
        try:
            result = self.result(statement, whole)
        except BaseException:
            if is_ours and was_open is not None:
                with contextlib.suppress(Exception):
                    self.connection.rollback()
            raise
        if is_ours and hasattr(self.connection, "commit"):
            self.connection.commit()
        return result

    def result(self, statement: Statement, whole: bool) -> object:
        is_alchemy = hasattr(self.connection, "exec_driver_sql")
        if is_alchemy:
            options = {"no_parameters": True, "stream_results": statement.verb == "select"}
            cursor = self.connection.exec_driver_sql(statement.text, execution_options=options)
        else:
            cursor = self.connection.cursor()
        with contextlib.closing(cursor):
            if is_alchemy:
                columns = list(cursor.keys()) if cursor.returns_rows else []
            else:
                cursor.execute(statement.text)
                columns = [each[0] for each in cursor.description or ()]
            if not columns:
                return cursor.rowcount if cursor.rowcount >= 0 else None
            found = cursor.fetchall() if whole else cursor.fetchmany(PREVIEW_ROWS + 1)
        values = [tuple(row.values() if isinstance(row, dict) else row) for row in found]
        rows = Rows(columns, values, is_preview=not whole)
        return frame_of_rows(rows) if whole else rows
