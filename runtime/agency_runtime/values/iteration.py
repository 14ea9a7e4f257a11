"""Loops, spreads and destructuring."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any, TypeVar, overload

from .conversions import describe_kind, to_number, type_of
from .crossing import from_python
from .errors import AgencyError, Replay
from .instances import Instance
from .json_text import stand_in
from .keyed import Map, Set
from .numbers import MAX_EXACT
from .readings import read
from .records import Handle, PythonRecord, python_kind
from .results import Failure, Success, usable

Item = TypeVar("Item")


@overload
def iterate(value: list[Item] | None, /) -> Sequence[Item]: ...
@overload
def iterate(value: Mapping[str, object], /) -> Sequence[str]: ...
@overload
def iterate(value: object, /) -> Sequence[Any]: ...
def iterate(value: object, /) -> Sequence[Any]:
    """`for (x in value)`: an array as it grows, or an object's keys as they are now.

    A Set gives its values and a Map its `[key, value]` entries, as they are now. A failure ends the
    function, and a Python object gives its items or throws. Anything else, strings and null
    included, gives nothing.
    """
    if isinstance(value, (list, tuple)):
        return value
    usable(value)
    if isinstance(value, PythonRecord) and value.form.name == "model" and list(value) == ["root"]:
        return iterate(value["root"])
    if isinstance(value, Mapping):
        return list(value)
    if isinstance(value, Set | Map) and not Replay.is_version_1():
        return list(value)
    is_own = value is None or isinstance(value, (Instance, Success, Failure))
    if is_own or type_of(value) != "object" or (isinstance(value, Handle) and value.is_version_1):
        return ()
    return _python_items(value)


def _python_items(value: object) -> list[Any]:
    def items(target: Any) -> list[Any]:
        if not isinstance(target, Iterable):
            raise AgencyError(f"Cannot loop over a Python {python_kind(value)}")
        return list(target)

    if isinstance(value, Handle):
        return list(read("...", items, value, may_block=True))
    return list(from_python(items(value)))


@overload
def iterate_pairs(value: list[Item] | None, /) -> Iterable[tuple[Item, float]]: ...
@overload
def iterate_pairs(value: dict[str, Item], /) -> Iterable[tuple[str, Item]]: ...
@overload
def iterate_pairs(value: object, /) -> Iterable[tuple[Any, Any]]: ...
def iterate_pairs(value: object, /) -> Iterable[tuple[Any, Any]]:
    """`for (a, b in value)`: each element and its position, or each key and its value."""
    if isinstance(value, Mapping):
        return ((key, value.get(key)) for key in list(value))
    return iterate(value) if isinstance(value, Map) else zip(iterate(value), count())


def counting(start: Any, end: object = None, /) -> range:
    """`for (i in range(...))` without the array. If there is an `end`, `start` is an `int`."""
    first, stop = (0, to_number(start)) if end is None else (start, to_number(end))
    return range(first, math.ceil(min(stop, MAX_EXACT)) if first < stop else first)


def has_fields(value: object, /) -> bool:
    """Say whether a value that is declared an object is one, and not null or a failure."""
    return isinstance(value, dict)


def is_object(value: object, /) -> bool:
    """Say whether an object pattern can take a value apart. Null and arrays are not objects."""
    if isinstance(value, dict):
        return True
    return value is not None and not isinstance(value, (list, tuple)) and type_of(value) == "object"


@overload
def spread(value: Iterable[Item], /) -> list[Item]: ...
@overload
def spread(value: object, /) -> list[Any]: ...
def spread(value: object, /) -> list[Any]:
    """`[...value]`: a new array of the items of an array, string, Set or Map."""
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return list(value)
    if isinstance(value, Handle) and not value.is_version_1:
        return _python_items(value)
    usable(value)
    raise AgencyError(f"Expected an array, but got {describe_kind(value)}, which is not iterable")


@overload
def spread_fields(value: dict[str, Item] | None, /) -> dict[str, Item]: ...
@overload
def spread_fields(value: object, /) -> Any: ...
def spread_fields(value: object, /) -> dict[str, Any]:
    """`{...value}`: a new object of a value's own fields. Null and numbers have none."""
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, (list, str, tuple)):
        return {str(position): item for position, item in enumerate(value)}
    if value is None or isinstance(value, (int, float)):
        return {}
    fields = stand_in(value)
    fields = dict(fields) if isinstance(fields, PythonRecord) else fields
    return fields if isinstance(fields, dict) else {}


def unpack(value: object, length: int, /) -> list[Any]:
    """`[a, b] = value`: exactly `length` items, with nulls for those that are missing."""
    items = value[:length] if isinstance(value, list) else spread(value)[:length]
    return items + [None] * (length - len(items))


def unpack_each(value: object, length: int, /) -> Iterable[list[Any]]:
    """`for ([a, b] in value)`."""
    return (unpack(item, length) for item in iterate(value))


def unpack_rest(value: object, before: int, after: int = 0, /) -> list[Any]:
    """`[a, ...rest, z] = value`: `before` items, an array of the rest, then `after` items.

    Too short an array gives nulls, but throws if any name follows the rest.
    """
    items = spread(value)
    if after and len(items) < before + after:
        raise AgencyError(
            f"This pattern needs at least {before + after} elements, but the array has {len(items)}"
        )
    end = len(items) - after
    return [*unpack(items, before), items[before:end], *items[end:]]


def other_fields(value: object, /, *taken: str) -> dict[str, Any]:
    """`{a, ...rest} = value`: a new object of the fields that the pattern does not name."""
    if value is None:
        raise AgencyError("Cannot destructure null")
    return {key: item for key, item in spread_fields(value).items() if key not in taken}
