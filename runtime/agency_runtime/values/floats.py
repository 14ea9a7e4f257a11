"""The form in which a loop keeps its numbers, so that Python's own operators are JavaScript's.

A number is a `float`. Anything that a float cannot hold, such as a `Decimal`, a long integer or a
null, is in a `Box`, whose operators are Agency's. Neither leaves the function but by `from_float`.
"""

from collections.abc import Callable
from typing import Any

from .numbers import MAX_EXACT, normalize
from .operators import (
    add,
    at_least,
    at_most,
    divide,
    equal,
    greater,
    less,
    multiply,
    negate,
    remainder,
    subtract,
)

_LARGEST = float(MAX_EXACT)
_Method = Callable[[Any, Any], Any]


def to_float(value: Any, /) -> float:
    """Put a value in that form."""
    if type(value) is float:
        return value
    if type(value) is int and abs(value) <= MAX_EXACT:
        return value + 0.0
    return Box(value)  # type: ignore[return-value]


def from_float(value: Any, /) -> float:
    """Take a value out of that form."""
    if type(value) is not float:
        return value.value if type(value) is Box else value  # type: ignore[no-any-return]
    if not value.is_integer():
        return value
    return value.__trunc__() if value > 0.0 and value < _LARGEST else normalize(value)


def _arithmetic(operator: _Method) -> tuple[_Method, _Method]:
    def apply(left: Any, right: Any) -> float:
        return to_float(operator(from_float(left), from_float(right)))

    return apply, lambda right, left: apply(left, right)


def _comparison(test: _Method) -> _Method:
    return lambda left, right: test(from_float(left), from_float(right))


class Box:
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __neg__(self) -> float:
        return to_float(negate(self.value))

    __add__, __radd__ = _arithmetic(add)
    __sub__, __rsub__ = _arithmetic(subtract)
    __mul__, __rmul__ = _arithmetic(multiply)
    __truediv__, __rtruediv__ = _arithmetic(divide)
    __mod__, __rmod__ = _arithmetic(remainder)
    __lt__, __le__, __eq__ = _comparison(less), _comparison(at_most), _comparison(equal)
    __gt__, __ge__ = _comparison(greater), _comparison(at_least)
    __hash__ = None  # type: ignore[assignment]


def float_divide(left: Any, right: Any, /) -> float:
    """`/` in that form. Python's throws for a zero."""
    try:
        return left / right  # type: ignore[no-any-return]
    except ZeroDivisionError:
        if type(left) is Box or type(right) is Box:
            raise
        return to_float(divide(left, right))


def float_remainder(left: Any, right: Any, /) -> float:
    """`%` in that form. Python's has the sign of the right side."""
    if type(left) is not Box and type(right) is not Box and left > 0 and right > 0:
        return left % right  # type: ignore[no-any-return]
    return to_float(remainder(from_float(left), from_float(right)))
