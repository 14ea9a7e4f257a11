"""Naming a Python class in stored data, and finding it again among the modules that are loaded.

Nothing here imports a module. A helper's class is also named from the root of its build, because
that package is called something else under `agencyc run`, the import hook and `agencyc build`.
"""

import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TypeVar

from .errors import Unsaved

T = TypeVar("T")

current_build: ContextVar[str | None] = ContextVar("agency_build", default=None)
"""The package of the program that is running."""

_builds: dict[str, None] = {}


def per_class(compute: Callable[[Any], T]) -> Callable[[type], T]:
    """Remember what a function says of each class."""
    return lru_cache(maxsize=4096)(compute)


def note_build(package: str) -> None:
    """Learn that the modules under `package` are a program's own."""
    if package and package not in _builds:
        _builds[package] = None
        _stored_name.cache_clear()


class ClassName:
    """A class, or what was stored of one. It is looked for only when an instance is needed."""

    __slots__ = ("_found", "_stored")

    def __init__(self, source: type | list[Any]) -> None:
        self._found = source if isinstance(source, type) else None
        self._stored = None if isinstance(source, type) else source

    @property
    def stored(self) -> list[Any]:
        """Its module, its name, its module within a build or null, and any type arguments."""
        return self._stored or _stored_name(self._found)

    def __str__(self) -> str:
        return str(self.stored[1]).rpartition("<locals>.")[2]

    def is_same(self, other: "ClassName") -> bool:
        (module, name, inner, *_), (other_module, other_name, other_inner, *_) = (
            self.stored,
            other.stored,
        )
        return bool(name == other_name and (inner or module) == (other_inner or other_module))

    def find(self, fits: Callable[[type], object] = bool) -> type | None:
        """The class, if it is loaded and is of the sort that `fits` accepts."""
        if self._found is None and (found := _look_up(self.stored)) is not None and fits(found):
            self._found = found
        return self._found

    def require(self, fits: Callable[[type], object]) -> Any:
        if (found := self.find(fits)) is None:
            raise Unsaved(
                f"A Python {self} from before the pause is needed now, but this process has not "
                f"loaded that class. Import {self.stored[0]} before resuming, such as at the top "
                "of the helper's file."
            )
        return found


@lru_cache(maxsize=4096)
def _stored_name(kind: type) -> list[Any]:
    stored: list[Any] = [kind.__module__, kind.__qualname__, _within_build(kind.__module__)]
    generic = vars(kind).get("__pydantic_generic_metadata__")
    if generic and generic["origin"]:
        arguments = generic["args"] if all(isinstance(a, type) for a in generic["args"]) else ()
        stored += map(_stored_name, (generic["origin"], *arguments))
    return stored


def _within_build(name: str) -> str | None:
    """A shared helper has a name of its own, and is in its build under another."""
    module, parts = sys.modules.get(name), name.split(".")
    for start in range(len(parts)) if module else ():
        inner = ".".join(parts[start:])
        if any(sys.modules.get(f"{build}.{inner}") is module for build in tuple(_builds)):
            return inner
    return None


def _look_up(stored: list[Any]) -> type | None:
    module, name, inner, *generic = stored
    if generic:
        return _parametrized(name, *map(_look_up, generic))
    build = current_build.get()
    own = module if build is None else f"{build}.{inner or module}".removeprefix(".")
    elsewhere = [f"{other}.{inner}" for other in tuple(_builds)] if inner else []
    for candidate in (own, module, *elsewhere) if inner else (module, own):
        if candidate in sys.modules and (found := _defined_in(sys.modules[candidate], name)):
            return found
    return None


def _defined_in(module: Any, name: str) -> type | None:
    found = module
    for part in name.split("."):
        # Unlike getattr, this cannot set off a module's lazy imports.
        found = getattr(found, "__dict__", {}).get(part)
    if isinstance(found, type):
        return found
    # A class that a function made has no name in its module.
    made = {each for each in _descendants(object) if each.__qualname__ == name}
    made = {each for each in made if each.__module__ == module.__name__}
    return made.pop() if len(made) == 1 else None


def _parametrized(name: str, origin: Any, *arguments: type | None) -> type | None:
    if origin is None or not hasattr(origin, "__pydantic_generic_metadata__"):
        return None
    if arguments and None not in arguments:
        made: type = origin[arguments]
        return made
    known: list[type] = [each for each in origin.__subclasses__() if each.__qualname__ == name]
    return next(iter([*known, origin]))


def _descendants(root: type) -> Iterator[type]:
    seen, waiting = set(), [root]
    while waiting:
        children: list[type] = type.__subclasses__(waiting.pop())
        for each in children:
            if id(each) not in seen:
                seen.add(id(each))
                waiting.append(each)
                yield each
