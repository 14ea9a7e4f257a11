"""A run in a store: its journal is saved as it grows, and it has one owner at a time."""

import asyncio
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import anyio

from agency_runtime.core import current_run
from agency_runtime.core.execution import Outcome
from agency_runtime.core.journal import BEGIN, NOTE, JournalEntry
from agency_runtime.core.ledger import Charge
from agency_runtime.core.threads import ThreadStore
from agency_runtime.host import claims
from agency_runtime.models.conversation import NO_THREADS
from agency_runtime.stores import (
    Conversation,
    Labels,
    Progress,
    RunState,
    RunStore,
    RunTakenOver,
    SqlStore,
    StoreError,
)
from agency_runtime.stores.conversations import write_part

from .checkpoints import Checkpoint, Start
from .conversations import StoredConversation, Turn
from .events import Event
from .persistence import Persistence, already_answered
from .polling import in_background, tell_watchers
from .records import Ending, Header, RecordWriter, RunRecord, read_record, write_charges
from .results import CheckpointError, Finished, Paused, Refused, RunFailed
from .streams import event_to_row

# A process that has not heard from the store for this long asks again whether the run is its own.
_TRUSTED_SECONDS = 1
# An event is stored with the next save, or after this long if the run is only waiting.
_EVENT_SECONDS = 0.05
_ALL = 2**31 - 1


def new_pause_id() -> str:
    return secrets.token_hex(16)


