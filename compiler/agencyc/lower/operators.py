"""Operators: Python's own where they give JavaScript's result, and otherwise a helper."""

from collections.abc import Callable
from functools import partial

from agencyc import resolve as r
from agencyc.analyze.kinds import COMPARISONS, LOGICAL, Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import failures, floats
from . import python as py
from .annotations import as_value
from .branching import choose
from .builder import Builder
from .comparisons import ORDERINGS, equality, ordering
from .conditions import condition, is_ready, logical
from .destinations import validation
from .literals import text
from .patterns import is_type
from .references import global_row

_TYPEOF = {"string": t.STRING, "number": t.NUMBER, "boolean": t.BOOLEAN}
_HELPERS = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "%": "remainder",
    "**": "power",
    "in": "has_key",
}


def unary(b: Builder, node: n.Unary) -> py.Expr:
    if node.operator == "!":
        return condition(b, node)
    is_arithmetic = node.operator in ("-", "+")
    operand = failures.operand(b, node.operand) if is_arithmetic else b.expression(node.operand)
    if node.operator == "void":
        if not py.is_stable(operand):
            b.save(operand, "_")
        return py.NONE
    if node.operator == "-" and isinstance(operand, py.Number):
        return py.Prefix("-", operand if operand.value else py.Number(0.0))
    if node.operator == "-" and (held := floats.float_in(b, operand)):
        return floats.from_float(b, py.Prefix("-", held))
    return b.helper({"-": "negate", "+": "to_number", "typeof": "type_of"}[node.operator], operand)


def binary(b: Builder, node: n.Binary) -> py.Expr:
    operator = node.operator
    if operator in LOGICAL:
        return logical(b, node)
    if operator == "instanceof":
        return _instance_of(b, node)
    if operator == "+" and b.kinds.certain(node) is Kind.STRING:
        return text(b, _text_parts(b, node))
    if operator in ("==", "!=") and (test := _typeof_test(b, node)):
        return test if operator == "==" else py.negation(test)
    left, right = operands(b, node.left, operator, node.right)
    if operator in COMPARISONS and (
        on_floats := floats.operation(b, node.left, operator, node.right, left, right)
    ):
        return on_floats
    if operator in ORDERINGS:
        return ordering(b, node, left, right)
    if operator in ("==", "!="):
        same = equality(b, left, right, b.kinds.certain(node.left), b.kinds.certain(node.right))
        return same if operator == "==" else py.negation(same)
    if operator in ("=~", "!~"):
        found = b.awaited(py.call(b.runtime("matches"), left, right))
        return found if operator == "=~" else py.negation(found)
    return arithmetic(b, node, left, right)


def operands(b: Builder, left: n.Expression, operator: str, right: n.Expression) -> list[py.Expr]:
    return b.in_order(operand_lowering(b, left, operator, right), [left, right])


def operand_lowering(
    b: Builder, left: n.Expression, operator: str, right: n.Expression
) -> Callable[[n.Expression], py.Expr]:
    failures.check_test(b, left, operator, right)
    joins_text = operator == "+" and t.STRING in map(b.kinds.primitive, (left, right))
    if joins_text or operator in ("==", "!=", "in"):
        return b.expression
    return partial(failures.operand, b)


def _typeof_test(b: Builder, node: n.Binary) -> py.Expr | None:
    """`typeof x == "string"`, in the form that narrows `x` for mypy."""
    match node.left, node.right:
        case n.Unary("typeof", operand), n.String(name) if name in _TYPEOF:
            return is_type(b, b.expression(operand), _TYPEOF[name])
    return None


def _text_parts(b: Builder, node: n.Expression) -> list[n.Expression]:
    parts = []
    while isinstance(node, n.Binary) and node.operator == "+":
        if b.kinds.certain(node) is not Kind.STRING:
            break
        parts.append(node.right)
        node = node.left
    return [node, *reversed(parts)]


def arithmetic(
    b: Builder, node: n.Binary | n.CompoundAssign, left: py.Expr, right: py.Expr
) -> py.Expr:
    first, second = (
        (node.left, node.right) if isinstance(node, n.Binary) else (node.target, node.value)
    )
    operator = node.operator
    if on_floats := floats.operation(b, first, operator, second, left, right):
        return on_floats
    if b.kinds.is_exact(first, operator, second) or node in b.bounds.steps:
        return py.infix(left, operator, right)
    value = b.helper(_HELPERS[operator], left, right)
    if operator == "+" and not {b.kinds.primitive(first), b.kinds.primitive(second)} <= {
        t.NUMBER,
        t.STRING,
    }:
        return py.with_looseness(value, True)
    return value


def _instance_of(b: Builder, node: n.Binary) -> py.Expr:
    if isinstance(kind := b.bindings.get(node.right), r.JsGlobal):
        return b.helper("instance_of", b.expression(node.left), py.string(kind.name))
    return b.helper("instance_of", *b.operands([node.left, node.right]))


def catch(b: Builder, node: n.Catch) -> py.Expr:
    return recover(b, b.expression(node.value), node.fallback)


def recover(b: Builder, value: py.Expr, fallback: n.Expression) -> py.Expr:
    """What `value` holds, or else the fallback, which is evaluated only for a failure."""
    if is_ready(b, fallback):
        return py.with_looseness(b.helper("catch", value, b.expression(fallback)), True)
    first, later = b.named(value, "outcome")
    failed = py.call(b.runtime("is_failure"), first)
    chosen = choose(b, failed, partial(b.expression, fallback), partial(b.helper, "unwrap", later))
    return py.with_looseness(chosen, True)


def pipe(b: Builder, node: n.Pipe) -> py.Expr:
    stage = node.stage.value if isinstance(node.stage, n.Catch) else node.stage
    if isinstance(stage, n.Member) and stage not in b.bindings and not global_row(b, stage):
        operands = [*b.operands([node.value, stage.value]), py.string(stage.name.text)]
        piped = b.awaited(py.Call(b.method("pipe_to_method"), operands))
    else:
        piped = b.awaited(py.Call(b.runtime("pipe"), b.operands([node.value, stage])))
    if not isinstance(node.stage, n.Catch):
        return py.with_looseness(piped, True)
    return b.helper("as_result", recover(b, piped, node.stage.fallback))


def cast(b: Builder, node: n.Cast) -> py.Expr:
    value = b.expression(node.value)
    if node.validated:
        return validation(b, value, b.checked.written(node.type), node.value, "Checked")
    is_any = value.loose and isinstance(value, py.Name | py.Call | py.Prefix)
    return value if is_any else b.as_any(value)


def schema(b: Builder, node: n.Schema) -> py.Expr:
    return py.call(b.runtime("schema"), as_value(b, b.checked.written(node.type), "Shape"))
