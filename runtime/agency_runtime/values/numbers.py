"""Numbers: 64-bit floats, held as `int` where that is exact.

A larger `int`, or a `Decimal`, has come from outside, and keeps every digit.
"""

import math
import re
from decimal import Decimal
from typing import TypeGuard

from .errors import Replay

MAX_EXACT = 2**53
"""Every whole number up to this size is exact as a float."""

_MOST_DIGITS = 4000
"""Python reads and writes no integer that is much longer."""

WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
"""What JavaScript trims from a string, which is not quite what Python does."""

DECIMAL = re.compile(r"[+-]?(?:Infinity|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)")
_PREFIXED = re.compile(r"0(?:[xX][0-9a-fA-F]+|[oO][0-7]+|[bB][01]+)")


def is_number(value: object, /) -> TypeGuard[float]:
    """Say whether a value is a number. Unlike in Python, a boolean is not."""
    return isinstance(value, (int, float, Decimal)) and value is not True and value is not False


def normalize(number: float, /) -> float:
    """Give an `int` for an exact whole number, and a `float` for any other, -0 included."""
    if isinstance(number, float):
        if number.is_integer() and -MAX_EXACT <= number <= MAX_EXACT:
            return int(number) if number or math.copysign(1, number) > 0 else number
        return number
    if -MAX_EXACT <= number <= MAX_EXACT:
        return number
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def parse_integer(digits: str, /) -> float:
    """Read decimal digits, perhaps signed, without losing any."""
    if len(digits) > _MOST_DIGITS or Replay.is_version_1():
        return normalize(float(digits))
    return int(digits) or normalize(float(digits))


def parse_number(text: str, /) -> float:
    """Read a whole string as a number: blank text is 0, and anything malformed is NaN."""
    text = text.strip(WHITESPACE)
    if not text:
        return 0
    if DECIMAL.fullmatch(text):
        return normalize(float(text))
    return normalize(int(text, 0)) if _PREFIXED.fullmatch(text) else math.nan


def format_number(number: float, /) -> str:
    """Write a number as JavaScript does: `2`, `0.1`, `1e+21`, `1e-7`, `NaN`."""
    if type(number) is int and -MAX_EXACT <= number <= MAX_EXACT:
        return str(number)
    if isinstance(number, Decimal) or (isinstance(number, int) and not Replay.is_version_1()):
        return format_decimal(Decimal(number))
    number = float(normalize(number))
    size = abs(number)
    if 1e-4 <= size < 1e16:
        return repr(number).removesuffix(".0")
    if size == 0:
        return "0"
    if math.isnan(size):
        return "NaN"
    return ("-" if number < 0 else "") + ("Infinity" if size == math.inf else _extreme(size))


def format_decimal(number: Decimal, /) -> str:
    """Write every digit, and an exponent only in place of a great many zeros."""
    exponent = number.as_tuple().exponent
    return format(number, "f" if isinstance(exponent, int) and abs(exponent) < 100 else "")


def _extreme(size: float) -> str:
    """Python turns to an exponent sooner than JavaScript, and pads it."""
    mantissa, _, exponent_text = repr(size).partition("e")
    exponent = int(exponent_text)
    digits = mantissa.replace(".", "")
    if 0 < exponent < 21:
        return digits.ljust(exponent + 1, "0")
    if -7 < exponent < 0:
        return "0." + "0" * (-exponent - 1) + digits
    return f"{mantissa}e{exponent:+d}"
