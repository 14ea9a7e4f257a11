"""The methods of arrays that take no function."""

from collections.abc import Iterable
from typing import Any, TypeVar

from agency_runtime.values import (
    AgencyError,
    checked_length,
    equal,
    field,
    index,
    is_number,
    to_integer,
    to_text,
    too_deep,
)
from agency_runtime.values.access import sliced
from agency_runtime.values.iteration import spread

from .table import ARRAY, GLOBAL, NEW

Item = TypeVar("Item")

ARRAY.fields(length="number")


def position_in(length: int, position: object) -> int:
    """Clamp a position to a sequence. A negative one counts from the end."""
    whole = to_integer(position)
    return max(length + whole, 0) if whole < 0 else min(whole, length)


@ARRAY.row("push", "(...items: T): number")
def push(array: list[Any], *items: object) -> float:
    array.extend(items)
    return len(array)


@ARRAY.row("pop", "(): T")
def pop(array: list[Item]) -> Item:
    return array.pop() if array else index(array, 0)


@ARRAY.row("shift", "(): T")
def shift(array: list[Item]) -> Item:
    return array.pop(0) if array else index(array, 0)


@ARRAY.row("unshift", "(...items: T): number")
def unshift(array: list[Item], *items: Item) -> float:
    array[:0] = items
    return len(array)


@ARRAY.row("at", "(position: number): T")
def item_at(array: list[Item], position: float) -> Item:
    whole = to_integer(position)
    return index(array, whole + len(array) if whole < 0 else whole)


@ARRAY.row("slice", "(start?: number, end?: number): T[]")
def slice_array(
    array: list[Item], start: float | None = None, end: float | None = None
) -> list[Item]:
    return sliced(array, start, end)


@ARRAY.row("splice", "(start: number, count?: number, ...items: T): T[]")
def splice(array: list[Item], start: float, count: float | None = None, *items: Item) -> list[Item]:
    first = position_in(len(array), start)
    end = len(array) if count is None else first + max(to_integer(count), 0)
    removed = array[first:end]
    array[first:end] = items
    return removed


@ARRAY.row("concat", "(...others: any): T[]")
def concat_arrays(array: list[Item], *others: object) -> list[Item]:
    return [*array, *_flattened(others, 1)]


@ARRAY.row("join", "(separator?: string): string")
def join(array: list[Any], separator: str | None = None) -> str:
    between = "," if separator is None else to_text(separator)
    return between.join(["" if item is None else to_text(item) for item in array])


@ARRAY.row("indexOf", "(item: any, start?: number): number")
def index_of_item(array: list[Any], item: object, start: float = 0) -> float:
    return _first_equal(array, item, range(position_in(len(array), start), len(array)))


@ARRAY.row("lastIndexOf", "(item: any, start?: number): number")
def last_index_of_item(array: list[Any], item: object, start: float | None = None) -> float:
    last = -1 if start is None else to_integer(start)
    last = last + len(array) if last < 0 else min(last, len(array) - 1)
    return _first_equal(array, item, range(last, -1, -1))


def _first_equal(array: list[Any], item: object, positions: range) -> int:
    for position in positions:
        if equal(array[position], item):
            return position
    return -1


@ARRAY.row("includes", "(item: any, start?: number): boolean")
def includes_item(array: list[Any], item: object, start: float = 0) -> bool:
    rest = sliced(array, start) if start else array
    if isinstance(item, str) or item is None:
        return item in rest
    if isinstance(item, float) and item != item:
        return any(isinstance(each, float) and each != each for each in rest)
    return index_of_item(rest, item) >= 0


@ARRAY.row("reverse", "(): T[]")
def reverse(array: list[Item]) -> list[Item]:
    array.reverse()
    return array


@ARRAY.row("toReversed", "(): T[]")
def to_reversed(array: list[Item]) -> list[Item]:
    return array[::-1]


@ARRAY.row("fill", "(item: T, start?: number, end?: number): T[]")
def fill(array: list[Item], item: Item, start: float = 0, end: float | None = None) -> list[Item]:
    first = position_in(len(array), start)
    last = len(array) if end is None else position_in(len(array), end)
    array[first:last] = [item] * (last - first)
    return array


@ARRAY.row("with", "(position: number, item: T): T[]")
def with_item(array: list[Item], position: float, item: Item) -> list[Item]:
    whole = to_integer(position)
    if not -len(array) <= whole < len(array):
        raise AgencyError(f"Invalid index {whole} for an array of {len(array)}")
    copy = list(array)
    copy[whole] = item
    return copy


@ARRAY.row("flat", "(depth?: number): any[]")
def flat(array: list[Any], depth: float | None = None) -> list[Any]:
    try:
        return _flattened(array, 1 if depth is None else to_integer(depth))
    except RecursionError:
        raise AgencyError(too_deep("flatten")) from None


def _flattened(items: Iterable[Any], depth: int) -> list[Any]:
    flattened = []
    for item in items:
        if depth > 0 and isinstance(item, list):
            flattened += _flattened(item, depth - 1)
        else:
            flattened.append(item)
    return flattened


@ARRAY.row("keys", "(): number[]")
def array_keys(array: list[Any]) -> list[float]:
    return list(range(len(array)))


@ARRAY.row("values", "(): T[]")
def array_values(array: list[Item]) -> list[Item]:
    return list(array)


@ARRAY.row("entries", "(): any[][]")
def array_entries(array: list[Any]) -> list[list[Any]]:
    return [[position, item] for position, item in enumerate(array)]


@GLOBAL.row("Array.isArray", "(value: any): boolean")
def is_array(value: object) -> bool:
    return isinstance(value, (list, tuple))


@GLOBAL.row("Array.of", "(...items: U): U[]")
def array_of(*items: Item) -> list[Item]:
    return list(items)


@(NEW | GLOBAL).row("Array", "(...items: any): any[]")
def new_array(*items: Any) -> list[Any]:
    """One number is a length; anything else is the items."""
    if len(items) == 1 and is_number(items[0]):
        return [None] * checked_length(to_integer(items[0]))
    return list(items)


@GLOBAL.row("Array.from", "(source: any): any[]")
def array_from(source: object) -> list[Any]:
    """Copy an iterable, or an object with a `length`."""
    if isinstance(source, (dict, int, float)):
        length = checked_length(max(to_integer(field(source, "length")), 0))
        return [index(source, position) for position in range(length)]
    return spread(source)
