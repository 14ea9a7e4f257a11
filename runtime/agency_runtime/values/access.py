"""Reading and writing fields, elements and slices."""

from collections.abc import Mapping, Sized
from typing import Any, TypeVar, overload

from .conversions import describe_kind, to_integer, to_text
from .crossing import from_python, plain_scalar, to_python
from .errors import AgencyError
from .instances import Instance
from .iteration import spread
from .readings import Reading, attribute_from, attribute_reading, needs_reading, read, reader
from .records import Classed, Handle, PythonRecord
from .regexes import Match
from .results import Failure, StructuredError, Success, result_fields, usable
from .rewriting import SCALARS
from .scalars import is_scalar

Item = TypeVar("Item")

_SEQUENCES = (list, str, tuple, bytes)

MAX_LENGTH = 100_000_000
"""The longest array or string that one operation makes from a number."""


class Python:
    """In a child's process, no function, node or other value of the runtime shows its insides."""

    is_out_of_reach = False


def checked_length(size: int, /) -> int:
    """Give a length back, or throw if it is negative or beyond `MAX_LENGTH`."""
    if not 0 <= size <= MAX_LENGTH:
        raise AgencyError(f"Invalid length {size}: it must be from 0 to {MAX_LENGTH:,}")
    return size


def field(target: object, name: str, /) -> Any:
    """`target.name`. A missing field is null, and a field of null throws.

    A Python object offers its attributes, except those whose names start with `_`.
    """
    if type(target) is dict:
        return target.get(name)
    if name == "length" and isinstance(target, _SEQUENCES):
        return len(target)
    if isinstance(target, (PythonRecord, Handle, Classed)):
        return _python_field(target, name)
    if isinstance(target, (list, str)):
        return target.fields.get(name) if isinstance(target, Match | StructuredError) else None
    if name == "value" and isinstance(target, Success):
        return target.value
    if isinstance(target, (Success, Failure)):
        return result_fields(target).get(name)
    if target is None:
        raise AgencyError(f"Cannot read properties of null (reading '{name}')")
    if isinstance(target, Instance):
        return target.read(name)
    if isinstance(target, Mapping):
        return target.get(name)
    if isinstance(target, (int, float)) or name.startswith("_"):
        return None
    if name == "description" and (signature := getattr(target, "__agency_signature__", None)):
        return signature.description
    found = getattr(target, name, None)
    if Python.is_out_of_reach:
        return found if type(found) in SCALARS else None
    return from_python(found) if is_scalar(target) else plain_scalar(found)


def _python_field(target: PythonRecord | Handle | Classed, name: str) -> Any:
    if isinstance(target, Classed):
        if name in ("name", "value") or target.name is None or name.startswith("_"):
            return getattr(target, name) if name in ("name", "value") else None
        return read(name, lambda member: getattr(member, name, None), target)
    if needs_reading(target, name):
        return attribute_from(target, name, reader.get()(attribute_reading(target, name)))
    return target.get(name) if isinstance(target, PythonRecord) else None


def length(target: Sized | None, /) -> int:
    """`target.length`, for something declared as an array or a string. Anything else throws."""
    if type(target) is list or type(target) is str or isinstance(target, (list, str, tuple)):
        return len(target)
    if target is None:
        raise AgencyError("Cannot read properties of null (reading 'length')")
    found = describe_kind(usable(target))
    raise AgencyError(f"Expected an array or a string to take the length of, but got {found}")


def optional_field(target: object, name: str, /) -> Any:
    """`target?.name`."""
    return None if target is None else field(target, name)


@overload
def index(target: list[Item], key: float, /) -> Item: ...
@overload
def index(target: str, key: float, /) -> str: ...
@overload
def index(target: dict[str, Item], key: object, /) -> Item: ...
@overload
def index(target: object, key: object, /) -> Any: ...
def index(target: Any, key: Any, /) -> Any:
    """`target[key]`. A missing key or position, a negative one included, gives null."""
    if type(key) is int and type(target) is list:
        return target[key] if key >= 0 and key < len(target) else None
    if type(key) is str and type(target) is dict and key in target:
        return target[key]
    if type(key) is int and type(target) is str:
        return target[key] if key >= 0 and key < len(target) else None
    if isinstance(target, (list, str, tuple)):
        position = key if type(key) is int else _position(key)
        if position is not None:
            return target[position] if 0 <= position < len(target) else None
    elif isinstance(target, dict):
        if type(key) is str:
            found = target.get(key)
            return target.get(_key_written(key, target)) if found is None else found
        return target.get(key if _is_own_key(key, target) else to_text(key))
    elif isinstance(target, Handle) and not target.is_version_1:
        return read("[]", _item, target, key, may_block=True)
    return field(target, to_text(key))


