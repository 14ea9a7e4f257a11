"""Built-in methods, JavaScript's globals and constructors, and the methods of functions."""

from collections.abc import Sequence

from agency_runtime.methods import Row, lookup
from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from .builder import Builder
from .calls import allow_lambdas, arguments, can_skip_await, has_lambda, is_function, without_await
from .references import implementation
from .variance import mentions_python

_FUNCTION_METHODS = frozenset({"partial", "describe", "rename", "preapprove"})
_SCHEMA_METHODS = {"parse": "parse", "parseJSON": "parse_json"}
_ASYNC = "_async"
"""Ends the name of a helper that has a form without it, for a block that is a lambda."""
_KNOWN_RESULTS = frozenset({"string", "number", "boolean", "string[]"})


def given_to(node: n.Call) -> list[n.Argument]:
    """The arguments of a call whose block, if it has one, is simply the last."""
    return [*node.arguments, *([node.block] if node.block else [])]


def call_method(b: Builder, node: n.Call, callee: n.Member) -> py.Expr:
    name, given = callee.name.text, given_to(node)
    if name in _FUNCTION_METHODS and _is_function(b, callee.value):
        allow_lambdas(b, node)
        items = arguments(b, [callee.value, *given])
        return py.with_looseness(py.Call(b.runtime(name), items), True)
    if name == "shift" and b.bindings.get(callee.value) in b.kinds.queues:
        return py.with_looseness(b.helper("dequeue", b.expression(callee.value)), True)
    if name == "unshift" and b.bindings.get(callee.value) in b.kinds.queues:
        queue, item = arguments(b, [callee.value, *given])
        return py.call(py.Attribute(queue, "appendleft"), item)
    receiver = b.kinds.receiver(callee.value)
    row = lookup(receiver, name) if receiver else None
    if row and fits(row, given) and _is_plain_append(b, node, callee):
        array, item = arguments(b, [callee.value, *given])
        return py.call(py.Attribute(array, "append"), item)
    if row and fits(row, given):
        if row.helper.endswith(_ASYNC) and can_skip_await(b, node):
            b.lambdas.update(given[:1])
        return call_row(b, row, given, callee.value)
    allow_lambdas(b, node)
    value, *items = arguments(b, [callee.value, *given])
    if receiver == "Schema" and name in _SCHEMA_METHODS and len(given) == 1:
        return b.awaited(py.Call(py.Attribute(value, _SCHEMA_METHODS[name]), items))
    dynamic = py.Call(b.method("call_method"), [value, py.string(name), *items])
    return py.with_looseness(b.awaited(dynamic), True)


def _is_plain_append(b: Builder, node: n.Call, callee: n.Member) -> bool:
    """`xs.push(x)` as a statement, on an array that the function has made."""
    is_one = len(node.arguments) == 1 and not isinstance(node.arguments[0], n.Spread)
    is_array = b.kinds.certain(callee.value) is Kind.ARRAY and not b.checked.has_python_types
    is_array |= b.bindings.get(callee.value) in b.kinds.queues
    return callee.name.text == "push" and is_one and is_array and node in b.statement_calls


def _is_function(b: Builder, node: n.Expression) -> bool:
    while isinstance(node, n.Call) and isinstance(node.callee, n.Member):
        if node.callee.name.text not in _FUNCTION_METHODS:
            break
        node = node.callee.value
    binding = b.bindings.get(node)
    in_tag = b.frame.exit is None
    return is_function(b, node) or (in_tag and isinstance(binding, r.PythonImport))


def fits(row: Row, given: Sequence[n.Argument]) -> bool:
    """Whether the helper of `row` accepts these arguments."""
    if row.is_property or any(isinstance(each, n.NamedArgument) for each in given):
        return False
    fixed = [parameter for parameter in row.parameters if not parameter.variadic]
    if any(isinstance(each, n.Spread) for each in given[: len(fixed)]):
        return False
    required = sum(not parameter.optional for parameter in fixed)
    return len(given) >= required and (len(given) <= len(fixed) or len(fixed) < len(row.parameters))


def call_row(b: Builder, row: Row, given: Sequence[n.Argument], *receiver: n.Expression) -> py.Expr:
    if row.plain and fits(row.plain, given) and all(_is_data(b, each) for each in given):
        row = row.plain
    for each in receiver if given and b.checked.has_python_types else ():
        if mentions_python(b.checked.type_of(each)):
            b.expected[each] = t.Array(t.ANY)
    items = arguments(b, [*receiver, *given])
    if has_lambda(items):
        return without_await(b, b.method(row.helper.removesuffix(_ASYNC)), items)
    if native := _native(b, row, [*receiver, *given], items):
        return py.with_looseness(native, False)
    value: py.Expr = py.Call(implementation(b, row), items)
    value = b.awaited(value) if row.is_async else value
    return py.with_looseness(value, row.returns not in _KNOWN_RESULTS)


def _native(
    b: Builder, row: Row, nodes: Sequence[n.Argument], items: Sequence[py.Expr]
) -> py.Expr | None:
    """Python's own spelling of a string's method, where that does just the same."""
    if any(isinstance(e, n.Spread | n.NamedArgument) or not _is_text(b, e) for e in nodes):
        return None
    match row.helper, items:
        case "to_upper_case", [text]:
            return py.call(py.Attribute(text, "upper"))
        case "to_lower_case", [text]:
            return py.call(py.Attribute(text, "lower"))
        case "includes_text", [text, part] if py.is_stable(part) and not (
            py.is_constant(text) or text == part
        ):
            return py.infix(part, "in", text)
    return None


def _is_text(b: Builder, node: n.Expression) -> bool:
    return b.kinds.certain(node) is Kind.STRING


def _is_data(b: Builder, node: n.Argument) -> bool:
    if isinstance(node, n.NamedArgument | n.Spread):
        return False
    shapes = t.shapes(b.checked.type_of(node))
    may_be_more = any(
        t.is_vague(shape) or shape is t.REGEX or isinstance(shape, t.Function) for shape in shapes
    )
    return bool(b.kinds.certain(node)) or not may_be_more


def new(b: Builder, node: n.New) -> py.Expr:
    binding = b.bindings.get(node.callee)
    if isinstance(binding, r.JsGlobal) and (row := lookup("new", binding.name)):
        return call_row(b, row, node.arguments)
    made = py.Call(b.runtime("call"), arguments(b, [node.callee, *node.arguments]))
    return py.with_looseness(b.awaited(made), True)
