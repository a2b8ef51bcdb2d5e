"""Tells from a cell's code that it only looks at arrays and frames, however large they are."""

from __future__ import annotations

import ast
from typing import Any

from ..kinds import full_name
from .fingerprint import Fingerprint
from .flow import Reach
from .libraries import copies_on_write

KINDS = ("ndarray", "DataFrame", "Series")
PACKAGES = frozenset(("numpy", "pandas", "polars", "pyarrow", "builtins", "datetime"))
# In those packages and among the builtins, these change neither their object nor their arguments.
PURE_CALLS = frozenset(
    """
    print display len type int float str repr round abs list sorted range head tail describe info
    sum mean median std var min max count nunique unique value_counts quantile corr cov any all isna
    isnull notna notnull isin between groupby size agg copy astype sort_values sort_index nlargest
    nsmallest idxmax idxmin argmax argmin dropna fillna drop drop_duplicates duplicated rename merge
    join concat reset_index set_index query sample pivot_table melt cumsum reshape tolist to_list
    to_dict to_string to_frame memory_usage filter select group_by with_columns col alias
    """.split()  # noqa: SIM905
)


# Of those, these give data that shares no memory with their object. Plotting keeps its own.
COPYING_CALLS = frozenset(
    """
    describe info sum mean median std var min max count nunique value_counts quantile corr cov any
    all isna isnull notna notnull isin between size agg nlargest nsmallest idxmax idxmin argmax
    argmin duplicated sample pivot_table tolist to_list to_dict to_string memory_usage plot hist
    """.split()  # noqa: SIM905
)
INDIRECT = frozenset(("eval", "exec"))
FACTS = frozenset(("shape", "dtype", "dtypes", "ndim", "nbytes", "plot"))
# By these, code gets at the memory of a frame that copies on write.
INSIDES = frozenset(("values", "array", "to_numpy", "attrs", "flags"))


def large_looks(
    reach: Reach,
    known: dict[str, Fingerprint],
    nodes: list[ast.stmt] | None,
    values: dict[str, Any],
) -> set[str]:
    """`nodes` are the cell's statements, if they are all of its code."""
    reached = {name: known[name] for name in reach.all_names if name in known}
    large = {
        name
        for name, it in reached.items()
        if it.digest != it.sample and not it.is_opaque and it.kind in KINDS
    }
    if not large or nodes is None or any(each.has_unnamed_store for each in reach.statements):
        return set()
    if _is_pure(reach, reached):
        # numpy takes `out` by its place too.
        calls = [each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Call)]
        later = {
            getattr(it, "id", "")
            for call in calls
            if hasattr(call.func, "attr")
            for it in call.args[1:]
        }
        return {name for name in large if name not in later or reached[name].kind != "ndarray"}
    if not INDIRECT.isdisjoint(reach.all_names):
        return set()
    by_functions = {name for body in reach.bodies for name in body.loads}
    tree = _Tree(nodes, reach.all_stores | reached.keys())
    return {
        name
        for name in large - by_functions
        if reached[name].packages <= PACKAGES
        and not (reached[name].has_objects or reached[name].has_code)
        and tree.only_looks_at(name, values.get(name))
    }


def _is_pure(reach: Reach, reached: dict[str, Fingerprint]) -> bool:
    """It has no call that could change something, and reaches no code of other packages."""
    called = (name for each in reach.statements for name in each.functions)
    return (
        all(not each.mutates and each.called <= PURE_CALLS for each in reach.statements)
        and (reached.keys() | reach.all_stores).isdisjoint(called)
        and all(each.packages <= PACKAGES and not each.has_code for each in reached.values())
    )


class _Tree:
    """Follows each use of a name outwards, until its data is copied or goes where it may change."""

    def __init__(self, nodes: list[ast.stmt], others: set[str]) -> None:
        self._nodes = [each for node in nodes for each in ast.walk(node)]
        self._parents = {
            child: node for node in self._nodes for child in ast.iter_child_nodes(node)
        }
        self._looking_functions = {"len", "print"} - others

    def only_looks_at(self, name: str, value: object) -> bool:
        uses = [each for each in self._nodes if isinstance(each, ast.Name) and each.id == name]
        return bool(uses) and all(self._is_look(use, value) for use in uses)

    def _is_look(self, use: ast.Name, value: object) -> bool:
        is_guarded = full_name(type(value)).startswith("pandas.") and copies_on_write()
        node: ast.AST = use
        is_derived = False
        while isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            parent = self._parents[node]
            if isinstance(parent, (ast.BinOp, ast.Compare, ast.FormattedValue, ast.Expr)):
                return True
            if isinstance(parent, ast.Attribute):
                if parent.attr in FACTS and isinstance(parent.ctx, ast.Load):
                    return True
                is_guarded &= parent.attr not in INSIDES and not parent.attr.startswith("_")
                is_derived |= node is use and not hasattr(type(value), parent.attr)  # A column.
            elif isinstance(parent, ast.Subscript) and parent.value is node:
                is_derived = True
            elif (
                isinstance(parent, ast.Call) and parent.func is node and self._is_pure_call(parent)
            ):
                name = getattr(node, "attr", "")
                if name in COPYING_CALLS or (
                    name == "copy" and not (parent.args or parent.keywords)
                ):
                    return True
                is_derived = True
            elif (
                isinstance(parent, ast.Call)
                and getattr(parent.func, "id", "") in self._looking_functions
            ):
                return True
            else:
                return is_guarded and is_derived
            node = parent
        return False

    def _is_pure_call(self, call: ast.Call) -> bool:
        """Not one that is given a function, which would get the data."""
        given = [each for it in (*call.args, *call.keywords) for each in ast.walk(it)]
        is_plain = not any(
            isinstance(each, ast.Lambda)
            or (isinstance(each, ast.keyword) and each.arg in (None, "inplace", "out"))
            for each in given
        )
        name = getattr(call.func, "attr", None)
        takes_code = name in ("agg", "filter", "groupby", "pivot_table") and any(
            isinstance(each, ast.Name) for each in given
        )
        return is_plain and not takes_code and name in PURE_CALLS | COPYING_CALLS
