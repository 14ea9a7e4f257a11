"""The methods of arrays that call a function for each item."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

from agency_runtime.calls import adapt
from agency_runtime.core import synchronous
from agency_runtime.values import AgencyError, describe_kind, index, truthy

from .arrays import array_from, flat
from .table import ARRAY, GLOBAL

Item = TypeVar("Item")

_TEST = "(test: (T, number, T[]) -> any)"


def callback(function: Any, argument_count: int) -> Callable[..., Awaitable[Any]]:
    """Make any function value callable with exactly that many arguments."""
    if not callable(function):
        raise AgencyError(f"Expected a function, but got {describe_kind(function)}")
    return adapt(function, argument_count)


def _positions(array: list[Any]) -> Iterable[int]:
    """Items that the function adds are not visited, nor are positions that it removes."""
    return (position for position in range(len(array)) if position < len(array))


@ARRAY.row("map", "(transform: (T, number, T[]) -> U): U[]")
async def map_items_async(array: list[Any], transform: object) -> list[Any]:
    apply = callback(transform, 3)
    return [await apply(array[position], position, array) for position in _positions(array)]


@ARRAY.row("flatMap", "(transform: (T, number, T[]) -> any): any[]")
async def flat_map_items_async(array: list[Any], transform: object) -> list[Any]:
    return flat(await map_items_async(array, transform))


@ARRAY.row("forEach", "(action: (T, number, T[]) -> any): void")
async def for_each_item_async(array: list[Any], action: object) -> None:
    await map_items_async(array, action)


@GLOBAL.row("Array.from", "(source: any, transform?: (any, number) -> any): any[]")
async def array_from_mapped_async(source: object, transform: object = None) -> list[Any]:
    items = array_from(source)
    if transform is None:
        return items
    apply = callback(transform, 2)
    return [await apply(item, position) for position, item in enumerate(items)]


@ARRAY.row("filter", f"{_TEST}: T[]")
async def filter_items_async(array: list[Item], test: object) -> list[Item]:
    passes = callback(test, 3)
    kept = []
    for position in _positions(array):
        item = array[position]
        if truthy(await passes(item, position, array)):
            kept.append(item)
    return kept


async def _search(
    array: list[Item], test: object, positions: Iterable[int], *, wanted: bool = True
) -> tuple[int, Item | None]:
    passes = callback(test, 3)
    for position in positions:
        item = index(array, position)
        if truthy(await passes(item, position, array)) is wanted:
            return position, item
    return -1, None


@ARRAY.row("find", f"{_TEST}: T | null")
async def find_item_async(array: list[Item], test: object) -> Item | None:
    return (await _search(array, test, _positions(array)))[1]


@ARRAY.row("findIndex", f"{_TEST}: number")
async def find_item_index_async(array: list[Any], test: object) -> float:
    return (await _search(array, test, _positions(array)))[0]


@ARRAY.row("findLast", f"{_TEST}: T | null")
async def find_last_async(array: list[Item], test: object) -> Item | None:
    return (await _search(array, test, reversed(range(len(array)))))[1]


@ARRAY.row("findLastIndex", f"{_TEST}: number")
async def find_last_index_async(array: list[Any], test: object) -> float:
    return (await _search(array, test, reversed(range(len(array)))))[0]


@ARRAY.row("some", f"{_TEST}: boolean")
async def some_item_async(array: list[Any], test: object) -> bool:
    return await find_item_index_async(array, test) >= 0


@ARRAY.row("every", f"{_TEST}: boolean")
async def every_item_async(array: list[Any], test: object) -> bool:
    return (await _search(array, test, _positions(array), wanted=False))[0] < 0


_REDUCE = "(combine: (any, T, number, T[]) -> any, initial?: any): any"


@ARRAY.row("reduce", _REDUCE)
async def reduce_items_async(array: list[Any], combine: object, *initial: object) -> Any:
    return await _fold(array, combine, initial, _positions(array))


@ARRAY.row("reduceRight", _REDUCE)
async def reduce_right_async(array: list[Any], combine: object, *initial: object) -> Any:
    return await _fold(array, combine, initial, reversed(range(len(array))))


async def _fold(
    array: list[Any], combine: object, initial: tuple[object, ...], positions: Iterable[int]
) -> Any:
    if initial and callable(initial[0]) and not callable(combine):
        # A trailing block comes last: `items.reduce(0) as (total, item) { ... }`.
        combine, initial = initial[0], (combine,)
    step = callback(combine, 4)
    if not array and not initial:
        raise AgencyError("Cannot reduce an empty array without an initial value")
    remaining = iter(positions)
    total = initial[0] if initial else array[next(remaining)]
    for position in remaining:
        total = await step(total, index(array, position), position, array)
    return total


# Generated code calls these when its block is a lambda.
array_from_mapped = synchronous(array_from_mapped_async)
every_item = synchronous(every_item_async)
filter_items = synchronous(filter_items_async)
find_item = synchronous(find_item_async)
find_item_index = synchronous(find_item_index_async)
find_last = synchronous(find_last_async)
find_last_index = synchronous(find_last_index_async)
flat_map_items = synchronous(flat_map_items_async)
for_each_item = synchronous(for_each_item_async)
map_items = synchronous(map_items_async)
reduce_items = synchronous(reduce_items_async)
reduce_right = synchronous(reduce_right_async)
some_item = synchronous(some_item_async)
