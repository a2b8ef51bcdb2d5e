"""Runs a hook when the user imports a library, without importing it for them."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType

Hook = Callable[[ModuleType], None]


def after_import(hooks: dict[str, Hook]) -> None:
    for name, hook in hooks.items():
        if name in sys.modules:
            _run(hook, sys.modules[name])
    sys.meta_path.insert(0, _Finder(hooks))


def _run(hook: Hook, module: ModuleType) -> None:
    with contextlib.suppress(Exception):  # The user's import must succeed all the same.
        hook(module)


class _Finder:
    def __init__(self, hooks: dict[str, Hook]) -> None:
        self._hooks = hooks

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        hook = self._hooks.pop(name, None)  # Out of the way while the other finders search.
        if hook is None:
            return None
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._hooks[name] = hook
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            load = spec.loader.exec_module

            def load_and_hook(module: ModuleType) -> None:
                load(module)
                _run(hook, module)

            spec.loader.exec_module = load_and_hook  # type: ignore[method-assign]
        return spec
