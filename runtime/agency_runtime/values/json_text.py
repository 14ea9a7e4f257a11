"""`JSON.stringify` and `JSON.parse`."""

import json
import math
import re
from collections.abc import Iterable
from json.encoder import encode_basestring as quote
from typing import Any, NoReturn

from .crossing import from_python, record_json
from .errors import AgencyError, Unshowable, too_deep
from .forms import has_own_json, own_json
from .instances import Instance
from .numbers import MAX_EXACT, format_number, normalize, parse_integer
from .readings import read
from .records import Classed, Handle, PythonRecord, python_kind
from .results import Failure, Success, result_fields, revived
from .scalars import is_scalar, scalar_json

_MAX_INDENT = 10
_AS_IS = frozenset({str, int, bool, type(None)})
_SHORT = 16
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def to_json(value: object, indent: float | str | None = None) -> str:
    """Write a value as `JSON.stringify` does, indented by a number of spaces or by a string.

    NaN and the infinities become null. A function is left out of an object, and is null elsewhere.
    """
    step = (
        " " * int(min(_MAX_INDENT, max(0, indent or 0))) if not isinstance(indent, str) else indent
    )
    try:
        text = _write(value, "\n" if step else "", step[:_MAX_INDENT])
    except RecursionError:
        raise AgencyError(too_deep("write as JSON")) from None
    if text.isascii():
        return text
    return _LONE_SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _write(value: object, margin: str, step: str) -> str:
    if isinstance(value, str):
        return quote(value)
    if type(value) is int and abs(value) <= MAX_EXACT:
        return str(value)
    inner = margin + step
    if isinstance(value, dict):
        if type(value) is not dict and isinstance(value, PythonRecord):
            return _write(record_json(value), margin, step)
        colon = ": " if step else ":"
        fields = [
            f"{quote(_key(key))}{colon}{_write(item, inner, step)}"
            for key, item in value.items()
            if not callable(item)
        ]
        return f"{{{inner}{(',' + inner).join(fields)}{margin}}}" if fields else "{}"
    if isinstance(value, list):
        if len(value) > _SHORT and not step and _is_written_alike(value):
            return _compact(value)
        items = [_write(item, inner, step) for item in value]
        return f"[{inner}{(',' + inner).join(items)}{margin}]" if items else "[]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (int, float)):
        return format_number(value) if isinstance(value, int) or math.isfinite(value) else "null"
    return _write(stand_in(value), margin, step)


def _is_written_alike(items: list[Any]) -> bool:
    """Whether Python's own encoder, which is far faster, gives the same text."""
    kinds = set(map(type, items))
    return kinds == {str} or (kinds == {int} and max(max(items), -min(items)) <= MAX_EXACT)


def to_plain(value: object) -> Any:
    """Give what `to_json` writes, as new lists and dicts. Whole numbers are `int`s."""
    try:
        return _plain(value)
    except RecursionError:
        raise AgencyError(too_deep("write as JSON")) from None


def _plain(value: object) -> object:
    if type(value) in _AS_IS:
        return value
    if isinstance(value, (PythonRecord, Classed)):
        return _plain(stand_in(value))
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {_key(key): _plain(item) for key, item in value.items() if not callable(item)}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        number = normalize(value)
        return (number or 0) if math.isfinite(number) else None
    return _plain(stand_in(value))


def _key(key: object) -> str:
    """Only a dict made in Python can have a key that is not a string."""
    return str(key) if isinstance(key, str) else to_json(key).strip('"')


def stand_in(value: Any) -> object:
    """Give the data that represents something that JSON has no form for, or raise `Unshowable`.

    A class can supply its own, from a method `__agency_data__`.
    """
    if isinstance(value, Failure) and value.args:
        arguments = {name: _or_its_kind(item) for name, item in value.args.items()}
        return result_fields(value) | {"args": arguments}
    if isinstance(value, (Success, Failure)):
        return result_fields(value)
    if isinstance(value, Instance):
        return value.json()
    if callable(value):
        return None
    if isinstance(value, PythonRecord):
        return record_json(value)
    if isinstance(value, Classed):
        return value.value
    if isinstance(value, Handle):
        return _live_data(value)
    if is_scalar(value):
        return scalar_json(value)
    if has_own_json(type(value)):
        return own_json(value)
    if (data := from_python(value)) is not value:
        return data
    # Any other object's attributes stay private: a client may hold a password.
    if not _has_text(value):
        raise Unshowable(_unshowable(type(value).__name__))
    return str(value)


def _has_text(value: object) -> bool:
    return any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])


def _unshowable(kind: str) -> str:
    return (
        f"Cannot show a Python {kind} as data. Give the fields that are wanted, or add a method "
        "__agency_data__ that does"
    )


def _live_data(handle: Handle) -> object:
    def data(target: Any) -> Any:
        try:
            if hasattr(type(target), "tolist"):  # an array of numpy's
                return to_plain(target.tolist())
            is_rows = isinstance(target, Iterable) and not _has_text(target)
            return to_plain(list(target) if is_rows and not has_own_json(type(target)) else target)
        except Unshowable:
            return {Unshowable.__name__: True}

    if (shown := read("", data, handle, may_block=True)) == {Unshowable.__name__: True}:
        raise Unshowable(_unshowable(handle.kind))
    return shown


def _or_its_kind(argument: object) -> object:
    """A failure can be shown whatever the function that failed was given."""
    try:
        return argument if callable(argument) else to_plain(argument)
    except Unshowable:
        return f"[Python {python_kind(argument)}]"


def _refuse_constant(name: str) -> NoReturn:
    raise AgencyError(f"Invalid JSON: {name} is not a JSON value")


def _read_integer(digits: str) -> float:
    return int(digits) if len(digits) < 16 and digits != "-0" else parse_integer(digits)


_DECODER = json.JSONDecoder(parse_int=_read_integer, parse_constant=_refuse_constant)
_RESULT_DECODER = json.JSONDecoder(
    parse_int=_read_integer, parse_constant=_refuse_constant, object_hook=revived
)


def parse_json(text: str, *, results: bool = False) -> Any:
    """Read JSON text. Raises `AgencyError`, naming the place, if it is malformed.

    With `results`, the JSON form of a Result is read as one.
    """
    decoder = _RESULT_DECODER if results and '"resultType"' in text else _DECODER
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise AgencyError(f"Invalid JSON: {error.msg.removesuffix(' at')} at {place}") from None
    except RecursionError:
        raise AgencyError("Invalid JSON: it is nested too deeply") from None


# Any call can give a failure, and generated code puts what is declared a string in an f-string.
setattr(Failure, "__format__", lambda failure, _spec: to_json(failure))  # noqa: B010
