"""Snapshots that keep which parts of a value are one and the same."""

from collections.abc import Iterable
from typing import Any

from .copying import FrozenDict, FrozenList
from .errors import NotStorable
from .instances import Instance
from .results import Success
from .storage import decode, encode

_SCALARS = frozenset({str, int, float, bool, type(None)})
_MUTABLE = (list, dict, Instance)


def _inside(part: object) -> Iterable[Any]:
    if isinstance(part, dict):
        return part.values()
    if isinstance(part, list | tuple):
        return part
    if isinstance(part, Success):
        return [part.value]
    return [part.state()] if isinstance(part, Instance) else ()


def parts_of(value: Any) -> dict[int, Any]:
    """What can be changed or told apart in `value`, by id."""
    found: dict[int, Any] = {}
    pending = [value]
    while pending:
        part = pending.pop()
        if type(part) not in _SCALARS and id(part) not in found:
            found[id(part)] = part
            pending += _inside(part)
    return found


def encode_sharing(value: list[Any]) -> Any:
    """A snapshot in which a part that is held twice is still one part. Raises `NotStorable`.

    It lists the parts, `value` first. In an array or an object, `[n]` stands for the part `n`.
    Any other kind of part is listed apart.
    """
    parts: list[Any] = [value]
    numbers = {id(value): 0}

    def refer(item: Any) -> Any:
        if type(item) in _SCALARS:
            return item
        if id(item) not in numbers:
            numbers[id(item)] = len(parts)
            parts.append(item)
        return [numbers[id(item)]]

    rows: list[Any] = []
    others: list[Any] = []
    sealed: dict[int, Any] = {}
    """What is inside any other kind of part, where no number can stand."""
    for part in parts:
        if type(part) is list:
            rows.append([refer(item) for item in part])
        elif type(part) is dict:
            rows.append({key: refer(item) for key, item in part.items()})
        else:
            inner = parts_of(part)
            if any(isinstance(each, FrozenList | FrozenDict) for each in inner.values()):
                raise NotStorable("A copy of a static would not be that static")
            del inner[id(part)]
            mutable = {at: each for at, each in inner.items() if isinstance(each, _MUTABLE)}
            if not sealed.keys().isdisjoint(mutable):
                raise NotStorable("A part is held twice")
            sealed |= mutable
            rows.append(None)
            others.append(part)
    if not sealed.keys().isdisjoint(numbers):
        raise NotStorable("A part is held twice")
    return encode([rows, others])


def decode_sharing(data: Any) -> Any:
    rows, others = decode(data)
    others.reverse()
    parts = [others.pop() if row is None else row for row in rows]
    for row in filter(None, rows):
        for key, item in enumerate(row) if type(row) is list else row.items():
            if type(item) is list:
                row[key] = parts[item[0]]
    return parts[0]
