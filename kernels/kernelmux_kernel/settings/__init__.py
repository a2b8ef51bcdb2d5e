"""Reads and writes the settings of libraries, the interpreter and IPython: those of table.py."""

from __future__ import annotations

import contextlib
import importlib
import sys
import types
from collections.abc import Iterable
from typing import Any

from ..dispatch import describe_error
from ..imports import after_import
from . import loggers
from .table import SETTINGS, changed_items, differs, module_of

States = dict[str, Any]
Failures = dict[str, str]
"""By a setting's key: why it could not be read or written."""


class Settings:
    """It is used on the main thread, since some libraries have settings for each thread."""

    def __init__(self) -> None:
        self._defaults: States = {}
        loggers.follow_cells()
        after_import(dict.fromkeys(map(module_of, SETTINGS), self._note_defaults))

    def read(self) -> tuple[States, Failures]:
        """What differs from the defaults."""
        states, failures = {}, {}
        for key, setting in SETTINGS.items():
            module = sys.modules.get(module_of(key))
            if module is None:
                continue
            try:
                state = setting.read(module)
            except Exception as error:
                # One that could never be read belongs to another version of its library.
                if key in self._defaults:
                    failures[key] = describe_error(error)
                continue
            if key not in self._defaults or setting.is_random:
                states[key] = state
            elif type(state) is dict:
                if changed := changed_items(self._defaults[key], state):
                    states[key] = changed
            elif differs(self._defaults[key], state):
                states[key] = state
        return states, failures

    def write(self, states: States, but: Iterable[str] = ()) -> Failures:
        """Puts the others back to their defaults, and checks that each has taken."""
        failures = {}
        for key in (key for key in SETTINGS if key not in but):
            try:
                if (key in states or key in self._defaults) and (wrong := self._write(key, states)):
                    failures[key] = wrong
            except Exception as error:
                failures[key] = describe_error(error)
        return failures

    def _write(self, key: str, states: States) -> str | None:
        setting, module = SETTINGS[key], importlib.import_module(module_of(key))
        if setting.is_random:
            if key in states:
                setting.write(module, states[key])
            return None
        wanted = states[key] if key in states else self._defaults[key]
        if type(wanted) is dict:
            wanted = {**self._defaults.get(key, {}), **wanted}
        with contextlib.suppress(Exception):  # What cannot be read is replaced all the same.
            if not differs(setting.read(module), wanted):
                return None
        setting.write(module, wanted)
        now = setting.read(module)
        if type(wanted) is not dict:
            return "it could not be set" if differs(now, wanted) else None
        wrong = changed_items(now, wanted)
        return f"{', '.join(list(wrong)[:5])} could not be set" if wrong else None

    def _note_defaults(self, module: types.ModuleType) -> None:
        for key, setting in SETTINGS.items():
            if module_of(key) == module.__name__ and key not in self._defaults:
                with contextlib.suppress(Exception):
                    self._defaults[key] = None if setting.is_random else setting.read(module)


def name_of(key: str) -> str:
    """As replies speak of a setting."""
    module, _, word = key.partition(":")
    is_random = SETTINGS[key].is_random if key in SETTINGS else False
    return f"{module.partition('._')[0]}'s {word or ('random state' if is_random else 'settings')}"
