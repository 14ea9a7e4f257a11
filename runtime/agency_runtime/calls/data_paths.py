"""Marking the `Path`s that pydantic makes from data, so that attaching one asks first."""

import operator
from collections import deque
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from agency_runtime.values.origins import DataPath, is_pythons_path
from agency_runtime.values.rewriting import SCALARS


@lru_cache(maxsize=1024)
def makes_paths(adapter: Any) -> bool:
    return "pathlib" in repr(adapter.core_schema)


def with_data_paths(built: Any, given: Any) -> Any:
    """Mark each `Path` that was not `given` as one."""
    own: set[Path] = set()

    def note(path: Path) -> Path:
        if is_pythons_path(path):
            own.add(path)
        return path

    _map_paths(given, note, set())
    return _map_paths(built, lambda path: path if path in own else DataPath(path), set())


def _map_paths(value: Any, change: Callable[[Path], Path], seen: set[int]) -> Any:
    """Changes lists, dicts and the fields of instances in place."""
    if isinstance(value, Path):
        return change(value)
    if type(value) in SCALARS or id(value) in seen:
        return value
    if isinstance(value, tuple | set | frozenset):
        items = [_map_paths(each, change, seen) for each in value]
        is_same = all(map(operator.is_, items, value))
        return value if is_same else getattr(value, "_make", type(value))(items)
    seen.add(id(value))
    parts: Iterable[tuple[Any, Any]] = ()
    store: Callable[[Any, Any, Any], None] = operator.setitem
    if isinstance(value, dict | list | deque):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
    elif hasattr(type(value), "__dataclass_fields__") or hasattr(type(value), "model_construct"):
        names = getattr(value, "__dataclass_fields__", None) or vars(value)
        parts, store = ((name, getattr(value, name, None)) for name in names), object.__setattr__
    for key, part in list(parts):
        if (changed := _map_paths(part, change, seen)) is not part:
            store(value, key, changed)
    return value
