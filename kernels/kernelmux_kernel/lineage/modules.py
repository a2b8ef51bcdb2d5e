"""Sees a cell change something inside a module, which no checkpoint holds.

Before a statement runs, whatever it can name in a module is noted, and after the cell that is
compared. A call that is made for its effect, with a name such as `register`, counts as a change.
"""

from __future__ import annotations

import re
import sys
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..held import HeldObjects, Place
from ..kinds import ATOMS, KERNEL_PACKAGES, attributes_of, is_library, is_unchanging, package_of
from ..settings.table import covered_names
from .functions import body_of
from .own_modules import OwnModules
from .statement import Body, Statement

CONFIGURES = re.compile(
    r"set(?!diff|xor|p$|attr$)\w*|\w*_?(un)?register\w*|(en|dis)able\w*|config(ure)?\w*|\w*seed\w*"
    r"|init(_\w+|iali[sz]e)?|install\w*|(\w+_|monkey|un)?patch\w*|use|apply|signal|umask|login|extension"
    r"|output_(notebook|file)|add_(type|command|\w+_hook)|addaudithook|tzset"
)
REGISTERS = re.compile(r"\w*register\w*")
# What is changed by way of the shell, and that the table of settings does not save.
SHELL_HOOKS = frozenset(
    """
    events ast_transformers input_transformers_cleanup input_transformers_post display_formatter
    set_hook set_custom_exc
    """.split()  # noqa: SIM905
)
# Their variables change as they work, in ways that no later result depends on.
BUSY = frozenset(
    """
    builtins sys os tempfile threading concurrent multiprocessing subprocess asyncio uuid platform
    typing importlib seaborn scipy statsmodels joblib duckdb _duckdb
    """.split()  # noqa: SIM905
)
CONTAINERS = (dict, list, set)
MAX_ITEMS = 5000
MAX_DEPTH = 6
ABSENT = object()
ITEMS = "[]"


class Change(NamedTuple):
    package: str
    owner: Any = None
    """With `key` and `before`, it tells when the change has been taken back."""
    key: str | None = None
    before: object = None

    @property
    def is_in_force(self) -> bool:
        return self.owner is None or _differs(self.before, _read(self.owner, self.key))


