"""The state of guards and handlers, as a branch carries it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from .verdicts import InterruptInfo


@dataclass(frozen=True, slots=True, eq=False)
class Handler:
    decide: Callable[[InterruptInfo], Awaitable[Any]]
    guards: "tuple[Guard, ...]"
    """Those around its `handle`: the only ones that its own time and spend count against."""


@dataclass(slots=True, eq=False)
class Guard:
    """A cost meter that branches share. Each branch times itself, with a `Timer`."""

    label: str | None
    max_cost: float | None
    handlers: tuple[Handler, ...] = ()
    """Those outside the guard: the only ones asked when it trips."""
    is_hard: bool = False
    spent: float = 0
    asking: Any = None
    """The lock that lets one branch at a time ask the handlers, made on the first trip."""
    room: Any = None
    """The `Room` of the requests in flight under it, made for the first."""

    @property
    def is_overspent(self) -> bool:
        return self.max_cost is not None and self.spent > self.max_cost


@dataclass(slots=True)
class Timer:
    limit: float
    spent: int = 0
