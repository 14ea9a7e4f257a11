"""Reading and transforming the fields of objects."""

from collections.abc import Awaitable, Callable
from typing import Any

from agency_runtime.calls import adapt
from agency_runtime.core import library
from agency_runtime.methods.objects import object_entries, object_keys, object_values
from agency_runtime.values import field, to_text, truthy

__all__ = [
    "entries",
    "every_entry",
    "filter_entries",
    "keys",
    "map_entries",
    "map_values",
    "some_entry",
    "values",
]


@library
async def keys(obj: Any) -> list[str]:
    """Give the names of an object's fields."""
    return object_keys(obj)


@library
async def values(obj: Any) -> list[Any]:
    """Give the values of an object's fields."""
    return object_values(obj)


@library
async def entries(obj: Any) -> list[Any]:
    """Give an object's fields, each as `{ key, value }`."""
    return [{"key": key, "value": value} for key, value in object_entries(obj)]


@library
async def map_values(obj: Any, func: Callable[[Any, str], Any]) -> Any:
    """Make an object with the same keys and new values.

    @param func - Takes a value and its key, and gives the new value
    """
    transform = adapt(func, 2)
    return {key: await transform(value, key) for key, value in object_entries(obj)}


@library
async def map_entries(obj: Any, func: Callable[[Any, str], Any]) -> Any:
    """Make an object with new keys and new values.

    @param func - Takes a value and its key, and gives `{ key, value }`
    """
    transform = adapt(func, 2)
    changed = [await transform(value, key) for key, value in object_entries(obj)]
    return {to_text(field(entry, "key")): field(entry, "value") for entry in changed}


@library
async def filter_entries(obj: Any, func: Callable[[Any, str], Awaitable[bool]]) -> Any:
    """Make an object of the fields that pass a test.

    @param func - Takes a value and its key
    """
    test = adapt(func, 2)
    return {key: value for key, value in object_entries(obj) if truthy(await test(value, key))}


@library
async def every_entry(obj: Any, func: Callable[[Any, str], Awaitable[bool]]) -> bool:
    """Tell whether all of an object's fields pass a test.

    @param func - Takes a value and its key
    """
    return not await _any_answers(False, obj, func)


@library
async def some_entry(obj: Any, func: Callable[[Any, str], Awaitable[bool]]) -> bool:
    """Tell whether any of an object's fields passes a test.

    @param func - Takes a value and its key
    """
    return await _any_answers(True, obj, func)


async def _any_answers(answer: bool, obj: Any, func: Any) -> bool:
    test = adapt(func, 2)
    for key, value in object_entries(obj):
        if truthy(await test(value, key)) is answer:
            return True
    return False
