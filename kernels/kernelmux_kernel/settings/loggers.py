"""The levels and handlers of the loggers that cells have asked for.

Libraries set up their own loggers when they are imported, so only what cells did is saved.
"""

from __future__ import annotations

import functools
import logging
import sys
import weakref
from types import FrameType
from typing import Any

from ..kinds import is_the_users, package_of
from .environment import is_by_a_cell

STYLES = {logging.PercentStyle: "%", logging.StrFormatStyle: "{", logging.StringTemplateStyle: "$"}


_as_found: dict[str, tuple[int, bool, bool]] = {}
"""Each logger's flags when a cell first asked for it."""
_added: weakref.WeakSet[logging.Handler] = weakref.WeakSet()


def follow_cells() -> None:
    get, add = logging.getLogger, logging.Logger.addHandler

    @functools.wraps(get)
    def note_and_get(name: str | None = None) -> logging.Logger:
        logger = get(name)
        if logger.name not in _as_found and _is_for_the_user(sys._getframe(1)):
            _as_found[logger.name] = _flags(logger)
        return logger

    @functools.wraps(add)
    def note_and_add(logger: logging.Logger, hdlr: logging.Handler) -> None:
        add(logger, hdlr)
        if type(hdlr).__hash__ is not None and _is_for_the_user(sys._getframe(1)):
            _as_found.setdefault(logger.name, _flags(logger))
            _added.add(hdlr)

    _as_found["root"] = _flags(logging.root)
    logging.getLogger = note_and_get
    logging.Logger.addHandler = note_and_add  # type: ignore[method-assign,assignment]


def _is_for_the_user(frame: FrameType) -> bool:
    home = frame.f_globals.get("__name__", "")
    is_own = home == "__main__" or (home in sys.modules and is_the_users(sys.modules[home]))
    return (is_own or package_of(home) == "logging") and is_by_a_cell(frame)


def read(_: object) -> object:
    loggers = {}
    for name, flags in _as_found.items():
        logger = logging.getLogger(name)
        added = [_describe(each) for each in _handlers_added_to(logger)]
        filters = [each for each in logger.filters if getattr(each, "__module__", "") == "__main__"]
        if added or filters or _flags(logger) != flags:
            loggers[name] = (_flags(logger), added, filters)
    return logging.root.manager.disable, loggers


def write(_: object, state: tuple[int, dict[str, Any]]) -> None:
    disabled, loggers = state
    logging.disable(disabled)
    for name in loggers:
        _as_found.setdefault(name, (logging.NOTSET, True, False))
    for name, as_found in _as_found.items():
        logger = logging.getLogger(name)
        flags, wanted, filters = loggers.get(name, (as_found, [], []))
        logger.setLevel(flags[0])
        logger.propagate, logger.disabled = flags[1:]
        others = [each for each in logger.filters if getattr(each, "__module__", "") != "__main__"]
        logger.filters, missing = [*others, *filters], list(wanted)
        for handler in _handlers_added_to(logger):
            if _is_plain(handler) and _describe(handler) in missing:
                missing.remove(_describe(handler))
            else:
                logger.removeHandler(handler)
        for description in missing:
            logger.addHandler(handler := _make(*description))
            _added.add(handler)


def _handlers_added_to(logger: logging.Logger) -> list[logging.Handler]:
    return [each for each in logger.handlers if any(each is it for it in _added)]


def _flags(logger: logging.Logger) -> tuple[int, bool, bool]:
    return logger.level, logger.propagate, logger.disabled


def _is_plain(handler: Any) -> bool:
    is_console = type(handler) is logging.StreamHandler and handler.stream in (
        sys.stdout,
        sys.stderr,
    )
    is_known = is_console or type(handler) in (logging.FileHandler, logging.NullHandler)
    return (
        is_known
        and not handler.filters
        and type(handler.formatter) in (logging.Formatter, type(None))
    )


def _describe(handler: Any) -> tuple[Any, ...]:
    if not _is_plain(handler):
        raise ValueError(f"a {type(handler).__name__} cannot be saved")
    target: object = None
    if type(handler) is logging.FileHandler:
        target = (handler.baseFilename, handler.encoding)
    elif type(handler) is logging.StreamHandler:
        target = "stdout" if handler.stream is sys.stdout else "stderr"
    form = handler.formatter
    return target, handler.level, form and (form._fmt, form.datefmt, STYLES[type(form._style)])


def _make(target: Any, level: int, form: Any) -> logging.Handler:
    handler: logging.Handler = logging.NullHandler()
    if isinstance(target, str):
        handler = logging.StreamHandler(getattr(sys, target))
    elif target:
        handler = logging.FileHandler(target[0], "a", target[1], delay=True)
    handler.setLevel(level)
    handler.setFormatter(form and logging.Formatter(*form))
    return handler
