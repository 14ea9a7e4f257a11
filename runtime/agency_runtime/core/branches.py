"""Running branches side by side, and joining them."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import Any, Generic, Literal, Self, TypeVar

import anyio

from .branch import Branch, GlobalValues, branch_variable, current_branch
from .signals import RunEnding, Unwind
from .ticks import replayable
from .trips import GuardTripped
from .turns import Turn

T = TypeVar("T")

ThreadRule = Literal["subthread", "hidden", "same"]


class Arm(Generic[T]):
    """A branch that was started. Its `value` can be read after the join."""

    __slots__ = ("branch", "error", "value")

    value: T

    def __init__(self, branch: Branch) -> None:
        self.branch = branch
        self.error: BaseException | None = None


class Branches:
    """An anyio task group whose tasks are branches of the run.

    Leaving the block waits for them all, adds their spend to the parent's and rethrows the first
    error in the order of starting. With `racing`, the first to finish or pause is the `winner`,
    and the others are cancelled.

    Args:
        shared: The branches use the parent's globals, not copies.
        threads: Each writes to a "subthread" of the active thread, to a "hidden" thread made on
            first use, or to the "same" thread.
    """

    def __init__(
        self, *, shared: bool = False, threads: ThreadRule = "subthread", racing: bool = False
    ) -> None:
        self.winner: Arm[Any] | None = None
        self._shared = shared
        self._threads = threads
        self._racing = racing
        self._arms: list[Arm[Any]] = []
        self._unstarted = deque[tuple[Arm[Any], Turn, Callable[..., Any], tuple[Any, ...]]]()
        self._ready_tasks = 0
        self._unfinished = 0
        self._join: Turn | None = None
        self._ending: RunEnding | None = None

    async def __aenter__(self) -> Self:
        self._parent = parent = current_branch()
        self._snapshot = None if self._shared else parent.globals.snapshot()
        self._tasks = anyio.create_task_group()
        await self._tasks.__aenter__()
        return self

    def start(self, body: Callable[..., Awaitable[T]], /, *arguments: Any) -> Arm[T]:
        """Add a branch. It gets its first turn when the parent next waits."""
        arm: Arm[T] = Arm(self._spawn())
        if self._racing:
            arm.branch.on_pause = partial(self._declare_winner, arm)
        self._arms.append(arm)
        self._unfinished += 1
        turns = self._parent.run.turns
        turn = turns.new_turn()
        turns.wake(turn)
        self._unstarted.append((arm, turn, body, arguments))
        self._keep_a_task_ready()
        return arm

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            if error is not None and not isinstance(error, Exception | Unwind):
                raise error
            if error is not None:
                self._cancel_all_but(None)
            await self._wait_for_all()
        except BaseException as teardown:
            await self._tasks.__aexit__(type(teardown), teardown, teardown.__traceback__)
            raise
        await self._tasks.__aexit__(None, None, None)
        self._merge()
        if self._ending is not None:
            raise self._ending
        if error is None:
            self._parent.raise_if_cancelled()
            self._rethrow()

    def _spawn(self) -> Branch:
        parent = self._parent
        run = parent.run
        branch = Branch(
            run, parent.globals if self._shared else GlobalValues(self._snapshot), parent
        )
        branch.order = (*parent.order, branch.id)
        parent.children.append(branch)
        if parent.timers:
            parent.count_time()
            branch.timers = {guard: replace(timer) for guard, timer in parent.timers.items()}
        if self._threads == "hidden" or parent.thread is None:
            branch.makes_hidden_thread = parent.thread is not None or parent.makes_hidden_thread
        elif self._threads == "same":
            branch.open_thread(parent.thread)
        else:
            hidden = parent.thread.hidden and not run.replays_version_1
            subthread = run.threads.create(parent.thread, hidden=hidden)
            subthread.for_branch = True
            branch.open_thread(subthread)
        return branch

    def _keep_a_task_ready(self) -> None:
        if self._unstarted and not self._ready_tasks:
            self._ready_tasks += 1
            self._tasks.start_soon(self._run_arms, name="branch")

    async def _run_arms(self) -> None:
        """A task costs more than a quick branch, so one that is free takes the next."""
        inherited = copy_context()
        while self._unstarted:
            arm, turn, body, arguments = self._unstarted.popleft()
            if turn.done():
                await asyncio.sleep(0)  # or a long line of branches would stall the event loop
            await turn
            self._ready_tasks -= 1
            self._keep_a_task_ready()
            await self._run(arm, body, arguments)
            # What a branch leaves in the context, such as its span, must not reach another.
            if copy_context() != inherited:
                return
            self._ready_tasks += 1
        self._ready_tasks -= 1

    async def _run(
        self, arm: Arm[T], body: Callable[..., Awaitable[T]], arguments: tuple[Any, ...]
    ) -> None:
        token = branch_variable.set(arm.branch)
        try:
            arm.branch.raise_if_cancelled()
            arm.value = await replayable(arm.branch, body(*arguments))
        except (Exception, Unwind) as error:
            arm.error = error
        branch_variable.reset(token)
        self._finish(arm)

    def _finish(self, arm: Arm[Any]) -> None:
        branch = arm.branch
        branch.count_time()
        if branch.thread is not None:
            branch.thread.users -= 1
        if isinstance(arm.error, RunEnding) and self._ending is None:
            self._ending = arm.error
            self._cancel_all_but(arm)
        if self._racing:
            self._declare_winner(arm)
        self._unfinished -= 1
        turns = branch.run.turns
        if not self._unfinished and self._join is not None:
            turns.wake(self._join)
        turns.release()

    def _declare_winner(self, arm: Arm[Any]) -> None:
        if self.winner is None:
            self.winner = arm
            self._cancel_all_but(arm)

    def _cancel_all_but(self, spared: Arm[Any] | None) -> None:
        for arm in self._arms:
            if arm is not spared:
                arm.branch.cancel()

    async def _wait_for_all(self) -> None:
        if self._unfinished:
            turns = self._parent.run.turns
            self._join = turns.new_turn()
            turns.release()
            await self._join

    def _merge(self) -> None:
        parent = self._parent
        branches = [arm.branch for arm in self._arms]
        if not branches:
            return
        del parent.children[-len(branches) :]
        for branch in branches:
            parent.add_spend(branch.added_cost, branch.added_tokens)
            parent.feedback.update(branch.feedback)
        # The parent only waited, so it is charged what the longest branch took, with its grants.
        parent.forgive_time()
        for guard in list(parent.timers):
            timers = [branch.timers.get(guard) for branch in branches]
            if all(timers):
                parent.timers[guard] = max(filter(None, timers), key=lambda timer: timer.spent)
            else:
                del parent.timers[guard]  # a branch was told to disarm it

    def _rethrow(self) -> None:
        for arm in [self.winner] if self.winner else self._arms:
            if isinstance(arm.error, GuardTripped):
                arm.error.draft, arm.error.is_forwarded = None, False
            if arm.error is not None:
                raise arm.error


def parallel(*, shared: bool = False) -> Branches:
    """A `parallel` block: `start` each arm in it, and read the arms' values after it."""
    return Branches(shared=shared)
