"""IPython's own settings: extensions, magics from cells, `%config` and display options."""

from __future__ import annotations

import sys
from typing import Any

from .. import compat
from ..kinds import is_the_users

AUTORELOAD_NAMES = {"autoreload", "IPython.extensions.autoreload"}
AUTORELOAD = {
    "enabled": False,
    "check_all": True,
    "autoload_obj": False,
    "modules": {},
    "skip_modules": {},
}


def extensions(ipython: Any) -> list[str]:
    """Without autoreload, which has a row of its own and cannot be unloaded."""
    return sorted(ipython.get_ipython().extension_manager.loaded - AUTORELOAD_NAMES)


def load_extensions(ipython: Any, names: list[str]) -> None:
    manager = ipython.get_ipython().extension_manager
    for name in set(extensions(ipython)) - set(names):
        manager.unload_extension(name)
    for name in names:
        manager.load_extension(name)
    if stuck := set(extensions(ipython)) - set(names):
        raise RuntimeError(f"{', '.join(sorted(stuck))} cannot be unloaded")


def autoreload(ipython: Any) -> dict[str, object]:
    reloader = compat.reloader_of(ipython.get_ipython())
    state = {name: _copy(getattr(reloader, name, default)) for name, default in AUTORELOAD.items()}
    return {**state, "loaded": True} if reloader else state


def set_autoreload(ipython: Any, state: dict[str, object]) -> None:
    shell = ipython.get_ipython()
    if "loaded" in state and not compat.reloader_of(shell):
        shell.extension_manager.load_extension("autoreload")
    for name in AUTORELOAD if compat.reloader_of(shell) else ():
        setattr(compat.reloader_of(shell), name, _copy(state[name]))


def _copy(value: object) -> object:
    return dict(value) if isinstance(value, dict) else value


def magics(ipython: Any) -> object:
    """Those that no import or extension would bring back."""
    shell = ipython.get_ipython()
    own = {
        (kind, name): magic
        for kind, table in shell.magics_manager.magics.items()
        for name, magic in table.items()
        if is_own(magic, shell)
    }
    return own, sorted(shell.alias_manager.aliases)


def is_own(magic: Any, shell: Any) -> bool:
    if type(magic).__name__ == "MagicAlias":
        return magic.magic_name not in ("edit", "history", "recall", "svg", "html", "writefile")
    home = getattr(magic, "__module__", None)
    if (
        home is None
        or home.startswith("kernelmux_kernel")
        or home in shell.extension_manager.loaded
    ):
        return False
    return home == "__main__" or (home in sys.modules and is_the_users(sys.modules[home]))


def set_magics(ipython: Any, state: Any) -> None:
    shell, (own, aliases) = ipython.get_ipython(), state
    tables = shell.magics_manager.magics
    for table in tables.values():
        for name in [name for name, magic in table.items() if is_own(magic, shell)]:
            del table[name]
    for (kind, name), magic in own.items():
        tables[kind][name] = magic
    for name, _ in set(shell.alias_manager.aliases) - set(aliases):
        shell.alias_manager.undefine_alias(name)
    for name, command in set(aliases) - set(shell.alias_manager.aliases):
        shell.alias_manager.define_alias(name, command)


def config(ipython: Any) -> list[tuple[str, str, object]]:
    """Without the sections that name this kernel's own files and ports."""
    sections = ipython.get_ipython().config.items()
    return [
        (section, name, value)
        for section, options in sorted(sections)
        if isinstance(options, dict) and not section.endswith(("App", "Session", "Manager"))
        for name, value in sorted(options.items())
    ]


def set_config(ipython: Any, state: list[tuple[str, str, object]]) -> None:
    shell = ipython.get_ipython()
    wanted = type(shell.config)()
    for section, name, value in state:
        wanted[section][name] = value
    dropped = [
        (section, name) for section, name, _ in config(ipython) if name not in wanted[section]
    ]
    for each in shell.configurables:
        for section, name in dropped:
            each.config[section].pop(name, None)
            if section in (kind.__name__ for kind in type(each).__mro__) and each.has_trait(name):
                setattr(each, name, each.trait_defaults(name))
        each.update_config(wanted)
    shell.config.merge(wanted)


def display_options(ipython: Any) -> dict[str, object]:
    shell = ipython.get_ipython()
    text = shell.display_formatter.formatters["text/plain"]
    return {
        "xmode": shell.InteractiveTB.mode,
        "automagic": shell.magics_manager.auto_magic,
        "call_pdb": shell.call_pdb,
        "ast_node_interactivity": shell.ast_node_interactivity,
        "float_precision": text.float_precision,
        "pprint": text.pprint,
    }


def set_display_option(ipython: Any, name: str, value: object) -> None:
    shell = ipython.get_ipython()
    text = shell.display_formatter.formatters["text/plain"]
    if name == "xmode":
        shell.InteractiveTB.set_mode(value)
    elif name == "automagic":
        shell.magics_manager.auto_magic = value
    else:
        setattr(text if name in ("float_precision", "pprint") else shell, name, value)
