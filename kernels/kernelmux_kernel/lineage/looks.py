"""Tells from a cell's code that it only looks at arrays and frames, however large they are."""

from __future__ import annotations

from .fingerprint import Fingerprint
from .flow import Reach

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


def large_looks(reach: Reach, known: dict[str, Fingerprint]) -> set[str]:
    """Empty if it has a call that could change something, or reaches code of other packages."""
    reached = {name: known[name] for name in reach.all_names if name in known}
    is_pure = (
        all(not each.mutates and each.called <= PURE_CALLS for each in reach.statements)
        and (reached.keys() | reach.all_stores).isdisjoint(
            it for each in reach.statements for it in each.functions
        )
        and all(each.packages <= PACKAGES and not each.has_code for each in reached.values())
    )
    large = (name for name, it in reached.items() if it.digest != it.sample and not it.is_opaque)
    return {name for name in large if reached[name].kind in KINDS} if is_pure else set()
