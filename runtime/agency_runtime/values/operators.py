"""The operators whose Python spelling would give another answer than JavaScript's."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any, overload

from .conversions import describe_kind, to_number, to_text, type_of
from .crossing import plain_scalar
from .dates import Date
from .errors import AgencyError
from .instances import Error, Instance
from .numbers import MAX_EXACT, normalize
from .python_operators import (
    AS_JAVASCRIPT,
    python_arithmetic,
    python_equality,
    python_negation,
    python_ordering,
)
from .readings import read
from .records import Classed, Handle, PythonRecord
from .regexes import Regex
from .results import Failure, usable

_NUMBERS = frozenset({int, float})
_BY_IDENTITY = frozenset({type(None), list, dict})
_PRIMITIVES = frozenset({str, int, float, bool})
# Two floats compare faster than a float and an int.
_LOW, _HIGH = -float(MAX_EXACT), float(MAX_EXACT)
_SMALL, _MINUS_SMALL = 2**30 - 1, 1 - 2**30
"""Python compares integers up to this size fastest."""


def equal(left: object, right: object, /) -> bool:
    """`==`, which never converts. Arrays, objects and Results equal only themselves."""
    if (type(left) is int and type(right) is int) or (type(left) is str and type(right) is str):
        return left == right
    if right is None:
        return left is None
    if isinstance(left, str):
        if isinstance(right, str):
            return left == right
    elif isinstance(left, (int, float)) and isinstance(right, (int, float)):
        return left == right and (type(left) is bool) is (type(right) is bool)
    if type(left) in _BY_IDENTITY or type(right) in _BY_IDENTITY:
        return left is right
    if type(left) in _PRIMITIVES and type(right) in _PRIMITIVES:
        return False
    return (left is right and not isinstance(left, Decimal)) or python_equality(left, right)


@overload
def add(left: float, right: float, /) -> float: ...
@overload
def add(left: str, right: object, /) -> str: ...
@overload
def add(left: object, right: str, /) -> str: ...
@overload
def add(left: object, right: object, /) -> Any: ...
def add(left: Any, right: Any, /) -> Any:
    """`+`: a sum if both sides are numbers, booleans or null, and otherwise joined text."""
    if type(left) is int and type(right) is int:
        total = left + right
        if total < _SMALL and total > _MINUS_SMALL:
            return total
    elif type(left) is float and type(right) is float:
        return left + right
    elif type(left) is str:
        return left + (right if type(right) is str else to_text(right))
    try:  # trying costs less than testing both types
        total = left + right
        if type(total) is int:
            if abs(total) <= MAX_EXACT:
                return total
        # A small sum of large numbers may have lost an integer's digits.
        elif type(total) is float and _LOW <= total <= _HIGH and abs(left) <= MAX_EXACT:
            return total
    except (TypeError, ArithmeticError):
        pass
    if isinstance(left, str) or isinstance(right, str):
        return to_text(left) + to_text(right)
    if (total := python_arithmetic("+", usable(left), usable(right))) is not AS_JAVASCRIPT:
        return total
    if _is_numeric(left) and _is_numeric(right):
        return normalize(to_number(left) + to_number(right))
    return to_text(left) + to_text(right)


def _is_numeric(value: object) -> bool:
    return value is None or isinstance(plain_scalar(value), (int, float))


def subtract(left: Any, right: Any, /) -> float:
    """`-`."""
    try:  # trying costs less than testing both types
        difference = left - right
        if type(difference) is int:
            if (difference < _SMALL and difference > _MINUS_SMALL) or abs(difference) <= MAX_EXACT:
                return difference
        elif type(difference) is float and (
            type(left) is type(right) is float
            or (_LOW <= difference <= _HIGH and abs(left) <= MAX_EXACT)
        ):
            return difference
    except (TypeError, ArithmeticError):
        pass
    return _calculate("-", left, right, lambda a, b: normalize(a - b))


def multiply(left: Any, right: Any, /) -> float:
    """`*`."""
    product: float
    if type(left) is int and type(right) is int:
        product = left * right
        if (product > 0 and product < _SMALL) or (product and abs(product) <= MAX_EXACT):
            return product
    elif type(left) is float and type(right) is float:
        product = left * right
        return product or normalize(product)
    elif _are_plain(left, right):
        product = left * right
        return product if product and abs(product) <= MAX_EXACT else normalize(product)
    # Only floats keep the sign of a zero.
    return _calculate("*", left, right, lambda a, b: normalize(float(a) * b))


def _calculate(symbol: str, left: Any, right: Any, plain: Callable[[float, float], float]) -> float:
    """`plain` does it as JavaScript would, for operands that have been made numbers."""
    if not _are_plain(left, right):
        result: float = python_arithmetic(symbol, left, right)
        if result is not AS_JAVASCRIPT:
            return result
        left, right = to_number(left), to_number(right)
    return plain(left, right)


def _are_plain(left: Any, right: Any) -> bool:
    """Whether both are numbers that a float holds."""
    return (type(left) is float or (type(left) is int and abs(left) <= MAX_EXACT)) and (
        type(right) is float or (type(right) is int and abs(right) <= MAX_EXACT)
    )


def divide(left: Any, right: Any, /) -> float:
    """`/`. Dividing by zero gives an infinity or NaN."""
    if type(left) is int and type(right) is int and 0 < left < _SMALL and 0 < right < _SMALL:
        return left / right if left % right else left // right
    are_numbers = type(left) in _NUMBERS and type(right) in _NUMBERS
    if are_numbers and abs(left) <= MAX_EXACT and 0 < abs(right) <= MAX_EXACT:
        return normalize(left / right)
    return _calculate("/", left, right, _divide)


def _divide(left: float, right: float) -> float:
    return normalize(left / right) if right else float(left) * math.copysign(math.inf, right)


def remainder(left: Any, right: Any, /) -> float:
    """`%`, whose result has the sign of the left side."""
    if type(left) is int and type(right) is int and left >= 0 and right > 0:
        return left % right
    return _calculate("%", left, right, _remainder)


def _remainder(left: float, right: float) -> float:
    try:
        return normalize(math.fmod(left, right))
    except ValueError:
        return math.nan


def power(left: object, right: object, /) -> float:
    """`**`, which gives NaN or an infinity where Python would raise or turn complex."""
    return _calculate("**", left, right, _power)


def _power(base: float, exponent: float) -> float:
    if abs(base) == 1 and not math.isfinite(exponent):
        return math.nan
    try:
        return normalize(math.pow(base, exponent))
    except (OverflowError, ValueError):
        if base < 0 and exponent % 1:
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def negate(value: object, /) -> float:
    """Unary `-`."""
    if type(value) not in _NUMBERS:
        negated: float = python_negation(value)
        if negated is not AS_JAVASCRIPT:
            return negated
    number = to_number(value)
    return -number if number else normalize(-float(number))


def less(left: Any, right: Any, /) -> bool:
    """`<`. Two strings compare as text, and anything else as numbers."""
    if (type(left) is int or type(left) is float) and (type(right) is int or type(right) is float):
        return left < right
    return _compare("<", operator.lt, left, right)


def at_most(left: Any, right: Any, /) -> bool:
    """`<=`."""
    if (type(left) is int or type(left) is float) and (type(right) is int or type(right) is float):
        return left <= right
    return _compare("<=", operator.le, left, right)


def greater(left: Any, right: Any, /) -> bool:
    """`>`."""
    if (type(left) is int or type(left) is float) and (type(right) is int or type(right) is float):
        return left > right
    return less(right, left)


def at_least(left: Any, right: Any, /) -> bool:
    """`>=`."""
    if (type(left) is int or type(left) is float) and (type(right) is int or type(right) is float):
        return left >= right
    return at_most(right, left)


_COMPARISONS = {"__lt__": less, "__le__": at_most, "__gt__": greater, "__ge__": at_least}
for _name, _comparison in _COMPARISONS.items():
    setattr(Failure, _name, _comparison)


def _compare(symbol: str, test: Callable[[Any, Any], bool], left: object, right: object) -> bool:
    if type(left) is str and type(right) is str:
        return test(left, right)
    if (answer := python_ordering(symbol, left, right)) is not AS_JAVASCRIPT:
        return bool(answer)
    if any(_is_numeric(side) or isinstance(side, Date) for side in (left, right)):
        return test(to_number(left), to_number(right))
    return test(to_text(usable(left)), to_text(usable(right)))


def instance_of(value: object, kind: object, /) -> bool:
    """`instanceof`, given a Python class or the name of a built-in one, such as `"Date"`."""
    if isinstance(kind, type):
        if isinstance(value, (PythonRecord, Classed)) and not isinstance(value, kind):
            return issubclass(value.kind.find() or object, kind)
        if isinstance(value, Handle) and not value.is_version_1:
            return bool(read("instanceof", lambda target: isinstance(target, kind), value))
        return isinstance(value, kind)
    if not isinstance(kind, str):
        raise AgencyError(f"The right side of instanceof is {describe_kind(kind)}, not a class")
    if kind == "Object":
        return value is not None and type_of(value) in ("object", "function")
    if isinstance(value, Error):
        return kind in ("Error", value.read("name"))
    if isinstance(value, Instance):
        return kind == ("RegExp" if isinstance(value, Regex) else type(value).__name__)
    return isinstance(value, list) if kind == "Array" else kind == "Function" and callable(value)
