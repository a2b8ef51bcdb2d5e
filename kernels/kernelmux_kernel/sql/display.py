"""Shows a query's result, or a DuckDB relation, as compactly as a frame."""

from __future__ import annotations

from typing import Any

from ..tables import fit
from .portable.duck import preview_of
from .portable.rows import Rows


def text_of(value: Any, max_chars: int) -> str:
    rows = value if isinstance(value, Rows) else preview_of(value)
    return fit(rows.text, max(rows.shown, 1), len(rows.columns), max_chars)
