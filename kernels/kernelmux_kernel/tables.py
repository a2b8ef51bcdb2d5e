"""Shows pandas and polars frames as compact text that fits a reply."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from itertools import chain
from typing import Any

from .imports import after_import

PRINTED_COLUMNS = 100
PRINTED_WIDTH = 2000
MIN_ROWS = 6

Render = Callable[[int, int], str]


def fit(render: Render, rows: int, columns: int, max_chars: int) -> str:
    """Gives up rows first, and columns only when a few rows still do not fit."""
    columns = min(columns, max(max_chars // 8, 2))
    text = render(rows, columns)
    while len(text) > max_chars and rows > MIN_ROWS:
        rows = max(MIN_ROWS, min(rows - 1, rows * max_chars // len(text)))
        text = render(rows, columns)
    while len(text) > max_chars and columns > 2:
        columns = max(2, min(columns - 1, columns * max_chars // len(text)))
        text = render(rows, columns)
    return text


def _pandas(frame: Any, max_chars: int) -> str:
    option = sys.modules["pandas"].get_option
    height, width = frame.shape

    def render(rows: int, columns: int) -> str:
        table = frame.to_string(
            max_rows=rows, max_cols=columns, max_colwidth=option("display.max_colwidth")
        )
        return f"{table}\n[{height} rows x {width} columns]"

    limit = option("display.max_rows")
    if not limit:  # The user asked for every row; what a reply cannot hold goes to disk.
        return render(max(height, 1), max(width, 1))
    rows = height if height <= limit else option("display.min_rows") or limit
    return fit(render, max(rows, 1), max(width, 1), max_chars)


def _polars(frame: Any, max_chars: int) -> str:
    config = sys.modules["polars"].Config

    def render(rows: int, columns: int) -> str:
        with config(
            tbl_rows=rows,
            tbl_cols=columns,
            tbl_formatting="NOTHING",
            tbl_width_chars=60_000,
            tbl_hide_dtype_separator=True,
        ):
            return "\n".join(line.rstrip() for line in str(frame).splitlines())

    asked = int(os.environ.get("POLARS_FMT_MAX_ROWS", 60 if frame.height <= 60 else 10))
    if asked < 0:
        return render(-1, -1)
    return fit(render, asked, max(frame.width, 1), max_chars)


def _stock_pandas() -> AbstractContextManager[object]:
    """Takes back our own options, unless the user has changed them."""
    pandas = sys.modules["pandas"]
    ours = {"display.max_columns": (PRINTED_COLUMNS, 20), "display.width": (PRINTED_WIDTH, 80)}
    options = {name: stock for name, (own, stock) in ours.items() if pandas.get_option(name) == own}
    return pandas.option_context(*chain(*options.items())) if options else nullcontext()


def _stock_polars() -> AbstractContextManager[object]:
    ours = {
        "tbl_cols": os.environ.get("POLARS_FMT_MAX_COLS") == str(PRINTED_COLUMNS),
        "tbl_width_chars": os.environ.get("POLARS_TABLE_WIDTH") == str(PRINTED_WIDTH),
    }
    config: AbstractContextManager[object] = sys.modules["polars"].Config(
        **{name: None for name, is_ours in ours.items() if is_ours}
    )
    return config


def install(shell: Any, max_chars: Callable[[], int | None]) -> None:
    """With no `max_chars`, a frame is shown as it is in a stock kernel."""
    formatter = shell.display_formatter.formatters["text/plain"]
    format_data = shell.display_formatter.format
    stock_options: list[Callable[[], AbstractContextManager[object]]] = []

    def format_with_options(*args: Any, **kwargs: Any) -> Any:
        with ExitStack() as stack:
            for options in stock_options if max_chars() is None else ():
                stack.enter_context(options())
            return format_data(*args, **kwargs)

    shell.display_formatter.format = format_with_options

    def show(kind: type, table: Callable[[Any, int], str]) -> None:
        def printer(frame: Any, out: Any, _cycle: bool) -> None:
            chars, own_repr = max_chars(), type(frame).__repr__ is not kind.__repr__
            out.text(repr(frame) if own_repr or chars is None else table(frame, chars))

        formatter.for_type(kind, printer)

    def configure_pandas(pandas: Any) -> None:
        show(pandas.DataFrame, _pandas)
        stock_options.append(_stock_pandas)
        # So that `print(frame)` neither hides nor wraps columns for an 80-column terminal.
        pandas.set_option("display.max_columns", PRINTED_COLUMNS, "display.width", PRINTED_WIDTH)

    def configure_polars(polars: Any) -> None:
        show(polars.DataFrame, _polars)
        stock_options.append(_stock_polars)
        os.environ.setdefault("POLARS_FMT_MAX_COLS", str(PRINTED_COLUMNS))
        os.environ.setdefault("POLARS_TABLE_WIDTH", str(PRINTED_WIDTH))

    after_import({"pandas": configure_pandas, "polars": configure_polars})
