"""Packs a message's content within a limit, since the supervisor parses each message whole."""

from __future__ import annotations

from json import dumps, loads  # By name, since a cell may patch the module.
from typing import Any

from jupyter_client import jsonutil

from .outbox import well_formed

DISPLAYS = {"display_data", "update_display_data", "execute_result"}
MAX_DISPLAY_BYTES = 16 << 20
MAX_BYTES = 2 << 20
"""For any other message, and for a display's metadata."""
STRUCTURE_WEIGHT = 2
"""Parsing a JSON form costs more than reading a string of its size."""
CONTAINER_BYTES = 50
"""And each of its objects and lists costs as much as this many more bytes."""

# Enterprise Gateway pins a jupyter_client that has only the older name.
json_default = getattr(jsonutil, "json_default", None) or jsonutil.date_default


def pack(value: object) -> bytes:
    """As Jupyter packs, but a lone surrogate or a NaN does not cost the whole message."""
    try:
        text = dumps(value, default=json_default, ensure_ascii=False, allow_nan=False)
    except ValueError:
        plain = loads(dumps(value, default=json_default), parse_constant=lambda _: None)
        text = dumps(plain, ensure_ascii=False)
    return well_formed(text)[1]


def clip(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text
    end = chars // 2
    return (
        f"{text[:end]}\n[{len(text) - 2 * end:,} characters were too many to send]\n{text[-end:]}"
    )


def pack_bounded(kind: str, content: dict[str, Any]) -> bytes:
    """Whatever is left out is named in its place."""
    packed = pack(content)
    if _weight(packed) <= MAX_BYTES:
        return packed
    if kind not in DISPLAYS:
        return pack(_shrunk(content))
    rest = _shrunk({key: value for key, value in content.items() if key != "data"})
    return pack({**rest, "data": _bounded_forms(content.get("data") or {})})


def _weight(packed: bytes, factor: int = 1) -> int:
    return len(packed) * factor + (packed.count(b"{") + packed.count(b"[")) * CONTAINER_BYTES


def bounded_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """A comm's owner can put anything there."""
    return _shrunk(metadata) if metadata else metadata


def _bounded_forms(data: dict[str, Any]) -> dict[str, Any]:
    """Cuts the middle out of a long plain text, and drops the largest of the other forms."""
    forms = dict(data)
    if isinstance(forms.get("text/plain"), str):
        forms["text/plain"] = _fitted(forms["text/plain"], MAX_DISPLAY_BYTES * 3 // 4)
    sizes, weights = {}, {}
    for mime, form in forms.items():
        packed = pack({mime: form})
        sizes[mime] = len(packed)
        is_text = isinstance(form, (str, bytes))
        weights[mime] = len(packed) if is_text else _weight(packed, STRUCTURE_WEIGHT)
    room, dropped = MAX_DISPLAY_BYTES, []
    for mime in sorted(forms, key=lambda mime: (mime != "text/plain", weights[mime])):
        if weights[mime] <= room:
            room -= weights[mime]
        else:
            del forms[mime]
            dropped.append(f"{mime} of {sizes[mime] / 1e6:,.0f} MB")
    if dropped:
        names = clip(", ".join(dropped), 1000)
        note = f"[{names} was too large to send; show less of it, or write it to a file]"
        forms["text/plain"] = f"{forms.get('text/plain', '')}\n{note}".lstrip()
    return forms


def _fitted(text: str, max_bytes: int) -> str:
    chars = max_bytes
    while len(pack(clipped := clip(text, chars))) > max_bytes:
        chars = chars * 3 // 4
    return clipped


def _shrunk(content: dict[str, Any]) -> dict[str, Any]:
    """Every field stays. Long texts and lists in them keep their two ends."""
    shrunk, limit = content, MAX_BYTES // 2
    while _weight(pack(shrunk)) > MAX_BYTES:
        if limit < 4:
            return {key: shrunk[key] for key in ("status", "ename") if key in shrunk}
        shrunk = {key: _cut(value, limit) for key, value in content.items()}
        limit //= 4
    return shrunk


def _cut(value: object, limit: int) -> object:
    if isinstance(value, str):
        return clip(value, max(limit, 100))
    if isinstance(value, dict):
        return {key: _cut(each, limit) for key, each in list(value.items())[:limit]}
    if not isinstance(value, (list, tuple)):
        return value
    if len(value) > limit:
        end = limit // 2
        value = [*value[:end], f"[{len(value) - 2 * end:,} were too many to send]", *value[-end:]]
    return [_cut(each, limit) for each in value]
