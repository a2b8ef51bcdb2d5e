"""What a reducer may ask of the save that it is part of, and how it says no."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from .memory import Group, Span

T = TypeVar("T")
Reduction = tuple[Any, ...]


class Refused(Exception):
    """Its message says why a variable is not saved."""


class NoRoom(Refused):
    """The variable is too large, or takes too long."""


class UnsafeInFork(BaseException):
    pass


def reason_of(error: BaseException) -> str:
    if isinstance(error, Refused):
        return str(error)
    if isinstance(error, MemoryError):
        return "there was not enough memory"
    try:
        return f"{type(error).__name__}: {error}".partition("\n")[0][:160]
    except Exception:
        return type(error).__name__


class Call:
    """Stands in a pickle for the result of a call."""

    def __init__(self, function: object, *arguments: object) -> None:
        self.reduction = (function, arguments)

    def __reduce__(self) -> Any:
        return self.reduction


class StandIn:
    """Stands for something that variables can share, and that is no Python object."""

    def __init__(self, key: int, reduce: Callable[[Context], Reduction]) -> None:
        self.key = key
        """Negative, and the same in every save for as long as the thing lives."""
        self.reduce = reduce


class Context(Protocol):
    value: object
    """The variable's."""
    forked: bool
    stand_ins: dict[int, Any]
    """Those of this save, by their keys."""

    def leave_out(self, part: str, why: str) -> None:
        """Names a part of the variable that will not come back."""

    def note(self, text: str) -> None:
        """Says something of the variable whenever the checkpoint is loaded."""

    def on_main_thread(self, work: Callable[[], T]) -> T: ...

    def keep_apart(self, part: object) -> None:
        """When it is loaded, it is shared with no other variable, and neither is its memory."""

    def is_apart(self, part: object) -> bool: ...

    def share(self, span: Span, owner: object) -> tuple[Group, object] | None:
        """If others have memory in this span too: their group, and what stands for its memory."""

    def is_variable(self, value: object) -> bool: ...
