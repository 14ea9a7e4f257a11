"""Validators for `@validate`, formats for `@jsonSchema`, and types that are made from them.

Bind a validator's first parameter with `.partial`, as in `@validate(min.partial(n: 0))`.
"""

import math
import re
from typing import Annotated, Any, TypeAlias, TypeVar

from typing_extensions import TypeAliasType

from agency_runtime.calls import first_match, partial
from agency_runtime.core import failure, library
from agency_runtime.schemas import JsonSchema, Parameters, Validate
from agency_runtime.values import (
    URL,
    AgencyError,
    Regex,
    Result,
    Success,
    at_least,
    at_most,
    describe_kind,
    field,
    freeze,
    greater,
    is_number,
    less,
    to_json,
    to_text,
)

__all__ = [
    "BoundedArray",
    "Email",
    "Json",
    "JsonObject",
    "MatchesPattern",
    "NumberInRange",
    "StringWithLength",
    "URLString",
    "UUIDString",
    "is_email",
    "is_int",
    "is_json_object",
    "is_json_value",
    "is_negative",
    "is_positive",
    "is_url",
    "is_uuid",
    "matches",
    "max_",
    "max_length",
    "min_",
    "min_length",
]

EMAIL_FORMAT = freeze({"format": "email"})
URL_FORMAT = freeze({"format": "uri"})
UUID_FORMAT = freeze({"format": "uuid"})
DATE_TIME_FORMAT = freeze({"format": "date-time"})
DATE_FORMAT = freeze({"format": "date"})
IPV4_FORMAT = freeze({"format": "ipv4"})
IPV6_FORMAT = freeze({"format": "ipv6"})

CONSTANTS = {
    "emailFormat": "EMAIL_FORMAT",
    "urlFormat": "URL_FORMAT",
    "uuidFormat": "UUID_FORMAT",
    "dateTimeFormat": "DATE_TIME_FORMAT",
    "dateFormat": "DATE_FORMAT",
    "ipv4Format": "IPV4_FORMAT",
    "ipv6Format": "IPV6_FORMAT",
}

_EMAIL = r"[^\s@]+@[^\s@.]+(\.[^\s@.]+)+"
_UUID = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


@library
async def is_email(value: str) -> Result[Any]:
    """Accept text that has the form of an email address."""
    return _verdict(value, _is_spelled(_EMAIL, value), "be an email address")


@library
async def is_url(value: str) -> Result[Any]:
    """Accept an http or https URL."""
    try:
        protocol = field(URL(to_text(value)), "protocol")
    except AgencyError:
        protocol = None
    return _verdict(value, protocol in ("http:", "https:"), "be an http or https URL")


@library
async def is_uuid(value: str) -> Result[Any]:
    """Accept a UUID in its usual form, five groups of hexadecimal digits."""
    return _verdict(value, _is_spelled(_UUID, value), "be a UUID")


@library
async def is_int(value: float) -> Result[Any]:
    """Accept a whole number."""
    return _verdict(value, is_number(value) and float(value).is_integer(), "be an integer")


@library
async def is_positive(value: float) -> Result[Any]:
    """Accept a number above zero."""
    return _verdict(value, greater(value, 0), "be > 0")


@library
async def is_negative(value: float) -> Result[Any]:
    """Accept a number below zero."""
    return _verdict(value, less(value, 0), "be < 0")


@library
async def min_(n: float, value: float) -> Result[Any]:
    """Accept a number that is at least n."""
    return _verdict(value, at_least(value, n), f"be >= {to_text(n)}")


@library
async def max_(n: float, value: float) -> Result[Any]:
    """Accept a number that is at most n."""
    return _verdict(value, at_most(value, n), f"be <= {to_text(n)}")


@library
async def min_length(n: float, value: str) -> Result[Any]:
    """Accept text whose length is at least n."""
    return _verdict(value, len(value) >= n, f"have a length >= {to_text(n)}")


@library
async def max_length(n: float, value: str) -> Result[Any]:
    """Accept text whose length is at most n."""
    return _verdict(value, len(value) <= n, f"have a length <= {to_text(n)}")


@library
async def matches(pattern: str, value: str) -> Result[Any]:
    """Accept text in which a regular expression finds a match."""
    given: object = pattern
    regex = given if isinstance(given, Regex) else Regex(pattern)
    return _verdict(value, await first_match(regex, value) is not None, f"match {regex}")


@library
async def is_json_value(value: Any) -> Result[Any]:
    """Accept a value that JSON holds without loss. A failure names the part that it cannot."""
    try:
        problem = _not_json(value, "value")
    except RecursionError:
        problem = "value contains itself or is nested too deeply"
    return failure(f"expected JSON, but {problem}") if problem else Success(value)


@library
async def is_json_object(value: Any) -> Result[Any]:
    """Accept an object that JSON holds without loss."""
    if not isinstance(value, dict):
        return failure(f"expected a JSON object, got {describe_kind(value)}")
    return await is_json_value(value)


def _verdict(value: object, passed: bool, wanted: str) -> Result[Any]:
    return Success(value) if passed else failure(f"expected {to_json(value)} to {wanted}")


def _is_spelled(pattern: str, value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value) is not None


def _not_json(value: Any, place: str) -> str | None:
    if isinstance(value, (list, dict)):
        for key, item in enumerate(value) if isinstance(value, list) else value.items():
            inner = f"{place}[{key}]" if isinstance(value, list) else f"{place}.{key}"
            if problem := _not_json(item, inner):
                return problem
        return None
    if is_number(value):
        return None if math.isfinite(value) else f"{place} is {to_text(value)}"
    if value is None or isinstance(value, (str, bool)):
        return None
    return f"{place} is {describe_kind(value)}"


T = TypeVar("T")

Email: TypeAlias = Annotated[str, Validate(is_email), JsonSchema(EMAIL_FORMAT)]
URLString: TypeAlias = Annotated[str, Validate(is_url), JsonSchema(URL_FORMAT)]
UUIDString: TypeAlias = Annotated[str, Validate(is_uuid), JsonSchema(UUID_FORMAT)]
Json: TypeAlias = Annotated[Any, Validate(is_json_value)]
JsonObject: TypeAlias = Annotated[dict[str, Any], Validate(is_json_object)]

NumberInRange = TypeAliasType(
    "NumberInRange",
    Annotated[
        float,
        Parameters("low", "high"),
        Validate(lambda low: partial(min_, n=low), lambda high: partial(max_, n=high)),
        JsonSchema(lambda low, high: {"minimum": low, "maximum": high}),
    ],
)
StringWithLength = TypeAliasType(
    "StringWithLength",
    Annotated[
        str,
        Parameters("min", "max"),
        Validate(lambda min: partial(min_length, n=min), lambda max: partial(max_length, n=max)),
        JsonSchema(lambda min, max: {"minLength": min, "maxLength": max}),
    ],
)
MatchesPattern = TypeAliasType(
    "MatchesPattern",
    Annotated[
        str,
        Parameters("pat"),
        Validate(lambda pat: partial(matches, pattern=pat)),
        JsonSchema(lambda pat: {"pattern": pat}),
    ],
)
BoundedArray = TypeAliasType(
    "BoundedArray",
    Annotated[
        list[T],
        Parameters("min", "max"),
        JsonSchema(lambda min, max: {"minItems": min, "maxItems": max}),
    ],
    type_params=(T,),
)
