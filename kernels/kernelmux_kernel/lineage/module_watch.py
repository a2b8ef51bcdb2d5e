"""Sees one cell change something inside a module. docs/checkpoints.md has the rules.

Before code runs, whatever it can assign in a module is noted, and after the cell that is compared.
A call that is made for its effect, with a name such as `register`, counts as a change.
"""

from __future__ import annotations

import re
import sys
import types
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from ..held import HeldObjects, code_in
from ..kinds import ATOMS, KERNEL_PACKAGES, attributes_of, is_library, is_unchanging, package_of
from ..settings.table import is_covered, is_known_package
from .functions import body_of
from .statement import Body, Effect, Statement

Scope = dict[str, Any]

CONFIGURES = re.compile(
    r"set(?!diff|xor|p$|attr$)\w*|\w*register\w*|(en|dis)able\w*|config(ure)?\w*|\w*seed\w*"
    r"|init(_\w+|iali[sz]e)?|install\w*|(\w+_|monkey|un)?patch\w*|add([A-Z_]\w*|font|audithook)"
    r"|use|apply|define|signal|umask|login|extension|output_(notebook|file)|tzset|ioff"
    r"|switch_\w+|capture[A-Z]\w+|\w+_limits"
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
BY_TEXT = ("setattr", "delattr", "__dict__", "vars")
CONTAINERS = (dict, list, set)
FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType)
MAX_ITEMS = 5000
MAX_DEPTH = 6
MAX_FOLLOWED = 100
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


