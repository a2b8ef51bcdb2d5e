"""Reads the CSV files that DuckDB would refuse or misread, such as those of spreadsheets."""

import codecs
import os
import re
import shutil
import tempfile
from typing import Optional

from .frames import identifier
from .statements import Statement, sources_of, unquoted

HEAD_BYTES = 1 << 16
SAMPLED_BYTES = 40_000
MAX_SCANNED_BYTES = 16_000_000
AFTER_TABLE = re.compile(
    r"|[,)]|select|where|group|order|having|qualify|window|limit|union|except|intersect|on|using"
    r"|join|inner|left|right|full|cross|natural|semi|anti|asof|positional"
)


def encoding_of(path: str, whole: bool) -> Optional[str]:
    """None for UTF-8. Windows-1252 is a guess."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with open(path, "rb") as file:
        data = file.read(HEAD_BYTES)
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "UTF-16"
        try:
            while data:
                decoder.decode(data)
                data = file.read(HEAD_BYTES) if whole else b""
        except UnicodeDecodeError:
            return "Windows-1252"
    return None


def has_decimal_commas(path: str, encoding: Optional[str]) -> bool:
    with open(path, encoding=encoding or "utf-8", errors="replace") as file:
        head = file.read(HEAD_BYTES)
    fields = re.split(r"[;\n]", head)
    commas, points = (
        any(re.fullmatch(rf'"?-?\d+{mark}\d+"?', it) for it in fields) for mark in (",", r"\.")
    )
    first = head.partition("\n")[0]
    return first.count(";") > first.count(",") and commas and not points


def with_readable_files(statement: Statement, scratch: str, whole: bool) -> tuple[str, list[str]]:
    """Its text, and what was assumed. A `read_csv` that has options is left as it is."""
    text, words, notes = statement.text, statement.words, []
    for at in reversed(sources_of(statement)):
        is_call = words[at] in ("read_csv", "read_csv_auto") and words[at + 3 : at + 4] == [")"]
        first, last = statement.tokens[at], statement.tokens[at + 3 * is_call]
        name = unquoted(statement.tokens[at + 2 * is_call][0])
        path = os.path.expanduser(name)
        stem, ending = os.path.splitext(os.path.basename(path))
        is_text = ending.lower() in (".csv", ".tsv", ".txt") and os.path.isfile(path)
        if not is_text or words[at - 1] == "table" or (words[0] == "copy" and words[1] != "("):
            continue
        encoding = encoding_of(path, whole)
        options = ", delim=';', decimal_separator=','" * has_decimal_commas(path, encoding)
        if encoding and "view" in words[:5]:  # It would outlast the copy.
            raise ValueError(f"{name} is not UTF-8, so make a table of it instead of a view.")
        if encoding:
            copy = os.path.join(tempfile.mkdtemp(dir=scratch), "copy.csv")
            with open(path, encoding=encoding, newline="") as source:  # noqa: SIM117
                with open(copy, "w", encoding="utf-8", newline="") as target:
                    try:
                        shutil.copyfileobj(source, target)
                    except UnicodeError:
                        raise ValueError(f"{name} is neither UTF-8 nor {encoding}.") from None
            path = copy
            notes.append(f"{name} is not UTF-8, and was read as {encoding}")
        if options:
            notes.append(f"{name} was read with decimal commas")
        # From a sample of whole numbers, DuckDB would round a later 3.75 to 4.
        options += ", sample_size=-1" * (SAMPLED_BYTES < os.path.getsize(path) < MAX_SCANNED_BYTES)
        if encoding or options or ending.lower() == ".txt":
            call = "read_csv('{}'{})".format(path.replace("'", "''"), options)
            if words[at - 1] in ("describe", "summarize", "show"):
                call = f"FROM {call}"
            elif not is_call and AFTER_TABLE.fullmatch("".join(words[at + 1 : at + 2])):
                call += f" AS {identifier(stem.partition('.')[0] or stem)}"
            text = text[: first.start()] + call + text[last.end() :]
    return text, notes
