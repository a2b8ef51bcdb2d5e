"""Values that plain pickle refuses though they can be saved, or takes though they cannot."""

from __future__ import annotations

import functools
import importlib.util
import io
import marshal
import mmap
import os
import sys
import types
import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from . import rebuild
from .definitions import Call, Reduction, is_importable, reduce_cell

Reducer = Callable[[Any], "Reduction | None"]

SLICE_BYTES = 8_000_000
STANDARD_LIBRARY = os.path.dirname(os.__file__)


class Refused(Exception):
    """Its message says why a variable is not saved."""


def full_name(kind: type) -> str:
    """By package, since libraries move their classes between modules."""
    return f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"


def _refuse(value: object) -> None:
    raise Refused(f"a {type(value).__name__} cannot be saved")


def _finalised(_: object) -> None:
    raise Refused("its __del__ would run once for each copy")


def _polars_frame(frame: Any) -> Reduction | None:
    """polars holds the GIL while it serialises, so a large frame goes in slices."""
    slices = int(frame.estimated_size()) // SLICE_BYTES
    if slices < 2 or frame.height < slices:
        return None
    rows = -(-frame.height // slices)
    starts = range(0, frame.height, rows)
    return rebuild.polars_frame, ([_Slice(frame.slice(start, rows)) for start in starts],)


class _Slice:
    """It is not sliced again, whatever its own size is taken to be."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __reduce__(self) -> Any:
        return rebuild.from_state, (type(self._frame), self._frame.__getstate__())


def _module(module: types.ModuleType) -> Reduction:
    name = module.__name__
    if sys.modules.get(name) is not module or module.__spec__ is None:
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


def _memmap(array: Any) -> Reduction | None:
    """It stays a map of its file, which may be far larger than memory."""
    if not isinstance(array.base, mmap.mmap) or array.mode == "c" or array.filename is None:
        return None
    mode, order = "r" if array.mode == "r" else "r+", "C" if array.flags.c_contiguous else "F"
    return type(array), (array.filename, array.dtype, mode, array.offset, array.shape, order)


def _view(kind: str) -> Reducer:
    return lambda view: (rebuild.dict_view, (kind, list(view)))


def _weak_reference(reference: Any) -> Reduction:
    target = reference()
    return weakref.ref, (set() if target is None else target,)


BY_TYPE: dict[type, Reducer] = {
    types.CodeType: lambda code: (rebuild.code, (importlib.util.MAGIC_NUMBER, marshal.dumps(code))),
    types.CellType: reduce_cell,
    types.MethodType: lambda it: None if is_importable(it.__func__) else _method(it),
    types.MappingProxyType: lambda proxy: (rebuild.read_only, (dict(proxy),)),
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
    "numpy.memmap": _memmap,
    "polars.DataFrame": _polars_frame,
    # These would come back as a bare descriptor's number.
    "multiprocessing.Connection": _refuse,
    "multiprocessing.PipeConnection": _refuse,
}


def _method(method: types.MethodType) -> Reduction:
    """Not by name, which its class may not have yet when it is loaded."""
    return rebuild.method, (method.__func__, method.__self__)


def reducer_for(kind: type) -> Reducer | None:
    if issubclass(kind, types.ModuleType):
        return _module
    if getattr(getattr(kind, "__del__", None), "__module__", None) == "__main__":
        return _finalised
    return BY_TYPE.get(kind) or BY_NAME.get(full_name(kind))


def modules_own(variables: dict[str, Any]) -> dict[int, Call]:
    """After `from config import SETTINGS`, the session and the user's module share one object."""
    found: dict[int, Call] = {}
    for home, module in list(sys.modules.items()):
        if type(module) is not types.ModuleType or not is_the_users(module):
            continue
        for name in variables.keys() & vars(module).keys():
            value = variables[name]
            kind = type(value)
            is_plain = kind in (dict, list, set)
            is_record = kind.__module__ == home and kind.__bases__ == (object,)
            if value is vars(module)[name] and (is_plain or (is_record and kind.__dictoffset__)):
                contents = kind(value) if is_plain else dict(vars(value))
                found[id(value)] = Call(rebuild.modules_own, home, name, kind, contents)
    return found


def is_the_users(module: types.ModuleType) -> bool:
    file = str(vars(module).get("__file__") or STANDARD_LIBRARY)
    return "-packages" not in file and not file.startswith(STANDARD_LIBRARY)


def array_views(values: Iterable[Any]) -> dict[int, Reduction]:
    """Variables that are views of one array stay so. Views inside other objects become copies."""
    ndarray = getattr(sys.modules.get("numpy"), "ndarray", None)
    arrays = {id(each): each for each in values if type(each) is ndarray}.values()
    owners = Counter(id(each.base if type(each.base) is ndarray else each) for each in arrays)
    views: dict[int, Reduction] = {}
    for view in arrays:
        base = view.base
        if type(base) is not ndarray or owners[id(base)] < 2 or view.size == 0:
            continue
        if base.flags.forc and not base.dtype.hasobject:
            offset = view.__array_interface__["data"][0] - base.__array_interface__["data"][0]
            layout = (view.shape, view.dtype, offset, view.strides)
            views[id(view)] = (rebuild.array_view, (base, layout, view.flags.writeable))
    return views
