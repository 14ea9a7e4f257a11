"""Branches that the program does not wait for. They end before a `goto`, and before the run."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from .branch import Branch, branch_variable, current_branch
from .locks import Lock
from .signals import Unwind
from .variables import RunVariable

_CANNOT_PAUSE = "in work that is done in the background"


@dataclass(eq=False, slots=True)
class _Work:
    branch: Branch
    running: Lock
    error: BaseException | None = None

    async def wait(self) -> None:
        await self.running.acquire("work in the background")
        self.running.release()


_unjoined = RunVariable[list[_Work]](list)


def start_in_background(body: Callable[[], Awaitable[None]]) -> None:
    """It follows the work that this branch started before. No guard's block may be open here."""
    parent = current_branch()
    run, turns = parent.run, parent.run.turns
    branch = Branch(run, parent.globals, parent)
    branch.makes_hidden_thread, branch.pause_ban = True, _CANNOT_PAUSE
    parent.count_time()
    branch.timers = {guard: replace(timer) for guard, timer in parent.timers.items()}
    work, turn = _Work(branch, Lock()), turns.new_turn()
    work.running.owner = branch
    before = next((w for w in reversed(_unjoined.value) if w.branch.parent is parent), None)
    _unjoined.value.append(work)

    async def perform() -> None:
        await turn
        branch_variable.set(branch)
        try:
            if before is not None:
                await before.wait()
            await body()
        except (Exception, Unwind) as error:
            work.error = error
        work.running.release()
        turns.release()

    turns.wake(turn)
    run.tasks.start(perform)


async def join_background() -> None:
    """Wait for all such work, count its spend in this branch, and rethrow what ended it."""
    branch = current_branch()
    unjoined: list[_Work] | None = branch.run.variables.get(_unjoined)
    while unjoined and branch.pause_ban != _CANNOT_PAUSE:
        work = unjoined[0]
        await work.wait()
        if work in unjoined:
            unjoined.remove(work)
            branch.add_spend(work.branch.added_cost, work.branch.added_tokens)
            if work.error is not None:
                raise work.error
