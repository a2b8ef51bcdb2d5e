"""The levels and handlers of the loggers that cells have asked for.

Libraries set up their own loggers when they are imported, so only what came later is saved.
"""

from __future__ import annotations

import functools
import logging
import sys
from typing import Any, NamedTuple

from .environment import is_by_a_cell

STYLES = {logging.PercentStyle: "%", logging.StrFormatStyle: "{", logging.StringTemplateStyle: "$"}


class _Found(NamedTuple):
    flags: tuple[int, bool, bool]
    handlers: list[logging.Handler]


_as_found: dict[str, _Found] = {}


def follow_cells() -> None:
    get = logging.getLogger

    @functools.wraps(get)
    def note_and_get(name: str | None = None) -> logging.Logger:
        logger = get(name)
        if logger.name not in _as_found and is_by_a_cell(sys._getframe(1)):
            _note(logger)
        return logger

    _note(logging.root)
    logging.getLogger = note_and_get


def read(_: object) -> object:
    loggers = {}
    for name, found in _as_found.items():
        logger = logging.getLogger(name)
        added = [_describe(each) for each in logger.handlers if each not in found.handlers]
        if added or logger.filters or _flags(logger) != found.flags:
            loggers[name] = (_flags(logger), added, list(logger.filters))
    return logging.root.manager.disable, loggers


def write(_: object, state: tuple[int, dict[str, Any]]) -> None:
    disabled, loggers = state
    logging.disable(disabled)
    for name in loggers.keys() - _as_found.keys():
        _note(logging.getLogger(name))
    for name, found in _as_found.items():
        logger = logging.getLogger(name)
        flags, wanted, filters = loggers.get(name, (found.flags, [], []))
        logger.setLevel(flags[0])
        logger.propagate, logger.disabled, logger.filters = flags[1], flags[2], list(filters)
        added = [each for each in logger.handlers if each not in found.handlers]
        missing = list(wanted)
        for handler in added:
            if _is_plain(handler) and _describe(handler) in missing:
                missing.remove(_describe(handler))
            else:
                logger.removeHandler(handler)
        for description in missing:
            logger.addHandler(_make(*description))


def _note(logger: logging.Logger) -> None:
    _as_found[logger.name] = _Found(_flags(logger), list(logger.handlers))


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
