"""Lets Plotly show figures, and adds what only the env has: a picture and the script's version."""

from __future__ import annotations

import base64
import importlib
import importlib.util
import sys
from types import SimpleNamespace
from typing import Any

MIME = "application/vnd.plotly.v1+json"

_export_failed = False


def skip_nbformat_check(renderers: Any) -> None:
    """`show()` insists on nbformat, which it does not use and ipykernel does not bring."""
    if renderers.nbformat is None:
        renderers.nbformat = SimpleNamespace(__version__="5.0.0")


def add_picture(content: dict[str, Any]) -> None:
    global _export_failed
    data = content["data"]
    if MIME not in data or "plotly" not in sys.modules:
        return
    try:
        version = importlib.import_module("plotly.offline").get_plotlyjs_version()
        content["metadata"] = {**(content.get("metadata") or {}), "plotlyjs": version}
        if "image/png" in data or _export_failed or importlib.util.find_spec("kaleido") is None:
            return
        export = importlib.import_module("plotly.io").to_image
        data["image/png"] = base64.b64encode(export(data[MIME], "png", validate=False)).decode()
    except Exception:
        # Kaleido is there but cannot work, most often for want of Chrome. Trying is slow.
        _export_failed = True
