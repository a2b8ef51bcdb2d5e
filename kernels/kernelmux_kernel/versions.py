"""The versions of ipykernel and IPython that are tested. src/envs/versions.ts has the same."""

from __future__ import annotations

import re

TESTED = {"ipykernel": ("6.29", "7.5"), "ipython": ("8.0", "9.20")}
"""From the first version, up to but not including the second."""


def numbers(version: str) -> tuple[int, ...]:
    """The release part: (7, 0, 0) for "7.0.0a1"."""
    release = re.match(r"\d+(\.\d+)*", version)
    return tuple(map(int, release[0].split("."))) if release else ()


def is_tested(package: str, version: str) -> bool:
    """No pre-release is."""
    oldest, limit = TESTED[package]
    is_release = version.replace(".", "").isdigit()
    return is_release and numbers(oldest) <= numbers(version) < numbers(limit)
