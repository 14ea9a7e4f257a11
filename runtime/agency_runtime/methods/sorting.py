"""Stable sorting, by text or by an Agency function."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from agency_runtime.core import synchronous
from agency_runtime.values import to_number, to_text

from .callbacks import callback
from .table import ARRAY

Item = TypeVar("Item")

_BY_FUNCTION = "(compare?: (T, T) -> number): T[]"


@ARRAY.row("toSorted", "(): T[]")
def sorted_as_text(array: list[Item]) -> list[Item]:
    """Without a function, even numbers are ordered by their text: 10 comes before 9."""
    return sorted(array, key=to_text)


@ARRAY.row("sort", "(): T[]")
def sort_as_text(array: list[Item]) -> list[Item]:
    array.sort(key=to_text)
    return array


@ARRAY.row("toSorted", _BY_FUNCTION)
async def sorted_with_async(array: list[Item], compare: object = None) -> list[Item]:
    if compare is None:
        return sorted_as_text(array)
    return await _merge_sort(list(array), callback(compare, 2))


@ARRAY.row("sort", _BY_FUNCTION)
async def sort_with_async(array: list[Item], compare: object = None) -> list[Item]:
    array[:] = await sorted_with_async(array, compare)
    return array


async def _merge_sort(items: list[Item], compare: Callable[..., Awaitable[Any]]) -> list[Item]:
    """Python's own sort cannot await a comparison."""
    if len(items) < 2:
        return items
    middle = len(items) // 2
    left = await _merge_sort(items[:middle], compare)
    right = await _merge_sort(items[middle:], compare)
    merged = []
    from_left = from_right = 0
    while from_left < len(left) and from_right < len(right):
        if to_number(await compare(right[from_right], left[from_left])) < 0:
            merged.append(right[from_right])
            from_right += 1
        else:
            merged.append(left[from_left])
            from_left += 1
    return merged + left[from_left:] + right[from_right:]


# Generated code calls these when its block is a lambda.
sort_with = synchronous(sort_with_async)
sorted_with = synchronous(sorted_with_async)
