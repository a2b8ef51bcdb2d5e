"""Routes the kernel's messages through the outbox."""

from __future__ import annotations

import json
from typing import Any

from jupyter_client import jsonutil
from jupyter_client.session import Session

from ..compat import IOPub
from .outbox import Message, Outbox, well_formed
from .plotly import add_picture

DISPLAYS = {"display_data", "update_display_data", "execute_result"}
# These have channels of their own. A copy on IOPub puts them in order with the output.
MIRRORED = {"execute_reply", "input_request"}
MAX_FORM_CHARS = 48 << 20

# Enterprise Gateway pins a jupyter_client that has only the older name.
json_default = getattr(jsonutil, "json_default", None) or jsonutil.date_default


def pack(value: object) -> bytes:
    """As Jupyter packs, but a lone surrogate or a NaN does not cost the whole message."""
    try:
        text = json.dumps(value, default=json_default, ensure_ascii=False, allow_nan=False)
    except ValueError:
        plain = json.loads(json.dumps(value, default=json_default), parse_constant=lambda _: None)
        text = json.dumps(plain, ensure_ascii=False)
    return well_formed(text)[1]


def _bounded(data: dict[str, Any]) -> dict[str, Any]:
    """A display travels whole, so one of any size could exhaust the supervisor's memory."""
    kept = {}
    for mime, form in data.items():
        if not isinstance(form, (str, bytes)) or len(form) <= MAX_FORM_CHARS:
            kept[mime] = form
        elif mime == "text/plain" and isinstance(form, str):
            end = MAX_FORM_CHARS // 8
            note = f"\n[{len(form) - 2 * end:,} characters were too many to send]\n"
            kept[mime] = form[:end] + note + form[-end:]
    if dropped := [mime for mime in data if mime not in kept]:
        note = f"[{', '.join(dropped)} was too large to send; write it to a file instead]"
        kept["text/plain"] = f"{kept.get('text/plain', '')}\n{note}".lstrip()
    return kept


class OrderedSession(Session):
    outbox: Outbox | None = None
    iopub: IOPub
    """Set together with `outbox`."""

    def send(  # type: ignore[override]
        self,
        stream: Any,
        msg_or_type: Message | str,
        content: Any = None,
        parent: Any = None,
        ident: Any = None,
        buffers: Any = None,
        track: bool = False,
        header: Any = None,
        metadata: Any = None,
    ) -> Message | None:
        if isinstance(msg_or_type, str):
            message = self.msg(msg_or_type, content, parent, header, metadata)
        else:
            message = msg_or_type
        kind, outbox = message["header"]["msg_type"], self.outbox
        if outbox is not None and outbox.usable and not kind.startswith("comm_"):
            if self.iopub.owns(stream):
                if kind != "execute_input":  # The supervisor has the code.
                    self._publish(outbox, kind, message)
                return message
            if kind in MIRRORED:
                self._publish(outbox, kind, message)
        return super().send(stream, message, ident=ident, buffers=buffers, track=track)

    def _publish(self, outbox: Outbox, kind: str, message: Message) -> None:
        content, parent = message["content"], message["parent_header"]
        if kind in DISPLAYS:
            content = {**content, "data": _bounded(content.get("data") or {})}
            add_picture(content)
        if kind in DISPLAYS or kind == "clear_output":
            parent = outbox.origin.current()
        outbox.publish({**message, "parent_header": parent, "content": pack(content)})

    def send_now(self, message: Message) -> None:
        """Only on the IOPub thread."""
        self.iopub.send(self.serialize(message, ident=b"kernel"))
