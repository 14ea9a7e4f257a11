"""The types of operators, casts and conditional expressions."""

from agencyc.syntax import nodes as n

from . import types as t
from .conditions import condition, logical, test
from .context import Context
from .narrowing import narrow
from .python_types import is_python

_ARITHMETIC = frozenset({"-", "*", "/", "%", "**"})
_SAME_DIMENSION = frozenset({"+", "-", "<", "<=", ">", ">=", "==", "!="})
_UNARY: dict[str, t.Type] = {"-": t.NUMBER, "+": t.NUMBER, "typeof": t.STRING, "void": t.NULL}


def unary(cx: Context, node: n.Unary) -> t.Type:
    if node.operator == "!":
        test(cx, node.operand)
        return t.BOOLEAN
    cx.infer(node.operand)
    if node.operator == "-" and isinstance(node.operand, n.Number):
        return t.literal(-node.operand.value, inferred=True)
    return _UNARY[node.operator]


def binary(cx: Context, node: n.Binary) -> t.Type:
    operator = node.operator
    if operator in ("&&", "||"):
        return logical(cx, node)
    left = cx.infer(node.left)
    if operator == "??":
        return _with_fallback(cx, node.left, t.without_null(left), node.right)
    right = cx.infer(node.right)
    if isinstance(node.left, n.Number) and isinstance(node.right, n.Number):
        _check_dimensions(cx, node, node.left.dimension, node.right.dimension)
    return result_of(operator, left, right)


def result_of(operator: str, left: t.Type, right: t.Type) -> t.Type:
    """The type of an arithmetic operation or a comparison. Operands are coerced, never refused."""
    if operator in _ARITHMETIC and _may_be_python_value(operator, left, right):
        return t.ANY
    if operator != "+":
        return t.NUMBER if operator in _ARITHMETIC else t.BOOLEAN
    first, second = t.primitive_of(left), t.primitive_of(right)
    if first is t.STRING or second is t.STRING:
        return t.STRING
    return t.NUMBER if first is t.NUMBER and second is t.NUMBER else t.ANY


def _may_be_python_value(operator: str, left: t.Type, right: t.Type) -> bool:
    """Arithmetic on a `Decimal` gives a `Decimal`, and the difference of two dates has `.days`."""
    if operator == "-" and left is right is t.ANY:
        return True
    return any(is_python(each) and t.shape(each) is t.ANY for each in (left, right))


def _check_dimensions(cx: Context, node: n.Binary, left: str | None, right: str | None) -> None:
    if left and right and left != right and node.operator in _SAME_DIMENSION:
        message = f"`{node.operator}` cannot combine a {left} with a {right}"
        cx.report(node, "AG2010", message, "give both sides units of the same kind")


def _with_fallback(
    cx: Context, first: n.Expression, kept: t.Type, fallback: n.Expression
) -> t.Type:
    """The type of `kept` or else `fallback`, which is evaluated only if it is needed."""
    mark, reachable = cx.flow.mark(), cx.flow.reachable
    other = cx.infer(fallback, kept)
    changes = cx.flow.undo(mark)
    cx.flow.merge(changes, {} if changes is not None else narrow(cx, first, t.without_null))
    cx.flow.reachable = reachable
    if kept is t.NEVER or not isinstance(fallback, (n.Array, n.Object)):
        return t.union(kept, other)
    # `options ?? {}` stands for an empty one of the same kind.
    return kept if cx.fits(other, kept) else t.ANY


def catch(cx: Context, node: n.Catch) -> t.Type:
    return _with_fallback(cx, node.value, t.unwrapped(cx.infer(node.value)), node.fallback)


def attempt(cx: Context, node: n.Try) -> t.Type:
    reachable = cx.flow.reachable
    type = cx.infer(node.value)
    cx.flow.reachable = reachable
    return t.as_result(type)


def conditional(cx: Context, node: n.Conditional, wanted: t.Type | None) -> t.Type:
    flow = cx.flow
    outcomes = condition(cx, node.condition)
    mark, reachable = flow.mark(), flow.reachable
    types, states = [], []
    for facts, value in zip(outcomes, (node.consequence, node.alternative), strict=True):
        flow.reachable = reachable
        flow.apply(facts)
        types.append(cx.infer(value, wanted))
        states.append(flow.undo(mark))
    flow.merge(*states)
    return t.union(*types)


def schema(cx: Context, node: n.Schema) -> t.Type:
    return t.Instance("Schema", (cx.written(node.type),))


def cast(cx: Context, node: n.Cast) -> t.Type:
    target = cx.written(node.type)
    source = cx.infer(node.value, target)
    if node.validated:
        if isinstance(t.shape(target), t.Function):
            message = "a function type has no schema, so `!` cannot check it"
            cx.report(node.type, "AG1015", message, "remove the `!`")
        return t.as_result(target)
    overlap = cx.known.relations.overlap
    if overlap(source, target) or (not t.is_null(source) and overlap(t.widen(source), target)):
        return target
    if isinstance(t.shape(source), t.Result):
        message = f"this is a `{t.show(source)}`, and a cast does not unwrap it"
        cx.report(node, "AG1018", message, "take the value out first, with `catch` or `match`")
    else:
        shown = t.show(source if t.is_null(source) else t.widen(source))
        message = f"cannot cast `{shown}` to `{t.show(target)}`: neither fits the other"
        hint = f"a cast converts nothing; if it is meant, write `as unknown as {t.show(target)}`"
        cx.report(node, "AG1014", message, hint)
    return target
