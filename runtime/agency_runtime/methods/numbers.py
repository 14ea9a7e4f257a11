"""Reading and writing numbers."""

import math
import re
import sys
from collections.abc import Collection
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from agency_runtime.values import (
    AgencyError,
    format_number,
    is_number,
    negate,
    normalize,
    remainder,
    to_integer,
    to_number,
    to_text,
)
from agency_runtime.values.iteration import spread_fields
from agency_runtime.values.numbers import DECIMAL, WHITESPACE, parse_integer
from agency_runtime.values.python_operators import is_exact

from .table import GLOBAL, NUMBER

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_MAX_DIGITS = 100
_WHOLE = re.compile("[+-]?[0-9]{1,300}")
_EXACT = Context(prec=1200, rounding=ROUND_HALF_UP)
"""Enough digits for any float, so that only the final rounding loses any."""


def _constant(name: str, helper: str, value: float) -> float:
    return GLOBAL.number(name, value, __name__, helper)


INFINITY = _constant("Infinity", "INFINITY", math.inf)
NAN = _constant("NaN", "NAN", math.nan)
_constant("Number.POSITIVE_INFINITY", "INFINITY", INFINITY)
_constant("Number.NaN", "NAN", NAN)
NEGATIVE_INFINITY = _constant("Number.NEGATIVE_INFINITY", "NEGATIVE_INFINITY", -math.inf)
MAX_SAFE_INTEGER = _constant("Number.MAX_SAFE_INTEGER", "MAX_SAFE_INTEGER", 2**53 - 1)
MIN_SAFE_INTEGER = _constant("Number.MIN_SAFE_INTEGER", "MIN_SAFE_INTEGER", 1 - 2**53)
MAX_VALUE = _constant("Number.MAX_VALUE", "MAX_VALUE", sys.float_info.max)
MIN_VALUE = _constant("Number.MIN_VALUE", "MIN_VALUE", math.ulp(0))
EPSILON = _constant("Number.EPSILON", "EPSILON", sys.float_info.epsilon)


@GLOBAL.row("Number", "(value?: any): number")
def number(value: object = 0) -> float:
    if isinstance(value, str) and _WHOLE.fullmatch(digits := value.strip(WHITESPACE)):
        return parse_integer(digits)
    return to_number(value)


@GLOBAL.row("parseFloat Number.parseFloat", "(text: any): number")
def parse_float(text: object) -> float:
    found = DECIMAL.match(to_text(text).lstrip(WHITESPACE))
    return normalize(float(found[0])) if found else math.nan


@GLOBAL.row("parseInt Number.parseInt", "(text: any, radix?: number): number")
def parse_int(text: object, radix: float | None = None) -> float:
    signed = to_text(text).lstrip(WHITESPACE).lower()
    digits = signed[1:] if signed.startswith(("+", "-")) else signed
    base = to_integer(radix) % 2**32 or (16 if digits.startswith("0x") else 10)
    if not 2 <= base <= len(_DIGITS):
        return math.nan
    found = re.match(f"[{_DIGITS[:base]}]+", digits.removeprefix("0x") if base == 16 else digits)
    if found is None:
        return math.nan
    # Any more digits than these overflow in every base.
    size = to_number(int(found[0].lstrip("0")[:1100] or "0", base))
    return negate(size) if signed.startswith("-") else size


@GLOBAL.row("isNaN", "(value: any): boolean")
def is_nan(value: object) -> bool:
    return math.isnan(to_number(value))


@GLOBAL.row("isFinite", "(value: any): boolean")
def is_finite(value: object) -> bool:
    return math.isfinite(to_number(value))


@GLOBAL.row("Number.isNaN", "(value: any): boolean")
def is_nan_number(value: object) -> bool:
    return is_number(value) and is_nan(value)


@GLOBAL.row("Number.isFinite", "(value: any): boolean")
def is_finite_number(value: object) -> bool:
    return is_number(value) and is_finite(value)


@GLOBAL.row("Number.isInteger", "(value: any): boolean")
def is_integer(value: object) -> bool:
    return is_finite_number(value) and remainder(value, 1) == 0


@GLOBAL.row("Number.isSafeInteger", "(value: any): boolean")
def is_safe_integer(value: object) -> bool:
    return is_integer(value) and abs(to_number(value)) <= MAX_SAFE_INTEGER


