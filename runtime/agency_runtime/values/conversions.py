"""Turning any value into a boolean, a string or a number."""

import datetime
import math
from decimal import Decimal
from typing import TypeGuard, TypeVar

from .crossing import plain_scalar
from .dates import Date
from .errors import AgencyError, too_deep
from .instances import Instance
from .json_text import stand_in, to_json
from .keyed import Map, Set
from .numbers import MAX_EXACT, format_number, normalize, parse_number
from .readings import python_truth
from .records import Handle, PythonRecord, python_kind
from .results import Failure, Success, usable
from .scalars import instant_of_day, is_scalar, scalar_text

Value = TypeVar("Value")


def truthy(value: Value | None, /) -> TypeGuard[Value]:
    """Everything is true but null, `false`, `""`, 0 and NaN. A failure ends the function."""
    if value is True:
        return True
    if value is False or value is None:
        return False
    if isinstance(value, str):
        return value != ""
    if isinstance(value, (int, float)):
        return value != 0 and value == value
    if isinstance(value, (list, dict)):
        return not isinstance(value, PythonRecord) or python_truth(value)
    if isinstance(value, Handle):
        return python_truth(value)
    plain = plain_scalar(usable(value))
    if isinstance(plain, (str, int, float)) or is_scalar(plain):
        return bool(plain) and bool(plain == plain)
    return True


def to_text(value: object, /) -> str:
    """Write a value as interpolation does: an array joined by commas, an object as JSON."""
    if type(value) is str:
        return value
    if type(value) is int and abs(value) <= MAX_EXACT:
        return f"{value}"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (int, float)):
        return format_number(value)
    if isinstance(value, (list, tuple)):
        try:
            return ",".join(["" if item is None else to_text(item) for item in value])
        except RecursionError:
            raise AgencyError(too_deep("write")) from None
    return _object_text(value)


def _object_text(value: object) -> str:
    if isinstance(value, str):
        return str(plain_scalar(value))
    if is_scalar(value):
        return scalar_text(value)
    if isinstance(value, (Set, Map)):
        return to_json(value.state())
    if isinstance(value, Instance):
        return str(value)
    if callable(value):
        return function_text(value)
    data = value if type(value) is dict else stand_in(value)
    return data if isinstance(data, str) else to_json(data)


def function_text(function: object) -> str:
    """Write a function as `[Function: name]`."""
    name = getattr(function, "name", None) or getattr(function, "__name__", None)
    return f"[Function: {name}]" if name else "[Function (anonymous)]"


def to_number(value: object, /) -> float:
    """Convert as `Number(value)` does. What has no numeric meaning is NaN."""
    if isinstance(value, float):
        return value
    if isinstance(value, int):
        return int(value) if value.bit_length() < 1024 else normalize(value)
    if value is None:
        return 0
    if isinstance(value, Date):
        return value.instant
    if isinstance(value, datetime.date):
        return normalize(instant_of_day(value))
    if isinstance(value, datetime.timedelta):
        return normalize(value / datetime.timedelta(milliseconds=1))
    if isinstance(value, Decimal) and value == value.to_integral_value() and value.adjusted() < 300:
        return int(value)
    return math.nan if isinstance(value, dict) else parse_number(to_text(usable(value)))


def to_integer(value: object, /) -> int:
    """Convert a position or a count: the fraction is dropped, NaN is 0, and infinity is huge."""
    if type(value) is int:
        return value
    number = to_number(value)
    return 0 if math.isnan(number) else int(max(-MAX_EXACT, min(MAX_EXACT, number)))


def type_of(value: object, /) -> str:
    """The `typeof` operator. As in JavaScript, null and arrays are `"object"`."""
    if isinstance(value, str):
        return "string"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, (int, float, Decimal)):
        return "number"
    return "function" if callable(value) else "object"


def describe_kind(value: object, /) -> str:
    """Name a value's kind for an error message: `null`, `an array`, `a Set`."""
    if value is None:
        return "null"
    if isinstance(value, (Success, Failure)):
        name = "Result"
    elif isinstance(value, (list, tuple)):
        name = "array"
    elif isinstance(value, PythonRecord):
        name = python_kind(value)
    elif isinstance(value, dict) or type_of(value) != "object":
        name = type_of(value)
    else:
        name = python_kind(value)
    return f"an {name}" if name[0] in "aeioAEIO" else f"a {name}"
