"""The ways into a run: starting, resuming and recovering it, with a store or without."""

from __future__ import annotations

import hashlib
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agency_runtime.core import Signature
from agency_runtime.providers import Model
from agency_runtime.providers.keys import argument_name, is_worth_hiding, provider_keys
from agency_runtime.schemas.arguments import InvalidArguments
from agency_runtime.stores import StoreError
from agency_runtime.stores.conversations import read_conversation
from agency_runtime.values.dates import zone_name
from agency_runtime.values.errors import NotStorable
from agency_runtime.values.storage import encode

from .checkpoints import Checkpoint, Start, read_checkpoint
from .goto_boundaries import NodeCode
from .options import Options, Settings
from .persistence import MemoryPersistence, Persistence, already_answered
from .results import Answers, Paused, Refused, Transcript, worth_hiding
from .running import Ending, Running

# What only stored and streamed runs need is imported where it is used, to start sooner.
if TYPE_CHECKING:
    from agency_runtime.stores import RunStore

    from .handles import RunReader
    from .records import RunRecord
    from .store_persistence import StorePersistence
    from .streams import EventSink

_KEY_PARAMETERS = ("apiKey", "ApiKey", "api_key")


class Launch:
    """One call of a node."""

    def __init__(
        self, code: NodeCode, options: Options, settings: Settings, reader: EventSink | None = None
    ) -> None:
        self._code = code
        self._options = options
        self._settings = settings
        self._reader = reader
        self._keys = worth_hiding(provider_keys(settings.models.providers))
        self._keep_secret(options.get("api_keys") or ())
        persistence = MemoryPersistence if options.get("on_cancel") else Persistence
        self._persistence: Persistence = persistence(claiming=options.get("claim", True))

    @cached_property
    def stored(self) -> StorePersistence:
        """From its first use on, the store has the run."""
        from agency_runtime.stores import Labels

        from .records import sql_store
        from .store_persistence import StorePersistence

        options, store = self._options, self._store()
        tags = {name: str(value) for name, value in (options.get("tags") or {}).items()}
        if tags:
            sql_store(store, "Tagging a run")
        labels = Labels(options.get("conversation_id"), tags, build_of(self._code.signature))
        self._persistence = StorePersistence(store, self._keys, options.get("run_id"), labels)
        if self._reader is not None:
            self._reader.on_leaving = self._persistence.hear_reader_leave
        return self._persistence

    def _keep_secret(self, keys: Iterable[object]) -> None:
        for key in keys:
            if isinstance(key, str) and is_worth_hiding(key) and key not in self._keys.values():
                self._keys[argument_name(key)] = key

    async def start(self, given: dict[str, Any], *, with_events: bool = False) -> Ending:
        self._keep_secret([given[name] for name in given if name.endswith(_KEY_PARAMETERS)])
        start, options = self._new_start(), self._options
        if not (options.get("store") or start.run_id or start.conversation_id or with_events):
            return await self._running(start, given).run()
        async with self._working():
            await self._begin(start, with_events)
            return await self._running(start, given).run()

    async def submit(self, given: dict[str, Any], queue: str) -> RunReader:
        start = self._new_start()
        running = self._running(start, given)
        try:
            start.arguments, start.queue = encode(running.numbered_arguments()), queue
        except NotStorable as error:
            raise InvalidArguments(f"The arguments of {start.node} must be data: {error}") from None
        if isinstance(self._options.get("model"), Model):
            raise ValueError("A model object cannot be sent to a worker. Give the model's name.")
        running.apply_options()
        async with self._working() as persistence:
            await self._begin(start, with_events=True)
            await persistence.leave(())
        return self.stored_run(persistence.run_id)

    def stored_run(self, run_id: str) -> RunReader:
        from .handles import RunReader

        return RunReader(self._store(), run_id, self._keys)

    async def resume(self, text: str, answers: Answers, *, partial: bool) -> Ending:
        checkpoint = read_checkpoint(text, self._keys)
        if not self._options.get("claim", True):
            checkpoint.start.run_id = checkpoint.start.conversation_id = None
        elif self._options.get("store"):
            async with self._working():
                return await self._continue(await self._as_stored(checkpoint), answers, partial)
        return await self._continue(checkpoint, answers, partial)

    async def dry_run(self, text: str) -> None:
        checkpoint = read_checkpoint(text, self._keys)
        if self._options.get("store"):
            self.stored.retire()
            checkpoint = await self._as_stored(checkpoint)
        await self._persistence.reopen(checkpoint)
        await self._running(checkpoint.start, {}).replay(checkpoint.journal)

    async def check(self, run_id: str) -> None:
        await self._check_fit(await self.stored_run(run_id).read())

    async def answer(self, run_id: str, answers: Answers, *, partial: bool) -> Ending:
        async with self._working(run_id) as persistence:
            checkpoint = persistence.continue_from(await self.stored_run(run_id).paused())
            return await self._continue(checkpoint, answers, partial)

    async def recover(self, run_id: str) -> Ending:
        async with self._working(run_id) as persistence:
            record = await persistence.load(run_id)
            while (run := record.stored.summary).status == "running":
                # Code that does not fit must not take the run from an owner whose code does.
                await self._check_fit(record)
                is_mine = await persistence.take_over(run_id)
                record = await persistence.load(run_id)
                if is_mine and record.stored.summary.status == "running":
                    checkpoint = persistence.continue_from(record)
                    return await self._running(checkpoint.start, {}).run(checkpoint.journal)
            if run.status != "paused" and run.state.pause_id:
                await self._check_fit(record)
                persistence.claim_with_next_save(checkpoint := persistence.continue_from(record))
                await persistence.save(checkpoint.journal, run.charges)
                return await self._running(checkpoint.start, {}).run(checkpoint.journal)
            result = record.result()
            assert result is not None
            if isinstance(result, Paused) and self._options.get("answer"):
                return await self._continue(persistence.continue_from(record), {}, partial=True)
            return result

    @asynccontextmanager
    async def _working(self, run_id: str | None = None) -> AsyncIterator[StorePersistence]:
        """While this process counts as the live owner of whatever run it takes."""
        persistence = self.stored
        persistence.run_id = run_id or persistence.run_id
        try:
            yield persistence
        except Refused as refusal:
            with suppress(StoreError):
                await persistence.note_refusal(refusal)
            raise
        finally:
            persistence.retire()

    async def _begin(self, start: Start, with_events: bool) -> None:
        self.stored.header.has_events = with_events and self._options.get("keep_events", True)
        given = self._options.get("conversation")
        await self.stored.begin(start, replaces_messages=isinstance(given, list | tuple))

    async def _as_stored(self, checkpoint: Checkpoint) -> Checkpoint:
        """The store's own copy, if it has one."""
        if (run_id := checkpoint.start.run_id) is None:
            return checkpoint
        latest = self.stored.continue_from(await self.stored.load(run_id))
        if latest.id != checkpoint.id:
            raise already_answered(run_id)
        return latest

    def _new_start(self) -> Start:
        options, signature = self._options, self._code.signature
        return Start(
            signature.name,
            signature.body.__globals__.get("__source__", ""),
            conversation=read_conversation(options.get("conversation"), self._keys),
            conversation_id=options.get("conversation_id"),
            run_id=options.get("run_id"),
            time_zone=zone_name(),
        )

    def _store(self) -> RunStore:
        from agency_runtime.stores import open_store

        store = self._options.get("store")
        if store is None:
            raise ValueError("This needs a run store: give one with with_options(store=...).")
        return open_store(store)

    async def _check_fit(self, record: RunRecord) -> None:
        name, checkpoint = self._code.signature.name, record.checkpoint()
        # Any node would fit a journal in which nothing has been asked for yet.
        if checkpoint.node != name and not any(entry.digest for entry in checkpoint.journal):
            raise Refused(f"This is a run of the node {checkpoint.node}, not of {name}.")
        if checkpoint.journal:
            await self._running(checkpoint.start, {}).replay(checkpoint.journal)

    async def _continue(self, checkpoint: Checkpoint, answers: Answers, partial: bool) -> Ending:
        return await self._running(checkpoint.start, {}).resume(
            checkpoint, answers, partial=partial
        )

    def _running(self, start: Start, given: Mapping[str, Any]) -> Running:
        persistence, readers = self._persistence, [self._reader.send] if self._reader else []
        if self._reader is not None:
            self._reader.transcript = Transcript(
                lambda: persistence.threads or start.conversation.threads(), self._keys
            )
        if persistence.store is not None and self.stored.header.has_events:
            readers.insert(0, self.stored.hear)
        stream = None
        if readers:
            from .streams import EventMaker

            stream = EventMaker(readers).callbacks()
        return Running(
            self._code,
            self._options,
            self._settings,
            stream,
            self._keys,
            persistence,
            start,
            given,
        )


@cache
def build_of(node: Signature) -> str | None:
    """A hash of the Python files in the node's build, or else of the file that it came from."""
    namespace = node.body.__globals__
    file = Path(namespace.get("__file__") or node.body.__code__.co_filename)
    with suppress(OSError, IndexError):
        root = file.parents[namespace.get("__source__", "").count("/")]
        is_built = file.suffix == ".py" and (root / "_settings.py").exists()
        files = sorted(root.rglob("*.py")) if is_built else [file]
        return hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()[:12]
    return None
