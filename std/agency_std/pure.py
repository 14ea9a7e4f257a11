"""The library's pure functions, as generated code calls them when no block that it gives can wait.

Each is the function of that name in `index`, `math` or `object`, without the `await`.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from agency_runtime.core import synchronous


@cache
def _load(module: str, name: str) -> Callable[..., Any]:
    return synchronous(getattr(import_module(f"agency_std.{module}"), name))


def _of(module: str, name: str) -> Callable[..., Any]:
    """Loaded at its first call, since few programs use all three modules."""
    return lambda *arguments, **named: _load(module, name)(*arguments, **named)


count: Callable[..., float] = _of("index", "count")
every: Callable[..., bool] = _of("index", "every")
exclude: Callable[..., list[Any]] = _of("index", "exclude")
filter_: Callable[..., list[Any]] = _of("index", "filter_")
find = _of("index", "find")
find_index: Callable[..., float] = _of("index", "find_index")
flat_map: Callable[..., list[Any]] = _of("index", "flat_map")
flatten: Callable[..., list[Any]] = _of("index", "flatten")
group_by = _of("index", "group_by")
map_: Callable[..., list[Any]] = _of("index", "map_")
map_with_index: Callable[..., list[Any]] = _of("index", "map_with_index")
range_: Callable[..., list[float]] = _of("index", "range_")
reduce = _of("index", "reduce")
some: Callable[..., bool] = _of("index", "some")
sort_by: Callable[..., list[Any]] = _of("index", "sort_by")
unique: Callable[..., list[Any]] = _of("index", "unique")

add: Callable[..., float] = _of("math", "add")
divide = _of("math", "divide")
multiply: Callable[..., float] = _of("math", "multiply")
round_: Callable[..., float] = _of("math", "round_")
subtract: Callable[..., float] = _of("math", "subtract")

entries: Callable[..., list[Any]] = _of("object", "entries")
every_entry: Callable[..., bool] = _of("object", "every_entry")
filter_entries = _of("object", "filter_entries")
keys: Callable[..., list[str]] = _of("object", "keys")
map_entries = _of("object", "map_entries")
map_values = _of("object", "map_values")
some_entry: Callable[..., bool] = _of("object", "some_entry")
values: Callable[..., list[Any]] = _of("object", "values")
