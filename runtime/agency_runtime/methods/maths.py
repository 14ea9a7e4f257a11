"""`Math`. Outside its domain a function gives NaN or an infinity, and never throws."""

import math
from collections.abc import Callable

from agency_runtime.values import negate, normalize, power, to_number
from agency_runtime.values.python_operators import as_decimal, is_exact

from .table import GLOBAL

_UNARY = "(x: number): number"

_PLAIN = (int, float)


def _constant(name: str, value: float) -> float:
    return GLOBAL.number(f"Math.{name}", value, __name__, name)


PI = _constant("PI", math.pi)
E = _constant("E", math.e)
LN2 = _constant("LN2", math.log(2))
LN10 = _constant("LN10", math.log(10))
LOG2E = _constant("LOG2E", math.log2(math.e))
LOG10E = _constant("LOG10E", math.log10(math.e))
SQRT2 = _constant("SQRT2", math.sqrt(2))
SQRT1_2 = _constant("SQRT1_2", math.sqrt(0.5))


def _rounding(name: str, to_whole: Callable[[float], int]) -> Callable[[float], float]:
    def rounded(x: float) -> float:
        if type(x) is float and x >= 1.0 and x < 1e15:
            return to_whole(x)
        if type(x) is int or (is_exact(x) and as_decimal(x).is_finite()):
            return to_whole(x)
        x = to_number(x)
        if not math.isfinite(x):
            return x
        return normalize(to_whole(x) or math.copysign(0, x))

    return GLOBAL.row(f"Math.{name}", _UNARY, f"math_{name}")(rounded)


def _half_up(x: float) -> int:
    """Adding 0.5 first would round 0.49999999999999994 up."""
    below = math.floor(x)
    return below + (x - below >= 0.5)


math_floor = _rounding("floor", math.floor)
math_ceil = _rounding("ceil", math.ceil)
math_trunc = _rounding("trunc", math.trunc)
math_round = _rounding("round", _half_up)


def _total(
    name: str, function: Callable[[float], float], pole: float = math.nan
) -> Callable[[float], float]:
    """Extend a function of Python's to every number. At its pole, it is minus infinity."""

    def total(x: float) -> float:
        x = to_number(x)
        try:
            return normalize(function(x))
        except ValueError:
            return -math.inf if x == pole else math.nan
        except OverflowError:
            return math.copysign(math.inf, function(math.copysign(1, x)))

    return GLOBAL.row(f"Math.{name}", _UNARY, f"math_{name}")(total)


math_sign = _total("sign", lambda x: math.copysign(1, x) if abs(x) > 0 else x)
math_sqrt = _total("sqrt", math.sqrt)
math_cbrt = _total("cbrt", math.cbrt)
math_exp = _total("exp", math.exp)
math_expm1 = _total("expm1", math.expm1)
math_log = _total("log", math.log, pole=0)
math_log2 = _total("log2", math.log2, pole=0)
math_log10 = _total("log10", math.log10, pole=0)
math_log1p = _total("log1p", math.log1p, pole=-1)
math_sin = _total("sin", math.sin)
math_cos = _total("cos", math.cos)
math_tan = _total("tan", math.tan)
math_asin = _total("asin", math.asin)
math_acos = _total("acos", math.acos)
math_atan = _total("atan", math.atan)
math_sinh = _total("sinh", math.sinh)
math_cosh = _total("cosh", math.cosh)
math_tanh = _total("tanh", math.tanh)


@GLOBAL.row("Math.abs", _UNARY)
def math_abs(x: float) -> float:
    if type(x) is int:
        return abs(x)
    if is_exact(x):
        return negate(x) if as_decimal(x).is_signed() else x
    return normalize(math.fabs(to_number(x)))


@GLOBAL.row("Math.pow", "(base: number, exponent: number): number")
def math_pow(base: float, exponent: float) -> float:
    return power(base, exponent)


@GLOBAL.row("Math.atan2", "(y: number, x: number): number")
def math_atan2(y: float, x: float) -> float:
    return normalize(math.atan2(to_number(y), to_number(x)))


@GLOBAL.row("Math.hypot", "(...sides: number): number")
def math_hypot(*sides: float) -> float:
    return normalize(math.hypot(*map(to_number, sides)))


@GLOBAL.row("Math.max", "(...values: number): number")
def math_max(*values: float) -> float:
    if len(values) == 2 and _differ(*values):
        return values[0] if values[0] > values[1] else values[1]
    return max(map(_kept, values), key=lambda x: _rank(x, math.inf), default=-math.inf)


@GLOBAL.row("Math.min", "(...values: number): number")
def math_min(*values: float) -> float:
    if len(values) == 2 and _differ(*values):
        return values[0] if values[0] < values[1] else values[1]
    return min(map(_kept, values), key=lambda x: _rank(x, -math.inf), default=math.inf)


def _differ(first: float, second: float) -> bool:
    """Whether these are plain numbers, one less than the other."""
    are_plain = type(first) in _PLAIN and type(second) in _PLAIN
    return are_plain and (first < second or first > second)


def _kept(x: float) -> float:
    return x if is_exact(x) else to_number(x)


def _rank(x: float, winning: float) -> tuple[float, float]:
    """NaN beats everything, and -0 is below 0."""
    return (winning, winning) if math.isnan(x) else (x, math.copysign(1, x))
