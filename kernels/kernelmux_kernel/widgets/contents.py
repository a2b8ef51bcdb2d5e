"""What an Output widget holds. In Jupyter, the browser keeps this."""

from __future__ import annotations

from collections import deque
from typing import Any

MAX_CHARS = 1_000_000
MAX_OUTPUTS = 200
PIECE_CHARS = 4096

Output = dict[str, Any]


class Contents:
    def __init__(self) -> None:
        self.dropped = 0
        """How many of the oldest pieces were let go."""
        self.from_kernel: list[Output] = []
        """The widget's `outputs` as its Python object has them."""
        self._outputs: deque[Output] = deque()
        self._chars = self._others = 0
        self._clears_next = False

    def outputs(self) -> list[Output]:
        """In the form of nbformat."""
        found: list[Output] = []
        for each in self._outputs:
            if found and _is_same_stream(found[-1], each):
                found[-1]["text"] += each["text"]
            else:
                found.append({key: it for key, it in each.items() if key != "transient"})
        return found

    def clear(self, wait: bool) -> None:
        self._clears_next = wait
        if not wait:
            self._outputs.clear()
            self._chars = self._others = self.dropped = 0

    def add(self, output: Output) -> None:
        if self._clears_next:
            self.clear(False)
        outputs, text = self._outputs, output.get("text", "")
        if (
            outputs
            and _is_same_stream(outputs[-1], output)
            and len(outputs[-1]["text"]) < PIECE_CHARS
        ):
            outputs[-1]["text"] += text
        else:
            outputs.append(dict(output))
        self._chars += len(text)
        self._others += "text" not in output
        while len(outputs) > 1 and (self._chars > MAX_CHARS or self._others > MAX_OUTPUTS):
            gone = outputs.popleft()
            self._chars -= len(gone.get("text", ""))
            self._others -= "text" not in gone
            self.dropped += 1

    def update_display(self, display_id: str, content: dict[str, Any]) -> bool:
        found = [
            it for it in self._outputs if it.get("transient", {}).get("display_id") == display_id
        ]
        for each in found:
            each.update(data=content.get("data") or {}, metadata=content.get("metadata") or {})
        return bool(found)

    def assign(self, outputs: list[Output]) -> None:
        """`append_stdout` assigns a longer list, and knows nothing of what was captured."""
        known, self.from_kernel = self.from_kernel, outputs
        is_longer = len(outputs) > len(known) and outputs[: len(known)] == known
        if not is_longer:
            self.clear(False)
        for each in outputs[len(known) if is_longer else 0 :]:
            self.add(each)


def _is_same_stream(first: Output, second: Output) -> bool:
    return "text" in first and "text" in second and first.get("name") == second.get("name")
