"""Arithmetic that must not round: on a `Decimal`, and on an integer that no float could hold."""

import decimal
from decimal import Context, Decimal, DivisionByZero, Inexact, InvalidOperation, Overflow

from .errors import AgencyError
from .numbers import MAX_EXACT

_ERRORS = [InvalidOperation, DivisionByZero, Overflow]
# The thread's own context is the application's, and may differ in the process that resumes.
_EXACT = Context(prec=10_000, rounding=decimal.ROUND_HALF_EVEN, traps=[*_ERRORS, Inexact])
_ROUNDING = Context(prec=28, rounding=decimal.ROUND_HALF_EVEN, traps=_ERRORS)
_METHODS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"}


def is_exact(value: object, /) -> bool:
    """Whether this is a `Decimal` or a large integer. Only those from outside are either."""
    return isinstance(value, Decimal) or (isinstance(value, int) and abs(value) > MAX_EXACT)


def as_decimal(number: float | Decimal, /) -> Decimal:
    """A fraction counts as it is written, so 0.1 is a tenth."""
    if isinstance(number, float) and not number.is_integer():
        return Decimal(float.__repr__(number))
    return number if isinstance(number, Decimal) else Decimal(int(number))


def calculate(symbol: str, left: float | Decimal, right: float | Decimal) -> int | Decimal:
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
