"""How pure code lets guards stop it, and lets other branches and runs have a turn."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from .branch import Branch, branch_variable
from .journal import YIELD
from .recording import next_yield, note_time, stand_aside
from .trips import check_time

T = TypeVar("T")

TIME_SLICE_SECONDS = 0.005

this_branch: Callable[[], Branch] = branch_variable.get
"""A loop that only computes spells `tick` out with this, so that a pass calls no Python."""


async def tick() -> None:
    """Count one pass of a loop."""
    if next(this_branch().ticks):
        await rest()


async def rest() -> None:
    """Give way if this branch has had the turn for long, and check its time guards.

    That is journaled, with the count of rests, only if it can change what the program does.
    """
    branch = this_branch()
    branch.rests += 1
    turns = branch.run.turns
    moment = time.monotonic()
    is_slice_over = False
    if turns.held_since is None:
        turns.held_since = moment
    elif moment - turns.held_since > TIME_SLICE_SECONDS:
        is_slice_over = True
        await asyncio.sleep(0)
        turns.held_since = time.monotonic()

    branch.raise_if_cancelled()
    if turns.journal.peek() is not None:
        # An edit changes the count, so the yield comes here or before the branch's next effect.
        recorded = next_yield(branch)
        if recorded is None or int(recorded.digest.rpartition(":")[2]) > branch.rests:
            return
        turns.replay(recorded)
    elif (is_slice_over and turns.is_contended) or _is_overdue(branch, is_slice_over):
        await note_time(branch, YIELD, str(branch.rests))
    else:
        return
    await stand_aside(branch)
    await check_time(branch)


def replayable(branch: Branch, running: Awaitable[T]) -> Awaitable[T]:
    """What a new task awaits, to run a branch's code."""
    if not branch.run.journal.has_old_yields:
        return running
    from .old_ticks import in_a_greenlet

    return in_a_greenlet(running)


def _is_overdue(branch: Branch, is_slice_over: bool) -> bool:
    if not branch.timers:
        return False
    # A loop that forks at each pass never holds the turn for a slice, though it journals nothing.
    unnoted = (branch.run.turns.read_clock() - branch.run.turns.elapsed) / 1000
    return (is_slice_over or unnoted > TIME_SLICE_SECONDS) and is_out_of_time(branch)


def is_out_of_time(branch: Branch) -> bool:
    uncounted = branch.run.turns.read_clock() - branch.timed_until
    return any(timer.spent + uncounted >= timer.limit for _, timer in branch.running_timers())
