"""`Set` and `Map`, which hold primitives and scalars by value, and all else by identity."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from decimal import Decimal
from types import MappingProxyType
from typing import Any, Generic

from typing_extensions import TypeVar

from .instances import Instance
from .scalars import is_scalar

Key = TypeVar("Key", default=Any)
Value = TypeVar("Value", default=Any)


def identity(value: object) -> Hashable:
    """Give a key that two values share just when a Set takes them for the same."""
    if isinstance(value, str):
        return value
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return value if value == value else ("NaN",)
    if isinstance(value, Decimal):
        # As a float, if it is what that float is written as.
        return identity(float(value)) if Decimal(repr(float(value))) == value else value
    return value if is_scalar(value) else (id(value),)


class _Keyed(Instance, Generic[Key, Value]):
    """Entries in insertion order. Each keeps its key alive, so no `id` is reused."""

    FIELDS = MappingProxyType({"size": "size"})

    _entries: dict[Hashable, tuple[Key, Value]]

    @property
    def size(self) -> int:
        return len(self._entries)

    def has(self, key: object) -> bool:
        return identity(key) in self._entries

    def delete(self, key: object) -> bool:
        """Remove an entry, and say whether it was there."""
        self.before_change()
        return self._entries.pop(identity(key), None) is not None

    def clear(self) -> None:
        self.before_change()
        self._entries.clear()

    def keys(self) -> list[Key]:
        return [key for key, _ in self._entries.values()]

    def values(self) -> list[Value]:
        return [value for _, value in self._entries.values()]

    def entries(self) -> list[list[Any]]:
        return [list(entry) for entry in self._entries.values()]


class Set(_Keyed[Value, Value], Generic[Value]):
    """Distinct values, in the order they were added."""

    def __init__(self, values: Iterable[Value] = ()) -> None:
        self.load(values)

    def add(self, value: Value) -> "Set[Value]":
        self.before_change()
        self._entries.setdefault(identity(value), (value, value))
        return self

    def state(self) -> list[Value]:
        return self.values()

    def load(self, state: Iterable[Value]) -> None:
        self._entries = {identity(value): (value, value) for value in state}

    def __iter__(self) -> Iterator[Value]:
        return iter(self.values())


class Map(_Keyed[Key, Value]):
    """Values under keys of any kind, in the order the keys were added."""

    def __init__(self, entries: Iterable[Sequence[Any]] = ()) -> None:
        self.load(entries)

    def get(self, key: Key) -> Value | None:
        entry = self._entries.get(identity(key))
        return None if entry is None else entry[1]

    def set(self, key: Key, value: Value) -> "Map[Key, Value]":
        self.before_change()
        self._entries[identity(key)] = (key, value)
        return self

    def state(self) -> list[list[Any]]:
        return self.entries()

    def load(self, state: Iterable[Sequence[Any]]) -> None:
        self._entries = {identity(key): (key, value) for key, value in state}

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(self.entries())
