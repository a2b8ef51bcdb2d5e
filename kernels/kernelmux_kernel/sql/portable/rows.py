"""A result in plain Python: a preview, or the frame of an env that has no library for frames."""

from collections.abc import Iterator
from typing import Any, Optional

PREVIEW_ROWS = 1000


class Rows:
    def __init__(
        self,
        columns: list[str],
        rows: list[tuple[Any, ...]],
        types: Optional[list[str]] = None,
        is_preview: bool = False,
    ) -> None:
        self.columns, self.types, self.is_preview = columns, types, is_preview
        self.has_more = is_preview and len(rows) > PREVIEW_ROWS
        self.rows = rows[:PREVIEW_ROWS] if is_preview else rows

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)

    def __getitem__(self, key: Any) -> Any:
        """A column by its name, or rows by their place."""
        if not isinstance(key, str):
            return self.rows[key]
        place = {name: at for at, name in enumerate(self.columns)}[key]
        return [row[place] for row in self.rows]

    def __repr__(self) -> str:
        return self.text(self.shown, len(self.columns))

    @property
    def shown(self) -> int:
        return len(self) if len(self) <= 60 else 20

    def text(self, height: int, width: int) -> str:
        lines = [self.columns, *self.rows[:height]]
        limit = 1000 if len(self) == 1 else 60
        cells = [[cell_text(value, limit) for value in line[:width]] for line in lines]
        sizes = [min(max(map(len, column)), 60) for column in zip(*cells)]
        table = ["  ".join(map(str.rjust, line, sizes)) for line in cells]
        rows = f"{'more than ' * self.has_more}{len(self)} rows"
        rows = f"first {height} of {rows}" if height < len(self) else rows
        columns = f"first {width} of " * (width < len(self.columns))
        return "\n".join([*table, f"[{rows} x {columns}{len(self.columns)} columns]"])


def cell_text(value: object, limit: int) -> str:
    if isinstance(value, float):
        value = round(value, 6) if abs(value) >= 0.1 else float(f"{value:.6g}")
    text = "NULL" if value is None else str(value)[: limit + 1]
    if isinstance(value, str) and (text in ("", "NULL") or text != text.strip(" ")):
        text = f"'{text}'"
    text = text.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t")
    return text if len(text) <= limit else text[: limit - 3] + "..."
