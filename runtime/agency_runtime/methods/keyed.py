"""The methods of `Set` and `Map`. `keys`, `values` and `entries` give arrays."""

from typing import Any, TypeVar

from agency_runtime.values import Map, Set
from agency_runtime.values.iteration import spread, unpack

from .callbacks import callback
from .table import MAP, NEW, SET

Key = TypeVar("Key")
Value = TypeVar("Value")

_EITHER = SET | MAP
_EITHER.fields(size="number")


@NEW.row("Set", "(values?: any): Set<any>")
def new_set(values: object = None) -> Set[Any]:
    return Set(() if values is None else spread(values))


@NEW.row("Map", "(entries?: any): Map<any, any>")
def new_map(entries: object = None) -> Map[Any, Any]:
    return Map(() if entries is None else [unpack(entry, 2) for entry in spread(entries)])


@SET.row("add", "(value: T): Set<T>")
def set_add(target: Set[Value], value: Value) -> Set[Value]:
    return target.add(value)


@SET.row("values keys", "(): T[]")
def set_values(target: Set[Value]) -> list[Value]:
    return target.values()


@MAP.row("get", "(key: K): V | null")
def map_get(target: Map[Key, Value], key: Key) -> Value | None:
    return target.get(key)


@MAP.row("set", "(key: K, value: V): Map<K, V>")
def map_set(target: Map[Key, Value], key: Key, value: Value) -> Map[Key, Value]:
    return target.set(key, value)


@MAP.row("keys", "(): K[]")
def map_keys(target: Map[Key, Any]) -> list[Key]:
    return target.keys()


@MAP.row("values", "(): V[]")
def map_values(target: Map[Any, Value]) -> list[Value]:
    return target.values()


@_EITHER.row("has", "(key: any): boolean")
def has_entry(target: Set[Any] | Map[Any, Any], key: object) -> bool:
    return target.has(key)


@_EITHER.row("delete", "(key: any): boolean")
def delete_entry(target: Set[Any] | Map[Any, Any], key: object) -> bool:
    return target.delete(key)


@_EITHER.row("clear", "(): void")
def clear_entries(target: Set[Any] | Map[Any, Any]) -> None:
    target.clear()


@_EITHER.row("entries", "(): any[][]")
def list_entries(target: Set[Any] | Map[Any, Any]) -> list[list[Any]]:
    return target.entries()


@_EITHER.row("forEach", "(action: (any, any, any) -> any): void")
async def for_each_entry(target: Set[Any] | Map[Any, Any], action: object) -> None:
    """Visit the entries that were there at the start, but for any deleted meanwhile."""
    apply = callback(action, 3)
    for key, value in target.entries():
        if target.has(key):
            await apply(value, key, target)
