"""Passes frames to DuckDB, and makes frames of results."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any, Optional

from .rows import Rows


class ArrowStream:
    """DuckDB and polars take each other's data by this protocol with no need of pyarrow."""

    def __init__(self, export: Callable[[], object]) -> None:
        self._export = export

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._export()


def library_of(value: object) -> Optional[str]:
    """None unless DuckDB may be able to read it as a table."""
    found = (str(kind.__module__).partition(".")[0].lstrip("_") for kind in type(value).__mro__)
    known = ("pandas", "polars", "pyarrow", "duckdb", "numpy")
    return "rows" if isinstance(value, Rows) else next((it for it in found if it in known), None)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_table(value: Any, connection: Any) -> object:
    library, kind = library_of(value), type(value).__name__
    if kind == "Series":
        value = value.to_frame()
    if library == "pandas" and hasattr(value, "columns"):
        # DuckDB ignores the index, where a groupby leaves its keys.
        keys = [it for it in value.index.names if it is not None and it not in value.columns]
        return with_floats(value.reset_index(keys) if keys else value)
    if library == "polars" and not importlib.util.find_spec("pyarrow"):
        return ArrowStream((value.collect() if kind == "LazyFrame" else value).__arrow_c_stream__)
    if library == "rows":
        if value.is_preview:
            raise ValueError("That is only a preview. To keep a result, write %%sql name.")
        casts = [f"::{it}[]" for it in value.types] if value.types else [""] * len(value.columns)
        columns = (f"unnest(?{cast}) AS {identifier(it)}" for it, cast in zip(value.columns, casts))
        lists = [[row[at] for row in value] for at in range(len(casts))]
        return connection.sql(f"SELECT {', '.join(columns)}", params=lists)
    return value


def with_floats(frame: Any) -> Any:
    """DuckDB types a column of objects by a sample, and would round a 1.5 among whole numbers."""
    infer = importlib.import_module("pandas").api.types.infer_dtype
    mixed = [name for name, it in frame.items() if infer(it, skipna=True) == "mixed-integer-float"]
    return frame.astype(dict.fromkeys(mixed, float)) if mixed else frame


def frame_library(read: set[Optional[str]]) -> Any:
    """polars for a query over its frames, and otherwise pandas. None if the env has neither."""
    names = ["polars"] if read == {"polars"} else ["pandas", "polars"]
    return next((importlib.import_module(it) for it in names if importlib.util.find_spec(it)), None)


def frame_of_rows(rows: Rows) -> object:
    library = frame_library(set())
    if library is None:
        return rows
    if library.__name__ == "pandas":
        frame = library.DataFrame.from_records(rows.rows, coerce_float=True)
        for at in frame.columns[frame.dtypes == "float64"]:
            values = [row[at] for row in rows]
            # Beside a NULL they would be floats, which cannot hold every large one.
            if all(it is None or type(it) is int for it in values):
                frame[at] = library.array(values)
        return frame.reindex(columns=range(len(rows.columns))).set_axis(rows.columns, axis=1)
    return library.DataFrame(rows.rows, rows.columns, orient="row", infer_schema_length=None)
