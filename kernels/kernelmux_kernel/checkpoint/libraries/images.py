"""Pillow's images. Its own pickle has one frame's pixels, and nothing of the file."""

from __future__ import annotations

import copy
import io
import os
from typing import Any

from .. import rebuild
from ..context import Context, Reduction, Refused

MAX_FILE_BYTES = 500_000_000


def image(value: Any, context: Context) -> Reduction | None:
    own = vars(value)
    file = own.get("_fp") or own.get("fp")
    if not isinstance(file, io.IOBase) or file.closed:
        if own.get("is_animated") or own.get("_n_frames", 1) not in (None, 1):
            raise Refused("its file is closed, and only one of its frames is in memory")
        return _as_pixels(value) if "tile" in own else None
    # It is opened again from a copy of the file. Pixels that are loaded may have been drawn on.
    pixels = None if value.tile else value.copy()
    content = (
        _content_of(file) if context.forked else context.on_main_thread(lambda: _content_of(file))
    )
    made = (content, value.format, value.tell(), pixels)
    state = {"filename": own.get("filename", ""), "info": copy.copy(value.info)}
    return rebuild.image_file, made, state, None, None, rebuild.fill


def _as_pixels(value: Any) -> Reduction:
    """With the tags and the like that its format has read."""
    kept = ("tag", "tag_v2", "applist", "app", "layer", "quantization", "private_chunks", "_text")
    extra = {name: it for name, it in vars(value).items() if name in kept}
    state = (value.__getstate__(), {**extra, "fp": None, "png": None, "_exclusive_fp": False})
    return rebuild.blank, (type(value),), state, None, None, rebuild.fill_image


def _content_of(file: Any) -> bytes:
    if isinstance(file, io.BytesIO):
        return file.getvalue()
    if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
        raise Refused("it reads from a file that is too large to copy")
    place = file.tell()
    try:
        file.seek(0)
        return bytes(file.read())
    finally:
        file.seek(place)
