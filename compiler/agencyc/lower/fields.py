"""Reading a field of a value whose type may be declared."""

from agency_runtime.values import Failure
from agency_runtime.values.results import result_fields
from agencyc.check import types as t

from . import python as py
from .annotations import is_loose
from .builder import Builder
from .variance import mentions_python

_OWN = frozenset(result_fields(Failure("")))


def field_type(owner: t.Type, name: str) -> t.Type | None:
    """The type of a field that every alternative of a declared object type has."""
    found = []
    for shape in t.shapes(owner):
        if not isinstance(shape, t.Object) or shape.inferred or name not in shape.by_name:
            return None
        if shape.python_members is not None or mentions_python(shape.by_name[name].type):
            return None
        found.append(shape.by_name[name].type)
    return t.union(*found) if found else None


def field_of(b: Builder, value: py.Expr, owner: t.Type, name: str) -> py.Expr:
    """`value.name`. A field that may be null may also be absent."""
    type = field_type(owner, name)
    if type is None or value.loose:
        return py.with_looseness(b.helper("field", value, py.string(name)), True)
    if t.admits_null(type) or is_loose(type):
        read = py.call(py.Attribute(value, "get"), py.string(name))
        return py.with_looseness(read, is_loose(type))
    if isinstance(value, py.Call) and value.callee == b.runtime("usable") and name not in _OWN:
        value = value.items[0]  # a failure's subscript ends the function too
    return py.Subscript(value, [py.string(name)])
