"""The prelude's functions for arrays. Like a `for` loop, they see null as an empty array."""

from collections.abc import Awaitable, Callable
from functools import cmp_to_key
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

from agency_runtime.calls import adapt
from agency_runtime.core import library
from agency_runtime.values import (
    AgencyError,
    Set,
    add,
    greater,
    iterate,
    less,
    to_number,
    to_text,
    truthy,
)

MAX_RANGE = 100_000_000

T = TypeVar("T")
U = TypeVar("U")
OfItem: TypeAlias = Callable[[T], Any]


@library(idempotent=True)
async def range_(start: float, end: float | None = None) -> list[float]:
    """Count up in steps of one, stopping before `end`. `range(n)` counts from 0 to n - 1.

    @param start - The first number; or, when alone, how many numbers to give
    @param end - The number to stop before
    """
    first, stop = (0, to_number(start)) if end is None else (to_number(start), to_number(end))
    if not first < stop:
        return []
    if stop - first > MAX_RANGE:
        raise AgencyError(f"range() can give at most {MAX_RANGE:,} numbers.")
    length = -int((first - stop) // 1)
    if isinstance(first, int):
        return list(range(first, first + length))
    return [add(first, step) for step in range(length)]


async def _results(arr: list[T], func: OfItem[T]) -> list[Any]:
    apply = adapt(func, 1)
    return [await apply(item) for item in iterate(arr)]


async def _select(arr: list[T], func: OfItem[T], *, wanted: bool) -> list[T]:
    test = adapt(func, 1)
    return [item for item in iterate(arr) if truthy(await test(item)) is wanted]


async def _first(arr: list[T], func: OfItem[T], *, wanted: bool = True) -> tuple[int, Any]:
    test = adapt(func, 1)
    for position, item in enumerate(iterate(arr)):
        if truthy(await test(item)) is wanted:
            return position, item
    return -1, None


async def _keyed(arr: list[T], func: OfItem[T]) -> list[tuple[Any, Any]]:
    key_of = adapt(func, 1)
    return [(await key_of(item), item) for item in iterate(arr)]


def _joined(arrays: list[Any]) -> list[Any]:
    return [item for inner in arrays for item in (inner if isinstance(inner, list) else [inner])]


@library
async def map_(arr: list[T], func: Callable[[T], Awaitable[U]]) -> list[U]:
    """Give a new array of what `func` makes of each item.

    @param arr - The items
    @param func - Called with each item
    """
    return await _results(arr, func)


@library
async def map_with_index(arr: list[T], func: Callable[[T, float], Awaitable[U]]) -> list[U]:
    """Like `map`, but `func` also gets each item's position, counted from 0.

    @param arr - The items
    @param func - Called with each item and its position
    """
    apply = adapt(func, 2)
    return [await apply(item, position) for position, item in enumerate(iterate(arr))]


@library
async def filter_(arr: list[T], func: OfItem[T]) -> list[T]:
    """Give the items that pass a test.

    @param arr - The items
    @param func - The test
    """
    return await _select(arr, func, wanted=True)


@library
async def exclude(arr: list[T], func: OfItem[T]) -> list[T]:
    """Give the items that do not pass a test.

    @param arr - The items
    @param func - The test
    """
    return await _select(arr, func, wanted=False)


@library
async def find(arr: list[T], func: OfItem[T]) -> Any:
    """Give the first item that passes a test, or null.

    @param arr - The items
    @param func - The test
    """
    return (await _first(arr, func))[1]


@library
async def find_index(arr: list[T], func: OfItem[T]) -> float:
    """Give the position of the first item that passes a test, or -1.

    @param arr - The items
    @param func - The test
    """
    return (await _first(arr, func))[0]


@library
async def reduce(arr: list[T], initial: Any, func: Callable[[Any, T], Any]) -> Any:
    """Fold the items into one value, from first to last.

    @param arr - The items
    @param initial - The value to start from
    @param func - Called with the value so far and an item; gives the next value
    """
    combine = adapt(func, 2)
    total = initial
    for item in iterate(arr):
        total = await combine(total, item)
    return total


@library
async def flat_map(arr: list[T], func: OfItem[T]) -> list[Any]:
    """Join the arrays that `func` makes of the items into one.

    @param arr - The items
    @param func - Called with each item
    """
    return _joined(await _results(arr, func))


@library(idempotent=True)
async def flatten(arr: list[Any]) -> list[Any]:
    """Join an array of arrays into one. Deeper arrays stay as they are.

    @param arr - The arrays
    """
    return _joined(list(iterate(arr)))


@library
async def every(arr: list[T], func: OfItem[T]) -> bool:
    """Say whether all the items pass a test.

    @param arr - The items
    @param func - The test
    """
    return (await _first(arr, func, wanted=False))[0] < 0


@library
async def some(arr: list[T], func: OfItem[T]) -> bool:
    """Say whether any item passes a test.

    @param arr - The items
    @param func - The test
    """
    return (await _first(arr, func))[0] >= 0


@library
async def count(arr: list[T], func: OfItem[T]) -> float:
    """Say how many items pass a test.

    @param arr - The items
    @param func - The test
    """
    return len(await _select(arr, func, wanted=True))


@library
async def sort_by(arr: list[T], func: OfItem[T]) -> list[T]:
    """Give a copy in ascending order of a key. Items with equal keys keep their order.

    @param arr - The items
    @param func - Gives an item's key
    """
    pairs = await _keyed(arr, func)
    kinds = {type(key) for key, _ in pairs}
    if kinds == {str} or kinds <= {int, float}:
        return [item for _, item in sorted(pairs, key=itemgetter(0))]
    order = cmp_to_key(lambda first, second: greater(first, second) - less(first, second))
    return [item for _, item in sorted(pairs, key=lambda pair: order(pair[0]))]


@library
async def unique(arr: list[T], func: OfItem[T]) -> list[T]:
    """Give the first item for each distinct key.

    @param arr - The items
    @param func - Gives an item's key
    """
    seen = Set[Any]()
    firsts = []
    for key, item in await _keyed(arr, func):
        if not seen.has(key):
            seen.add(key)
            firsts.append(item)
    return firsts


@library
async def group_by(arr: list[T], func: OfItem[T]) -> Any:
    """Give an object that holds, under each key, the array of items that have it.

    @param arr - The items
    @param func - Gives an item's key
    """
    groups: dict[str, list[Any]] = {}
    for key, item in await _keyed(arr, func):
        groups.setdefault(to_text(key), []).append(item)
    return groups
