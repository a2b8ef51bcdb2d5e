"""Runs once in a remote kernel that we started: loads our package from memory, and applies it.

The supervisor supplies `sources`, a map of each module's path to its text.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class FromMemory:
    def __init__(self, sources: "dict[str, str]") -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        stem = name.replace(".", "/")
        for file in (f"{stem}/__init__.py", f"{stem}.py"):
            if file in self.sources:
                loader: Any = self
                return ModuleSpec(name, loader, origin=file, is_package=file != f"{stem}.py")
        return None

    def get_source(self, name: str) -> str:
        return self.sources[name.replace(".", "/") + ".py"]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = file = str(module.__spec__ and module.__spec__.origin)
        exec(compile(self.sources[file], file, "exec"), vars(module))


def main(sources: "dict[str, str]", shell: Any) -> None:
    """If this raises, the kernel is as it was, and the supervisor uses it as a plain one."""
    if sys.version_info < (3, 9):  # noqa: UP036
        raise RuntimeError("Python " + sys.version.split()[0] + " is older than 3.9")
    sys.meta_path.insert(0, FromMemory(sources))
    from kernelmux_kernel import compat

    compat.check()
    from kernelmux_kernel.instrument import instrument_remote

    instrument_remote(shell)
