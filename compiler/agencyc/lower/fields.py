"""Reading a field of a value whose type may be declared."""

from agency_runtime.core.verdicts import InterruptInfo
from agency_runtime.values import Failure
from agency_runtime.values.results import result_fields
from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from .annotations import is_loose
from .builder import Builder
from .variance import mentions_python

_OWN = frozenset(result_fields(Failure("")))
INTERRUPT_FIELDS = frozenset(InterruptInfo.__annotations__)


def is_interrupt(b: Builder, binding: r.Binding | None) -> bool:
    """Whether this is the one parameter of a handler's block, as it was given."""
    if not isinstance(binding, r.Variable) or (block := binding.scope.syntax) not in b.handlers:
        return False
    is_only = isinstance(block, n.Block) and len(block.parameters) == 1
    return is_only and binding.kind == "parameter" and len(b.usages.of[binding].sources) == 1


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


def holds_known_type(b: Builder, result: t.Type) -> bool:
    """Whether mypy knows the type of a success's value as well as Agency does."""
    shape = t.shape(result)
    if not isinstance(shape, t.Result):
        return False
    return t.primitive_of(shape.value) is not None or is_declared_object(b, shape.value)


def is_declared_object(b: Builder, type: t.Type) -> bool:
    """Whether it is one of the program's object types, for which no helper gives an ORM's row."""
    is_named = isinstance(type, t.Named) and isinstance(type.binding, r.Alias)
    is_object = is_named and all(isinstance(each, t.Object) for each in t.shapes(type))
    return is_object and not (b.module.imports_python or mentions_python(type))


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
