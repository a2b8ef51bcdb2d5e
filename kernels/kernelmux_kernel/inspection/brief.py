"""A value's type, shape, size and preview. Nothing here iterates it or runs a cell's code."""

from __future__ import annotations

import contextlib
import itertools
import sys
import types
from collections import deque
from typing import Any

PREVIEW_CHARS = 100
SAMPLE = 50
CONTAINERS = (list, tuple, set, frozenset, deque, dict)
# Packages whose reprs are quick and have no effects. Another's may run a query.
PLAIN_REPRS = set(
    """
    builtins datetime decimal fractions pathlib re uuid enum zoneinfo ipaddress _io numpy pandas
    matplotlib sklearn sympy scipy
    """.split()  # noqa: SIM905
)
SHAPED = {"numpy", "pandas", "polars", "pyarrow", "scipy", "xarray", "torch", "jaxlib", "sympy"}


def package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def library_class(value: object) -> str:
    """Such as `pandas.DataFrame`, also for a subclass."""
    found = (each for each in type(value).__mro__ if package_of(each) in SHAPED)
    kind = next(found, None)
    return f"{package_of(kind)}.{kind.__name__}" if kind else ""


def type_name(value: object) -> str:
    kind = type(value)
    package = package_of(kind)
    return kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"


def container_of(value: object) -> Any:
    """The built-in class whose methods read it, past any that a subclass has."""
    return next((kind for kind in CONTAINERS if issubclass(type(value), kind)), None)


def items_of(value: Any, limit: int) -> list[Any]:
    kind = container_of(value)
    return list(
        itertools.islice(dict.items(value) if kind is dict else kind.__iter__(value), limit)
    )


def attributes_of(value: object) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with contextlib.suppress(Exception):
        found.update(items_of(object.__getattribute__(value, "__dict__"), SAMPLE))
    for name, slot in vars(type(value)).items():
        if type(slot) is types.MemberDescriptorType and "__slots__" in vars(type(value)):
            with contextlib.suppress(Exception):
                found[name] = slot.__get__(value)
    return found


def shape_of(value: Any) -> list[int] | None:
    kind = container_of(value)
    if kind or type(value) in (str, bytes, bytearray):
        return [(kind or type(value)).__len__(value)]
    if library_class(value) and "Lazy" not in type(value).__name__:
        with contextlib.suppress(Exception):
            return [int(length) for length in value.shape] or None
    return None


def size_of(value: Any, depth: int = 2) -> int:
    """In bytes. For what holds many objects, an estimate from a sample."""
    if library_class(value):
        with contextlib.suppress(Exception):
            return _library_size(value)
    kind = container_of(value)
    if kind is None:
        size = sys.getsizeof(value) if package_of(type(value)) == "builtins" else 48
        if depth == 0 or issubclass(type(value), (type, types.ModuleType)):
            return size
        return size + sum(size_of(each, depth - 1) for each in attributes_of(value).values())
    sample = items_of(value, SAMPLE) if depth else []
    parts = itertools.chain.from_iterable(sample) if kind is dict else sample
    inside = sum(size_of(each, depth - 1) for each in parts)
    return int(kind.__sizeof__(value) + inside * kind.__len__(value) // max(len(sample), 1))


def _library_size(value: Any) -> int:
    name = library_class(value)
    if name in ("pandas.DataFrame", "pandas.Series"):
        sample = value.iloc[:: max(1, len(value) // 200)]
        if name == "pandas.Series":
            return int(sample.memory_usage(False, True) * len(value) // max(len(sample), 1))
        sample = sample.iloc[:, :200]
        return int(sample.memory_usage(False, True).sum() * value.size // max(sample.size, 1))
    if name.startswith("polars."):
        return int(value.estimated_size())
    return int(value.data.nbytes if name.startswith("scipy.") else value.nbytes)


def preview(value: Any, max_chars: int = PREVIEW_CHARS, depth: int = 2) -> str:
    try:
        text = " ".join(_preview(value, max_chars, depth).splitlines())
    except Exception:
        text = f"<{type_name(value)}>"
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def _preview(value: Any, max_chars: int, depth: int) -> str:
    kind = type(value)
    if kind in (str, bytes, bytearray):
        return repr(value[:max_chars])
    if issubclass(kind, int) and int.bit_length(value) > 1000:
        return f"<an int of {int.bit_length(value):,} bits>"
    if issubclass(kind, types.ModuleType):
        return str(vars(value).get("__name__"))
    if kind is types.FunctionType:
        code = value.__code__
        return f"{value.__name__}({', '.join(code.co_varnames[: code.co_argcount])})"
    if issubclass(kind, type):
        return type.__repr__(value)
    if container_of(value):
        return _container(value, max_chars, depth)
    if library_class(value) and (text := _library(value, max_chars, depth)):
        return text
    owner = next(each for each in kind.__mro__ if "__repr__" in vars(each))
    # A built-in's repr may take in any other, as a dict view's or an exception's does.
    nests = hasattr(kind, "isdisjoint") or issubclass(kind, (BaseException, types.MethodType))
    if owner is not object and package_of(owner) in PLAIN_REPRS and not nests:
        return repr(value[:max_chars] if owner in (str, bytes) else value)
    if issubclass(kind, BaseException):
        return kind.__name__ + preview(value.args, max_chars, depth)
    public = [each for each in attributes_of(value).items() if not str(each[0]).startswith("_")]
    if not public or depth == 0:
        return f"<{type_name(value)}>"
    fields = (f"{name}={preview(each, max_chars // 2, depth - 1)}" for name, each in public[:8])
    return f"{kind.__name__}({', '.join(fields)})"


def _container(value: Any, max_chars: int, depth: int) -> str:
    kind = container_of(value)
    items = items_of(value, max_chars // 3 if depth else 0)
    inner = max(max_chars // 2, 12)
    parts: list[str] = []
    for item in items:
        pair = item if kind is dict else [item]
        parts.append(": ".join(preview(each, inner, depth - 1) for each in pair))
        if sum(map(len, parts)) > max_chars:
            break
    if kind.__len__(value) > len(parts):
        parts.append("…")
    opening, closing = "()" if kind is tuple else "[]" if kind in (list, deque) else "{}"
    return opening + ", ".join(parts) + closing


def _library(value: Any, max_chars: int, depth: int) -> str | None:
    name, limit = library_class(value), max_chars // 3
    if "Lazy" in name or name.startswith("xarray."):
        return f"<{name}>"
    if name.endswith((".DataFrame", ".Table")):
        columns = value.column_names if name.startswith("pyarrow.") else value.columns
        return "columns " + ", ".join(preview(each, 30, 1).strip("'") for each in columns[:limit])
    if name.endswith(".Series"):
        return f"{value.dtype} {preview(value.head(limit).to_list(), max_chars, depth)}"
    if name.startswith("numpy.") and getattr(value, "ndim", 0) > 0:
        return f"{value.dtype} {preview(value.flat[:limit].tolist(), max_chars, depth)}"
    return None
