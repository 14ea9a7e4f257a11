"""Spending less on what the whole process shares: its environment, imports and collector."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a large import or a compilation, which makes many objects and little garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def imported_on_use(package: str, **modules: str) -> Callable[[str], object]:
    """A `__getattr__` for `package`, which takes each of these names from its module."""

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name], package), name)

    return find


def while_environment_lasts(read: Callable[[], T]) -> Callable[[], T]:
    """`read`, with its answer kept until `os.environ` changes. Each look in that is slow."""
    latest: tuple[object, T] | None = None

    def kept() -> T:
        nonlocal latest
        # A mapping that a test has put in its place has no `_data`.
        known, now = latest, getattr(os.environ, "_data", os.environ)
        if known is None or known[0] != now:
            known = latest = dict(now), read()
        return known[1]

    return kept
