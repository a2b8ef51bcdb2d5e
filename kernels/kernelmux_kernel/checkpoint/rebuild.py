"""What stored pickles call. These names and signatures are part of the checkpoint format."""

from __future__ import annotations

import abc
import ast
import contextlib
import ctypes
import enum
import functools
import importlib
import importlib.util
import io
import linecache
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


def code(magic: bytes, data: bytes, place: tuple[Any, ...] = ()) -> object:
    """Another version of Python compiles its cell again. `place` is from `place_of`."""
    if magic == importlib.util.MAGIC_NUMBER:
        return marshal.loads(data)
    source = "".join(linecache.getlines(place[0])) if place and place[0].startswith("<") else ""
    codes = [compile(source, place[0], "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)] if source else []
    for each in codes:
        codes += [inner for inner in each.co_consts if isinstance(inner, types.CodeType)]
    found = [each for each in codes if place_of(each) == place]
    if len(found) != 1:
        raise ValueError("another version of Python compiled its code")
    return found[0]


def place_of(body: types.CodeType) -> tuple[Any, ...]:
    return body.co_filename, body.co_name, body.co_firstlineno, body.co_freevars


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


def view_of(mapping: dict[Any, Any], kind: str) -> object:
    return getattr(dict, kind)(mapping)


def exception(kind: Any, arguments: tuple[object, ...]) -> object:
    return BaseException.__new__(kind, *arguments)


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


def memory(buffer: object) -> object:
    return buffer


def _bytes_of(base: Any) -> Any:
    """`base` is a buffer, or a contiguous array."""
    return base.ravel("K").view("u1") if hasattr(base, "ravel") else base


def view_on(base: Any, layout: tuple[Any, ...], writeable: bool) -> object:
    shape, dtype, offset, strides = layout
    view = module("numpy").ndarray(shape, dtype, _bytes_of(base), offset, strides)
    view.flags.writeable = writeable
    return view


def object_view(base: Any, layout: tuple[Any, ...], writeable: bool) -> object:
    shape, _, offset, strides = layout
    start = base.ravel("K")[offset // base.itemsize :]
    return module("numpy.lib.stride_tricks").as_strided(start, shape, strides, writeable=writeable)


def mapped_view(base: Any, layout: tuple[Any, ...]) -> object:
    view: Any = view_on(base, layout, base.flags.writeable)
    view = view.view(type(base))
    vars(view).update(vars(base))
    return view


def frozen(array: Any) -> object:
    array.flags.writeable = False
    return array


def array_as(array: Any, kind: type) -> object:
    return array.view(kind)


def fill_attributes(target: object, attributes: dict[str, Any]) -> None:
    if attributes:
        vars(target).update(attributes)


def container(kind: type, base: Any) -> object:
    return base.__new__(kind)


def fill_container(target: Any, state: tuple[Any, Any, list[Any]]) -> None:
    attributes, slots, items = state
    fill_attributes(target, attributes)
    fill(target, slots)
    dict.update(target, items) if isinstance(target, dict) else list.extend(target, items)


def blank(kind: type) -> object:
    return object.__new__(kind)


def storage_on(base: Any, offset: int, size: int) -> object:
    torch = module("torch")
    return torch.frombuffer(
        _bytes_of(base), dtype=torch.uint8, count=size, offset=offset
    ).untyped_storage()


def storage(buffer: Any) -> object:
    """A copy in torch's own memory, which can be resized. torch's own copy would start threads."""
    view = memoryview(buffer)
    made = module("torch").UntypedStorage(len(view), device="cpu")
    memoryview((ctypes.c_ubyte * len(view)).from_address(made.data_ptr())).cast("B")[:] = view
    return made


def tensor_on(base: object, layout: tuple[Any, ...], is_conj: bool, is_neg: bool) -> object:
    torch, (dtype, *place) = module("torch"), layout
    made = torch.empty(0, dtype=dtype, device="cpu").set_(base, *place)
    made = made.conj() if is_conj else made
    return torch._neg_view(made) if is_neg else made


def tensor(data: Any, kind: type, requires_grad: bool) -> object:
    plain = module("torch").Tensor
    if kind is plain:
        return data.requires_grad_(requires_grad)
    return plain._make_subclass(kind, data, requires_grad)


def fill_tensor(target: Any, state: tuple[Any, Any, dict[str, Any]]) -> None:
    target.grad, hooks, attributes = state
    for name in (name for name in hooks if hooks[name] is not None):
        setattr(target, name, hooks[name])
    fill_attributes(target, attributes)


def jax_array(make: Any, arguments: tuple[Any, ...]) -> object:
    home = module("jax" if hasattr(module("jax"), "enable_x64") else "jax.experimental")
    with home.enable_x64(True):
        return make(*arguments)


def image_file(content: bytes, form: str, frame: int, pixels: Any) -> object:
    made = module("PIL.Image").open(io.BytesIO(content), formats=None if form == "MPO" else [form])
    made.seek(frame)
    if pixels is not None:
        made.load()
        if (made.mode, made.size) != (
            pixels.mode,
            pixels.size,
        ) or made.tobytes() != pixels.tobytes():
            made.__setstate__(pixels.__getstate__())
    return made


def fill_image(target: Any, state: tuple[Any, dict[str, Any]]) -> None:
    target.__setstate__(state[0])
    vars(target).update(state[1])


def register(module_name: str, path: str, key: Any, value: object) -> None:
    """Puts an object back among a module's variables, or into the container at a dotted path."""
    registry: Any = module(module_name)
    for name in path.split(".") if path else ():
        registry = getattr(registry, name)
    if not path:
        setattr(registry, str(key), value)
    elif hasattr(registry, "add"):
        registry.add(value)
    elif isinstance(registry, list) and type(value) not in map(type, registry[key : key + 1]):
        registry.append(value)
    else:
        registry[key] = value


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
