"""A short description of a value, which holds in any process, to check a loaded copy against.

It has classes, lengths, types of elements, flags and a sample of the contents, down to a few
hundred objects. Of a library's object that pickles itself, it has only what a user can see.
"""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import io
import itertools
import re
import types
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from ..kinds import (
    ATOMS,
    attributes_of,
    by_class,
    is_native,
    is_unchanging,
    is_users_class,
    names_of,
    package_of,
    pickled_as,
    slots_of,
)
from .libraries import BY_NAME, FAMILIAR

Step = tuple[str, Any]
"""`attribute`, `native` or `item`, and its name or key."""
Outline = tuple[str, dict[Step, "Outline"]]

ITEMS = 6
SAMPLES = 32
# They may be dropped or made anew, and no value depends on them.
SCRATCH = re.compile(r"cache|memo(ized)?$|(^|_)r?lock$|mutex|^_*log(ger)?$|^_*hash", re.I)
ADDRESS = re.compile(r"(address|ptr|pointer|handle|(^|_)id|capacity|nbytes)$")
SEQUENCES = (list, tuple, collections.deque)
CALLABLES = (types.FunctionType, types.BuiltinFunctionType, types.MethodType, functools.partial)
MISSING = object()


def outline_of(
    value: object, size: int, is_end: Callable[[object], bool], deep: bool = False
) -> Outline:
    """It does not look into what `is_end`. A `deep` one holds only within this process."""
    root: Outline = (_label(value, not is_end(value)), {})
    pending = collections.deque([] if is_end(value) else [(value, root)])
    while pending and size > 0:
        owner, (_, parts) = pending.popleft()
        for step, part in itertools.islice(_parts(owner, deep), size):
            size -= 1
            is_open = type(part) in ATOMS or not is_end(part)
            parts[step] = (_label(part, is_open), {})
            if is_open and type(part) not in ATOMS:
                pending.append((part, parts[step]))
    return root


def difference(outline: Outline, value: object, strict: bool) -> str | None:
    """Where they differ, such as ".rows[0]", or "" for the value itself.

    Unless `strict`, a library's object may lack an attribute, as in another of its versions.
    """
    label, parts = outline
    if label != _label(value, ":" in label):
        return ""
    for (how, key), inner in parts.items():
        part, path = _part(value, how, key), f"[{key!r}]" if how == "item" else f".{key}"
        if part is MISSING and not strict and how != "item" and _is_curated(type(value)):
            continue
        found = "" if part is MISSING else difference(inner, part, strict)
        if found is not None and str(key).startswith("_") and _has_property(type(value), key):
            with contextlib.suppress(Exception):  # It may be made again on first use.
                is_same = difference(inner, getattr(value, key.lstrip("_")), strict) is None
                found = None if is_same else found
        if found is not None:
            return path + found
    return None


def _label(value: Any, with_contents: bool) -> str:
    """A class's name, and then a colon and whatever else is known."""
    kind = type(value)
    if issubclass(kind, CALLABLES):
        return "function"
    if issubclass(kind, io.IOBase):
        return "file"
    if kind.__module__ == "builtins" and kind.__name__.endswith("iterator"):
        return "iterator"
    facts = None
    if with_contents:
        with contextlib.suppress(Exception):
            facts = _facts(value, kind)
    # The sum keeps text out of a checkpoint that the value's own pickle leaves out.
    text = "" if facts is None else f":{zlib.crc32(ascii(facts).encode()) & 0xFFFFFF:x}"
    return kind.__name__.replace(":", "") + text


