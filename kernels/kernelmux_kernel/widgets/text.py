"""A short text of a widget's present state."""

from __future__ import annotations

import html
import re
from typing import Any

from ..output.limits import clip
from .contents import Contents, Output
from .models import REFERENCE, VIEW, Model, State

MAX_VALUE_CHARS = 200
MAX_OPTIONS = 10
UNSEEN = re.compile(r"<(script|style)\b.*?(</\1>|$)", re.I | re.S)
BREAK = re.compile(r"<(br|/p|/div|/tr|/li|/h\d)\b[^<>]*>", re.I)
TAG = re.compile(r"</?[a-z!][^<>]*>", re.I)


class Drawing:
    def __init__(self, root: str, models: dict[str, Model], contents: dict[str, Contents]) -> None:
        self._models, self._contents = models, contents
        self.members: set[str] = set()
        """The widgets that it was made from."""
        self.parts: list[Output] = []
        """Displays that are more than text. They are shown after it."""
        self.text = self._of(root)

    def _of(self, model_id: str) -> str:
        model_id = model_id.removeprefix(REFERENCE)
        model, is_repeated = self._models.get(model_id), model_id in self.members
        self.members.add(model_id)
        if model is None or is_repeated or self._is_hidden(model.state):
            return ""
        state, kind = model.state, model.kind
        if model_id in self._contents:
            return self._captured(self._contents[model_id])
        if isinstance(state.get("children"), (list, tuple)):
            return self._box(kind, state)
        if kind == "Image" and (data := model.buffers.get(("value",))) and state["format"] != "url":
            picture = data.decode(errors="replace") if "svg" in state["format"] else data
            return self._part({"data": {f"image/{state['format']}": picture}, "metadata": {}})
        if kind in ("HTML", "HTMLMath", "Label"):
            value = str(state.get("value", ""))
            words = (state.get("description"), value if kind == "Label" else _without_tags(value))
            return " ".join(filter(None, words)).replace("\u2007", " ").strip()
        return _control(kind, state)

    def _is_hidden(self, state: State) -> bool:
        layout_id = str(state.get("layout")).removeprefix(REFERENCE)
        self.members.add(layout_id)
        layout = self._models[layout_id].state if layout_id in self._models else {}
        return layout.get("display") == "none" or layout.get("visibility") == "hidden"

    def _box(self, kind: str, state: State) -> str:
        children = [str(it).removeprefix(REFERENCE) for it in state["children"]]
        texts = [self._of(it) for it in children]
        kinds = [self._models[it].kind if it in self._models else "" for it in children]
        if kinds == ["HTML", "FloatProgress", "HTML"] and texts[2]:
            # tqdm's words have the count, and its bar has a made-up one where there is no total.
            has_failed = self._models[children[1]].state.get("bar_style") == "danger"
            texts[1] = "(stopped)" if has_failed else ""
        if kind in ("Tab", "Accordion"):
            titles = state.get("titles") or ()
            texts = [
                f"[{kind} {titles[at] if at < len(titles) and titles[at] else at + 1}]\n{text}"
                for at, text in enumerate(texts)
            ]
        is_row = kind in ("HBox", "Box") and not any("\n" in it for it in texts)
        return (" " if is_row else "\n").join(filter(None, texts))

    def _captured(self, contents: Contents) -> str:
        note = "[the widget's earlier output was too long to keep]" if contents.dropped else ""
        texts = (note, *map(self._output, contents.outputs()))
        return "\n".join(it.removesuffix("\n") for it in texts if it)

    def _output(self, output: Output) -> str:
        if "text" in output:
            return str(output["text"])
        if "traceback" in output:
            return "\n".join(output["traceback"])
        data = output.get("data") or {}
        if VIEW in data:
            return self._of(str(data[VIEW].get("model_id")))
        text = data.get("text/plain", "")
        # As a frame's is. A repr in angle brackets only names a type.
        is_telling = (
            text and not text.startswith("<") and data.keys() <= {"text/plain", "text/html"}
        )
        return str(text) if is_telling or data.keys() <= {"text/plain"} else self._part(output)

    def _part(self, output: Output) -> str:
        self.parts.append(output)
        return ""


def _without_tags(source: str) -> str:
    text = html.unescape(TAG.sub(" ", BREAK.sub("\n", UNSEEN.sub("", source))))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def _control(kind: str, state: State) -> str:
    name = " ".join(filter(None, (kind, state.get("description") and _shown(state["description"]))))
    if "_options_labels" in state:
        labels, index = state["_options_labels"], state.get("index")
        chosen = index if isinstance(index, (list, tuple)) else [] if index is None else [index]
        value = ", ".join(_shown(labels[at]) for at in chosen if at < len(labels)) or "none"
        listed = ", ".join(map(_shown, labels)) if len(labels) <= MAX_OPTIONS else len(labels)
        return f"[{name}: {clip(value, MAX_VALUE_CHARS)}, of {listed}]"
    if "value" not in state or kind == "Password":
        return f"[{name}]"
    low, high = state.get("min"), state.get("max")
    has_range = isinstance(low, (int, float)) and isinstance(high, (int, float))
    bounds = ""
    if has_range:
        base = f"{state['base']:g}^" if "base" in state else ""
        bounds = f", from {base}{low} to {base}{high}"
    return f"[{name}: {_shown(state['value'])}{bounds}]"


def _shown(value: Any) -> str:
    if isinstance(value, dict) and {"year", "month", "date"} <= value.keys():
        # The protocol counts months from 0.
        day = f"{value['year']}-{value['month'] + 1:02}-{value['date']:02}"
        return f"{day} {value['hours']:02}:{value['minutes']:02}" if "hours" in value else day
    return clip(repr(value), MAX_VALUE_CHARS)
