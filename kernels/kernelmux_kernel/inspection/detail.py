"""One value in depth. Each fact is added as it is found, so running out of time costs the rest."""

from __future__ import annotations

import contextlib
import inspect
import sys
import types
from typing import Any

from ..protocol import Column, Detail, Variable
from . import brief

MAX_COLUMNS = 200
HEAD_ROWS = 5
MAX_ITEMS = 20
MAX_NAMES = 80
# Larger arrays and frames are sampled, and the answer says so.
MAX_SCANNED = 50_000_000
TEXT_CHARS = 2000
SMALL_BYTES = 1_000_000


def describe(value: Any, facts: Detail) -> None:
    name = brief.library_class(value)
    if name in ("pandas.DataFrame", "pandas.Series"):
        _pandas(value if name.endswith("Frame") else value.to_frame(), facts)
    elif name in ("polars.DataFrame", "polars.Series"):
        _polars(value if name.endswith("Frame") else value.to_frame(), facts)
    elif name == "pyarrow.Table":
        _arrow(value, facts)
    elif name.startswith("numpy.") and brief.shape_of(value):
        _array(value, facts)
    elif issubclass(type(value), (type, types.ModuleType)) or inspect.isroutine(value):
        _definition(value, facts)
    elif type(value) in (str, bytes):
        facts["preview"] = brief.preview(value, TEXT_CHARS)
    elif brief.container_of(value):
        items = brief.items_of(value, MAX_ITEMS)
        pairs = items if brief.container_of(value) is dict else enumerate(items)
        facts["members"] = [_member(brief.preview(key, 60), item) for key, item in pairs]
    else:
        _instance(value, facts)


def _member(name: object, value: object) -> Variable:
    return {"name": str(name), "type": brief.type_name(value), "preview": brief.preview(value)}


def _column(name: object, kind: object, nulls: int) -> Column:
    return {"name": str(name)[:200], "type": str(kind)[:100], "nulls": int(nulls)}


def _pandas(frame: Any, facts: Detail) -> None:
    frame = frame.iloc[:, :MAX_COLUMNS]
    head = frame.head(HEAD_ROWS).copy()
    for column in (place for place, kind in enumerate(head.dtypes) if str(kind) == "object"):
        for row, item in enumerate(head.iloc[:, column].to_list()):  # It may be anything.
            head.iat[row, column] = item[:100] if type(item) is str else brief.preview(item, 50)
    facts["head"] = head.to_string(max_colwidth=50, max_cols=30)
    if frame.size > MAX_SCANNED:
        frame = frame.head(MAX_SCANNED // frame.shape[1])
        facts["note"] = f"Nulls are counted in the first {len(frame):,} rows."
    columns: list[Column] = []
    facts["columns"] = columns
    for name, column in frame.items():
        columns.append(_column(name, column.dtype, column.isna().sum()))


def _polars(frame: Any, facts: Detail) -> None:
    columns = [frame[name] for name in frame.columns[:MAX_COLUMNS]]
    facts["columns"] = [_column(each.name, each.dtype, each.null_count()) for each in columns]
    _rows(frame.columns, frame.head(HEAD_ROWS).rows(), facts)


def _arrow(table: Any, facts: Detail) -> None:
    pairs = list(zip(table.column_names, table.columns))[:MAX_COLUMNS]
    facts["columns"] = [_column(name, each.type, each.null_count) for name, each in pairs]
    _rows(table.column_names, [row.values() for row in table[:HEAD_ROWS].to_pylist()], facts)


def _rows(names: list[str], rows: list[Any], facts: Detail) -> None:
    cells = [[brief.preview(item, 50) for item in list(row)[:30]] for row in rows]
    facts["head"] = "\n".join(" | ".join(row) for row in [names[:30], *cells])


def _array(array: Any, facts: Detail) -> None:
    numpy = sys.modules["numpy"]
    facts["dtype"] = str(array.dtype)[:200]
    if array.dtype.kind not in "biufmM" or array.size == 0:
        return
    if array.size > MAX_SCANNED:
        array = array.flat[:: array.size // 100_000]
        facts["note"] = f"The range and nulls are of {array.size:,} evenly spaced values."
    facts["min"] = str(numpy.fmin.reduce(array, axis=None))
    facts["max"] = str(numpy.fmax.reduce(array, axis=None))
    if array.dtype.kind in "fmM":
        facts["nulls"] = int(numpy.count_nonzero(numpy.isnan(array)))


def _definition(value: Any, facts: Detail) -> None:
    if doc := inspect.getdoc(value):
        facts["doc"] = doc[:TEXT_CHARS]
    with contextlib.suppress(TypeError, ValueError):
        signature = inspect.signature(value)
        parameters = [
            each if each.default is each.empty else each.replace(default=_Shown(each.default))
            for each in signature.parameters.values()
        ]
        text = f"{getattr(value, '__name__', '')}{signature.replace(parameters=parameters)}"
        facts["signature"] = text[:TEXT_CHARS]


class _Shown:
    def __init__(self, value: object) -> None:
        self._text = brief.preview(value, 60)

    def __repr__(self) -> str:
        return self._text


def _name_the_rest(kind: type, stored: set[str], shown: set[str], facts: Detail) -> None:
    """A property is named and not read, since it may take any time."""
    defined = {name: it for each in reversed(kind.__mro__) for name, it in vars(each).items()}
    names = sorted(name for name in {*defined, *stored} - shown if not name.startswith("_"))
    methods = [
        name
        for name in names
        if callable(defined.get(name)) or isinstance(defined.get(name), (classmethod, staticmethod))
    ]
    groups = {"Attributes not read": [it for it in names if it not in methods], "Methods": methods}
    parts = [
        f"{title}: {', '.join(group[:MAX_NAMES])}{', …' * (len(group) > MAX_NAMES)}."
        for title, group in groups.items()
        if group
    ]
    if parts:
        facts["note"] = " ".join(parts)


def _instance(value: Any, facts: Detail) -> None:
    stored = brief.attributes_of(value)
    is_wrapper = brief.package_of(type(value)) == "statsmodels" and "_results" in stored
    inner = stored["_results"] if is_wrapper else value
    if is_wrapper:  # What its results have computed so far is in a cache.
        stored = brief.attributes_of(inner)
        stored.update(stored.get("_cache") or {})
    public = [_member(name, it) for name, it in stored.items() if not str(name).startswith("_")]
    if public:
        facts["members"] = public[:MAX_ITEMS]
    if (is_wrapper or not public) and brief.package_of(type(value)) not in brief.PLAIN_REPRS:
        shown = {each["name"] for each in public[:MAX_ITEMS]}
        _name_the_rest(type(inner), {*map(str, stored)}, shown, facts)
    if callable(value):
        _definition(value, facts)
    # Its own repr comes last, since that can take any time. A large object's would.
    small = brief.size_of(value) < SMALL_BYTES and brief.package_of(type(value)) != "builtins"
    has_one = any("__repr__" in vars(each) for each in type(value).__mro__[:-1])
    if has_one and (small or brief.library_class(value)):
        facts["preview"] = repr(value)[:TEXT_CHARS]
