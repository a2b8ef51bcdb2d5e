"""What a save is expected to cost, and whether it is worth a fork."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..kinds import ATOMS, DEFINITIONS, is_library
from .libraries import HOLD_NOTHING
from .reuse import Plan
from .snapshot import Snapshot
from .workers import fork_cost_s

# In processor time. A small save may hold up a cell, and a tiny one costs less than a fork would.
SMALL_S = 0.15
TINY_S = 0.025
UNKNOWN_S = 0.01


class Forecast(NamedTuple):
    is_small: bool
    needs_fork: bool
    """It would keep a cell waiting, or runs code that might crash or have effects."""


def forecast_of(snapshot: Snapshot, plan: Plan) -> Forecast:
    recorder = snapshot.shell.recorder
    known = recorder.variables.known if recorder else {}
    cost_s, is_familiar = 0.0, True
    for name in (names[0] for names in plan.names if names[0] not in plan.reusable):
        value, found, record = snapshot.variables[name], known.get(name), plan.records.get(name)
        is_same = record is not None and record["identity"] == snapshot.identity(name)
        earlier_s = record["cost_s"] if record and is_same else 0
        if type(value) in ATOMS:
            cost_s += value.__sizeof__() * 2e-9 + 2e-5
            continue
        cost_s += max(earlier_s, found.cost_s if found else 0 if is_same else UNKNOWN_S) + 1e-4
        if record and name in plan.clean:
            is_familiar &= record.get("is_familiar", False) or _is_familiar(value, found)
        else:
            is_familiar &= _is_familiar(value, found)
    needs_fork = not (is_familiar and cost_s < TINY_S)
    return Forecast(cost_s + needs_fork * fork_cost_s() < SMALL_S, needs_fork)


def _is_familiar(value: object, found: Any) -> bool:
    """`found` is its fingerprint."""
    if issubclass(type(value), DEFINITIONS):
        return True
    if found is None or found.has_code or found.is_opaque or not found.has_all_parts:
        return False
    return not any(map(is_library, found.packages - HOLD_NOTHING))
