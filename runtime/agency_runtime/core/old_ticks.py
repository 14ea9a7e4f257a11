"""Replaying the yields of older journals, whose ticks also counted the calls of pure functions.

Such a call has no `await`, yet a guard or another branch may have come in at its tick. So a branch
that has one of these yields before it runs in a greenlet, from which plain code can wait.
"""

import inspect
import types
from collections.abc import Awaitable, Callable, Generator, Iterator
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet  # type: ignore[import-untyped]

from .branch import Branch

T = TypeVar("T")

_CONCURRENT = frozenset({"fork", "guard", "parallel", "race"})


def count_call(branch: Branch, rest: Callable[[], Awaitable[None]]) -> None:
    """Tick for a call that has no `await`, and rest where the journal's writer did."""
    if hasattr(getcurrent(), "can_wait") and (branch.run.replays_version_1 or _was_awaited()):
        if next(branch.ticks):
            _wait(rest())
    elif isinstance(branch.ticks, _OwedRest):
        branch.rests += next(branch.ticks.ticks)
    elif next(branch.ticks):
        branch.ticks = _OwedRest(branch)


def _was_awaited() -> bool:
    """Version 2 awaited the calls of a file that has guards or branches, and no others."""
    frame = inspect.currentframe()
    while frame is not None and "__source__" not in frame.f_globals:
        frame = frame.f_back
    return frame is not None and not _CONCURRENT.isdisjoint(frame.f_globals)


class _OwedRest(Iterator[bool]):
    """Has a branch rest at its next tick, for one that fell on a call that could not wait."""

    def __init__(self, branch: Branch) -> None:
        self.branch, self.ticks = branch, branch.ticks

    def __next__(self) -> bool:
        self.branch.ticks = self.ticks
        self.branch.rests += next(self.ticks)
        return True


@types.coroutine
def in_a_greenlet(running: Awaitable[T]) -> Generator[Any, Any, T]:
    """Await `running` in a greenlet. Whatever that switches out with, the task awaits."""
    waiter = greenlet(_wait)
    waiter.can_wait = True
    waiter.gr_context = getcurrent().gr_context
    given = waiter.switch(running)
    while not waiter.dead:
        resume: Callable[[Any], Any]
        try:
            resume, value = waiter.switch, (yield given)
        except BaseException as error:
            resume, value = waiter.throw, error
        given = resume(value)
    return given  # type: ignore[no-any-return]


def _wait(running: Awaitable[T]) -> T:
    steps, task = running.__await__(), getcurrent().parent
    assert task is not None
    resume: Callable[[Any], Any] = steps.send
    value = None
    while True:
        try:
            awaited = resume(value)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, value = steps.send, task.switch(awaited)
        except BaseException as error:
            resume, value = steps.throw, error
