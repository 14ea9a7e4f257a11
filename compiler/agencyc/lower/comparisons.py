"""Equality and ordering."""

from decimal import Decimal

from agencyc.analyze.kinds import NUMERIC, PLAIN, Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from .builder import Builder

ORDERINGS = {"<": "less", "<=": "at_most", ">": "greater", ">=": "at_least"}

_SINGLETONS = (py.NONE, py.TRUE, py.FALSE)
_LIKE_BOOLEANS = (py.Number(0), py.Number(1))


def equality(
    b: Builder, left: py.Expr, right: py.Expr, first: Kind | None, second: Kind | None
) -> py.Expr:
    """`left == right`, given what is certain of each.

    Python's `==` differs from it only for two containers, for a boolean beside 0 or 1, and for a
    `Decimal` beside a float.
    """
    if not _is_foregone(left, right):
        if left in _SINGLETONS or right in _SINGLETONS:
            return (
                py.infix(right, "is", left) if left in _SINGLETONS else py.infix(left, "is", right)
            )
        if (
            Kind.STRING in (first, second)
            or (first in NUMERIC and second in NUMERIC and _agree(left, right, first, second))
            or first is second is Kind.BOOLEAN
            or any(_is_exact(side) and side not in _LIKE_BOOLEANS for side in (left, right))
        ):
            return py.infix(left, "==", right)
    return b.helper("equal", left, right)


def ordering(b: Builder, node: n.Binary, left: py.Expr, right: py.Expr) -> py.Expr:
    """`<` and its kin. Python's throw unless both sides are numbers or both are strings."""
    are_texts = b.kinds.primitive(node.left) is b.kinds.primitive(node.right) is t.STRING
    is_native = are_texts or b.kinds.is_native(node.left, node.operator, node.right)
    if not is_native or _is_foregone(left, right):
        return b.helper(ORDERINGS[node.operator], left, right)
    if b.kinds.certain(node.right) is Kind.COUNT:
        left = _unrounded(b, node.left, left)
    return py.infix(left, node.operator, right)


def _unrounded(b: Builder, node: n.Expression, value: py.Expr) -> py.Expr:
    """`i * i`, to be compared with a count: a product that would be rounded is far beyond any."""
    match node, value:
        case n.Binary(first, "*", second), py.Call(_, [left, right]) if (
            b.kinds.certain(first) is b.kinds.certain(second) is Kind.COUNT
        ):
            return py.infix(left, "*", right) if value.callee == b.runtime("multiply") else value
    return value


def _agree(left: py.Expr, right: py.Expr, first: Kind | None, second: Kind | None) -> bool:
    """Whether two numbers cannot be a `Decimal` and a float. To Python, 0.1 exceeds a tenth."""
    are_plain = first in PLAIN and second in PLAIN
    return are_plain or Kind.COUNT in (first, second) or _is_exact(left) or _is_exact(right)


def _is_exact(value: py.Expr) -> bool:
    return isinstance(value, py.Number) and Decimal(repr(value.value)) == value.value


def choosing_between(b: Builder, test: py.Expr, *values: py.Expr | None) -> py.Expr:
    """A test that picks one of its own operands, which linters would have be `max` or `min`."""
    if isinstance(test, py.Infix) and test.operators[0] in ORDERINGS:
        operands = list(test.operands)
        if operands in ([*values], [*reversed(values)]):
            return b.helper(ORDERINGS[test.operators[0]], *operands)
    return test


def _is_foregone(left: py.Expr, right: py.Expr) -> bool:
    """Whether linters would take a comparison of these for a slip."""
    literals = all(py.is_constant(side) or isinstance(side, py.Display) for side in (left, right))
    return literals or (isinstance(left, py.Name) and left == right)
