"""Adds `%%sql`. The rest of this package is imported only when a cell needs it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import protocol
from . import overlay

if TYPE_CHECKING:
    from ..kernel import Kernel

RELATION_MODULES = ("duckdb._relation", "_duckdb", "duckdb.duckdb", "duckdb")


def install(kernel: Kernel) -> None:
    shell: Any = kernel.shell
    magics = shell.magics_manager.magics["cell"]

    def sql(line: str, cell: str) -> object:
        """%%sql [name] [--con variable]

        Runs DuckDB over the session's frames and over files, or else the connection in `variable`.
        With `name`, the last statement's result becomes a frame of that name.
        """
        from .magic import run_cell

        return run_cell(shell, line, cell)

    def prepare(_: protocol.NoParams) -> protocol.PrepareSqlResult:
        return {"needs": overlay.needed() if magics.get("sql", sql) is sql else None}

    def show(value: Any, out: Any, _cycle: bool) -> None:
        from .display import text_of

        out.text(repr(value) if kernel.has_stock_tables else text_of(value, kernel.table_chars))

    def own_forms(relation: Any) -> object:
        """DuckDB 2's would take the place of ours, and run the query again for HTML."""
        method = getattr(type(relation), bundles.print_method, None)
        return method(relation) if method and kernel.has_stock_tables else None

    # A restore can take away a `%%sql` of the user's, which had taken the place of this one.
    kernel.before_cell.append(lambda _: magics.setdefault("sql", sql))
    kernel.methods.register(protocol.PREPARE_SQL, prepare)
    formatter = shell.display_formatter.formatters["text/plain"]
    bundles = shell.display_formatter.mimebundle_formatter
    formatter.for_type_by_name(f"{__name__}.portable.rows", "Rows", show)
    for module in RELATION_MODULES:
        formatter.for_type_by_name(module, "DuckDBPyRelation", show)
        bundles.for_type_by_name(module, "DuckDBPyRelation", own_forms)
