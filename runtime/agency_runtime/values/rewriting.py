"""Walking the lists and objects of a value."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain, compress, count, islice
from operator import is_, is_not
from typing import Any

from .results import Success

Container = list[Any] | dict[Any, Any]

SCALARS = frozenset({str, int, float, bool, type(None)})
DESCEND: Any = object()


def rewrite(value: Any, replace: Callable[[Any], Any]) -> Any:
    """Swap the parts for which `replace` gives something other than `DESCEND`.

    A container is copied only if something in it was swapped, so the others keep their identity.
    """
    if type(value) in SCALARS:
        return value
    if (replacement := replace(value)) is not DESCEND:
        return replacement
    return rewrite_contents(value, replace)


def rewrite_contents(value: Any, replace: Callable[[Any], Any]) -> Any:
    rewritten: Container
    if isinstance(value, list):
        if SCALARS.issuperset(map(type, value)):
            return value
        rewritten = [rewrite(item, replace) for item in value]
    elif isinstance(value, dict):
        if not SCALARS.issuperset(map(type, value)):
            rewritten = {_key(k, replace): rewrite(v, replace) for k, v in value.items()}
        elif SCALARS.issuperset(map(type, value.values())):
            return value
        else:
            rewritten = {key: rewrite(item, replace) for key, item in value.items()}
    elif isinstance(value, Success):
        inner = rewrite(value.value, replace)
        return value if inner is value.value else Success(inner)
    else:
        return value
    return value if has_same_contents(value, rewritten) else rewritten


def _key(key: Any, replace: Callable[[Any], Any]) -> Any:
    """One of Python's, such as a tuple, stays as it is if it would become a list or object."""
    swapped = rewrite(key, replace)
    return key if isinstance(swapped, (list, dict)) else swapped


def has_same_contents(first: Any, second: Any) -> bool:
    """Whether two containers of one kind hold the very same things."""
    if len(first) != len(second):
        return False
    if isinstance(first, dict):
        if list(first) != list(second) or list(map(type, first)) != list(map(type, second)):
            return False
        first, second = first.values(), second.values()
    return all(map(is_, first, second))


class Snapshot:
    """What many containers hold now. It tells of a change far sooner than asking of each."""

    def __init__(self, containers: Sequence[Container]) -> None:
        self.containers = containers
        objects = (each.values() for each in containers if isinstance(each, dict))
        self._views: list[Collection[Any]] = [*containers, *objects]
        self._sizes = list(map(len, self._views))
        self._parts = list(chain.from_iterable(self._views))

    def is_current(self) -> bool:
        parts = chain.from_iterable(self._views) if len(self._views) != 1 else self._views[0]
        return list(map(len, self._views)) == self._sizes and all(map(is_, parts, self._parts))

    def copies(self) -> list[Container]:
        """Each container as it was."""
        parts = iter(self._parts)
        runs = [list(islice(parts, size)) for size in self._sizes]
        values = iter(runs[len(self.containers) :])
        return [
            dict(zip(run, next(values), strict=True)) if isinstance(container, dict) else run
            for container, run in zip(self.containers, runs, strict=False)
        ]


def changed_slice(before: list[Any], after: list[Any]) -> slice:
    """The part of a list that has changed. To assign it twice does no more than once."""
    start = _count_same(before, after)
    if len(before) != len(after):
        return slice(start, None)
    return slice(start, len(after) - _count_same(before[::-1], after[::-1]))


def _count_same(first: list[Any], second: list[Any]) -> int:
    return next(compress(count(), map(is_not, first, second)), min(len(first), len(second)))


def set_contents(container: Any, contents: Container) -> None:
    if isinstance(container, list):
        container[:] = contents
    elif container is not contents:
        container.clear()
        container.update(contents)
