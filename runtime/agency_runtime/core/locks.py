"""A lock that branches take in turn."""

from collections import deque
from collections.abc import Callable

from .branch import Branch, current_branch
from .recording import replay_or_perform


class Lock:
    """First come, first served. Waiting for a branch that has paused counts as being paused."""

    def __init__(self) -> None:
        self.owner: Branch | None = None
        self._waiting: deque[Branch] = deque()

    async def acquire(self, what: str, timeout_ms: float | None = None) -> bool:
        """Take the lock, or return False after `timeout_ms`.

        A wait that could never end throws, naming `what`.
        """
        branch = current_branch()
        if self.owner is None:
            self.owner = branch
            return True
        was_owner = self.owner is branch
        self._waiting.append(branch)
        try:
            if timeout_ms is None:
                await _wait_to_be_woken(branch, what)
            else:
                await replay_or_perform(branch, "lock", "", _sleeper(branch, timeout_ms))
        finally:
            is_granted = self.owner is branch and not was_owner
            if not is_granted:
                self._waiting.remove(branch)
        if is_granted and branch.cancelled:
            self.release()
        branch.raise_if_cancelled()
        return is_granted

    def release(self) -> None:
        self.owner = self._waiting.popleft() if self._waiting else None
        if self.owner is not None:
            self.owner.stop_waiting()


def _sleeper(branch: Branch, ms: float) -> Callable[[], object]:
    return lambda: branch.run.setup.clock.sleep(ms)


async def _wait_to_be_woken(branch: Branch, what: str) -> None:
    turns = branch.run.turns
    turn = turns.new_turn()
    turns.block(turn, what)
    branch.break_wait = lambda: turns.wake(turn)
    turns.release()
    try:
        await turn
    finally:
        branch.break_wait = None