class StorePersistence(Persistence):
    store: RunStore
    _start: Start

    def __init__(
        self, store: RunStore, keys: Mapping[str, str], run_id: str | None, labels: Labels
    ) -> None:
        """`run_id` and the labels' conversation are for a run that the store does not have yet."""
        self.journal_writer = self
        self.store = store
        self.run_id = run_id or secrets.token_hex(8)
        self.header = Header()
        self.has_written = asyncio.Event()
        self._is_stopped_by_reader = False
        self._sql = store if isinstance(store, SqlStore) else None
        self._keys = keys
        self._keys_left_out = len(keys)
        self._labels: Labels | None = labels
        self._owner = self._sql.new_owner() if self._sql else secrets.token_hex(8)
        self._base = NO_THREADS
        self._stored_start: Start | None = None
        self._state = RunState()
        self._saved = 0
        self._last_entry: JournalEntry | None = None
        self._confirmed_at = -float("inf")
        self._claim: str | None = None
        self._home: str | None = None
        """Where else the claim belongs, for a checkpoint that joins the store."""
        self._is_over = False
        self._writing = asyncio.Lock()
        self._events: list[tuple[JournalEntry | None, list[object]]] = []
        """Those not yet stored, each with the entry that it followed."""
        self._echoes = 0
        self._flushing: asyncio.Task[None] | None = None

    @property
    def owner(self) -> str:
        return self._owner

    @property
    def _writer(self) -> RecordWriter:
        return RecordWriter(self._keys, self.header.nonce)

    def retire(self) -> None:
        """This process no longer works on the run."""
        self._is_over = True
        if self._sql is not None:
            self._sql.retire(self._owner)

    async def begin(self, start: Start, *, replaces_messages: bool = False) -> None:
        """With a conversation's id, what `start` was given is a first turn, or replaces one's."""
        self._start = start
        start.run_id = self.run_id
        if (name := start.conversation_id) is not None:
            # A call that is refused must not have replaced anything.
            if start.conversation.parts and await self.store.summary(self.run_id) is not None:
                raise self._id_is_taken()
            stored = StoredConversation(self.store, name, self._keys)
            start.conversation = await stored.begin(start.conversation, replaces_messages)
            self.header.shared = len(start.conversation.parts) if self._sql else 0
        self._base, self.header.began = start.conversation, len(start.conversation.parts)

    async def load(self, run_id: str) -> RunRecord:
        return await read_record(self.store, run_id, self._keys)

    def continue_from(self, record: RunRecord, *, to_show: bool = False) -> Checkpoint:
        """The run as it stands. What is saved next follows on from it."""
        checkpoint, summary = record.checkpoint(to_show=to_show), record.stored.summary
        self.run_id, self.header, self._base = summary.id, replace(record.header), record.base
        self._start, self._stored_start = checkpoint.start, replace(checkpoint.start)
        self._state, self._saved = summary.state, len(checkpoint.journal)
        self._last_entry = checkpoint.journal[-1] if checkpoint.journal else None
        self._echoes = summary.state.echoes
        build = (self._labels and self._labels.build) or summary.build
        labels = Labels(checkpoint.start.conversation_id, summary.tags, build)
        self._labels = None if build == summary.build else labels
        return checkpoint

    async def take_over(self, run_id: str) -> bool:
        return await self.store.take(run_id, self._owner)

    async def reopen(self, checkpoint: Checkpoint) -> None:
        # Paused without a store, it joins this one with its first save.
        if checkpoint.start.run_id is None:
            self._start = checkpoint.start
            if checkpoint.is_single_use and checkpoint.home in (None, claims.identity() or None):
                claims.check_unclaimed(checkpoint.id)
                self._home = checkpoint.home

    async def claim(self, checkpoint: Checkpoint) -> None:
        if checkpoint.start.queue is not None:
            raise CheckpointError(
                f"The run {self.run_id} belongs to the workers on the queue "
                f"{checkpoint.start.queue}. Answer it through agency_runtime.temporal."
            )
        self.claim_with_next_save(checkpoint)

    def claim_with_next_save(self, checkpoint: Checkpoint) -> None:
        """That save holds the answers, so no crash can use up the pause and lose them."""
        self._claim = checkpoint.id

    async def leave(self, entries: Sequence[JournalEntry]) -> None:
        """Store the run for another process to go on with."""
        try:
            state = replace(self._state, status="running", pause_id=None, problem=None, echoes=0)
            await self._write(entries, state)
        finally:
            self.retire()

    def hear_reader_leave(self) -> None:
        self._is_stopped_by_reader = True

    async def hear(self, event: Event) -> None:
        entries = current_run().journal.entries
        last = entries[-1] if entries else None
        if self._echoes and last is self._last_entry:
            self._echoes -= 1
            return
        self._events.append((last, event_to_row(event)))
        if self._flushing is None:
            self._flushing = in_background(self._flush())

    async def _flush(self) -> None:
        await asyncio.sleep(_EVENT_SECONDS)
        self._flushing = None
        with suppress(StoreError):  # the next save will meet it too
            if self.has_written.is_set():
                await self._write(None, None)

    async def save(self, entries: Sequence[JournalEntry], spent: Sequence[Charge]) -> None:
        # A note only helps to replay later entries, so it can wait for them.
        has_news = any(entry.kind != NOTE or entry.is_retry for entry in entries[self._saved :])
        if has_news or self._events or self._is_unsure():
            state = RunState("running", write_charges(spent))
            await self._write(entries, state)
            # The process may have been suspended just then, and have lost the run meanwhile.
            if self._is_unsure():
                await self._write(entries, state)

    def rewind(self, position: int) -> None:
        self._saved = min(self._saved, position)

    async def settle(self, outcome: Outcome, ending: Ending, pause_id: str | None) -> None:
        entries, start, threads = outcome.journal.entries, self._start, outcome.threads
        if self._stored_start is None:
            await self.save(entries, ending.usage.entries)
        state = self._writer.state(ending, pause_id)
        if isinstance(ending, RunFailed) and pause_id and start.queue and ending.is_transient:
            state = RunState("running", state.spent, problem=str(ending))  # the workers try again
        if isinstance(ending, RunFailed) and pause_id:
            # Its journal is cut back to a request, and all that led up to that has been told.
            state = replace(state, echoes=_ALL)
        if isinstance(ending, Finished):
            for thread in threads:
                thread.abandon_calls()
                thread.settle()
            entries = self._without_pieces(entries)
        report = self._writer.report(ending, threads, start.conversation)
        await self._write_last(entries, state, threads, ending, report)

    def _without_pieces(self, entries: list[JournalEntry]) -> list[JournalEntry]:
        """Nothing replays a finished run, and each streamed reply is in its journal whole too."""

        def is_piece(entry: JournalEntry) -> bool:
            is_reply = entry.kind == "model request" and isinstance(entry.outcome, dict)
            return is_reply and entry.outcome.keys() == {"pieces"}

        self.rewind(next((at for at, each in enumerate(entries) if is_piece(each)), len(entries)))
        return [entry for entry in entries if not is_piece(entry)]

    async def stop(self, error: BaseException) -> None:
        """What a tool has done joins the conversation, however the turn was cut short."""
        with anyio.CancelScope(shield=True), suppress(StoreError, CheckpointError):
            async with self._writing:  # a write may be under way
                if self._is_over or not self.has_written.is_set():
                    return
            if isinstance(error, StoreError) and not isinstance(error, RunTakenOver):
                if self._sql is not None:
                    in_background(self._sql.release(self.run_id, self._owner, str(error)))
                return
            state = self._state
            if self._is_stopped_by_reader:
                state = replace(state, status="cancelled", pause_id=new_pause_id())
            with suppress(RunTakenOver):
                if not isinstance(error, RunTakenOver):
                    if self._is_stopped_by_reader or self._events or self._start.conversation_id:
                        await self._write_last(None, state, self.threads)
                    if self._sql is not None:
                        await self._sql.release(self.run_id, self._owner)
                    return
            run = await self.store.summary(self.run_id)
            if self._start.conversation_id and run and run.status == "cancelled":
                self.retire()
                self._owner, self._state, self._events, self._is_over = "", run.state, [], False
                await self._write_last(None, run.state, self.threads)

    async def note_refusal(self, refusal: Refused) -> None:
        """For `runs show`."""
        if self._sql is not None and (run := await self._sql.summary(self.run_id)):
            await self._sql.amend(run, problem=str(refusal))

    async def _write_last(
        self,
        entries: Sequence[JournalEntry] | None,
        state: RunState,
        threads: ThreadStore | None,
        ending: Ending | None = None,
        report: str | None = None,
    ) -> None:
        is_final = state.status in ("finished", "failed") and state.pause_id is None
        name, joined = self._start.conversation_id, None
        while not self._is_over:
            if name is not None and threads is not None:
                mark = f"{self.header.nonce}:{self.run_id}"
                waiting = ending.interrupts if isinstance(ending, Paused) else ()
                turn = Turn(
                    self._base.threads(), threads, mark, isinstance(ending, Finished), waiting
                )
                stored = StoredConversation(self.store, name, self._keys)
                joined = await stored.with_turn(turn, self._base, is_final=is_final)
            await self._write(entries, state, report, joined, is_last=True)

    def _is_unsure(self) -> bool:
        return time.monotonic() - self._confirmed_at > _TRUSTED_SECONDS

    async def _write(
        self,
        entries: Sequence[JournalEntry] | None,
        state: RunState | None,
        report: str | None = None,
        conversation: Conversation | None = None,
        *,
        is_last: bool = False,
    ) -> None:
        """Without `entries` the journal stays as it is stored, and without `state` so does that."""

        async def write() -> None:
            if state is not None or (self._events and not self._is_over):
                is_done = await self._store(entries, state or self._state, report, conversation)
                self._is_over |= is_done and is_last

        def end(task: asyncio.Task[None]) -> None:
            self._is_over |= task.cancelled()  # with its event loop: what is stored is unknown
            self._writing.release()

        if not self.header.has_events and self._start.conversation_id is None:
            async with self._writing:
                await write()
            return
        # A write that is cancelled may yet be committed, and `stop` would then go on from it.
        await self._writing.acquire()
        (task := in_background(write())).add_done_callback(end)
        await asyncio.shield(task)

    async def _store(
        self,
        entries: Sequence[JournalEntry] | None,
        state: RunState,
        report: str | None,
        conversation: Conversation | None,
    ) -> bool:
        """False if the conversation has been saved since it was read."""
        began, start, before = time.monotonic(), self._start, self._state
        is_saving = entries is not None
        # The program may just have used as a key what earlier rows hold as data.
        keys = len(self._keys)
        if has_new_keys := is_saving and keys > self._keys_left_out:
            self.rewind(0)
        new = entries[self._saved :] if entries else ()
        last = (entries[-1] if entries else None) if is_saving else self._last_entry
        # An event that follows an entry which is not stored must wait for it.
        events = [each for each in self._events if is_saving or each[0] is last]
        if self.header.has_events:
            echoes = before.echoes if last is self._last_entry else 0
            echoes = max(state.echoes, min(_ALL, echoes + sum(each[0] is last for each in events)))
            state = replace(state, events=before.events + len(events), echoes=echoes)
        start.run_id, header, text, parts = self.run_id, self.header, None, dict[int, str]()
        # A resumed run can be given another budget or model, and a `goto` saves its threads.
        if has_new_keys or (is_saving and start != self._stored_start):
            start, (header, parts) = replace(start), self._unsaved_parts()
            text = self._writer.start(start, header)
        progress = Progress(
            self._saved if is_saving else _ALL,
            self._writer.rows(new),
            state,
            text,
            report,
            conversation,
            self._claim if is_saving else None,
            self._labels,
            parts,
            self._writer.write([row for _, row in events]) if events else None,
            report is not None or any(e.kind != BEGIN and e.status == "done" for e in new),
        )
        if not await self._commit(progress):
            return False
        del self._events[: len(events)]
        if last is not self._last_entry:
            self._echoes = 0
        self._state, self._last_entry, self._labels = state, last, None
        if is_saving:
            self._saved = progress.position + len(new)
            self._confirmed_at, self._claim, self._keys_left_out = began, None, keys
        if text is not None:
            self._stored_start, self.header = start, header
        self.has_written.set()
        tell_watchers(self.store, self.run_id)
        return True

    def _unsaved_parts(self) -> tuple[Header, dict[int, str]]:
        """With the header as it will be once they are stored."""
        header = self.header
        unsaved = self._start.conversation.parts[header.shared + header.own :] if self._sql else ()
        parts = {at: write_part(part, self._keys) for at, part in enumerate(unsaved, header.own)}
        return replace(header, own=header.own + len(parts)), parts

    async def _commit(self, progress: Progress) -> bool:
        start = self._start
        if self._stored_start is not None:
            try:
                return await self.store.advance(self.run_id, self._owner, progress)
            except RunTakenOver:
                if progress.claim is None:
                    raise
                raise already_answered(self.run_id) from None
        if await self.store.create(self.run_id, self._owner, start.node, start.source, progress):
            if progress.claim is not None and self._home:
                claims.claim(progress.claim)
            return True
        if progress.claim is not None and await self.store.summary(self.run_id) is None:
            raise CheckpointError(claims.ALREADY_CLAIMED)
        raise self._id_is_taken()

    def _id_is_taken(self) -> StoreError:
        return StoreError(
            f"The store already has a run with the id {self.run_id}. Use recover to go on with "
            "it, or another run_id."
        )
