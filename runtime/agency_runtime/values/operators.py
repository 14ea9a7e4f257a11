"""The operators whose Python spelling would give another answer than JavaScript's."""

import math
import operator
from collections.abc import Callable
from typing import Any, overload

from .conversions import describe_kind, to_number, to_text, type_of
from .dates import Date
from .errors import AgencyError
from .instances import Error, Instance
from .numbers import MAX_EXACT, normalize
from .regexes import Regex
from .results import usable

_NUMBERS = frozenset({int, float})


def equal(left: object, right: object, /) -> bool:
    """`==`, which never converts. Arrays, objects and Results equal only themselves."""
    if isinstance(left, str):
        return isinstance(right, str) and left == right
    if isinstance(left, (int, float)) and isinstance(right, (int, float)):
        return left == right and (type(left) is bool) is (type(right) is bool)
    return left is right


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
    if type(left) is str:
        return left + (right if type(right) is str else to_text(right))
    try:  # trying costs less than testing both types
        total = left + right
        if abs(total) <= MAX_EXACT:
            return total
    except TypeError:
        pass
    if _is_numeric(left) and _is_numeric(right):
        return normalize(to_number(left) + to_number(right))
    return to_text(left) + to_text(right)


def _is_numeric(value: object) -> bool:
    return value is None or isinstance(value, (int, float))


def subtract(left: Any, right: Any, /) -> float:
    """`-`."""
    try:
        difference: float = left - right
    except TypeError:
        difference = to_number(left) - to_number(right)
    return difference if abs(difference) <= MAX_EXACT else normalize(difference)


def multiply(left: Any, right: Any, /) -> float:
    """`*`."""
    if type(left) not in _NUMBERS or type(right) not in _NUMBERS:
        left, right = to_number(left), to_number(right)
    product: float = left * right
    if product and abs(product) <= MAX_EXACT:
        return product
    # Only floats keep the sign of a zero.
    return normalize(product or float(left) * right)


def divide(left: Any, right: Any, /) -> float:
    """`/`. Dividing by zero gives an infinity or NaN."""
    if type(left) not in _NUMBERS or type(right) not in _NUMBERS:
        left, right = to_number(left), to_number(right)
    if right:
        return normalize(left / right)
    return float(left) * math.copysign(math.inf, right)


def remainder(left: Any, right: Any, /) -> float:
    """`%`, whose result has the sign of the left side."""
    if type(left) is int and type(right) is int and left >= 0 and right > 0:
        return left % right
    try:
        return normalize(math.fmod(to_number(left), to_number(right)))
    except ValueError:
        return math.nan


def power(left: object, right: object, /) -> float:
    """`**`, which gives NaN or an infinity where Python would raise or turn complex."""
    base, exponent = to_number(left), to_number(right)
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
    number = to_number(value)
    return -number if number else normalize(-float(number))


def less(left: Any, right: Any, /) -> bool:
    """`<`. Two strings compare as text, and anything else as numbers."""
    if type(left) in _NUMBERS and type(right) in _NUMBERS:
        return left < right  # type: ignore[no-any-return]
    return _compare(operator.lt, left, right)


def at_most(left: Any, right: Any, /) -> bool:
    """`<=`."""
    if type(left) in _NUMBERS and type(right) in _NUMBERS:
        return left <= right  # type: ignore[no-any-return]
    return _compare(operator.le, left, right)


def greater(left: object, right: object, /) -> bool:
    """`>`."""
    return less(right, left)


def at_least(left: object, right: object, /) -> bool:
    """`>=`."""
    return at_most(right, left)


def _compare(test: Callable[[Any, Any], bool], left: object, right: object) -> bool:
    if any(_is_numeric(side) or isinstance(side, Date) for side in (left, right)):
        return test(to_number(left), to_number(right))
    return test(to_text(usable(left)), to_text(usable(right)))


def instance_of(value: object, kind: object, /) -> bool:
    """`instanceof`, given a Python class or the name of a built-in one, such as `"Date"`."""
    if isinstance(kind, type):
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


def matches(text: object, pattern: object, /) -> bool:
    """`=~`: whether the regex matches anywhere in the text. It ignores `lastIndex`."""
    if not isinstance(pattern, Regex):
        raise AgencyError(f"The right side of =~ is {describe_kind(pattern)}, not a regex")
    return pattern.occurs_in(to_text(usable(text)))