def _digit_count(digits: object, least: int, method: str) -> int:
    count = to_integer(digits)
    if not least <= count <= _MAX_DIGITS:
        raise AgencyError(f"{method} takes from {least} to {_MAX_DIGITS} digits, not {count}")
    return count


def _rounded(exact: Decimal, places: int) -> Decimal:
    return exact.quantize(Decimal(1).scaleb(-places), context=_EXACT)


def _significant(value: float, digits: int) -> Decimal:
    return Context(prec=digits, rounding=ROUND_HALF_UP).create_decimal(Decimal(value or 0))


@NUMBER.row("toFixed", "(digits?: number): string")
def to_fixed(value: float, digits: float | None = None) -> str:
    places = _digit_count(digits, 0, "toFixed")
    if not math.isfinite(value) or (abs(value) >= 1e21 and not is_exact(value)):
        return format_number(value)
    return f"{_rounded(Decimal(value or 0), places):f}"


@NUMBER.row("toExponential", "(digits?: number): string")
def to_exponential(value: float, digits: float | None = None) -> str:
    if not math.isfinite(value):
        return format_number(value)
    if digits is None:
        return f"{Decimal(format_number(value)).normalize(_EXACT):e}"
    places = _digit_count(digits, 0, "toExponential")
    if value == 0:
        return f"{0:.{places}f}e+0"
    return f"{_significant(value, places + 1):.{places}e}"


@NUMBER.row("toPrecision", "(digits?: number): string")
def to_precision(value: float, digits: float | None = None) -> str:
    if digits is None or not math.isfinite(value):
        return format_number(value)
    count = _digit_count(digits, 1, "toPrecision")
    rounded = _significant(value, count)
    if not -7 < rounded.adjusted() < count:
        return to_exponential(value, count - 1)
    return f"{rounded:.{count - 1 - rounded.adjusted()}f}"


@NUMBER.row("toString", "(radix?: number): string")
def number_to_string(value: float, radix: float | None = None) -> str:
    base = 10 if radix is None else to_integer(radix)
    if not 2 <= base <= len(_DIGITS):
        raise AgencyError(f"The radix must be from 2 to {len(_DIGITS)}, not {base}")
    if base == 10 or not math.isfinite(value):
        return format_number(value)
    if isinstance(value, Decimal):
        value = to_number(value)
    # Take the fewest fractional digits that still read back as the same number.
    numerator, denominator = abs(value).as_integer_ratio()
    places = 0
    while True:
        scaled = (2 * numerator * base**places + denominator) // (2 * denominator)
        if denominator == 1 or scaled / base**places == abs(value):
            break
        places += 1
    digits = _in_base(scaled, base).rjust(places + 1, "0")
    text = f"{digits[:-places]}.{digits[-places:]}" if places else digits
    return f"-{text}" if value < 0 else text


def _in_base(whole: int, base: int) -> str:
    digits = []
    while whole:
        whole, digit = divmod(whole, base)
        digits.append(_DIGITS[digit])
    return "".join(reversed(digits))


@NUMBER.row("toLocaleString", "(locale?: string, options?: Record<string, any>): string")
def number_to_locale_string(
    value: float, locale: str | None = None, options: dict[str, Any] | None = None
) -> str:
    given = check_locale(locale, options, ("minimumFractionDigits", "maximumFractionDigits"))
    if not math.isfinite(value):
        return format_number(value).replace("Infinity", "∞")
    fewest = _digit_count(given.get("minimumFractionDigits"), 0, "toLocaleString")
    most = _digit_count(
        given.get("maximumFractionDigits", max(fewest, 3)), fewest, "toLocaleString"
    )
    whole, _, fraction = f"{_rounded(Decimal(str(value)), most):,f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(fewest, '0')}".removesuffix(".")


def check_locale(locale: object, options: object, known: Collection[str] = ()) -> dict[str, Any]:
    """Give the options, or throw if they or the locale ask for what is not available."""
    if locale not in (None, "en", "en-US"):
        raise AgencyError(f"The only locale is en-US. For {to_text(locale)}, call Python.")
    given: dict[str, Any] = spread_fields(options)
    for name in given:
        if name not in known:
            raise AgencyError(f"The formatting option '{name}' is not available. Call Python.")
    return given