class ModuleWatch:
    def __init__(self, variables: Scope, held: HeldObjects, own_modules: Container[str]) -> None:
        self._variables = variables
        self._held = held
        self._own_modules = own_modules
        self._watched: dict[str, Change] = {}
        self._of_result: set[str] = set()
        self._targets: list[list[str]] = []
        self._homes: list[str] = []
        """Modules that the cell has used, and that `held` may not have read."""
        self._followed: set[types.CodeType] = set()

    def before_statement(self, statement: Statement, names: Iterable[str], body: Body) -> None:
        """It can read `names`, and call the functions from cells that `body` sums up."""
        self._homes += [
            it for each in statement.imports.values() for it in (each, each.rpartition(".")[0])
        ]
        self._targets += statement.targets
        own = Body()
        own.loads, own.names = set(names), statement.attributes | statement.called
        own.assigned, own.texts = {each[-1] for each in statement.targets}, set(statement.texts)
        own.mutators = set(statement.mutates)
        if statement.has_call:
            own.include(body)
        if own.mutators or statement.has_call:
            self._watch_body(own, self._variables)
        before = set(self._watched)
        for effect in statement.effects:
            self._watch_call(effect, self._variables, ())
        self._of_result = {
            name for name in self._watched.keys() - before if self._watched[name].owner is not None
        }
        if statement.magics or not SHELL_HOOKS.isdisjoint(statement.attributes):
            self._watch_shell(statement, names)

    def before_code(self, code: types.CodeType) -> None:
        """For `exec` and `%run`."""
        self._follow(code, self._variables)

    def changes(self, has_result: bool) -> dict[str, Change]:
        """By dotted name. A call whose result is shown was most likely not made for its effect."""
        ignored = self._of_result if has_result else ()
        watched = ((name, it) for name, it in self._watched.items() if name not in ignored)
        changes = {name.removesuffix(ITEMS): it for name, it in watched if it.is_in_force}
        for target in self._targets:
            changes.update(self._unseen_assignment(target))
        return changes

    def _root(
        self, name: str, scope: Scope, imports: Container[str] = ()
    ) -> tuple[str, Any] | None:
        """A variable that is a module or belongs to one, with its dotted name there."""
        value: Any = scope.get(name, sys.modules.get(name) if name in imports else None)
        kind = type(value)
        if issubclass(kind, types.ModuleType):
            self._homes.append(value.__name__)
            return value.__name__, value
        if issubclass(kind, (type, *FUNCTIONS)):
            home = value.__module__
            is_theirs = (
                isinstance(home, str) and home != "__main__" and "<" not in value.__qualname__
            )
            return (f"{home}.{value.__qualname__}", value) if is_theirs else None
        if kind.__module__ in self._own_modules:
            return f"{kind.__module__}.{kind.__qualname__}", kind
        while self._homes and kind not in ATOMS:
            self._held.add(self._homes.pop())
        place = self._held.find(value)
        return (str(place), value) if place and place.module not in self._own_modules else None

    def _follow(self, code: types.CodeType, scope: Scope) -> None:
        if code not in self._followed and len(self._followed) < MAX_FOLLOWED:
            self._followed.add(code)
            self._watch_body(body_of(code), scope)

    def _watch_body(self, body: Body, scope: Scope) -> None:
        attributes, assigned = body.names, body.assigned
        if not attributes.isdisjoint(BY_TEXT):
            texts = {text for text in body.texts if text.isidentifier()}
            attributes, assigned = attributes | texts, assigned | texts
        can_store = bool(body.mutators or assigned)
        roots = [self._root(name, scope) for name in body.loads]
        roots += [self._root(name, {}, body.imports) for name in body.imports]
        for path, value in filter(None, roots):
            if package_of(path) in self._own_modules:
                self._walk_own(value, attributes)
            elif can_store:
                self._walk(path, value, attributes, assigned)
        for effect in body.effects:
            self._watch_call(effect, scope, body.imports)

    def _walk_own(self, value: Any, attributes: set[str]) -> None:
        """What is in the user's modules is saved, but their code may change a library."""
        if type(value) is types.FunctionType:
            self._follow(value.__code__, value.__globals__)
        elif issubclass(type(value), type) and value.__module__ in sys.modules:
            for code in code_in(vars(value), value.__module__):
                if code.co_name in attributes or code.co_name == "__init__":
                    self._follow(code, vars(sys.modules[value.__module__]))
        elif type(value) is types.ModuleType and value.__name__ in self._own_modules:
            for name in attributes & vars(value).keys():
                self._walk_own(vars(value)[name], attributes - {name})

    def _walk(self, path: str, value: Any, attributes: set[str], assigned: set[str]) -> None:
        if is_covered(path) or path.count(".") > MAX_DEPTH:
            return
        if issubclass(type(value), CONTAINERS):
            if "cache" not in path.lower():
                self._watch_items(path, value)
            return
        own = attributes_of(value)
        for name in attributes:
            inner, child = f"{path}.{name}", own.get(name, ABSENT)
            if name in assigned and not is_covered(inner):
                self._watched.setdefault(inner, Change(package_of(path), value, name, child))
            if child is not ABSENT and type(child) not in ATOMS:
                is_module = issubclass(type(child), types.ModuleType)
                if is_module or not is_unchanging(type(child)):
                    self._walk(
                        child.__name__ if is_module else inner, child, attributes - {name}, assigned
                    )

    def _watch_items(self, path: str, container: object) -> None:
        if path + ITEMS not in self._watched:
            self._watched[path + ITEMS] = Change(
                package_of(path), container, None, _read(container, None)
            )

    def _resolve(
        self, dotted: Iterable[str], scope: Scope, imports: Container[str]
    ) -> tuple[str, Any]:
        """Runs no code. The value is `ABSENT` where a step would. What is saved has no path."""
        first, *names = dotted
        path, value = self._root(first, scope, imports) or ("", ABSENT)
        for name in names if path else ():
            value, path = attributes_of(value).get(name, ABSENT), f"{path}.{name}"
            if issubclass(type(value), types.ModuleType):
                path = value.__name__
        package = package_of(path)
        is_saved = is_covered(path) or package in self._own_modules or package in KERNEL_PACKAGES
        return ("" if is_saved else path), value

    def _watch_call(self, effect: Effect, scope: Scope, imports: Container[str]) -> None:
        path, function = self._resolve(effect.dotted, scope, imports)
        package, name = package_of(path), path.rpartition(".")[2]
        subject = type(scope.get(effect.subject or ""))
        # As in `nx.set_node_attributes(graph, ...)`.
        is_about_data = not (
            is_unchanging(subject) or issubclass(subject, (type, types.ModuleType, *FUNCTIONS))
        )
        telling = REGISTERS if effect.is_decorator or is_about_data else CONFIGURES
        if path and telling.fullmatch(name):
            self._watched[path] = Change(package)
        elif path and type(function) is types.FunctionType and not is_known_package(package):
            self._watch_globals(function)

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
        for name in (it for it in loads | stores if "cache" not in it.lower() and it[:2] != "__"):
            path, value = f"{module.__name__}.{name}", home.get(name, ABSENT)
            if type(value) in CONTAINERS:
                self._watch_items(path, value)
            self._watched.setdefault(path, Change(package_of(path), module, name, value))

    def _watch_shell(self, statement: Statement, names: Iterable[str]) -> None:
        shell = sys.modules["IPython"].get_ipython()
        is_named = "get_ipython" in statement.called or any(
            self._variables.get(it) is shell for it in names
        )
        if is_named and (statement.has_call or statement.mutates):
            for hook in SHELL_HOOKS & statement.attributes:
                self._watched[f"get_ipython().{hook}"] = Change("IPython")
        for name in statement.magics:  # What an extension keeps between its magics is unknown.
            tables = shell.magics_manager.magics
            magic = tables["line"].get(name) or tables["cell"].get(name)
            home = getattr(magic, "__module__", "IPython")
            if is_library(package_of(home)) and home not in self._own_modules:
                self._watched[f"%{name}"] = Change(package_of(home))

    def _unseen_assignment(self, target: list[str]) -> dict[str, Change]:
        """One that goes by way of a property or the like, or into a module imported meanwhile."""
        path, value = self._resolve(target, self._variables, ())
        watched = self._watched.get(path)
        is_seen = watched and (value is not ABSENT or watched.before is not ABSENT)
        containers = (each.removesuffix(ITEMS) for each in self._watched if each.endswith(ITEMS))
        is_inside = any(f"{path}.".startswith(f"{each}.") for each in containers)
        return {} if not path or is_seen or is_inside else {path: Change(package_of(path))}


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
