"""A failed statement, in a few lines."""

from __future__ import annotations

import re

from .portable.statements import Statement

MAX_LINES = 8
MAX_LINE_CHARS = 300
MAX_NAMES = 15
# From here on, DuckDB lists overloads, or every option of its CSV reader.
LISTING = re.compile(r"\n\s*(Candidate functions:|file ?= |The search space used was)")
PLACE = re.compile(r"^LINE (\d+): (.*)\n( *\^+)", re.M)
UNREADABLE_FILE = (
    "If it is not UTF-8, as Excel's files may not be, give read_csv encoding='utf-16', or read it "
    "with pandas and encoding='cp1252'. If its rows differ in length, give it delim and skip."
)


class SQLError(Exception):
    pass


def describe(
    error: Exception, cell: str, statements: list[Statement], failed: Statement, known: list[str]
) -> str:
    """`known` are the tables and frames that it could have named."""
    cause = getattr(error, "orig", None) or error  # SQLAlchemy adds the statement and a link.
    text = str(cause).strip() or type(cause).__name__
    place = PLACE.search(text)
    head = LISTING.split(text[: place.start()] if place else text)[0]
    lines = [line.strip()[:MAX_LINE_CHARS] for line in head.splitlines() if line.strip()][
        :MAX_LINES
    ]
    if re.search(r"Table with name .* does not exist", head):
        more = f" and {len(known) - MAX_NAMES} more" if len(known) > MAX_NAMES else ""
        lines[1:] = [f"Tables and frames: {', '.join(known[:MAX_NAMES]) or 'none'}{more}."]
        if failed.verb in ("insert", "update", "delete", "alter"):
            lines.append("A frame can only be read; create table t as from df makes a table of it.")
    if "Error when sniffing" in head or "not utf-8 encoded" in head:
        lines[1:] = [UNREADABLE_FILE]
    first_line = cell.count("\n", 0, failed.start) + 2  # The cell's first line is the magic's.
    if place:
        label = f"LINE {first_line + int(place[1]) - 1}: "
        lines += [label + place[2], " " * len(label) + place[3][len(place[1]) + 7 :]]
    if number := statements.index(failed):
        ran = "The one before it has" if number == 1 else f"The {number} before it have"
        lines.append(f"This is statement {number + 1}, on line {first_line}. {ran} run.")
    marks = [it.verb for it in statements[:number] if it.verb in ("begin", "commit", "rollback")]
    if marks[-1:] == ["begin"]:
        lines.append("Its transaction is not committed, and may be aborted. rollback ends it.")
    return "\n".join(lines)
