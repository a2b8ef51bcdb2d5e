"""Prints each use of ipykernel's or IPython's private parts that compat.py does not account for.

Takes the folder of our Python sources, and runs in an env that has both packages. A name counts as
theirs if their sources define it.
"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

import ipykernel
import IPython
from kernelmux_kernel import compat

UPSTREAM = ("ipykernel", "IPython")
PROBED = {probe.name for probe in compat.PRIVATE + compat.OPTIONAL + compat.HOOKS}
# Files and sockets have these too. Their owner is reached only by `iopub_thread`, which is checked.
TOO_COMMON = {"close", "socket", "stop", "thread"}
# Of a pandas index, and of statsmodels' results.
NAMESAKES = {"frames.py": {"_data"}, "detail.py": {"_cache"}}
DOCUMENTED = {"_", "_i"}  # Variables that IPython gives to users.
UNDOCUMENTED = {probe.name for probe in compat.PRIVATE + compat.OPTIONAL} - TOO_COMMON - DOCUMENTED


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__") and name not in DOCUMENTED


def defined_in(folders: list[Path]) -> set[str]:
    names = set()
    for file in (file for folder in folders for file in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                names.add(node.name)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                names.add(node.attr)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
    return set(filter(is_private, names))


def upstream_imports(tree: ast.AST) -> Iterator[tuple[int, str, str]]:
    """Each one's line, its dotted name, and the name that it binds."""
    for node in ast.walk(tree):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if (prefix + alias.name).partition(".")[0] in UPSTREAM:
                    yield node.lineno, prefix + alias.name, alias.asname or alias.name


def names_used(node: ast.AST, bases: set[str], inherits: bool = False) -> Iterator[tuple[int, str]]:
    """Members of `self` count only in a class that extends one of theirs."""
    if isinstance(node, ast.ClassDef):
        extends = any(ast.unparse(base).partition(".")[0] in bases for base in node.bases)
        inherits = extends or node.name.endswith("Overrides")
        for member in node.body if inherits else ():
            if isinstance(member, (ast.FunctionDef, ast.AsyncFunctionDef)):
                yield member.lineno, member.name
            elif isinstance(member, ast.Assign):
                yield member.lineno, ast.unparse(member.targets[0])
            elif isinstance(member, ast.AnnAssign):
                yield member.lineno, ast.unparse(member.target)
    elif isinstance(node, ast.Attribute):
        if inherits or ast.unparse(node.value) != "self":
            yield node.lineno, node.attr
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value  # As in getattr(shell, "_name").
    for child in ast.iter_child_nodes(node):
        yield from names_used(child, bases, inherits)


def main(root: Path) -> None:
    theirs = defined_in([Path(ipykernel.__file__).parent, Path(IPython.__file__).parent / "core"])
    for file in sorted(root.rglob("*.py")):
        tree = ast.parse(file.read_bytes())
        imports = list(upstream_imports(tree))
        forbidden = theirs - PROBED if file.name == "compat.py" else theirs | UNDOCUMENTED
        forbidden -= NAMESAKES.get(file.name, set())
        bases = {bound.partition(".")[0] for _, _, bound in imports}
        found = {(line, name) for line, name in names_used(tree, bases) if name in forbidden}
        found |= {(line, name) for line, name, _ in imports if "._" in name}
        for line, name in sorted(found):
            print(f"{file.name}:{line} {name}")


main(Path(sys.argv[1]))
