"""What stored pickles call. These names and signatures are part of the checkpoint format."""

from __future__ import annotations

import abc
import contextlib
import enum
import functools
import importlib
import importlib.util
import io
import marshal
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any


def module(name: str, submodules: tuple[str, ...] = ()) -> types.ModuleType:
    found = importlib.import_module(name)
    for each in submodules:
        with contextlib.suppress(Exception):
            importlib.import_module(each)
    return found


def attribute(module_name: str, name: str) -> object:
    return getattr(module(module_name), name)


def code(magic: bytes, data: bytes) -> object:
    if magic != importlib.util.MAGIC_NUMBER:
        raise ValueError("another version of Python compiled its code")
    return marshal.loads(data)


def cell() -> types.CellType:
    return types.CellType()


def function(body: types.CodeType, scope: dict[str, Any], closure: Any) -> object:
    scope.setdefault("__builtins__", __builtins__)
    return types.FunctionType(body, scope, None, None, closure)


def method(target: Callable[..., object], owner: object) -> object:
    return types.MethodType(target, owner)


def fill_function(target: Any, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    attributes, own_globals = state
    fill(target, attributes)
    target.__globals__.update(own_globals)


def fill(target: object, attributes: dict[str, Any]) -> None:
    """Past any `__setattr__`, which may expect an object that is complete."""
    assign: Any = type.__setattr__ if isinstance(target, type) else object.__setattr__
    for name, value in attributes.items():
        try:
            assign(target, name, value)
        except TypeError:  # A metaclass in C insists on its own way.
            setattr(target, name, value)


def empty_class(meta: Any, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> type:
    """Runs no metaclass and no hook: all that they once did is among the saved attributes."""
    with _without_subclass_hooks(bases):
        try:
            make: Any = abc.ABCMeta if issubclass(meta, abc.ABCMeta) else type
            made: type = make.__new__(meta, name, bases, body)
        except TypeError:  # A metaclass in C.
            made = meta(name, bases, body)
    return made


@contextlib.contextmanager
def _without_subclass_hooks(bases: tuple[type, ...]) -> Iterator[None]:
    found = {each: vars(each).get("__init_subclass__") for base in bases for each in base.__mro__}
    hooks = {each: hook for each, hook in found.items() if isinstance(hook, classmethod)}
    try:
        for each in hooks:
            fill(each, {"__init_subclass__": classmethod(lambda _: None)})
        yield
    finally:
        for each, hook in hooks.items():
            fill(each, {"__init_subclass__": hook})


def fill_class(target: Any, state: tuple[None, dict[str, Any], list[type]]) -> None:
    _, attributes, registered = state
    fill(target, attributes)
    for each in registered:
        target.register(each)


def member(kind: type[enum.Enum], base: Any, arguments: tuple[object, ...]) -> object:
    return base.__new__(kind, *arguments)


def fill_dict(target: object, state: dict[str, Any]) -> None:
    vars(target).update(state)


def cached(wrapped: Callable[..., object], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(wrapped)


def typing_name(kind: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> object:
    made = getattr(typing, kind)(*arguments, **options)
    with contextlib.suppress(AttributeError):
        made.__module__ = "__main__"
    return made


def read_only(mapping: dict[Any, Any]) -> object:
    return types.MappingProxyType(mapping)


def dict_view(kind: str, items: list[Any]) -> object:
    pairs = enumerate(items) if kind == "values" else zip(items, items) if kind == "keys" else items
    return getattr(dict(pairs), kind)()


def closed_file(name: object, mode: str) -> object:
    file: Any = io.BytesIO() if "b" in mode else io.StringIO()
    file.name, file.mode = name, mode
    file.close()
    return file


def array_view(base: Any, layout: tuple[Any, ...], writeable: bool) -> object:
    shape, dtype, offset, strides = layout
    view = module("numpy").ndarray(shape, dtype, base.ravel("K"), offset, strides)
    view.flags.writeable = writeable and base.flags.writeable
    return view


def from_state(kind: Any, state: object) -> object:
    made = kind.__new__(kind)
    made.__setstate__(state)
    return made


def polars_frame(slices: list[object]) -> object:
    return module("polars").concat(slices, rechunk=False)


def modules_own(module_name: str, name: str, kind: Any, contents: Any) -> object:
    """Fills a module's own object with what was saved."""
    names = vars(module(module_name))
    if type(names.get(name)) is not kind:
        names[name] = kind.__new__(kind)
    target: Any = names[name] if kind in (dict, list, set) else vars(names[name])
    target.clear()
    (target.extend if kind is list else target.update)(contents)
    return names[name]
