"""Walking the lists and objects of a value."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain
from operator import is_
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


class Watch:
    """Tells whether any of many containers has changed, far sooner than asking of each."""

    def __init__(self, containers: Sequence[Container]) -> None:
        objects = (each.values() for each in containers if isinstance(each, dict))
        self._views: list[Collection[Any]] = [*containers, *objects]
        self._seen = self._look()

    def has_changed(self) -> bool:
        """Since the last time of asking."""
        (sizes, parts), self._seen = self._seen, self._look()
        return sizes != self._seen[0] or not has_same_contents(parts, self._seen[1])

    def _look(self) -> tuple[list[int], list[Any]]:
        return list(map(len, self._views)), list(chain.from_iterable(self._views))


def set_contents(container: Any, contents: Container) -> None:
    if isinstance(container, list):
        container[:] = contents
    elif container is not contents:
        container.clear()
        container.update(contents)
