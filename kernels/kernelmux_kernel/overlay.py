"""Our copy of ipykernel in the kernelmux home, for an env that has none that we can use.

The copy goes behind the env's own packages. A package is taken from the copy instead only if the
caller names it, or if the env's version is older than the copy's packages require.
"""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import sys
import sysconfig
from importlib.machinery import ModuleSpec, PathFinder

from .versions import TESTED, is_tested, numbers

LOWER_BOUND = re.compile(r"([\w.-]+)[^;]*?>=?\s*([\d.]+)")


def interpreter_tag() -> str:
    """Interpreters with the same tag can share compiled packages."""
    abi = getattr(sys, "abiflags", "")
    return f"{sys.implementation.cache_tag}{abi}-{sysconfig.get_platform()}"


def folder_name() -> str:
    """The name for a new copy. It holds the tested range, so it never clashes with an older one."""
    return "-".join([interpreter_tag(), *(limit for _, limit in TESTED.values())])


def find(overlays: str) -> str | None:
    """A copy for this interpreter. One that another release fetched will do if it is in range."""
    names = _names_in(overlays)
    if folder_name() in names:
        return os.path.join(overlays, folder_name())
    tag = interpreter_tag()
    for folder in (os.path.join(overlays, n) for n in names if f"{n}-".startswith(f"{tag}-")):
        if all(is_tested(package, _version_in(folder, package)) for package in TESTED):
            return folder
    return None


def own_version() -> str | None:
    """Of the env's ipykernel, without importing it. None if it has none, and "" if unknown."""
    spec = importlib.util.find_spec("ipykernel")
    if spec is None or spec.origin is None:
        return None
    return _version_in(os.path.dirname(os.path.dirname(spec.origin)), "ipykernel")


def _names_in(folder: str) -> list[str]:
    with contextlib.suppress(OSError):
        return os.listdir(folder)
    return []


def _version_in(folder: str, package: str) -> str:
    """From the name of its metadata folder, which is much quicker than importlib.metadata."""
    stems = (os.path.splitext(name)[0] for name in _names_in(folder))
    found = [stem.split("-")[1] for stem in stems if stem.startswith(f"{package}-")]
    return max(found, key=numbers, default="")


def _key(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def attach(folder: str, replaced: set[str]) -> None:
    """Puts the copy on the import path. A later call can replace more packages."""
    from importlib.metadata import distributions

    theirs: dict[str, tuple[int, ...]] = {}
    for each in distributions():
        theirs.setdefault(_key(each.metadata["Name"] or ""), numbers(each.version or ""))
    ours = {_key(each.metadata["Name"]): each for each in distributions(path=[folder])}

    preferred = replaced & ours.keys()
    for each in ours.values():
        for requirement in each.requires or []:
            bound = LOWER_BOUND.match(requirement)
            if bound and "extra" not in requirement.partition(";")[2]:
                name, least = _key(bound[1]), numbers(bound[2])
                if name in ours and theirs.get(name, least) < least:
                    preferred.add(name)

    modules = {file.parts[0].split(".")[0] for name in preferred for file in ours[name].files or []}
    sys.meta_path.insert(0, _Preferred(folder, modules))
    if folder not in sys.path:
        sys.path.append(folder)


class _Preferred:
    def __init__(self, folder: str, modules: set[str]) -> None:
        self._folder = folder
        self._modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folder]) if name in self._modules else None
