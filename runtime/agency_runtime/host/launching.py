"""The ways into a run: starting, resuming and recovering it, with a store or without."""

from collections.abc import Mapping
from typing import Any

from agency_runtime.providers import Model, provider_keys
from agency_runtime.schemas import InvalidArguments
from agency_runtime.stores import RunStore, open_store
from agency_runtime.stores.conversations import read_conversation
from agency_runtime.values import NotStorable, encode, zone_name

from .answers import Answers
from .checkpoints import Checkpoint, Start, read_checkpoint
from .custody import Custody, WatchfulCustody
from .hops import NodeCode
from .kept import KeptRun
from .listeners import Callbacks
from .options import Options
from .redaction import worth_hiding
from .results import CheckpointError, Paused
from .running import Ending, Running
from .settings import Settings
from .stored import StoredCustody


class Launch:
    """One call of a node. `stream` holds the callbacks of a reader of its events."""

    def __init__(
        self, code: NodeCode, options: Options, settings: Settings, stream: Callbacks | None = None
    ) -> None:
        self._code = code
        self._options = options
        self._settings = settings
        self._stream = stream
        self._keys = worth_hiding(provider_keys(settings.models.providers))
        custody = WatchfulCustody if options.get("on_cancel") else Custody
        self._custody: Custody = custody(claiming=options.get("claim", True))

    async def start(self, given: dict[str, Any]) -> Ending:
        start = self._new_start()
        if self._options.get("store") or start.run_id or start.conversation_id:
            await self._use_store().begin(start)
        return await self._running(start, given).run()

    async def submit(self, given: dict[str, Any], queue: str) -> KeptRun:
        start, custody = self._new_start(), self._use_store()
        running = self._running(start, given)
        try:
            start.arguments, start.queue = encode(running.numbered_arguments()), queue
        except NotStorable as error:
            raise InvalidArguments(f"The arguments of {start.node} must be data: {error}") from None
        if isinstance(self._options.get("model"), Model):
            raise ValueError("A model object cannot be sent to a worker. Give the model's name.")
        running.apply_options()
        await custody.begin(start)
        await custody.save((), ())
        return self.kept(str(start.run_id))

    def kept(self, run_id: str) -> KeptRun:
        return KeptRun(self._store(), run_id, self._keys)

    async def resume(self, text: str, answers: Answers, *, partial: bool) -> Ending:
        checkpoint = read_checkpoint(text, self._keys)
        if self._options.get("store") and self._options.get("claim", True):
            self._use_store()
        elif not self._options.get("claim", True):
            checkpoint.start.run_id = checkpoint.start.conversation_id = None
        return await self._continue(checkpoint, answers, partial=partial)

    async def rehearse(self, text: str) -> None:
        checkpoint = read_checkpoint(text, self._keys)
        await (self._use_store() if self._options.get("store") else self._custody).reopen(
            checkpoint
        )
        await self._running(checkpoint.start, {}).replay(checkpoint.journal)

    async def answer(self, run_id: str, answers: Answers, *, partial: bool) -> Ending:
        checkpoint = self._use_store().continue_from(await self.kept(run_id).paused())
        return await self._continue(checkpoint, answers, partial=partial)

    async def recover(self, run_id: str) -> Ending:
        custody = self._use_store()
        record = await custody.load(run_id)
        while (result := record.result()) is None:
            # Code that does not fit the journal must not take the run from an owner whose does.
            await self._check_fit(record.checkpoint())
            is_mine = await custody.take_over(run_id)
            record = await custody.load(run_id)
            if is_mine and record.stored.summary.status == "running":
                checkpoint = custody.continue_from(record)
                return await self._running(checkpoint.start, {}).run(checkpoint.journal)
        if isinstance(result, Paused) and self._options.get("answer"):
            return await self._continue(custody.continue_from(record), {}, partial=True)
        return result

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
        store = self._options.get("store")
        if store is None:
            raise ValueError("This needs a run store: give one with with_options(store=...).")
        return open_store(store)

    def _use_store(self) -> StoredCustody:
        self._custody = StoredCustody(self._store(), self._keys, self._options.get("run_id"))
        return self._custody

    async def _check_fit(self, checkpoint: Checkpoint) -> None:
        name = self._code.signature.name
        # Any node would fit a journal in which nothing has been asked for yet.
        if checkpoint.node != name and not any(entry.digest for entry in checkpoint.journal):
            raise CheckpointError(f"This is a run of the node {checkpoint.node}, not of {name}.")
        if checkpoint.journal:
            await self._running(checkpoint.start, {}).replay(checkpoint.journal)

    async def _continue(self, checkpoint: Checkpoint, answers: Answers, *, partial: bool) -> Ending:
        return await self._running(checkpoint.start, {}).resume(
            checkpoint, answers, partial=partial
        )

    def _running(self, start: Start, given: Mapping[str, Any]) -> Running:
        return Running(
            self._code,
            self._options,
            self._settings,
            self._stream,
            self._keys,
            self._custody,
            start,
            given,
        )
