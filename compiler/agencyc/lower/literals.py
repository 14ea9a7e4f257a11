"""Literals and text."""

import math
from collections.abc import Sequence
from functools import partial

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.analyze.texts import Trust
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import failures
from . import python as py
from .annotations import as_value
from .builder import Builder
from .names import word_for


def null(_b: Builder, _node: n.Null) -> py.Expr:
    return py.NONE


def plain(_b: Builder, node: n.Boolean | n.String) -> py.Expr:
    return py.constant(node.value)


def number(b: Builder, node: n.Number) -> py.Expr:
    if math.isinf(node.value):
        return py.Attribute(b.imports.module("math"), "inf")
    return py.constant(node.value)


def regex(b: Builder, node: n.Regex) -> py.Expr:
    flags = [py.string(node.flags)] if node.flags else []
    return b.helper("Regex", py.string(node.pattern), *flags)


def code(b: Builder, node: n.CodeLiteral) -> py.Expr:
    from agencyc.templates import parse_code

    value = parse_code(node.quoted.text)
    nodes = [
        py.Display("{}", [py.Item(py.string(key), py.string(text)) for key, text in each.items()])
        for each in value["nodes"]
    ]
    return b.helper("code", py.string(value["kind"]), py.Display("[]", nodes))


def interpolated(b: Builder, node: n.InterpolatedString) -> py.Expr:
    return text(b, node.parts)


def text(b: Builder, parts: Sequence[str | n.Expression]) -> py.Expr:
    """An f-string that joins `parts` as JavaScript would write them."""
    flat = _flattened(parts)
    fields = [part for part in flat if not isinstance(part, str)]
    if len(flat) == len(fields) == 1:
        return b.helper("to_text", b.expression(fields[0]))
    values = (
        py.StringField(value) if _trust(b, node) is Trust.CHECKED else value
        for node, value in zip(fields, b.in_order(partial(_field, b), fields), strict=True)
    )
    return py.String([part if isinstance(part, str) else next(values) for part in flat])


def _flattened(parts: Sequence[str | n.Expression]) -> list[str | n.Expression]:
    flat: list[str | n.Expression] = []
    for part in parts:
        if isinstance(part, n.InterpolatedString):
            flat += _flattened(part.parts)
        else:
            flat.append(part.value if isinstance(part, n.String) else part)
    return flat


def _field(b: Builder, node: n.Expression) -> py.Expr:
    # Python 3.11 allows no backslash there.
    for argument in node.arguments if isinstance(node, n.Call) else ():
        if isinstance(argument, n.String) and argument.value == "\n":
            b.evaluated[argument] = b.runtime("NEWLINE")
            b.frame.inlined += 1
    value = b.expression(node)
    if value.flags & py.UNQUOTABLE:
        callee = node.callee if isinstance(node, n.Call) else None
        word = word_for(callee.value if isinstance(callee, n.Member) else node)
        value = b.save(value, f"{word}_text".lstrip("_"))
    is_trusted = _trust(b, node) in (Trust.PROVED, Trust.CHECKED)
    return value if is_trusted else b.helper("to_text", value)


def _trust(b: Builder, node: n.Expression) -> Trust:
    is_plain = b.kinds.certain(node) in (Kind.STRING, Kind.COUNT)
    return Trust.PROVED if is_plain else b.texts.trust(node)


def element(b: Builder, node: n.Expression | n.Spread) -> py.Expr:
    """An item of an array, or an argument."""
    if isinstance(node, n.Spread):
        return py.Item("*", b.helper("spread", failures.operand(b, node.value)))
    return b.expression(node)


def array(b: Builder, node: n.Array) -> py.Expr:
    wanted = t.shape(b.expected.get(node, t.ANY))
    if isinstance(wanted, t.Array):
        b.expected |= {each: wanted.element for each in node.items if isinstance(each, n.Object)}
    return py.Display("[]", b.in_order(lambda item: element(b, item), node.items))


def object_(b: Builder, node: n.Object) -> py.Expr:
    entries = b.in_order(lambda entry: _entry(b, entry), node.entries)
    keys: set[str] = set()
    for position, entry in enumerate(node.entries):
        if isinstance(entry, n.Entry) and isinstance(entry.key, n.String):
            if entry.key.value in keys:
                # The later value wins in both languages, but linters refuse a repeated key.
                again = py.Display("{}", [entries[position]])
                entries[position] = py.Item("**", b.helper("spread_fields", again))
            keys.add(entry.key.value)
    literal = py.Display("{}", entries)
    wanted = t.without_null(b.expected.get(node, t.ANY))
    if _is_python_class(wanted) and all(isinstance(each, n.Entry) for each in node.entries):
        return py.with_looseness(b.helper("made_as", as_value(b, wanted, ""), literal), True)
    # mypy takes no keys of a `TypedDict` from what `spread_fields` gives.
    spreads = (each.value for each in entries if isinstance(each, py.Item) and each.label == "**")
    is_declared = any(isinstance(each, t.Object) and not each.inferred for each in t.shapes(wanted))
    return b.as_any(literal) if is_declared and any(each.loose for each in spreads) else literal


def _is_python_class(type: t.Type) -> bool:
    binding = type.binding if isinstance(type, t.Named) else None
    symbol = binding.symbol if isinstance(binding, r.PythonImport) else None
    return isinstance(symbol, r.PythonClass) and symbol.kind in ("model", "dataclass")


def _entry(b: Builder, node: n.Entry | n.Spread) -> py.Expr:
    if isinstance(node, n.Spread):
        failures.check(b, node.value)
        value, shape = b.expression(node.value), t.shape(b.checked.type_of(node.value))
        is_declared = isinstance(shape, t.Object) and not shape.inferred and not value.loose
        is_class = isinstance(shape, t.Object) and shape.python_members is not None
        is_dict = is_declared and b.kinds.is_trusted(node.value) and not is_class
        fields = value if is_dict else py.with_looseness(b.helper("spread_fields", value), True)
        return py.Item("**", fields)
    key, value = b.operands([node.key, node.value])
    is_text = b.kinds.certain(node.key) is Kind.STRING
    return py.Item(key if is_text else b.helper("to_text", key), value)
