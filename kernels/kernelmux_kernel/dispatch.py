"""Finds the handler of a request from the supervisor, and turns its outcome into a reply."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .protocol import Method, P, R, RequestFailed

MAX_DETAIL_CHARS = 300


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:MAX_DETAIL_CHARS]


class Dispatcher:
    def __init__(self) -> None:
        self._handlers: dict[object, Callable[[Any], object]] = {}

    def register(self, method: Method[P, R], handler: Callable[[P], R]) -> None:
        self._handlers[method.name] = handler

    def handle(self, request: Mapping[str, object]) -> Mapping[str, object]:
        """Takes the content of a request, and returns that of its reply."""
        handler = self._handlers.get(request.get("method"))
        if handler is None:
            return RequestFailed("unsupported").reply
        try:
            return {"result": handler(request["params"])}
        except RequestFailed as failure:
            return failure.reply
        except BaseException as error:
            return RequestFailed("error", describe_error(error)).reply