def _facts(value: Any, kind: type) -> object:
    if issubclass(kind, enum.Enum):
        return value._name_
    base: Any
    for base in (str, bytes, bytearray):
        if issubclass(kind, base):
            return base.__len__(value), base.__getitem__(value, slice(200))
    for number in (int, float, complex):
        if issubclass(kind, number):
            return int.__hash__(value) if number is int else number.__repr__(value)
    for base in (set, frozenset):
        if issubclass(kind, base) and base.__len__(value) < 1000:
            simple = (each for each in base.__iter__(value) if type(each) in (int, str))
            return base.__len__(value), sorted(map(ascii, simple))
    for container in (*SEQUENCES, dict, set, frozenset):
        if issubclass(kind, container):
            return container.__len__(value)
    names = _names(kind)
    if "numpy.ndarray" in names and "numpy.memmap" not in names:
        plain: Any = next(each for each in kind.__mro__ if each.__name__ == "ndarray")
        array = plain.view(value, plain)
        is_simple = array.dtype.kind in "biufcmMSU"
        some = array.flat[:: array.size // SAMPLES + 1].tobytes() if is_simple else None
        return array.dtype.str, array.shape, array.flags.writeable, array.itemsize < 16 and some
    if "torch.Tensor" in names:
        is_leaf = value.is_leaf
        grad = is_leaf and value.requires_grad, is_leaf and value.grad is not None
        return str(value.dtype), tuple(value.shape), grad
    if "jax.Array" in names:
        return str(value.dtype), value.shape
    if names & {"pandas.NDFrame", "polars.DataFrame", "pyarrow.Table"}:
        return value.shape
    return None


@by_class
def _names(kind: type) -> frozenset[str]:
    return frozenset(names_of(kind))


@by_class
def is_familiar(kind: type) -> bool:
    """It has a reducer of ours, or is of a library that is known to come back right."""
    if is_users_class(kind) and pickled_as(kind) is not object and is_users_class(pickled_as(kind)):
        return False
    if "numpy.ndarray" in _names(kind) and package_of(pickled_as(kind).__module__) != "numpy":
        return False
    packages = {package_of(each.__module__) for each in (kind, pickled_as(kind))}
    return not (FAMILIAR.isdisjoint(packages) and _names(kind).isdisjoint(BY_NAME))


@by_class
def _is_curated(kind: type) -> bool:
    """A library chooses which of its attributes to pickle."""
    return pickled_as(kind) is not object and not is_users_class(kind)


def _has_property(kind: type, name: str) -> bool:
    return isinstance(getattr(kind, name.lstrip("_"), None), property)


def _parts(value: Any, deep: bool) -> Iterator[tuple[Step, object]]:
    kind = type(value)
    if issubclass(kind, (type, types.ModuleType, enum.Enum, io.IOBase, *CALLABLES)) or is_familiar(
        kind
    ):
        return
    for name, part in _attributes(value).items():
        if _counts(value, name, part, deep):
            yield ("attribute", name), part
    if issubclass(kind, dict):
        for key, part in itertools.islice(dict.items(value), ITEMS):
            if type(key) is int or (type(key) is str and len(key) < 100):
                yield ("item", key), part
    for base in SEQUENCES:
        if issubclass(kind, base):
            size = base.__len__(value)
            for index in sorted({*range(min(size, ITEMS // 2)), *range(size)[-ITEMS // 2 :]}):
                yield ("item", index), base.__getitem__(value, index)
    if deep and not is_unchanging(kind):
        for name in _native_properties(kind):
            if type(part := _part(value, "native", name)) in ATOMS or type(part) is tuple:
                yield ("native", name), part


def _counts(value: object, name: str, part: object, deep: bool) -> bool:
    """Whether an attribute must come back the same."""
    kind = type(value)
    is_lazy = hasattr(getattr(kind, name, None), "__get__") and name in attributes_of(value)
    if is_lazy or SCRATCH.search(name):
        return False
    if is_users_class(kind):
        return True
    if part is None or package_of(type(part).__module__) == "ctypes":
        return False
    if not _is_curated(kind):
        return True
    # What it makes anew may depend on what else its process has done.
    is_data = type(part) in ATOMS or "numpy.ndarray" in _names(type(part))
    if name.startswith("_"):
        return _has_property(kind, name) and (is_data or (deep and type(part) in (list, dict, set)))
    return (is_data or deep) and not ADDRESS.search(name)


def _attributes(value: object) -> dict[str, object]:
    return {
        **{name: it for name, it in attributes_of(value).items() if type(name) is str},
        **slots_of(value),
    }


def _native_properties(kind: type) -> list[str]:
    descriptors = (types.GetSetDescriptorType, types.MemberDescriptorType)
    return [
        name
        for each in kind.__mro__
        if is_native(each)
        for name, it in vars(each).items()
        if isinstance(it, descriptors) and name[:1] != "_" and not ADDRESS.search(name)
    ]


def _part(value: Any, how: str, key: Any) -> object:
    with contextlib.suppress(Exception):
        if how == "attribute":
            return _attributes(value).get(key, MISSING)
        if how == "native":
            return getattr(value, key)
        if isinstance(value, dict):
            return dict.get(value, key, MISSING)
        return next(each for each in SEQUENCES if isinstance(value, each)).__getitem__(value, key)
    return MISSING
