"""Values that plain pickle refuses though they can be saved, or takes though they cannot."""

from __future__ import annotations

import collections
import functools
import gc
import importlib.util
import io
import marshal
import os
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

from ..kinds import (
    attributes_of,
    full_name,
    is_importable,
    is_library,
    is_users_class,
    package_of,
    pickled_as,
    slots_of,
)
from . import rebuild
from .context import Reduction, Refused
from .definitions import reduce_cell

Reducer = Callable[[Any], "Reduction | None"]

# Later versions mark objects by their reference counts, so one function would have many forms.
MARSHAL_VERSION = 2


def _refuse(value: object) -> None:
    raise Refused(f"a {type(value).__name__} cannot be saved")


def _finalised(_: object) -> None:
    raise Refused("its __del__ would run once for each copy")


def _module(module: types.ModuleType) -> Reduction:
    name = module.__name__
    # A lazy package may have put another of itself in its place.
    imported, file = sys.modules.get(name), vars(module).get("__file__")
    is_imported = imported is module or (
        imported and file and vars(imported).get("__file__") == file
    )
    if not is_imported or module.__spec__ is None:
        raise Refused("it is a module that cannot be imported by its name")
    return rebuild.module, (name,)


def _file(file: Any) -> Reduction:
    """A `with open(...) as f` leaves a closed one in most sessions."""
    if not file.closed:
        raise Refused("an open file cannot be saved")
    return rebuild.closed_file, (getattr(file, "name", None), getattr(file, "mode", "r"))


def _cached(wrapper: Any) -> Reduction | None:
    if is_importable(wrapper):
        return None
    return rebuild.cached, (wrapper.__wrapped__, wrapper.cache_parameters())


def _typing(value: Any) -> Reduction | None:
    if is_importable(value):
        return None
    more = [getattr(value, key) for key in ("__supertype__", "__value__") if hasattr(value, key)]
    arguments = (value.__name__, *more, *getattr(value, "__constraints__", ()))
    keys = ("bound", "covariant", "contravariant", "infer_variance", "type_params")
    options = {key: found for key in keys if (found := getattr(value, f"__{key}__", None))}
    return rebuild.typing_name, (type(value).__name__, arguments, options)


def _view(kind: str) -> Reducer:
    return lambda view: (rebuild.view_of, (gc.get_referents(view)[0], kind))


def _exception(error: BaseException) -> Reduction:
    """pickle would call its `__init__` with the arguments that that passed on."""
    return (
        rebuild.exception,
        (type(error), error.args),
        dict(vars(error)),
        None,
        None,
        rebuild.fill_attributes,
    )


def _weak_reference(reference: Any) -> Reduction:
    target = reference()
    return weakref.ref, (set() if target is None else target,)


BY_TYPE: dict[type, Reducer] = {
    types.CodeType: lambda code: (
        rebuild.code,
        (importlib.util.MAGIC_NUMBER, marshal.dumps(code, MARSHAL_VERSION), rebuild.place_of(code)),
    ),
    types.CellType: reduce_cell,
    types.MethodType: lambda it: None if is_importable(it.__func__) else _method(it),
    types.MappingProxyType: lambda proxy: (rebuild.read_only, (gc.get_referents(proxy)[0],)),
    types.GetSetDescriptorType: lambda it: (getattr, (it.__objclass__, it.__name__)),
    staticmethod: lambda it: (staticmethod, (it.__func__,)),
    classmethod: lambda it: (classmethod, (it.__func__,)),
    property: lambda it: (property, (it.fget, it.fset, it.fdel, it.__doc__)),
    functools.cached_property: lambda it: (type(it), (it.func,), {"attrname": it.attrname}),
    functools._lru_cache_wrapper: _cached,
    type({}.keys()): _view("keys"),
    type({}.values()): _view("values"),
    type({}.items()): _view("items"),
    weakref.ref: _weak_reference,
    weakref.WeakKeyDictionary: lambda it: (type(it), (dict(it),)),
    weakref.WeakValueDictionary: lambda it: (type(it), (dict(it),)),
    # It would come back without the clean-up that it stands for, as of a temporary folder.
    weakref.finalize: _refuse,
    **dict.fromkeys((io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.FileIO), _file),
    io.BufferedRandom: _file,
    **dict.fromkeys((io.StringIO, io.BytesIO), lambda it: _file(it) if it.closed else None),
}
TYPING_NAMES = ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType")
BY_NAME: dict[str, Reducer] = {
    **{f"typing.{name}": _typing for name in TYPING_NAMES},
    # These would come back as a bare descriptor's number.
    "multiprocessing.Connection": _refuse,
    "multiprocessing.PipeConnection": _refuse,
}


def _method(method: types.MethodType) -> Reduction:
    """Not by name, which its class may not have yet when it is loaded."""
    return rebuild.method, (method.__func__, method.__self__)


def _unless_handle(value: object) -> None:
    """A number or a path that its `__del__` releases would mean nothing in another process."""
    kind: Any = type(value)
    names = set(_names_in(kind.__del__))
    names.update(*(_names_in(getattr(kind, name, None)) for name in list(names)))
    for name in names & attributes_of(value).keys():
        if isinstance(held := attributes_of(value)[name], (str, os.PathLike)) or type(held) is int:
            raise Refused(f"its {name} stands for something that its __del__ releases")


def _names_in(function: object) -> tuple[str, ...]:
    return function.__code__.co_names if type(function) is types.FunctionType else ()


def _loses_by_pickle(kind: type) -> bool:
    """pickle puts items in through a subclass's methods, before it has its attributes, if ever."""
    hooked = pickled_as(kind)
    if hooked is not object:
        return hooked in (collections.Counter, collections.defaultdict) and kind is not hooked
    subclasses = kind.__mro__[: kind.__mro__.index(dict if issubclass(kind, dict) else list)]
    return any(not {"__setitem__", "append", "extend"}.isdisjoint(vars(it)) for it in subclasses)


def _container(value: Any) -> Reduction:
    base: Any = dict if isinstance(value, dict) else list
    items = list(dict.items(value) if base is dict else list.__iter__(value))
    state = (dict(attributes_of(value)), slots_of(value), items)
    if isinstance(value, collections.defaultdict):
        state[1]["default_factory"] = value.default_factory
    return rebuild.container, (type(value), base), state, None, None, rebuild.fill_container


def reducer_for(kind: type) -> Reducer | None:
    if issubclass(kind, types.ModuleType):
        return _module
    home = getattr(getattr(kind, "__del__", None), "__module__", None)
    if home == "__main__":
        return _finalised
    if home and is_library(package_of(home)) and pickled_as(kind) is object:
        return _unless_handle
    if pickled_as(kind) is BaseException and is_users_class(kind):
        return _exception
    if issubclass(kind, (list, dict)) and _loses_by_pickle(kind):
        return _container
    return BY_TYPE.get(kind) or BY_NAME.get(full_name(kind))
