"""Agency's values and operators. Everything here is synchronous and touches nothing outside."""

from .access import checked_length, field, has_key, index, length
from .conversions import describe_kind, to_integer, to_number, to_text, truthy, type_of
from .copying import deep_copy, freeze
from .crossing import restore
from .dates import Date, local_zone
from .errors import AgencyError, too_deep
from .growing import add_to, add_to_item, add_to_variable
from .inspection import display
from .instances import Error
from .iteration import iterate
from .json_text import parse_json, to_json, to_plain
from .keyed import Map, Set
from .numbers import format_number, is_number, normalize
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
    power,
    remainder,
    subtract,
)
from .origins import written
from .readings import read
from .regexes import Regex
from .results import Failure, Result, Success, as_object, catch, or_else, usable
from .templates import Code, code, is_code
from .urls import URL, URLSearchParams

__all__ = [
    "URL",
    "AgencyError",
    "Code",
    "Date",
    "Error",
    "Failure",
    "Map",
    "Regex",
    "Result",
    "Set",
    "Success",
    "URLSearchParams",
    "add",
    "add_to",
    "add_to_item",
    "add_to_variable",
    "as_object",
    "at_least",
    "at_most",
    "catch",
    "checked_length",
    "code",
    "deep_copy",
    "describe_kind",
    "display",
    "divide",
    "equal",
    "field",
    "format_number",
    "freeze",
    "greater",
    "has_key",
    "index",
    "is_code",
    "is_number",
    "iterate",
    "length",
    "less",
    "local_zone",
    "multiply",
    "negate",
    "normalize",
    "or_else",
    "parse_json",
    "power",
    "read",
    "remainder",
    "restore",
    "subtract",
    "to_integer",
    "to_json",
    "to_number",
    "to_plain",
    "to_text",
    "too_deep",
    "truthy",
    "type_of",
    "usable",
    "written",
]