def _is_own_key(key: object, target: dict[Any, Any]) -> bool:
    """A dict made in Python may have keys that are integers, dates and so on."""
    return (type(key) is int or isinstance(key, Classed) or is_scalar(key)) and key in target


def _key_written(text: str, target: dict[Any, Any]) -> Any:
    """The key that `Object.keys` gives as `text`, in a dict whose keys are not strings."""
    if text in target or isinstance(next(iter(target), ""), str):
        return text
    if (position := _position(text)) is not None and position in target:
        return position
    return next((key for key in target if to_text(key) == text), text)


def _item(target: Any, key: Any) -> Any:
    if not hasattr(type(target), "__getitem__"):
        return None if (name := to_text(key)).startswith("_") else getattr(target, name, None)
    try:
        return target[key]
    except LookupError:
        return None


def _position(key: object) -> int | None:
    """Give the position that a key such as `2.0` or `"2"` names, if it names one."""
    text = to_text(key)
    if text.isascii() and text.isdigit() and len(text) < 17 and str(int(text)) == text:
        return int(text)
    return None


def set_field(target: object, name: str, value: Item, /) -> Item:
    """`target.name = value`. Gives the value."""
    if isinstance(target, dict):
        target[name] = value
    elif target is None:
        raise AgencyError(f"Cannot set properties of null (setting '{name}')")
    elif isinstance(target, list) and name == "length":
        _resize(target, to_integer(value))
    elif isinstance(target, Instance):
        target.write(name, value)
    elif isinstance(target, (list, str, int, float, Success, Failure)) or name.startswith("_"):
        raise AgencyError(f"Cannot set '{name}' of {describe_kind(target)}")
    elif isinstance(target, Handle):
        write = Reading(
            f"{name}=", lambda it, new: setattr(it, name, new), (target, value), changes=True
        )
        reader.get()(write)
    elif is_scalar(target) or Python.is_out_of_reach:
        raise AgencyError(f"Cannot set '{name}' of {describe_kind(target)}")
    else:
        setattr(target, name, to_python(value))
    return value


def set_index(target: object, key: object, value: Item, /) -> Item:
    """`target[key] = value`. Writing past an array's end fills the gap with nulls."""
    if type(key) is int and type(target) is list and key >= 0 and key < len(target):
        target[key] = value
        return value
    if type(key) is str and type(target) is dict:
        target[key] = value
        return value
    if isinstance(target, list):
        position = key if type(key) is int else _position(key)
        if position is not None and position >= 0:
            if position >= len(target):
                _resize(target, position + 1)
            target[position] = value
            return value
    elif isinstance(target, dict) and (type(key) is str or _is_own_key(key, target)):
        target[key] = value
        return value
    return set_field(target, to_text(key), value)


def _resize(items: list[Any], size: int) -> None:
    items[size:] = [None] * (checked_length(size) - len(items))


def has_key(key: object, target: object, /) -> bool:
    """`key in target`. For an array it asks about a position, not a value."""
    name = to_text(key)
    if isinstance(target, Mapping):
        return name in target or (isinstance(target, dict) and _is_own_key(key, target))
    if isinstance(target, (list, tuple)):
        position = _position(name)
        return name == "length" or (position is not None and position < len(target))
    if isinstance(target, (Success, Failure)):
        return name in result_fields(target)
    if target is None or isinstance(target, (str, int, float)):
        raise AgencyError(f"Cannot use 'in' to look for '{name}' in {describe_kind(target)}")
    return field(target, name) is not None


def _bounds(start: object, end: object) -> slice:
    return slice(to_integer(start), None if end is None else to_integer(end))


@overload
def sliced(target: str, start: float | None = None, end: float | None = None, /) -> str: ...
@overload
def sliced(
    target: list[Item], start: float | None = None, end: float | None = None, /
) -> list[Item]: ...
@overload
def sliced(target: object, start: object = None, end: object = None, /) -> Any: ...
def sliced(target: object, start: object = None, end: object = None, /) -> Any:
    """`target[start:end]`. Negative bounds count from the end, and all are clamped."""
    if isinstance(target, (list, str, tuple)):
        return target[_bounds(start, end)]
    raise AgencyError(f"Cannot slice {describe_kind(target)}")


def set_slice(target: object, start: object, end: object, items: object, /) -> None:
    """`target[start:end] = items`. The array grows or shrinks to fit."""
    if not isinstance(target, list):
        raise AgencyError(f"Cannot assign to a slice of {describe_kind(target)}")
    target[_bounds(start, end)] = spread(items)
