"""State that lives in modules and not in variables."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from .rebuild import module

# Objects that must stay the module's own. A copy of `random`'s generator would ignore `seed`.
SHARED = """
    os:environ sys:path sys:modules sys:argv sys:stdin sys:stdout sys:stderr random:_inst
    numpy.random.mtrand:_rand matplotlib:rcParams pandas:options builtins:__dict__
    dataclasses:MISSING dataclasses:KW_ONLY dataclasses:_FIELD dataclasses:_FIELD_CLASSVAR
    dataclasses:_FIELD_INITVAR dataclasses:_HAS_DEFAULT_FACTORY dataclasses:_EMPTY_METADATA
""".split()  # noqa: SIM905


class Setting(NamedTuple):
    read: Callable[[Any], object]
    write: Callable[[Any, Any], object]


def _pandas_options(pandas: Any) -> dict[str, object]:
    config = pandas._config.config
    names = [name for name in config._registered_options if name not in config._deprecated_options]
    return {name: pandas.get_option(name) for name in names if name.startswith("display.")}


def _set_pandas_options(pandas: Any, options: dict[str, object]) -> None:
    for name, value in options.items():
        if pandas.get_option(name) != value:
            pandas.set_option(name, value)


def _plot_style(matplotlib: Any) -> dict[str, object]:
    style = dict.items(matplotlib.rcParams)  # Asking for the backend would choose one.
    return {name: value for name, value in style if name not in ("backend", "interactive")}


def _set_plot_style(matplotlib: Any, style: dict[str, object]) -> None:
    if "inline" in os.environ.get("MPLBACKEND", ""):
        module("matplotlib.pyplot").get_backend()  # Its start sets a style of its own.
    dict.update(matplotlib.rcParams, style)


def _set_numpy(numpy: Any, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    numpy.seterr(**state[0])
    numpy.set_printoptions(**state[1])


def _set_filters(_: object, filters: list[Any]) -> None:
    warnings.resetwarnings()
    warnings.filters.extend(filters)  # type: ignore[attr-defined]


SETTINGS = {
    "random": Setting(lambda it: it.getstate(), lambda it, state: it.setstate(state)),
    "numpy.random": Setting(lambda it: it.get_state(False), lambda it, state: it.set_state(state)),
    "torch": Setting(lambda it: it.get_rng_state(), lambda it, state: it.set_rng_state(state)),
    "numpy": Setting(lambda it: (it.geterr(), it.get_printoptions()), _set_numpy),
    "decimal": Setting(lambda it: it.getcontext().copy(), lambda it, state: it.setcontext(state)),
    "pandas": Setting(_pandas_options, _set_pandas_options),
    "matplotlib": Setting(_plot_style, _set_plot_style),
    "warnings": Setting(lambda it: list(it.filters), _set_filters),
}


def read_settings() -> dict[str, object]:
    """Not in a fork, where `random` has reseeded itself."""
    states = {}
    for name, setting in SETTINGS.items():
        if name in sys.modules:
            with contextlib.suppress(Exception):
                states[name] = setting.read(sys.modules[name])
    return states


def shared_objects() -> dict[int, tuple[str, ...]]:
    found: dict[int, tuple[str, ...]] = {}
    for entry in SHARED:
        home, _, name = entry.partition(":")
        value = getattr(sys.modules.get(home), name, None)
        if value is not None:
            found[id(value)] = ("attribute", home, name)
    return found


class Environment:
    """Notes which environment variables cells set. They hold secrets, and are never saved."""

    def __init__(self) -> None:
        self._before: dict[str, str | None] = {}
        putenv = os.putenv

        @functools.wraps(putenv)
        def note_and_put(key: Any, value: Any) -> None:
            if _is_by_a_cell(sys._getframe(1)):
                name = os.fsdecode(key)
                self._before.setdefault(name, os.environ.get(name))
            putenv(key, value)

        os.putenv = note_and_put  # type: ignore[assignment]

    def changed(self) -> list[str]:
        return [name for name, value in list(self._before.items()) if os.environ.get(name) != value]


def _is_by_a_cell(frame: FrameType | None) -> bool:
    """What a library sets when it is imported, it will set again."""
    while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
        if frame.f_code.co_filename.startswith("<ipython-input"):
            return True
        frame = frame.f_back
    return False
