"""Our copy of DuckDB in the kernelmux home, for an env that has none. The supervisor fetches it."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from ..overlay import interpreter_tag

MODULES = ("duckdb", "_duckdb")


class _Copy:
    """It comes last, so the env's own wins. `sys.path` is left alone, since checkpoints hold it."""

    overlays: str | None = None
    """None in a remote kernel."""

    @property
    def folder(self) -> str | None:
        # By this ending, other code tells a library's files from the user's.
        name = f"duckdb-{interpreter_tag()}-packages"
        return os.path.join(self.overlays, name) if self.overlays else None

    def _path(self) -> list[str]:
        return [self.folder] if self.folder and os.path.isdir(self.folder) else []

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self._path()) if name in MODULES else None

    def find_distributions(self, context: Any = None) -> Any:
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        if context is not None and context.path is not sys.path:
            return ()
        own = DistributionFinder.Context(name=context and context.name, path=self._path())
        return MetadataPathFinder.find_distributions(own)


COPY = _Copy()


def attach() -> None:
    """Lets the copy be imported, if there is one."""
    if COPY not in sys.meta_path and COPY.folder and os.path.isdir(COPY.folder):
        sys.meta_path.append(COPY)


def needed() -> str | None:
    """The name of the folder to fetch it into, if it is missing and can be fetched."""
    attach()
    if "duckdb" in sys.modules or not COPY.folder or importlib.util.find_spec("duckdb"):
        return None
    return os.path.basename(COPY.folder)


def load() -> Any:
    attach()
    if "duckdb" not in sys.modules:
        importlib.invalidate_caches()
        if importlib.util.find_spec("duckdb") is None:
            why = (
                "kernelmux fetches a copy only for a cell that is written as %%sql"
                if COPY.folder
                else "kernelmux cannot bring its copy to a remote kernel"
            )
            raise ModuleNotFoundError(f"No module named 'duckdb'. %%sql needs it, and {why}.")
    return importlib.import_module("duckdb")
