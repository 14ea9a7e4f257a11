"""A run in a store: its journal saved as it grows, and one owner at a time."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from agency_runtime.core import Charge, JournalEntry, Outcome, ThreadStore
from agency_runtime.host import claims
from agency_runtime.stores import (
    Conversation,
    Progress,
    RunState,
    RunStore,
    RunTakenOver,
    StoreError,
)
from agency_runtime.stores.conversations import read_conversation, write_conversation

from .checkpoints import Checkpoint, Start
from .conversations import merge
from .custody import Custody
from .records import Ending, Record, RecordWriter, write_charges
from .results import CheckpointError, Finished

# A process that has not heard from the store for this long asks again whether the run is its own.
_TRUSTED_SECONDS = 1


async def read_record(store: RunStore, run_id: str, keys: Mapping[str, str]) -> Record:
    stored = await store.load(run_id)
    if stored is None:
        raise CheckpointError(f"The store has no run with the id {run_id}.")
    return Record.of(stored, keys)


def already_answered(run_id: str) -> CheckpointError:
    return CheckpointError(
        f"This pause of the run {run_id} has already been answered or cancelled."
    )


class StoredCustody(Custody):
    _start: Start

    def __init__(self, store: RunStore, keys: Mapping[str, str], run_id: str | None) -> None:
        """`run_id` is for a run that the store does not have yet."""
        self.keeper = self
        self._store = store
        self._keys = keys
        self._writer = RecordWriter(keys)
        self._run_id = run_id or secrets.token_hex(8)
        self._owner = secrets.token_hex(8)
        self._stored_start: Start | None = None
        self._saved = 0
        self._confirmed_at = -float("inf")
        self._claim: str | None = None

    async def begin(self, start: Start) -> None:
        self._start = start
        start.run_id = self._run_id
        if start.conversation_id is not None:
            earlier = await self._store.conversation(start.conversation_id)
            if earlier:
                start.conversation = read_conversation(earlier.text, self._keys)

    async def load(self, run_id: str) -> Record:
        return await read_record(self._store, run_id, self._keys)

    def continue_from(self, record: Record) -> Checkpoint:
        """The run as it stands. What this custody saves then follows on from it."""
        checkpoint = record.checkpoint()
        self._writer = RecordWriter(self._keys, record.nonce)
        self._run_id = record.stored.summary.id
        self._start, self._stored_start = checkpoint.start, replace(checkpoint.start)
        self._saved = len(checkpoint.journal)
        return checkpoint

    async def take_over(self, run_id: str) -> bool:
        return await self._store.take(run_id, self._owner)

    async def reopen(self, checkpoint: Checkpoint) -> None:
        run_id = checkpoint.start.run_id
        if run_id is None:  # paused without a store, it joins this one with its first save
            if checkpoint.is_single_use:
                claims.check_unclaimed(checkpoint.id)
        elif self._stored_start is None:
            latest = self.continue_from(await self.load(run_id))
            if latest.id != checkpoint.id:
                raise already_answered(run_id)
        self._start = checkpoint.start

    async def claim(self, checkpoint: Checkpoint) -> None:
        if checkpoint.start.queue is not None:
            raise CheckpointError(
                f"The run {self._run_id} belongs to the workers on the queue "
                f"{checkpoint.start.queue}. Answer it through agency_runtime.temporal."
            )
        self.claim_with_next_save(checkpoint)

    def claim_with_next_save(self, checkpoint: Checkpoint) -> None:
        """That save holds the answers, so no crash can use up the pause and lose them."""
        self._claim = checkpoint.id

    async def save(self, entries: Sequence[JournalEntry], spent: Sequence[Charge]) -> None:
        if len(entries) > self._saved or self._is_unsure():
            state = RunState("running", write_charges(spent))
            await self._write(self._progress(entries, state))
            # The process may have been suspended just then, and have lost the run meanwhile.
            if self._is_unsure():
                await self._write(self._progress(entries, state))

    def rewind(self, position: int) -> None:
        self._saved = min(self._saved, position)

    async def settle(self, outcome: Outcome, ending: Ending, pause_id: str | None) -> None:
        entries = outcome.journal.entries
        if self._stored_start is None:
            await self.save(entries, ending.usage.entries)
        progress = self._progress(entries, self._writer.state(ending, pause_id))
        progress = replace(progress, report=self._writer.report(ending, outcome.threads))
        while True:
            if isinstance(ending, Finished):
                progress = replace(progress, conversation=await self._joined(outcome.threads))
            if await self._write(progress):
                return

    def _is_unsure(self) -> bool:
        return time.monotonic() - self._confirmed_at > _TRUSTED_SECONDS

    def _progress(self, entries: Sequence[JournalEntry], state: RunState) -> Progress:
        self._start.run_id = self._run_id
        # A resumed run can be given another budget or model, which a recovery must keep.
        start = None if self._start == self._stored_start else self._writer.start(self._start)
        rows = self._writer.rows(entries[self._saved :])
        return Progress(self._saved, rows, state, start, claim=self._claim)

    async def _write(self, progress: Progress) -> bool:
        began = time.monotonic()
        try:
            if self._stored_start is None:
                await self._create(progress)
            elif not await self._store.advance(self._run_id, self._owner, progress):
                return False
        except RunTakenOver:
            if progress.claim is None:
                raise
            raise already_answered(self._run_id) from None
        self._saved += len(progress.rows)
        self._confirmed_at, self._claim = began, None
        if progress.start is not None:
            self._stored_start = replace(self._start)
        return True

    async def _create(self, progress: Progress) -> None:
        start = self._start
        if await self._store.create(self._run_id, self._owner, start.node, start.source, progress):
            return
        if progress.claim is not None and await self._store.summary(self._run_id) is None:
            raise CheckpointError(claims.ALREADY_CLAIMED)
        raise StoreError(
            f"The store already has a run with the id {self._run_id}. Use recover to go on with "
            "it, or another run_id."
        )

    async def _joined(self, threads: ThreadStore) -> Conversation | None:
        """What to save: this run's threads, after any turn that ended since it began."""
        start = self._start
        if start.conversation_id is None:
            return None
        text = write_conversation(threads, self._keys)
        latest = await self._store.conversation(start.conversation_id)
        if latest is not None:
            mine, newest = (read_conversation(each, self._keys) for each in (text, latest.text))
            merged = merge(start.conversation.threads(), mine.threads(), newest.threads())
            text = write_conversation(merged, self._keys)
        return Conversation(start.conversation_id, text, latest.version if latest else 0)
