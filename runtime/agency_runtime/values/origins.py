"""Telling a path or URL that the program's author wrote from one that arrived as data."""

import operator
from collections import deque
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path, PosixPath, PurePath
from typing import TYPE_CHECKING, Any, TypeVar

from .rewriting import SCALARS

T = TypeVar("T")


class Written(str):
    """Text from the source. No JSON reads as one, and text that is made from one is plain again."""

    __slots__ = ()


if TYPE_CHECKING:
    _PathBase = PosixPath
else:
    _PathBase = type(Path())


class DataPath(_PathBase):
    """A `Path` that pydantic made from data. So is one made from it, such as its `resolve()`."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(Path(self))


def is_pythons_path(value: object) -> bool:
    """Whether this is a `Path` that the application's own code made."""
    return isinstance(value, Path) and not isinstance(value, DataPath)


def source_text(source: Any) -> Any:
    """Give a `Path` as text, which counts as written if it is Python's own."""
    if is_pythons_path(source):
        return Written(source)
    return str(source) if isinstance(source, PurePath) else source


def written(source: T, /) -> T:
    """Mark the path or URL of an attachment, or each of an array, as needing no approval."""
    marked: Any = source
    if isinstance(source, str):
        marked = Written(source)
    elif isinstance(source, list):
        marked = [written(each) for each in source]
    result: T = marked
    return result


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
