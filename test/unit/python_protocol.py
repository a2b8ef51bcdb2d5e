"""Prints protocol.py's types and versions.py's range as JSON, to compare with the TypeScript."""

import json
import typing
from typing import Any, Literal, Union, get_args, get_origin

from kernelmux_kernel import protocol, versions

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def shape(kind: Any) -> object:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return "any"
    if origin is Literal:
        return {"oneOf": list(arguments)}
    if origin is Union:
        return {"anyOf": [shape(each) for each in arguments]}
    if origin is list:
        return {"list": shape(arguments[0])}
    if origin is dict:
        return {"map": shape(arguments[1])}
    if kind in SCALARS:
        return SCALARS[kind]
    return {
        name + ("" if name in kind.__required_keys__ else "?"): shape(field)
        for name, field in typing.get_type_hints(kind).items()
    }


methods = {
    method.name: dict(zip(("params", "result"), map(shape, get_args(method.__orig_class__))))
    for method in vars(protocol).values()
    if isinstance(method, protocol.Method)
}
declared = {
    "version": protocol.VERSION,
    "methods": methods,
    "failure": shape(protocol.FailureReply),
    "greeting": shape(protocol.Greeting),
}
print(json.dumps({"protocol": declared, "tested": versions.TESTED}))
