"""The types of built-in methods and globals, read from the runtime's table of them."""

from functools import cache

from agency_runtime.methods import Row
from agency_runtime.methods.signatures import WrittenType

from . import types as t

PRIMITIVES = {
    each.name: each
    for each in (
        *(t.ANY, t.UNKNOWN, t.NEVER, t.NULL, t.VOID),
        *(t.BOOLEAN, t.NUMBER, t.STRING, t.REGEX, t.OBJECT),
    )
}

_TYPE_VARIABLES = {"array": "T", "Set": "T", "Map": "KV"}


def receiver_of(shape: t.Type) -> tuple[str, dict[str, t.Type]] | None:
    """The table's name for this kind of value, and what its type variables stand for."""
    arguments: tuple[t.Type, ...] = ()
    match shape:
        case t.Array(element):
            name, arguments = "array", (t.ANY if element is t.NEVER else element,)
        case t.Instance(name, arguments):
            pass
        case t.Literal(_, t.Primitive(name)):
            pass
        case t.Primitive("string" | "number" | "boolean" | "regex" as name):
            pass
        case _:
            return None
    return name, dict(zip(_TYPE_VARIABLES.get(name, ""), arguments, strict=False))


@cache
def type_of_row(row: Row) -> t.Type:
    """A property's type, or a method's, with its type variables still in it."""
    if row.is_property:
        return _type(row.parsed.result)
    parameters = tuple(
        t.Parameter(each.name, _type(each.type), each.optional, each.variadic)
        for each in row.parameters
    )
    return t.Function(parameters, _type(row.parsed.result))


def _type(written: WrittenType) -> t.Type:
    name, arguments = written.name, tuple(map(_type, written.arguments))
    match name:
        case "|":
            return t.union(*arguments)
        case "[]":
            return t.Array(*arguments)
        case "->":
            *taken, result = arguments
            return t.Function(tuple(t.Parameter(None, each) for each in taken), result)
        case "Record":
            return t.Record(*arguments)
    if len(name) == 1:
        return t.Variable(name)
    return PRIMITIVES.get(name) or t.Instance(name, arguments)
