"""Tells whether a class has a part that we rely on, without making an instance. See compat.py."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Iterable
from types import CodeType, FunctionType
from typing import NamedTuple


class Probe(NamedTuple):
    owner: str
    """The dotted name of a class."""
    name: str
    arguments: int | None


def uses(owner: str, name: str) -> Probe:
    """The class's own code sets, reads or calls this attribute, or it is one of its traits."""
    return Probe(owner, name, None)


def calls(owner: str, name: str, arguments: int) -> Probe:
    """The class has this method, and it takes so many positional arguments."""
    return Probe(owner, name, arguments)


def failures(probes: Iterable[Probe]) -> list[str]:
    """Each missing part once, such as `IOPubThread.io_loop`. An import that fails raises."""
    used: dict[type, set[str]] = {}
    missing = []
    for probe in probes:
        module, _, class_name = probe.owner.rpartition(".")
        owner = getattr(importlib.import_module(module), class_name, None)
        if owner is None:
            missing.append(class_name)
            continue
        if owner not in used:
            used[owner] = _names_used_by(owner)
        if probe.arguments is None:
            passed = probe.name in used[owner] or _is_trait(owner, probe.name)
        else:
            passed = _accepts(getattr(owner, probe.name, None), probe.arguments)
        if not passed:
            missing.append(f"{class_name}.{probe.name}")
    return list(dict.fromkeys(missing))


def _is_trait(owner: type, name: str) -> bool:
    return hasattr(owner, "class_trait_names") and name in owner.class_trait_names()


def _accepts(method: object, arguments: int) -> bool:
    if not callable(method):
        return False
    try:
        inspect.signature(method).bind("self", *range(arguments))
    except (TypeError, ValueError):
        return False
    return True


def _names_used_by(owner: type) -> set[str]:
    """The attributes and globals in the bytecode of its methods, inherited ones included."""
    codes: list[CodeType] = []
    for base in owner.__mro__:
        for member in vars(base).values():
            function = member.fget if isinstance(member, property) else member
            while isinstance(function, FunctionType):
                codes.append(function.__code__)
                function = getattr(function, "__wrapped__", None)
    names: set[str] = set()
    for code in codes:
        names.update(code.co_names)
        codes += [each for each in code.co_consts if type(each) is CodeType]
    return names
