"""Splits SQL into statements, and finds the tables and files that each one reads."""

import re
from typing import NamedTuple

TOKEN = re.compile(
    r"--[^\n]*|/\*.*?\*/|[eE]'(?:\\.|''|[^'\\])*'|'(?:''|[^'])*'|\"(?:\"\"|[^\"])*\"|`[^`]*`"
    r"|(\$(?:[^\W\d]\w*)?\$).*?\1|\w+|\S",
    re.S,
)
BEFORE_TABLE = {"from", "join", "using", "describe", "summarize", "show", "pivot", "unpivot"}
CLAUSES = {"select", "where", "group", "order", "having", "qualify", "window", "set", "values"}


class Statement(NamedTuple):
    text: str
    start: int
    tokens: list[re.Match[str]]
    words: list[str]

    @property
    def verb(self) -> str:
        """What it does, past any brackets and common table expressions."""
        depth, first = 0, next((word for word in self.words if word != "("), "")
        for word in self.words if first == "with" else ():
            depth += (word == "(") - (word == ")")
            if depth == 0 and word in ("select", "insert", "update", "delete", "merge"):
                return word
        return first


def tokens_of(text: str) -> list[re.Match[str]]:
    return [each for each in TOKEN.finditer(text) if not each[0].startswith(("--", "/*"))]


def unquoted(token: str) -> str:
    quote = token[0]
    return token[1:-1].replace(quote * 2, quote) if quote in "'\"" else token


def split(sql: str) -> list[Statement]:
    """The semicolons in a trigger's or a routine's body do not end it."""
    found, depth = [], 0
    pending: list[re.Match[str]] = []
    for token in tokens_of(sql):
        word = token[0].lower()
        if word == ";" and depth <= 0:
            found.append(pending)
            pending, depth = [], 0
            continue
        if word in ("begin", "case", "end"):
            head = {each[0].lower() for each in pending[:4]}
            if "create" in head and head & {"trigger", "procedure", "function"}:
                depth += -1 if word == "end" else 1
        pending.append(token)
    statements = []
    for each in filter(None, [*found, pending]):
        tokens = tokens_of(text := sql[each[0].start() : each[-1].end()])
        statements.append(Statement(text, each[0].start(), tokens, [t[0].lower() for t in tokens]))
    return statements


def sources_of(statement: Statement) -> list[int]:
    """The indexes of the tokens that stand where a table does."""
    words, found, in_from = statement.words, [], [False]
    own = {word for at, word in enumerate(words) if words[at + 1 : at + 3] == ["as", "("]}
    for at, (before, word) in enumerate(zip(["", *words], words)):
        if word == "(":
            in_from.append(in_from[-1] and before in ("from", "join"))
        elif word == ")":
            in_from = in_from[:-1] or [False]
        elif "distinct" in words[max(at - 2, 0) : at] and "from" in (before, word):
            continue
        elif word == "from" or word in CLAUSES:
            in_from[-1] = word == "from"
        elif word not in own and (
            before in BEFORE_TABLE
            or (before in (",", "(") and in_from[-1])
            or (before == "copy" and "to" in words)
            or (before == "table" and statement.verb in (*BEFORE_TABLE, "table"))
        ):
            found.append(at + 2 if words[at : at + 2] == ["main", "."] and words[at + 2 :] else at)
    return found
