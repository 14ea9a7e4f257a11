"""Lossless snapshots of values, as data that JSON can hold.

What JSON has no form for becomes `{"$": TAG, "value": STATE}`.
"""

import math
from collections.abc import Callable
from typing import Any

from .classes import ClassName
from .crossing import from_python, stands_for_python, to_python
from .dates import Date
from .errors import AgencyError, NotStorable, Unsaved, too_deep
from .forms import FORMS
from .instances import Error, Instance
from .keyed import Map, Set
from .origins import Written
from .records import GONE, Classed, Handle, Items, PythonRecord, classed, python_kind
from .regexes import Match, Regex
from .results import Failure, StructuredError, Success
from .scalars import is_scalar, load_scalar, save_scalar
from .urls import URL, URLSearchParams

Foreign = Callable[[Any], Any]

_TAG = "$"
_AS_IS = frozenset({str, int, bool, type(None)})
_INSTANCES: dict[str, type[Instance]] = {
    kind.__name__: kind for kind in (Set, Map, Date, URL, URLSearchParams, Regex, Error)
}


def encode(value: object, foreign: Foreign | None = None) -> Any:
    """Give a snapshot that shares nothing with the value. A part held twice is stored twice.

    `foreign` gives JSON-ready data to stand for a function or a live Python object. Without it,
    those raise `NotStorable`, as a value that contains itself always does.
    """
    if type(value) in _AS_IS:
        return value
    try:
        return _encode(value, foreign)
    except RecursionError:
        raise NotStorable(too_deep("store")) from None


def _encode(value: Any, foreign: Foreign | None) -> Any:
    if isinstance(value, dict):
        if type(value) is not dict and isinstance(value, PythonRecord):
            return _encode_record(value, foreign)
        fields = {}
        for key, item in value.items():
            if type(key) is not str or key == _TAG:
                return _tagged("object", [list(pair) for pair in value.items()], foreign)
            fields[key] = item if type(item) in _AS_IS else _encode(item, foreign)
        return fields
    if isinstance(value, list):
        if isinstance(value, Items):
            return _tagged("items", [value.kind, list(value)], foreign)
        if isinstance(value, Match):
            return _tagged("match", [list(value), value.fields], foreign)
        return [item if type(item) in _AS_IS else _encode(item, foreign) for item in value]
    if type(value) in _AS_IS:
        return value
    if isinstance(value, Classed):
        return _tagged("classed", [value.kind.stored, value.name, value.value], foreign)
    if type(value) is float:
        # Many JSON readers lose the sign of a zero.
        if math.isfinite(value) and (value or math.copysign(1, value) > 0):
            return float(value)
        return _tagged("number", repr(float(value)), foreign)
    return _encode_object(value, foreign)


def _encode_object(value: object, foreign: Foreign | None) -> Any:
    if isinstance(value, Success):
        return _tagged("success", value.value, foreign)
    if isinstance(value, Failure):
        fields = {name: getattr(value, name) for name in value.__dataclass_fields__}
        del fields["is_uncaught_error"]  # The program cannot see it, so no hash may depend on it.
        return _tagged("failure", fields, foreign)
    if isinstance(value, Instance):
        return _tagged(type(value).__name__, value.state(), foreign)
    if type(value) is StructuredError:
        return _tagged("explained", [str(value), value.fields], foreign)
    if type(value) is Written:
        return _tagged("written", str(value), foreign)
    if type(value) is tuple and not stands_for_python(from_python(list(value))):
        return _tagged("tuple", list(value), foreign)
    if is_scalar(value):
        return _tagged("scalar", save_scalar(value), foreign)
    if (data := from_python(value, exact=True)) is not value:
        return _encode(data, foreign)
    if foreign is None:
        what = "a function" if callable(value) else f"a Python {python_kind(value)}"
        raise NotStorable(f"Cannot store {what}")
    return {_TAG: "foreign", "value": foreign(value)}


def _tagged(tag: str, state: object, foreign: Foreign | None) -> dict[str, Any]:
    return {_TAG: tag, "value": _encode(state, foreign)}


def _encode_record(record: PythonRecord, foreign: Foreign | None) -> dict[str, Any]:
    edited = None if record.is_current else list(record.edits())
    state = [record.form.name, record.kind.stored, dict(record), record.hidden, record.shown]
    data = _tagged("record", [*state, edited], foreign)
    if foreign is None:
        try:
            record.form.check(str(record.kind), record.hidden)
        except Unsaved:
            raise NotStorable(f"Cannot store a Python {record.kind} that has a session") from None
    elif record.form.is_live and record.origin is not None:
        data["value"].append({_TAG: "foreign", "value": foreign(record.origin)})
    return data


def _record(state: list[Any]) -> PythonRecord:
    form, kind, fields, hidden, shown, edited, *origin = state
    record = PythonRecord.of(FORMS[form], ClassName(kind), fields, hidden, shown)
    if edited is not None:
        record.unsettle(edited)
    if origin and isinstance(origin[0], Handle) and origin[0].target is not GONE:
        record.origin = origin[0].target
    return record


def _object(pairs: list[list[Any]]) -> dict[Any, Any]:
    return {to_python(k) if isinstance(k, (PythonRecord, Items)) else k: v for k, v in pairs}


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "object": _object,
    "scalar": lambda state: load_scalar(*state),
    "classed": lambda state: classed(ClassName(state[0]), *state[1:]),
    "items": lambda state: Items.of(*state),
    "record": _record,
    "match": lambda state: Match(*state),
    "number": float,
    "success": Success,
    "failure": lambda state: Failure(**state),
    "explained": lambda state: StructuredError(*state),
    "tuple": tuple,
    "written": Written,
}


def decode(data: Any, foreign: Foreign | None = None) -> Any:
    """Build a new value from a snapshot. `foreign` is given what stood for each foreign object."""
    try:
        return _decode(data, foreign)
    except RecursionError:
        raise AgencyError(too_deep("load")) from None


def may_be_unsaved(data: Any) -> bool:
    """Whether a snapshot holds a live object, or data whose class is not loaded here."""
    waiting = [data]
    while waiting:
        if type(part := waiting.pop()) is list:
            waiting += part
        elif type(part) is dict:
            match part:
                case {"$": "foreign", "value": list()}:
                    return True
                case {"$": "record", "value": [_, kind, *_]} | {
                    "$": "classed",
                    "value": [kind, *_],
                }:
                    if ClassName(kind).find() is None:
                        return True
            waiting += part.values()
    return False


def _decode(data: Any, foreign: Foreign | None) -> Any:
    if isinstance(data, list):
        return [item if type(item) in _AS_IS else _decode(item, foreign) for item in data]
    if not isinstance(data, dict):
        return data
    if _TAG in data:
        return _decode_tagged(data[_TAG], data.get("value"), foreign)
    return {
        key: item if type(item) in _AS_IS else _decode(item, foreign) for key, item in data.items()
    }


def _decode_tagged(tag: str, state: Any, foreign: Foreign | None) -> Any:
    if tag in _BUILDERS:
        return _BUILDERS[tag](_decode(state, foreign))
    if tag in _INSTANCES:
        instance = object.__new__(_INSTANCES[tag])
        instance.load(_decode(state, foreign))
        return instance
    if tag == "foreign" and foreign is not None:
        return foreign(state)
    raise NotStorable(f"Cannot load a stored value of kind '{tag}'")
