"""The keywords of `@jsonSchema` that limit a value. The others, such as `format`, describe it."""

import json
import operator
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from agency_runtime.calls.matching import matches
from agency_runtime.values import Failure, Regex, is_number, to_json, to_plain, type_of

_MAX_QUOTED = 200


def _is_multiple(value: float, step: float) -> bool:
    # As decimals, since no float is exactly 0.01.
    quotient = Decimal(str(value)) / Decimal(str(step or 1))
    return quotient == quotient.to_integral_value()


def _at_least(value: Any, size: float) -> bool:
    return len(value) >= size


def _at_most(value: Any, size: float) -> bool:
    return len(value) <= size


_NUMERIC: dict[str, tuple[str, Callable[[Any, Any], bool], str]] = {
    "minimum": ("number", operator.ge, "be >= {}"),
    "maximum": ("number", operator.le, "be <= {}"),
    "exclusiveMinimum": ("number", operator.gt, "be > {}"),
    "exclusiveMaximum": ("number", operator.lt, "be < {}"),
    "multipleOf": ("number", _is_multiple, "be a multiple of {}"),
    "minLength": ("string", _at_least, "have a length >= {}"),
    "maxLength": ("string", _at_most, "have a length <= {}"),
    "minItems": ("array", _at_least, "have at least {} items"),
    "maxItems": ("array", _at_most, "have at most {} items"),
    "minProperties": ("object", _at_least, "have at least {} fields"),
    "maxProperties": ("object", _at_most, "have at most {} fields"),
}
"""Each keyword's kind of value, its test, and what it asks for."""

BOUNDS = frozenset({*_NUMERIC, "pattern", "uniqueItems", "enum", "const"})


async def check_bounds(bounds: Mapping[str, Any], value: object) -> Failure | None:
    """Give a failure that names the first keyword which the value breaks."""
    for keyword, bound in bounds.items():
        if wanted := await _unmet(keyword, bound, value):
            text = to_json(value)
            shown = text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "..."
            return Failure(f"expected {shown} to {wanted} ({keyword})")
    return None


async def _unmet(keyword: str, bound: Any, value: Any) -> str | None:
    kind = "array" if isinstance(value, list) else None if value is None else type_of(value)
    if keyword in _NUMERIC:
        applies_to, holds, wanted = _NUMERIC[keyword]
        if kind == applies_to and is_number(bound) and not holds(value, bound):
            return wanted.format(to_json(bound))
    elif keyword == "pattern":
        if kind == "string" and isinstance(bound, str):
            # Property classes need the flag, which refuses escapes that are common elsewhere.
            regex = Regex(bound, "u" if "\\p{" in bound.lower() else "")
            return None if await matches(value, regex) else f"match {regex}"
    elif keyword == "uniqueItems":
        if kind == "array" and bound and len(set(map(_identity, value))) < len(value):
            return "have no item twice"
    else:
        allowed = bound if keyword == "enum" else [bound]
        if isinstance(allowed, list) and _identity(value) not in map(_identity, allowed):
            return f"be {' or '.join(map(to_json, allowed))}"
    return None


def _identity(value: object) -> str:
    return json.dumps(to_plain(value), sort_keys=True)
