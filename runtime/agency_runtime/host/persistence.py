"""How a run outlasts its process. Without a store, that is only claiming its pauses."""

from collections.abc import Sequence
from typing import Any

from agency_runtime.core.execution import Outcome
from agency_runtime.core.journal import JournalEntry, JournalWriter
from agency_runtime.core.ledger import Charge
from agency_runtime.core.threads import ThreadStore
from agency_runtime.host import claims

from .checkpoints import Checkpoint, Start
from .results import CheckpointError, Finished, Paused, RunFailed


class Persistence:
    journal_writer: JournalWriter | None = None
    store: object = None
    threads: ThreadStore | None = None
    """The run's, as they stand, for when it is stopped and gives no outcome."""

    def __init__(self, *, claiming: bool) -> None:
        self._claiming = claiming

    async def begin(self, start: Start) -> None:
        """Prepare a new run."""

    def new_threads(self, start: Start) -> ThreadStore:
        """For each pass over the program."""
        self.threads = start.conversation.threads()
        return self.threads

    async def reopen(self, checkpoint: Checkpoint) -> None:
        """Prepare to replay a paused run, or raise `CheckpointError` if it cannot be claimed."""
        if not self._claiming or not checkpoint.is_single_use:
            return
        if checkpoint.start.run_id is not None:
            raise CheckpointError(
                f"The run {checkpoint.start.run_id} is kept in a run store. Resume it with that "
                "store, so that it is resumed only once."
            )
        if not claims.is_home(checkpoint.home):
            raise CheckpointError(claims.ELSEWHERE)
        claims.check_unclaimed(checkpoint.id)

    async def claim(self, checkpoint: Checkpoint) -> None:
        if self._claiming and checkpoint.is_single_use:
            claims.claim(checkpoint.id)

    async def settle(
        self, outcome: Outcome, ending: Finished[Any] | Paused | RunFailed, pause_id: str | None
    ) -> None:
        """Note how the run stopped."""

    async def stop(self, error: BaseException) -> None:
        """Hear that this process has left the run with `error`, which may be a cancellation."""

    def journal_so_far(self) -> Sequence[JournalEntry]:
        """What a run that was cancelled could go on from, unless a store has that already."""
        return ()


class MemoryPersistence(Persistence):
    """Follows the journal as a store would, so that it is good to resume at any moment."""

    def __init__(self, *, claiming: bool) -> None:
        super().__init__(claiming=claiming)
        self.journal_writer = self
        self._entries: Sequence[JournalEntry] = ()
        self._complete = 0

    async def claim(self, checkpoint: Checkpoint) -> None:
        await super().claim(checkpoint)
        await self.save(checkpoint.journal, ())

    async def save(self, entries: Sequence[JournalEntry], spent: Sequence[Charge]) -> None:
        self._entries, self._complete = entries, len(entries)

    def rewind(self, position: int) -> None:
        """The old entries stay good until the next save brings the new ones."""

    def journal_so_far(self) -> Sequence[JournalEntry]:
        return self._entries[: self._complete]


def already_answered(run_id: str) -> CheckpointError:
    return CheckpointError(
        f"This pause of the run {run_id} has already been answered or cancelled."
    )
