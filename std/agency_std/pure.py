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


count = _of("index", "count")
every = _of("index", "every")
exclude = _of("index", "exclude")
filter_ = _of("index", "filter_")
find = _of("index", "find")
find_index = _of("index", "find_index")
flat_map = _of("index", "flat_map")
flatten = _of("index", "flatten")
group_by = _of("index", "group_by")
map_ = _of("index", "map_")
map_with_index = _of("index", "map_with_index")
range_ = _of("index", "range_")
reduce = _of("index", "reduce")
some = _of("index", "some")
sort_by = _of("index", "sort_by")
unique = _of("index", "unique")

add = _of("math", "add")
divide = _of("math", "divide")
multiply = _of("math", "multiply")
round_ = _of("math", "round_")
subtract = _of("math", "subtract")

entries = _of("object", "entries")
every_entry = _of("object", "every_entry")
filter_entries = _of("object", "filter_entries")
keys = _of("object", "keys")
map_entries = _of("object", "map_entries")
map_values = _of("object", "map_values")
some_entry = _of("object", "some_entry")
values = _of("object", "values")
