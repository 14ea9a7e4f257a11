"""Constructors that give each expression its idiomatic form."""

from collections.abc import Sequence
from copy import copy

from .expressions import (
    FALSE,
    NONE,
    TRUE,
    Binding,
    Call,
    Conditional,
    Expr,
    Infix,
    Item,
    Lambda,
    Name,
    Number,
    Prefix,
    String,
)

_OPPOSITES = {"==": "!=", "!=": "==", "is": "is not", "is not": "is"}
_OPPOSITES |= {"in": "not in", "not in": "in"}


def string(text: str) -> String:
    return String((text,))


def constant(value: str | float | bool | None) -> Expr:
    """A literal for a string, a boolean, None or a number."""
    if value is None:
        return NONE
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, str):
        return string(value)
    return Prefix("-", Number(-value)) if value < 0 else Number(value)


def is_constant(value: Expr) -> bool:
    if isinstance(value, String):
        return all(isinstance(part, str) for part in value.parts)
    if isinstance(value, Prefix):
        return isinstance(value.value, Number)
    return isinstance(value, Number) or value is NONE or value is TRUE or value is FALSE


def is_stable(value: Expr) -> bool:
    """Whether evaluating it later, or twice, gives the very same value."""
    if isinstance(value, Name):
        return value.stable
    return is_constant(value) or isinstance(value, Lambda)


def call(callee: Expr, /, *arguments: Expr, **named: Expr) -> Call:
    return Call(callee, [*arguments, *(Item(name, value) for name, value in named.items())])


def awaited(value: Expr) -> Expr:
    return Prefix("await ", value)


def infix(left: Expr, operator: str, right: Expr) -> Infix:
    return Infix((left, right), (operator,))


def with_looseness(value: Expr, loose: bool) -> Expr:
    """The same expression, marked as one whose type mypy does or does not know."""
    if value.loose == loose or is_constant(value):
        return value
    marked = copy(value) if isinstance(value, Name) else value
    marked.loose = loose
    return marked


def negation(test: Expr) -> Expr:
    """The opposite of a test, which must be a boolean if it is itself a negation."""
    if isinstance(test, Infix) and len(test.operators) == 1 and test.operators[0] in _OPPOSITES:
        return Infix(test.operands, (_OPPOSITES[test.operators[0]],))
    if isinstance(test, Prefix) and test.operator == "not ":
        return test.value
    if test is TRUE or test is FALSE:
        return constant(test is FALSE)
    return Prefix("not ", test)


def joined(operator: str, operands: Sequence[Expr]) -> Expr:
    """`a and b and ...`, `a or b or ...` or `A | B | ...`, flattened."""
    flat: list[Expr] = []
    for operand in operands:
        nested = isinstance(operand, Infix) and operand.operators[0] == operator
        for part in operand.operands if nested and isinstance(operand, Infix) else (operand,):
            chain = _chained(flat[-1], part) if flat and operator == "and" else None
            if chain:
                flat[-1] = chain
            else:
                flat.append(part)
    return flat[0] if len(flat) == 1 else Infix(flat, [operator] * (len(flat) - 1))


def all_of(tests: Sequence[Expr]) -> Expr:
    needed = [test for test in tests if test is not TRUE]
    return joined("and", needed) if needed else TRUE


def _chained(left: Expr, right: Expr) -> Expr | None:
    """Write `a < b and b < c` as `a < b < c`."""
    if not (isinstance(left, Infix) and isinstance(right, Infix)):
        return None
    if not (left.binding is right.binding is Binding.COMPARISON):
        return None
    operators = [*left.operators, *right.operators]
    shared = isinstance(right.operands[0], Name) and left.operands[-1] == right.operands[0]
    if shared and {operator[0] for operator in operators} in ({"<"}, {">"}):
        return Infix([*left.operands, *right.operands[1:]], operators)
    return None


def choice(test: Expr, body: Expr, otherwise: Expr) -> Expr:
    """`body if test else otherwise`, where the test is a boolean."""
    if body is TRUE and otherwise is FALSE:
        return test
    if body is FALSE and otherwise is TRUE:
        return negation(test)
    return Conditional(test, body, otherwise)
