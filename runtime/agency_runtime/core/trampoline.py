"""Deep recursion of pure functions, without Python's stack and without a task for each stretch."""

import asyncio
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any

_tasks: set[asyncio.Task[Any] | None] = set()
"""Those that have a trampoline."""


@types.coroutine
def on_the_trampoline(running: Coroutine[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Await `running`. The task's outermost such call drives it, so the stack gets no deeper."""
    task = asyncio.current_task()
    if task in _tasks:
        return (yield running)
    _tasks.add(task)
    waiting = [running]
    value: Any = None
    has_failed = False
    while waiting:
        resume: Callable[[Any], Any] = waiting[-1].throw if has_failed else waiting[-1].send
        try:
            awaited = resume(value)
        except BaseException as error:
            del waiting[-1]
            has_failed = not isinstance(error, StopIteration)
            value = error.value if isinstance(error, StopIteration) else error
            continue
        value, has_failed = None, False
        if isinstance(awaited, types.CoroutineType):
            waiting.append(awaited)
            continue
        try:
            value = yield awaited
        except BaseException as error:
            value, has_failed = error, True
    _tasks.remove(task)
    if has_failed:
        raise value
    return value
