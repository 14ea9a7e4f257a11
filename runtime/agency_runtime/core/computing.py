"""Waiting for pure work that is done elsewhere, such as in another process."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from .branch import current_branch
from .effects import effect
from .recording import note_time
from .ticks import TIME_SLICE_SECONDS, is_out_of_time

T = TypeVar("T")


async def compute(kind: str, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Give the result of `work`, which is always the same unless it fails.

    Like a loop, it leaves no trace in the journal unless it holds up another branch, outlasts a
    time guard or fails. It then becomes an effect. The result is never stored, but worked out anew.
    """
    branch = current_branch()
    run = branch.run
    if run.replays_version_1:
        return await work()
    branch.computations += 1
    marker = (f"slow {kind}", f"{branch.id}:{branch.computations}")
    started: list[asyncio.Task[T]] = []
    results: list[T] = []

    async def finish() -> None:
        results.append(await (started.pop() if started else work()))

    try:
        if run.replaying:
            recorded = run.journal.peek_past_output()
            if recorded is None or (recorded.kind, recorded.digest) != marker:
                return await work()
        else:
            started.append(task := asyncio.ensure_future(work()))
            while not task.done():
                await asyncio.wait([task], timeout=TIME_SLICE_SECONDS)
                if branch.cancelled or run.turns.is_contended or is_out_of_time(branch):
                    break
            if task.done() and task.exception() is None:
                return task.result()
        await note_time(branch, *marker)
        await effect(kind, None, finish, repeatable=True, on_timer="repeat", frozen=True)
        return results[0] if results else await work()
    finally:
        for task in started:
            if not task.cancel():
                task.exception()
