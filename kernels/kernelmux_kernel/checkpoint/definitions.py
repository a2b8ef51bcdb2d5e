"""Pickles the functions and classes that no import could bring back.

cloudpickle does this too, but gives a function a private copy of its globals, and would have to
be fetched for every env and remote before anything could be saved.
"""

from __future__ import annotations

import abc
import contextlib
import enum
import sys
import types
from collections.abc import Iterator
from typing import Any

from ..kinds import ATOMS
from . import rebuild
from .context import Call, Reduction

FUNCTION_ATTRIBUTES = """
    __name__ __qualname__ __module__ __doc__ __defaults__ __kwdefaults__ __annotations__
    __type_params__ __dict__
""".split()  # noqa: SIM905
# What Python makes anew for a class. Lazy annotations are saved as their values.
REMADE = """
    __dict__ __weakref__ __slots__ __slotnames__ _abc_impl __annotate__ __annotate_func__
    __annotations_cache__
""".split()  # noqa: SIM905
METHODS = (types.FunctionType, staticmethod, classmethod, property)


def reduce_function(function: types.FunctionType, session_globals: dict[str, Any]) -> Reduction:
    scope: object = function.__globals__
    home = sys.modules.get(function.__globals__.get("__name__", ""))
    own_globals = {}
    if scope is not session_globals:
        if home is not None and vars(home) is scope:
            scope = Call(vars, home)
        else:  # It was made by exec(), as a namedtuple's methods are.
            used = sorted(set(_names(function.__code__)) & set(function.__globals__))
            scope, own_globals = {}, {name: function.__globals__[name] for name in used}
    attributes = {}
    for name in FUNCTION_ATTRIBUTES:
        with contextlib.suppress(AttributeError, NameError):
            attributes[name] = getattr(function, name)
    arguments = (function.__code__, scope, function.__closure__)
    return rebuild.function, arguments, (attributes, own_globals), None, None, rebuild.fill_function


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def reduce_cell(cell: types.CellType) -> Reduction:
    try:
        return rebuild.cell, (), {"cell_contents": cell.cell_contents}, None, None, rebuild.fill
    except ValueError:
        return rebuild.cell, ()


def reduce_class(kind: type) -> Reduction:
    own = vars(kind)
    body = {"__module__": kind.__module__, "__qualname__": kind.__qualname__}
    body.update({name: own[name] for name in ("__slots__", "__orig_bases__") if name in own})
    attributes = {
        name: value
        for name, value in own.items()
        if name not in REMADE
        and not (type(value) is types.MemberDescriptorType and value.__objclass__ is kind)
    }
    if sys.version_info >= (3, 14):
        with contextlib.suppress(Exception):
            attributes["__annotations__"] = kind.__annotations__
    # Methods go in first: an attribute may be an instance, which needs them to be loaded.
    methods = {name: value for name, value in attributes.items() if isinstance(value, METHODS)}
    if "__new__" in own and not issubclass(kind, enum.Enum):
        methods.update(_placeholders(kind, attributes))
    registered = []
    if isinstance(kind, abc.ABCMeta):
        dump = abc._get_dump(kind)  # type: ignore[attr-defined]
        registered = [each for each in (reference() for reference in dump[0]) if each]
    state = (Call(rebuild.fill, kind, methods), attributes, registered)
    arguments = (type(kind), kind.__name__, kind.__bases__, body)
    return rebuild.empty_class, arguments, state, None, None, rebuild.fill_class


def _placeholders(kind: type, attributes: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """For the data that a singleton's `__new__` looks at, until that data is loaded."""
    for name, value in attributes.items():
        if not name.startswith("__"):
            if type(value) in (dict, list, set):
                yield name, type(value)()
            elif type(value) in ATOMS or kind in type(value).__mro__:
                yield name, value if type(value) in ATOMS else None


def reduce_member(member: enum.Enum) -> Reduction:
    """For an enum that is itself being saved, and so cannot be asked for its members."""
    base: Any = type(member)._member_type_  # type: ignore[attr-defined]
    arguments = base.__getnewargs__(member) if hasattr(base, "__getnewargs__") else ()
    made = (type(member), base, arguments)
    return rebuild.member, made, dict(vars(member)), None, None, rebuild.fill_dict
