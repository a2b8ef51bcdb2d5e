"""What a compiled function of the user's does when it is called."""

from __future__ import annotations

import dis
import functools
import types

from .syntax import CONSTRUCTORS, MAX_TEXT_CHARS, MUTATING_FUNCTIONS, MUTATING_METHODS, Body

LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
STORES = ("STORE_GLOBAL", "DELETE_GLOBAL")
MUTATIONS = ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "DELETE_ATTR", "DELETE_SUBSCR")


@functools.lru_cache(maxsize=2000)
def body_of(code: types.CodeType) -> Body:
    body = Body()
    own, mutates = set(), False
    for instruction in dis.get_instructions(code):
        if instruction.opname in LOADS and instruction.argval not in own:
            body.loads.add(instruction.argval)
        elif instruction.opname in STORES:
            body.stores.add(instruction.argval)
        elif instruction.opname == "STORE_NAME":
            own.add(instruction.argval)
        mutates |= instruction.opname in MUTATIONS
    names = set(code.co_names)
    mutates |= bool(names & MUTATING_METHODS or names & MUTATING_FUNCTIONS)
    if mutates and code.co_name not in CONSTRUCTORS:
        body.mutators.add(code.co_name)
    body.calls = {(code.co_name, name) for name in names}
    body.seeds = any("seed" in name for name in names)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            body.include(body_of(constant))
        elif isinstance(constant, str) and 2 < len(constant) <= MAX_TEXT_CHARS:
            body.texts.add(constant)
    return body


@functools.lru_cache(maxsize=2000)
def text_of(code: types.CodeType) -> str:
    """The same for the same source, in whichever cell and on whichever line."""
    constants = [text_of(it) if isinstance(it, types.CodeType) else it for it in code.co_consts]
    counts = (code.co_argcount, code.co_kwonlyargcount, code.co_flags)
    return repr((code.co_code, constants, code.co_names, code.co_varnames, counts))
