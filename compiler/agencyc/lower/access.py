"""Fields, elements, slices and optional chains."""

import sys
from collections.abc import Callable
from typing import TypeVar

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind, nearest_optional
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import references
from .annotations import is_loose
from .branching import choose
from .builder import Builder
from .failures import check_declared_owner
from .fields import (
    INTERRUPT_FIELDS,
    field_of,
    field_type,
    holds_known_type,
    is_declared_object,
    is_interrupt,
)
from .names import word_for

Link = TypeVar("Link", n.Member, n.Index, n.Slice, n.Call)

_RESULT_FIELDS = {("success", "value"), ("failure", "error"), ("failure", "data")}


def chained(lower: Callable[[Builder, Link], py.Expr]) -> Callable[[Builder, Link], py.Expr]:
    """Make a link of a chain give null when a `?.` before it meets one."""

    def link(b: Builder, node: Link) -> py.Expr:
        optional = nearest_optional(node)
        if optional is None or _is_self_contained(node):
            return lower(b, node)
        receiver = optional.callee if isinstance(optional, n.Call) else optional.value
        if receiver in b.evaluated or isinstance(
            b.bindings.get(receiver), r.Namespace | r.JsGlobal
        ):
            return lower(b, node)
        value = b.expression(receiver)
        first, b.evaluated[receiver] = b.named(
            b.save(value) if py.is_constant(value) else value, word_for(receiver) or "value"
        )
        is_null = py.infix(first, "is", py.NONE)
        return choose(b, is_null, lambda: py.NONE, lambda: lower(b, node))

    return link


def _is_self_contained(node: n.Expression) -> bool:
    return isinstance(node, n.Member) and node.optional


@chained
def member(b: Builder, node: n.Member) -> py.Expr:
    if node in b.bindings:
        return references.name(b, node)
    if row := references.global_row(b, node):
        return references.implementation(b, row)
    name = node.name.text
    check_declared_owner(b, node)
    value = b.expression(node.value)
    if node.optional and node.value not in b.evaluated:
        return py.with_looseness(b.helper("optional_field", value, py.string(name)), True)
    if b.kinds.is_success_flag(node):
        return py.call(b.runtime("is_success"), value)
    if b.kinds.is_length(node):
        is_certain = b.kinds.certain(node.value) in (Kind.ARRAY, Kind.STRING)
        return b.builtin("len", value) if is_certain else b.helper("length", value)
    if _is_of_interrupt(b, node) or b.kinds.has_field(node):
        return py.with_looseness(py.Subscript(value, [py.string(name)]), True)
    if _may_be_lazy(b, node):
        read = py.call(b.runtime("attribute"), value, py.string(name))
        return py.with_looseness(b.awaited(read), True)
    return _result_field(b, node, value) or field_of(b, value, owner_type(b, node), name)


def _is_of_interrupt(b: Builder, node: n.Member) -> bool:
    """Whether this is a field that a handler's parameter has, or that its effect declares."""
    owner = node.value
    if isinstance(owner, n.Member) and owner.name.text == "data" and _is_of_interrupt(b, owner):
        declared = field_type(b.checked.type_of(owner), node.name.text)
        return declared is not None and not t.admits_null(declared)
    return is_interrupt(b, b.bindings.get(owner)) and node.name.text in INTERRUPT_FIELDS


def _may_be_lazy(b: Builder, node: n.Member) -> bool:
    """Whether this may read an attribute of a Python object, which an ORM may answer by a query."""
    if b.frame.exit is None or node.name.text == "length":
        return False
    is_imported = isinstance(b.bindings.get(node.value), r.PythonImport)
    if is_imported or not is_loose(b.checked.type_of(node.value)):
        return False
    return any(map(_is_helper, b.module.imported.values.values()))


def _is_helper(binding: r.Binding) -> bool:
    if not isinstance(binding, r.PythonImport):
        return False
    package = binding.source.partition(".")[0] if isinstance(binding.source, str) else ""
    return package != "agency_std" and package not in sys.stdlib_module_names


def _result_field(b: Builder, node: n.Member, value: py.Expr) -> py.Expr | None:
    result, name = t.shape(b.checked.type_of(node.value)), node.name.text
    if not isinstance(result, t.Result) or not isinstance(value, py.Name):
        return None
    if (result.branch, name) not in _RESULT_FIELDS:
        return None
    is_known = name == "error" or (name == "value" and holds_known_type(b, result))
    return py.with_looseness(py.Attribute(value, name), value.loose or not is_known)


def owner_type(b: Builder, node: n.Member) -> t.Type:
    """The declared type of the object whose field this is, if mypy agrees with it; else `any`.

    mypy does not narrow a field that is read with `get`, nor a union in every way that Agency does.
    """
    owner, variable = b.checked.type_of(node.value), b.bindings.get(node.value)
    # A missing element needs no care, since a subscript of null throws.
    may_be_unset = (
        isinstance(variable, r.Variable)
        and variable in b.locals
        and b.usages.of[variable].may_be_unset
    )
    if may_be_unset or isinstance(node.value, n.Cast):
        return t.ANY
    if isinstance(variable, r.Variable):
        if variable not in b.locals and t.admits_null(b.checked.variable_type(variable)):
            return t.ANY
        whole = t.without_null(b.checked.variable_type(variable))
        owner = t.ANY if t.admits_null(owner) else whole
    declared = field_type(owner, node.name.text)
    if declared is None:
        return t.ANY
    return owner if b.checked.type_of(node) in (declared, t.ANY) else t.ANY


@chained
def index(b: Builder, node: n.Index) -> py.Expr:
    target, key = b.operands([node.value, node.index])
    if b.bindings.get(node.value) in b.kinds.queues:  # Only its first item is ever read so.
        return py.with_looseness(b.helper("peek", target), True)
    type = t.shape(b.checked.type_of(node.value))
    held = type.element if isinstance(type, t.Array) else type if type is t.STRING else t.ANY
    held = type.value if isinstance(type, t.Record) and type.key is t.STRING else held
    loose = (
        target.loose
        or key.loose
        or is_loose(held)
        or not (t.primitive_of(held) or is_declared_object(b, held))
    )
    exists = node in b.bounds.elements
    value = py.Subscript(target, [key]) if exists else b.helper("index", target, key)
    return py.with_looseness(value, loose)


@chained
def slice_(b: Builder, node: n.Slice) -> py.Expr:
    target, start, end = slice_operands(b, node)
    return b.helper("sliced", target, start, *([end] if node.end else []))


def slice_operands(b: Builder, node: n.Slice, *more: n.Expression) -> list[py.Expr]:
    parts = [node.value, node.start, node.end, *more]
    return b.in_order(lambda part: b.expression(part) if part else py.NONE, parts)