class ModuleChanges:
    """Those of all the cells that have run in this kernel."""

    def __init__(self, variables: dict[str, Any], held: HeldObjects, own: OwnModules) -> None:
        self._variables = variables
        self._held = held
        self._own = own
        self._covered = covered_names()
        self._made: dict[str, tuple[Change, list[int]]] = {}
        self._watched: dict[str, Change] = {}
        self._of_result: set[str] = set()
        self._targets: list[list[str]] = []
        self._homes: list[str] = []
        self._assigned: set[str] = set()
        """The attributes that the statement can set. Libraries set others as they work."""

    def in_force(self) -> dict[str, list[int]]:
        """By the dotted name of what was changed: the cells that did it."""
        return {name: cells for name, (it, cells) in list(self._made.items()) if it.is_in_force}

    def before_statement(self, statement: Statement, names: Iterable[str], body: Body) -> None:
        self._homes += [it.rpartition(".")[0] for it in statement.imports.values()]
        self._homes += statement.imports.values()
        self._of_result = set()
        self._targets += statement.targets
        is_run = statement.has_call and bool(body.names)
        if statement.mutates or is_run:
            self._watch_named(statement, names, body if is_run else Body())
        for dotted in statement.calls:
            self._watch_call(dotted, REGISTERS if dotted in statement.decorators else CONFIGURES)
        if statement.magics or not SHELL_HOOKS.isdisjoint(statement.attributes):
            self._watch_shell(statement, names)

    def after_cell(self, cell: int, has_result: bool) -> dict[str, Change]:
        """A call whose result is shown was most likely not made for its effect."""
        watched, ignored = self._watched, self._of_result if has_result else ()
        changes = {
            name.removesuffix(ITEMS): it
            for name, it in watched.items()
            if name not in ignored and it.is_in_force
        }
        for target in self._targets:
            changes.update(self._unseen_assignment(target))
        for name, change in changes.items():
            first, cells = self._made.get(name, (change, []))
            self._made[name] = (first, [*cells, cell]) if first.is_in_force else (change, [cell])
            if change.key and issubclass(type(change.owner), types.ModuleType):
                self._held.note_assigned(Place(change.owner.__name__, change.key))
        self._watched, self._targets, self._homes = {}, [], []
        return {name: change for name, change in changes.items() if self._made[name][0].is_in_force}

    def _root(self, name: str) -> tuple[str, Any] | None:
        """A variable that is a module or belongs to one, with its dotted name there."""
        value: Any = self._variables.get(name)
        kind = type(value)
        if issubclass(kind, types.ModuleType):
            self._homes.append(value.__name__)
            return value.__name__, value
        if issubclass(kind, (type, types.FunctionType, types.BuiltinFunctionType)):
            home = value.__module__
            is_theirs = (
                isinstance(home, str) and home != "__main__" and "<" not in value.__qualname__
            )
            return (f"{home}.{value.__qualname__}", value) if is_theirs else None
        if kind in ATOMS:
            return None
        while self._homes:
            self._held.add(self._homes.pop())
        place = self._held.find(value)
        return (str(place), value) if place and place.module not in self._own.originals else None

    def _is_covered(self, path: str) -> bool:
        package, *names = path.split(".")
        return not self._covered.get(package, set()).isdisjoint(names)

    def _watch_named(self, statement: Statement, names: Iterable[str], body: Body) -> None:
        attributes = statement.attributes | body.names
        if (
            not attributes.isdisjoint(("setattr", "delattr", "__dict__"))
            or "setattr" in statement.called
        ):
            attributes |= {text for text in (*statement.texts, *body.texts) if text.isidentifier()}
        roots = [root for name in names if (root := self._root(name))]
        roots += [(name, sys.modules[name]) for name in body.imports if name in sys.modules]
        can_store = bool(statement.mutates or body.mutators)
        self._assigned = {each[-1] for each in statement.targets} | body.assigned
        self._assigned |= attributes - statement.attributes - body.names
        for path, value in roots:
            self._walk(path, value, attributes, can_store, body.names)

    def _walk(
        self, path: str, value: Any, attributes: set[str], can_store: bool, called: set[str]
    ) -> None:
        kind, package = type(value), package_of(path)
        is_own = package in self._own.originals and not issubclass(kind, types.ModuleType)
        if kind in ATOMS or is_own or self._is_covered(path) or path.count(".") > MAX_DEPTH:
            return
        if kind in (types.FunctionType, types.BuiltinFunctionType):
            name = path.rpartition(".")[2]
            if name in called and package not in self._covered and CONFIGURES.fullmatch(name):
                self._watched[path] = Change(package)
            if kind is types.BuiltinFunctionType:
                return
        if issubclass(kind, CONTAINERS):
            if can_store and "cache" not in path.lower():
                self._watch_items(path, value)
            return
        own = attributes_of(value)
        is_own_module = issubclass(kind, types.ModuleType) and value.__name__ in self._own.originals
        for name in attributes:
            inner, child = f"{path}.{name}", own.get(name, ABSENT)
            if name in self._assigned and not (is_own_module or self._is_covered(inner)):
                self._watched.setdefault(inner, Change(package, value, name, child))
            if issubclass(type(child), types.ModuleType):
                inner = child.__name__
                if inner.startswith(f"{path}.") or (inner != path and name not in path.split(".")):
                    self._walk(inner, child, attributes - {name}, can_store, called)
            elif (child is not ABSENT and not is_unchanging(type(child))) or callable(child):
                self._walk(inner, child, attributes - {name}, can_store, called)

    def _watch_items(self, path: str, container: object) -> None:
        if path + ITEMS not in self._watched:
            self._watched[path + ITEMS] = Change(
                package_of(path), container, None, _read(container, None)
            )

    def _resolve(self, dotted: list[str]) -> tuple[str, Any] | None:
        """Runs no code. The value is `ABSENT` where a step would."""
        root = self._root(dotted[0])
        if root is None:
            return None
        path, value = root
        for name in dotted[1:]:
            value, path = attributes_of(value).get(name, ABSENT), f"{path}.{name}"
            if issubclass(type(value), types.ModuleType):
                path = value.__name__
        is_saved = self._is_covered(path) or package_of(path) in self._own.originals
        return None if is_saved else (path, value)

    def _watch_call(self, dotted: list[str], telling: re.Pattern[str]) -> None:
        path, function = self._resolve(dotted) or ("", None)
        package = package_of(path)
        if not path or package in KERNEL_PACKAGES:
            return
        is_named = telling.fullmatch(dotted[-1] if len(dotted) > 1 else path.rpartition(".")[2])
        if is_named and not issubclass(type(function), type):
            self._watched[path] = Change(package)
        elif type(function) is types.FunctionType and not (
            package in self._covered or package in BUSY
        ):
            before = set(self._watched)
            self._watch_globals(function)
            self._of_result |= self._watched.keys() - before

    def _watch_globals(self, function: types.FunctionType) -> None:
        """Those that it names, and that the functions of its module which it names do."""
        home, body = function.__globals__, body_of(function.__code__)
        loads, stores = set(body.loads), set(body.stores)
        for name in body.loads:
            if type(inner := home.get(name)) is types.FunctionType and inner.__globals__ is home:
                more = body_of(inner.__code__)
                loads, stores = loads | more.loads, stores | more.stores
        module = sys.modules.get(home.get("__name__", ""))
        # One that is about to set its module up, as on first use, will do so in any kernel.
        is_first_use = any(home.get(name, ABSENT) is None for name in loads & stores)
        if module is None or is_first_use or package_of(module.__name__) in BUSY:
            return
        for name in (
            name for name in loads | stores if "cache" not in name.lower() and name[:2] != "__"
        ):
            path, value = f"{module.__name__}.{name}", home.get(name, ABSENT)
            package = package_of(path)
            if type(value) in CONTAINERS:
                self._watch_items(path, value)
            self._watched.setdefault(path, Change(package, module, name, value))

    def _watch_shell(self, statement: Statement, names: Iterable[str]) -> None:
        shell = sys.modules["IPython"].get_ipython()
        if statement.has_call or statement.mutates:
            is_named = "get_ipython" in statement.called
            if is_named or any(self._variables.get(name) is shell for name in names):
                for hook in SHELL_HOOKS & statement.attributes:
                    self._watched[f"get_ipython().{hook}"] = Change("IPython")
        for name in statement.magics:  # What an extension keeps between its magics is unknown.
            tables = shell.magics_manager.magics
            magic = tables["line"].get(name) or tables["cell"].get(name)
            home = getattr(magic, "__module__", "IPython")
            if is_library(package_of(home)) and home not in self._own.originals:
                self._watched[f"%{name}"] = Change(package_of(home))

    def _unseen_assignment(self, target: list[str]) -> dict[str, Change]:
        """One that goes by way of a property or the like, or into a module imported meanwhile."""
        path, value = self._resolve(target) or ("", None)
        if not path:
            return {}
        watched = self._watched.get(path)
        is_seen = watched and (value is not ABSENT or watched.before is not ABSENT)
        containers = (each.removesuffix(ITEMS) for each in self._watched if each.endswith(ITEMS))
        is_inside = any(f"{path}.".startswith(f"{each}.") for each in containers)
        return {} if is_seen or is_inside else {path: Change(package_of(path))}


def _read(owner: Any, key: str | None) -> object:
    """An attribute, or else a container's items. A container in it is read too."""
    if key is not None:
        return attributes_of(owner).get(key, ABSENT)
    return _Items(_flatten(owner, 2))


def _flatten(value: Any, depth: int) -> list[object]:
    kind = next((each for each in CONTAINERS if issubclass(type(value), each)), None)
    if kind is None or depth == 0:
        return [value]
    if kind.__len__(value) > MAX_ITEMS:
        return [kind.__len__(value)]
    items = [*dict.keys(value), *dict.values(value)] if kind is dict else list(kind.__iter__(value))
    return [len(items), *(inner for each in items for inner in _flatten(each, depth - 1))]


class _Items(list[object]):
    pass


def _differs(before: Any, after: Any) -> bool:
    if type(before) is _Items:
        return len(before) != len(after) or any(map(_differs, before, after))
    if before is after or issubclass(type(after), types.ModuleType):
        return False
    return not (type(before) is type(after) in ATOMS and before == after)
