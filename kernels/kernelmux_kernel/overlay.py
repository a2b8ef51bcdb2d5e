"""Lends ipykernel to an env that has none, from a copy in the kernelmux home.

The copy goes behind the env's own packages. Only where the env's version of something is too
old for the kernel is the copy's taken instead.
"""

from __future__ import annotations

import importlib.util
import os
import re
import sys
import sysconfig
from importlib.machinery import ModuleSpec, PathFinder

OLDEST_IPYKERNEL = (6, 29)
LOWER_BOUND = re.compile(r"([\w.-]+)[^;]*?>=?\s*([\d.]+)")


def tag() -> str:
    """Interpreters with the same tag can share compiled packages."""
    abi = getattr(sys, "abiflags", "")
    return f"{sys.implementation.cache_tag}{abi}-{sysconfig.get_platform()}"


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:3])


def _key(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def has_own_ipykernel() -> bool:
    spec = importlib.util.find_spec("ipykernel")
    if spec is None or spec.origin is None:
        return False
    beside = os.listdir(os.path.dirname(os.path.dirname(spec.origin)))
    versions = [name.split("-")[1] for name in beside if name.startswith("ipykernel-")]
    return not versions or max(map(_numbers, versions)) >= OLDEST_IPYKERNEL


def attach(folder: str) -> None:
    from importlib.metadata import distributions

    theirs: dict[str, tuple[int, ...]] = {}
    for each in distributions():
        theirs.setdefault(_key(each.metadata["Name"] or ""), _numbers(each.version or ""))
    ours = {_key(each.metadata["Name"]): each for each in distributions(path=[folder])}

    too_old = {"ipykernel"}
    for each in ours.values():
        for requirement in each.requires or []:
            bound = LOWER_BOUND.match(requirement)
            if bound and "extra" not in requirement.partition(";")[2]:
                name, least = _key(bound[1]), _numbers(bound[2])
                if name in ours and theirs.get(name, least) < least:
                    too_old.add(name)

    modules = {file.parts[0].split(".")[0] for name in too_old for file in ours[name].files or []}
    sys.meta_path.insert(0, _Preferred(folder, modules))
    sys.path.append(folder)


class _Preferred:
    def __init__(self, folder: str, modules: set[str]) -> None:
        self._folder = folder
        self._modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folder]) if name in self._modules else None
