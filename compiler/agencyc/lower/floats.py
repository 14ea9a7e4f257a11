"""Arithmetic on the variables that are kept as floats.

Reading one gives `from_float(x)`, which is right wherever it stands. An operator or an assignment
that can use the float itself takes it out again.
"""

from agencyc.analyze.floats import (
    ARITHMETIC,
    is_divisibility_test,
    is_never_zero,
    works_on_floats,
)
from agencyc.analyze.kinds import PLAIN
from agencyc.syntax import nodes as n

from . import python as py
from .builder import Builder


def from_float(b: Builder, value: py.Expr) -> py.Expr:
    return py.with_looseness(b.helper("from_float", value), False)


def float_in(b: Builder, value: py.Expr) -> py.Expr | None:
    is_read = b.floats and isinstance(value, py.Call) and value.callee == b.runtime("from_float")
    return value.items[0] if is_read and isinstance(value, py.Call) else None


def to_float(b: Builder, value: py.Expr) -> py.Expr:
    match value:
        case py.Number(number):
            return py.Number(float(number))
        case py.Prefix("-", py.Number() as size):
            return py.Prefix("-", to_float(b, size))
    return float_in(b, value) or py.with_looseness(b.helper("to_float", value), False)


def operation(
    b: Builder,
    first: n.Expression,
    operator: str,
    second: n.Expression,
    left: py.Expr,
    right: py.Expr,
) -> py.Expr | None:
    """Arithmetic or a comparison with Python's operator, if a side is a float."""
    if not (float_in(b, left) or float_in(b, right)):
        return None
    if not works_on_floats(b.kinds, first, operator, second):
        return None
    left, right = _side(b, first, left), _side(b, second, right)
    if is_divisibility_test(b.kinds, first, operator, second) and isinstance(left, py.Call):
        left = py.infix(left.items[0], "%", left.items[1])
    if operator not in ARITHMETIC:
        return None if left == right else py.infix(left, operator, right)
    if operator == "%":
        return from_float(b, b.helper("float_remainder", left, right))
    if operator == "/" and not is_never_zero(b.kinds, second):
        return from_float(b, b.helper("float_divide", left, right))
    return from_float(b, py.infix(left, operator, right))


def _side(b: Builder, node: n.Expression, value: py.Expr) -> py.Expr:
    # Python's operators are fastest on two floats, so a literal is written as one.
    if float_in(b, value) or b.kinds.certain(node) not in PLAIN or py.is_constant(value):
        return to_float(b, value)
    match node, value:
        case n.Binary(_, "*"), py.Call(callee, [left, right]) if callee == b.runtime("multiply"):
            return py.infix(b.builtin("float", left), "*", right)
        case n.Binary(_, "/", divisor), py.Call(callee, [left, right]) if callee == b.runtime(
            "divide"
        ) and is_never_zero(b.kinds, divisor):
            return py.infix(left, "/", right)
    return value
