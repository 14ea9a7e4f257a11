"""`Object`, `JSON`, `Error`, and the methods that values of every kind have."""

from collections.abc import Callable
from typing import Any, TypeVar

from agency_runtime.values import (
    AgencyError,
    Error,
    deep_copy,
    display,
    equal,
    field,
    freeze,
    is_number,
    parse_json,
    to_json,
    to_plain,
    to_text,
    truthy,
)
from agency_runtime.values.access import set_field
from agency_runtime.values.iteration import spread, spread_fields, unpack

from .table import (
    ADDRESS,
    ARRAY,
    BOOLEAN,
    DATE,
    ERROR,
    GLOBAL,
    NEW,
    QUERY,
    REGEX,
    STRING,
    snake_case,
)

Value = TypeVar("Value")

ERROR.fields(name="string", message="string", cause="any")


@(ARRAY | STRING | BOOLEAN | REGEX | DATE | ADDRESS | QUERY | ERROR).row("toString", "(): string")
def to_string(value: object) -> str:
    return to_text(value)


@GLOBAL.row("Boolean", "(value?: any): boolean")
def boolean(value: object = False) -> bool:
    return truthy(value)


@GLOBAL.row("structuredClone", "(value: U): U")
def structured_clone(value: Value) -> Value:
    return deep_copy(value)


@GLOBAL.row("JSON.stringify", "(value: any, keys?: any[], indent?: number | string): string")
def json_stringify(value: object, keys: object = None, indent: float | str | None = None) -> str:
    if callable(keys):
        raise AgencyError("JSON.stringify takes no replacer function: change the value first")
    if isinstance(keys, list):
        value = _with_only([to_text(key) for key in keys], to_plain(value))
    return to_json(value, indent)


def _with_only(keys: list[str], value: object) -> object:
    """Keep just these keys, in this order, in the objects at every depth."""
    if isinstance(value, dict):
        return {key: _with_only(keys, value[key]) for key in keys if key in value}
    return [_with_only(keys, item) for item in value] if isinstance(value, list) else value


@GLOBAL.row("JSON.parse", "(text: string): any")
def json_parse(text: str) -> Any:
    return parse_json(to_text(text), results=True)


@GLOBAL.row("Object.keys", "(object: any): string[]")
def object_keys(target: object) -> list[str]:
    return [to_text(key) for key in _own_fields(target)]


@GLOBAL.row("Object.values", "(object: any): any[]")
def object_values(target: object) -> list[Any]:
    return list(_own_fields(target).values())


@GLOBAL.row("Object.entries", "(object: any): any[][]")
def object_entries(target: object) -> list[list[Any]]:
    return [[to_text(key), value] for key, value in _own_fields(target).items()]


@GLOBAL.row("Object.hasOwn", "(object: any, key: any): boolean")
def has_own(target: object, key: object) -> bool:
    return to_text(key) in _own_fields(target)


def _own_fields(target: object) -> dict[str, Any]:
    if target is None:
        raise AgencyError("Cannot list the fields of null")
    return target if isinstance(target, dict) else spread_fields(target)


@GLOBAL.row("Object.fromEntries", "(entries: any): Record<string, any>")
def from_entries(entries: object) -> dict[str, Any]:
    pairs = (unpack(entry, 2) for entry in spread(entries))
    return {to_text(key): value for key, value in pairs}


@GLOBAL.row("Object.create", "(prototype: null): Record<string, any>")
def object_create(prototype: object) -> dict[str, Any]:
    if prototype is not None:
        raise AgencyError("Objects have no prototypes: write { ...base } for a copy of one")
    return {}


@GLOBAL.row("Object.assign", "(target: any, ...sources: any): any")
def object_assign(target: object, *sources: object) -> Any:
    for source in sources:
        for key, value in spread_fields(source).items():
            set_field(target, key, value)
    return target


@GLOBAL.row("Object.freeze", "(value: U): U")
def object_freeze(value: Value) -> Value:
    """Give a read-only copy: a Python list or dict cannot be frozen in place."""
    return freeze(value)


@GLOBAL.row("Object.is", "(left: any, right: any): boolean")
def object_is(left: object, right: object) -> bool:
    """As `==`, but NaN is itself and 0 is not -0."""
    if is_number(left) and is_number(right):
        return display(left) == display(right)
    return equal(left, right)


def _error_class(name: str) -> Callable[..., Error]:
    def construct(message: object = None, options: object = None) -> Error:
        error = Error("" if message is None else to_text(message), name)
        if "cause" in spread_fields(options):
            error.write("cause", field(options, "cause"))
        return error

    signature = "(message?: any, options?: any): Error"
    return (NEW | GLOBAL).row(name, signature, f"new_{snake_case(name)}")(construct)


new_error = _error_class("Error")
new_type_error = _error_class("TypeError")
new_range_error = _error_class("RangeError")
new_syntax_error = _error_class("SyntaxError")
