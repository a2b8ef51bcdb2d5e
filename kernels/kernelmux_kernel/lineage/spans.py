"""Finds a statement in a cell's code as it was sent, which IPython has since transformed."""

from __future__ import annotations

import ast

from ..effects import Span


def span_of(node: ast.stmt, code: str, transformed: str) -> Span | None:
    """None where the two texts do not line up, as in a cell magic."""
    lines, theirs = code.split("\n"), transformed.rstrip().split("\n")
    blank = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if len(code.rstrip().split("\n")) - blank != len(theirs) or not hasattr(node, "lineno"):
        return None
    decorators = getattr(node, "decorator_list", None)
    first = (decorators[0].lineno, 0) if decorators else (node.lineno, node.col_offset)
    last = (node.end_lineno or 0, node.end_col_offset or 0)
    offsets = []
    for number, column in (first, last):
        line, their_line = lines[blank + number - 1], theirs[number - 1]
        head = their_line.encode()[:column].decode(errors="ignore")
        if not line.startswith(head):  # A magic, which takes the rest of its line.
            if head != their_line.rstrip() or line[:1].isspace() != their_line[:1].isspace():
                return None
            head = line
        before = "\n".join([*lines[: blank + number - 1], head])
        offsets.append(len(before.encode("utf-16-le", "replace")) // 2)  # As JavaScript counts.
    is_indented = lines[blank][:1].isspace()
    return None if is_indented else {"start": offsets[0], "end": offsets[1]}
