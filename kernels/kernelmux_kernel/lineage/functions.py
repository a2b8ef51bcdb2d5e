"""What a compiled function of the user's does when it is called."""

from __future__ import annotations

import dis
import functools
import itertools
import types
from collections.abc import Iterator

from .statement import Body, Effect
from .syntax import CONSTRUCTORS, MAX_TEXT_CHARS, MUTATING_FUNCTIONS, MUTATING_METHODS

LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
STORES = ("STORE_GLOBAL", "DELETE_GLOBAL")
MUTATIONS = ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "DELETE_ATTR", "DELETE_SUBSCR")
ENDS_STATEMENT = ("POP_", "STORE_", "DELETE_", "RETURN_", "FOR_ITER", "RESUME", "SETUP_")
FILLERS = ("PUSH_NULL", "NOP", "NOT_TAKEN", "EXTENDED_ARG", "PRECALL", "KW_NAMES")
BUILDS = ("BUILD_LIST", "BUILD_MAP", "BUILD_SET")


@functools.lru_cache(maxsize=2000)
def body_of(code: types.CodeType) -> Body:
    body = Body()
    own, mutates = set(), False
    instructions = list(dis.get_instructions(code))
    for instruction in instructions:
        if instruction.opname in LOADS and instruction.argval not in own:
            body.loads.add(instruction.argval)
        elif instruction.opname in STORES:
            body.stores.add(instruction.argval)
        elif instruction.opname == "STORE_NAME":
            own.add(instruction.argval)
        elif instruction.opname == "STORE_ATTR":
            body.assigned.add(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            body.imports.add(instruction.argval)
        mutates |= instruction.opname in MUTATIONS
    names = set(code.co_names)
    body.names.update(names)
    body.effects.update(_effects_in(instructions))
    mutates |= bool(names & MUTATING_FUNCTIONS) or _calls_mutating_method(code, instructions)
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


def _effects_in(instructions: list[dis.Instruction]) -> Iterator[Effect]:
    """The statements that are a call, less those that are given a local variable first."""
    statement: list[dis.Instruction] = []
    for each in instructions:
        if each.is_jump_target:
            statement = []
        # Of a call whose last argument branches, only the call itself is left.
        is_call = len(statement) > 1 and statement[-1].opname.startswith("CALL")
        if each.opname == "POP_TOP" and is_call:
            dotted = [statement[0], *itertools.takewhile(_is_attribute, statement[1:])]
            first = statement[len(dotted)]
            is_named = statement[0].opname.startswith("LOAD_") and type(statement[0].argval) is str
            if is_named and statement[0].opname != "LOAD_CONST" and "FAST" not in first.opname:
                subject = first.argval if first.opname in LOADS else None
                yield Effect(tuple(it.argval for it in dotted), subject)
        if each.opname.startswith(ENDS_STATEMENT) or "JUMP" in each.opname:
            statement = []
        elif each.opname not in FILLERS:
            statement.append(each)


def _is_attribute(instruction: dis.Instruction) -> bool:
    return instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")


def _calls_mutating_method(code: types.CodeType, instructions: list[dis.Instruction]) -> bool:
    """Not on a container of its own making, as with `out = []` and then `out.append(x)`."""
    pairs = list(zip(instructions, instructions[1:]))
    given = set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    built: set[str] = set()
    for before, store in pairs:
        if store.opname.startswith("STORE_FAST"):
            # Python 3.13 joins two instructions into one, which has two names.
            names = [store.argval] if isinstance(store.argval, str) else store.argval
            (built if before.opname in BUILDS else given).add(names[0])
            given.update(names[1:] if store.opname == "STORE_FAST_STORE_FAST" else ())

    def is_own(load: dis.Instruction) -> bool:
        name = load.argval[-1] if isinstance(load.argval, tuple) and load.argval else load.argval
        return "LOAD_FAST" in load.opname and name in built and name not in given

    return any(
        each.opcode in dis.hasname and each.argval in MUTATING_METHODS and not is_own(before)
        for before, each in pairs
    )


@functools.lru_cache(maxsize=2000)
def text_of(code: types.CodeType) -> str:
    """The same for the same source, in whichever cell and on whichever line."""
    constants = [text_of(it) if isinstance(it, types.CodeType) else it for it in code.co_consts]
    counts = (code.co_argcount, code.co_kwonlyargcount, code.co_flags)
    return repr((code.co_code, constants, code.co_names, code.co_varnames, counts))
