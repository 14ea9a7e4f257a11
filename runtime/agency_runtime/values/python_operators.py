"""What the operators do with a value from Python: what Python would, or else throw."""

import datetime
import decimal
import operator
from collections.abc import Callable
from decimal import Context, Decimal, DivisionByZero, Inexact, InvalidOperation, Overflow
from functools import partial
from typing import Any

from .conversions import describe_kind, to_number
from .crossing import from_python, plain_scalar
from .dates import Date
from .errors import AgencyError
from .instances import Instance
from .numbers import MAX_EXACT
from .readings import read
from .records import Classed, Handle, PythonRecord, same_data
from .results import Failure, Success, usable
from .scalars import instant_of_day, is_scalar

AS_JAVASCRIPT: Any = object()
"""Neither operand is one for this module."""

_OWN = (str, int, float, list, tuple, dict, Success, Failure, Instance, type(None))
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "**": operator.pow,
}
_ORDERINGS = {"<": operator.lt, "<=": operator.le}

_ERRORS = [InvalidOperation, DivisionByZero, Overflow]
# The thread's own context is the application's, and may differ in the process that resumes.
_EXACT = Context(prec=10_000, rounding=decimal.ROUND_HALF_EVEN, traps=[*_ERRORS, Inexact])
_ROUNDING = Context(prec=28, rounding=decimal.ROUND_HALF_EVEN, traps=_ERRORS)
_METHODS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"}


def _is_object(value: object) -> bool:
    if isinstance(value, Handle):
        return not value.is_version_1
    return isinstance(value, PythonRecord) or not (
        isinstance(value, (*_OWN, Decimal)) or callable(value)
    )


def python_arithmetic(symbol: str, left: Any, right: Any) -> Any:
    left, right = plain_scalar(left), plain_scalar(right)
    if symbol == "-" and (instants := _instants(left, right)):
        return to_number(instants[0] - instants[1])
    if _is_object(left) or _is_object(right):
        return _operate(symbol, _ARITHMETIC[symbol], left, right)
    if is_exact(left) or is_exact(right):
        return _calculate(symbol, _number(left), _number(right))
    return AS_JAVASCRIPT


def python_ordering(symbol: str, left: Any, right: Any) -> Any:
    left, right, test = plain_scalar(left), plain_scalar(right), _ORDERINGS[symbol]
    if instants := _instants(left, right):
        return test(*instants)
    if _is_object(left) or _is_object(right):
        return _operate("<", lambda one, other: bool(test(one, other)), left, right)
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        first, second = as_decimal(_number(left)), as_decimal(_number(right))
        return not (first.is_nan() or second.is_nan()) and test(first, second)
    return AS_JAVASCRIPT


def python_negation(value: Any) -> Any:
    if isinstance(value, Decimal):
        return value.copy_negate() if value else value
    return _operate("-", operator.neg, value) if _is_object(plain_scalar(value)) else AS_JAVASCRIPT


def python_equality(left: Any, right: Any) -> bool:
    """For two values that are not the same object, and not both strings or both numbers."""
    if isinstance(left, PythonRecord) or isinstance(right, PythonRecord):
        return (
            isinstance(left, PythonRecord)
            and isinstance(right, PythonRecord)
            and _same(left, right)
        )
    if isinstance(left, Handle) and isinstance(right, Handle):
        is_asked = _is_object(left) and _is_object(right)
        return is_asked and read("==", lambda one, other: bool(one == other), left, right)
    if instants := _instants(left, right):
        return instants[0] == instants[1]
    left, right = plain_scalar(left), plain_scalar(right)
    if isinstance(left, bool) or isinstance(right, bool):
        return left is right
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        are_numbers = all(isinstance(each, (int, float, Decimal)) for each in (left, right))
        return are_numbers and as_decimal(left) == as_decimal(right)
    are_values = all(
        isinstance(e, (str, int, float, Classed)) or is_scalar(e) for e in (left, right)
    )
    return are_values and _same(left, right)


_same = partial(same_data, exactly=False)


def _number(value: Any) -> Any:
    return value if isinstance(value, Decimal) else to_number(value)


def _instants(left: Any, right: Any) -> tuple[float, float] | None:
    """Those of a `Date` and a Python date or datetime, in either order."""
    if isinstance(left, Date) and isinstance(right, datetime.date):
        return left.instant, instant_of_day(right)
    if isinstance(left, datetime.date) and isinstance(right, Date):
        return instant_of_day(left), right.instant
    return None


def _operate(symbol: str, action: Callable[..., Any], *operands: Any) -> Any:
    def apply(*objects: Any) -> Any:
        try:
            return action(*objects)
        except TypeError:
            kinds = " and ".join(map(describe_kind, operands))
            verb = "compare" if symbol == "<" else f"use {symbol} on"
            raise AgencyError(f"Cannot {verb} {kinds}") from None

    for operand in operands:
        usable(operand)
    if any(isinstance(each, (PythonRecord, Handle)) or type(each) is Classed for each in operands):
        return read(symbol, apply, *operands)
    return from_python(apply(*operands))


def is_exact(value: object, /) -> bool:
    """Whether this is a `Decimal` or a large integer. Only those from outside are either."""
    return isinstance(value, Decimal) or (isinstance(value, int) and abs(value) > MAX_EXACT)


def as_decimal(number: float | Decimal, /) -> Decimal:
    """A fraction counts as it is written, so 0.1 is a tenth."""
    if isinstance(number, float) and not number.is_integer():
        return Decimal(float.__repr__(number))
    return number if isinstance(number, Decimal) else Decimal(int(number))


def _calculate(symbol: str, left: float | Decimal, right: float | Decimal) -> int | Decimal:
    """A `Decimal`'s endless quotient has 28 digits, as in Python. An integer's is an error."""
    first, second = as_decimal(left), as_decimal(right)
    is_decimal = isinstance(left, Decimal) or isinstance(right, Decimal)
    method = _METHODS.get(symbol, "power")
    # Only to find that it does not end, a root would be worked out to every digit.
    is_root = symbol == "**" and second != second.to_integral_value()
    try:
        try:
            if is_root:
                raise Inexact
            result: Decimal = getattr(_EXACT, method)(first, second)
        except Inexact:
            if not is_decimal:
                raise AgencyError(
                    f"{first} {symbol} {second} has no exact result, and would lose digits of the "
                    "large integer. Take its remainder off first, with %."
                ) from None
            result = getattr(_ROUNDING, method)(first, second)
    except ArithmeticError:
        raise AgencyError(f"{first} {symbol} {second} has no exact result") from None
    is_whole = not is_decimal and result.is_finite() and result == result.to_integral_value()
    return int(result) if is_whole else result
