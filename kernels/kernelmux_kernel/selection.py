"""Chooses and imports the ipykernel that a local kernel runs on: the env's own, or our copy.

Where neither can be used, the supervisor runs the env's own as a plain Jupyter kernel.
"""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from typing import NamedTuple

from . import compat, overlay, versions
from .spec import Spec, announce

# What is taken from the copy even though the env has it, as little as possible first.
REPLACEMENTS = ({"ipykernel"}, {"ipykernel", "ipython", "jupyter_client", "traitlets"})
MAX_FAULT_CHARS = 300


class Selection(NamedTuple):
    copy: str | None
    """The folder of our copy, if that is used."""
    incompatible: str | None
    """Why the env's own ipykernel is not used, if it has one."""
    untested: str | None
    """The versions that are used, if they pass the probes but are outside the tested range."""


def select(spec: Spec) -> Selection:
    """Exits if it can import none, having told the supervisor why, or that it needs a copy."""
    before = set(sys.modules)
    incompatible = None
    own = None if spec.use_copy else overlay.own_version()
    if own is not None:
        incompatible = _too_old(own) or _try_import(before)
        if incompatible is None:
            return Selection(None, None, _untested())

    copy = overlay.find(spec.overlays)
    if copy is None:
        announce(1, needs=overlay.folder_name(), incompatible=incompatible)
        sys.exit(1)
    for replaced in REPLACEMENTS[-1:] if spec.use_copy else REPLACEMENTS:
        overlay.attach(copy, replaced)
        fault = _try_import(before)
        if fault is None:
            return Selection(copy, incompatible, _untested())
    announce(1, incompatible=incompatible)
    sys.exit(f"kernelmux's copy of ipykernel does not work in this env: {fault}")


def _too_old(version: str) -> str | None:
    oldest = versions.TESTED["ipykernel"][0]
    is_old = version and versions.numbers(version) < versions.numbers(oldest)
    return f"ipykernel {version} is older than {oldest}" if is_old else None


def _untested() -> str | None:
    packages = ("ipykernel", "IPython")
    tested = all(versions.is_tested(name.lower(), compat.version_of(name)) for name in packages)
    return None if tested else compat.describe_versions()


def _try_import(before: set[str]) -> str | None:
    """Imports our kernel on the first ipykernel to be found. Returns why it cannot, if so."""
    try:
        compat.check()
        importlib.import_module("kernelmux_kernel.app")
        return None
    except compat.Incompatible as error:
        fault = str(error)
    except Exception as error:
        fault = f"importing ipykernel raised {type(error).__name__}: {error}"
    _unimport(set(sys.modules) - before)
    return fault[:MAX_FAULT_CHARS]


def _unimport(names: set[str]) -> None:
    """Lets other versions be imported. The standard library stays, and so do packages with native
    code, which cannot be loaded twice."""
    standard = os.path.dirname(os.__file__) + os.sep
    files = {name: getattr(sys.modules[name], "__file__", None) or "" for name in names}
    kept = {
        name.partition(".")[0]
        for name, file in files.items()
        if file.endswith(tuple(EXTENSION_SUFFIXES))
        or (file.startswith(standard) and "-packages" not in file[len(standard) :])
        or name in sys.builtin_module_names
    }
    for name in names:
        if name.partition(".")[0] not in kept:
            del sys.modules[name]
            parent, _, child = name.rpartition(".")
            if parent in sys.modules:  # `from parent import child` would find the old one there.
                vars(sys.modules[parent]).pop(child, None)
