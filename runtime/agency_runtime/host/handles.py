"""A stored run as any process sees it, wherever it is being carried out."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from agency_runtime.core import Verdict
from agency_runtime.core.execution import answers_entry
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.stores import Labels, RunStore, RunSummary, Status

from .events import Event
from .polling import in_background, tell_watchers, watch
from .records import RunRecord, no_such_run, read_record, sql_store
from .results import CheckpointError, Finished, Paused, check_answers
from .store_persistence import StorePersistence, new_pause_id
from .streams import event_from_row

T_co = TypeVar("T_co", covariant=True)

MOST_ATTEMPTS = 3
# Most waits end sooner than this, and need not ask what drives the run whether it still does.
_SHORT_WAIT_SECONDS = 0.25
# The owner of a run that workers have set aside.
_REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class RunReader:
    """Each method raises `CheckpointError` if the store has no such run."""

    store: RunStore
    id: str
    keys: Mapping[str, str] = field(repr=False)

    async def read(self) -> RunRecord:
        return await read_record(self.store, self.id, self.keys)

    async def summary(self) -> RunSummary:
        if (run := await self.store.summary(self.id)) is None:
            raise no_such_run(self.id)
        return run

    async def paused(self) -> RunRecord:
        """Raises `CheckpointError` unless the run is paused."""
        record = await self.read()
        if (status := record.stored.summary.status) != "paused":
            raise CheckpointError(f"The run {self.id} waits for no answer: its status is {status}.")
        return record

    async def leave_answers(self, answers: Mapping[str, Verdict], *, partial: bool = False) -> None:
        """Use up the pause and journal `answers`, for whoever recovers the run next."""
        record = await self.paused()
        if given := check_answers(record.stored.summary.interrupts, answers, partial=partial):
            persistence = StorePersistence(self.store, self.keys, self.id, Labels())
            # Only the new row is written, so this process needs none of the run's secrets.
            checkpoint = persistence.continue_from(record, to_show=True)
            entry = answers_entry(checkpoint.journal[-1], checkpoint.interrupts, given)
            persistence.claim_with_next_save(checkpoint)
            await persistence.leave([*checkpoint.journal, entry])

    async def count_attempt(self, run: RunSummary, owner: str) -> bool:
        """Note that `owner` takes up a run whose process died. False if it is not to.

        Either somebody else has, or so many have died of it that the run is now parked.
        """
        store = sql_store(self.store, "Parking a run")
        if run.attempts < MOST_ATTEMPTS:
            return await store.amend(run, owner=owner, attempts=run.attempts + 1)
        problem = (
            f"{run.attempts + 1} processes in a row died while working on it, and it got no "
            "further. Once the cause is mended, recover it."
        )
        await store.amend(run, status="parked", problem=problem, owner="", pause_id=new_pause_id())
        return False

    async def set_aside(self, run: RunSummary, problem: str) -> None:
        """Show that no worker can go on with a run. If it was just answered, that pause is back."""
        await sql_store(self.store, "Setting a run aside").amend(
            run,
            status="parked" if run.state.waiting == "[]" else "paused",
            pause_id=run.state.pause_id or new_pause_id(),
            problem=problem,
            owner=_REFUSED,
            attempts=0,
        )

    async def put_back(self, run: RunSummary) -> bool:
        """Make a run that has stopped `running` again, for a worker to find."""
        store = sql_store(self.store, "Recovering a run on workers")
        return await store.amend(run, status="running", pause_id=None, owner="", attempts=0)


class Driver(Protocol):
    """What keeps a run moving: this process, or workers."""

    async def answer(self, answers: Mapping[str, Verdict], *, partial: bool) -> None: ...

    async def recover(self) -> None: ...

    async def cancel(self) -> None: ...

    async def breakdown(self) -> Exception:
        """Wait until it has stopped moving the run, and give what to raise if that is not over."""


class RunHandle(Generic[T_co]):
    """A run that goes on whether or not anybody watches. The store is the truth about it."""

    def __init__(self, stored_run: RunReader, driver: Driver) -> None:
        self._stored_run = stored_run
        self._driver = driver

    def __repr__(self) -> str:
        return f"<run {self.id}>"

    @property
    def id(self) -> str:
        return self._stored_run.id

    async def summary(self) -> RunSummary:
        return await self._stored_run.summary()

    async def status(self) -> Status:
        return (await self.summary()).status

    async def interrupts(self) -> Sequence[Interrupt]:
        """What the run is paused on at this moment, if anything."""
        return (await self.summary()).interrupts

    async def refusal(self) -> str | None:
        """Why the latest attempt to go on with the run came to nothing, if it did."""
        return (await self.summary()).problem

    async def answer(self, answers: Mapping[str, Verdict], *, partial: bool = False) -> None:
        """Answer the pause by interrupt id, and return once that is stored.

        Raises `CheckpointError` if the answers do not fit, or somebody else's came first.
        """
        await self._driver.answer(answers, partial=partial)

    async def recover(self) -> None:
        """Have the run go on, if its process died, a provider's error ended it or it is parked."""
        await self._driver.recover()

    async def cancel(self) -> None:
        """End the run for good, unless it is over. It starts no more effects that act."""
        await self._stored_run.store.cancel(self.id)
        tell_watchers(self._stored_run.store, self.id)
        await self._driver.cancel()

    async def wait(self) -> Finished[T_co] | Paused:
        """Wait until the run pauses or ends. Raises `RunFailed` if it fails or is cancelled."""
        while True:
            await self._until(lambda run: run.status != "running")
            if (result := (await self._stored_run.read()).result()) is not None:
                return result

    async def result(self) -> Finished[T_co]:
        """Wait until the run ends, through any pauses. Raises `RunFailed` as `wait` does."""
        while True:
            await self._until(_is_over)
            if isinstance(result := (await self._stored_run.read()).result(), Finished):
                return result

    async def events(self, after: int | str | None = None) -> AsyncIterator[Event]:
        """The run's events until it pauses or ends, from the first or `after` one's `id`.

        Ids count from 1, so `after` is also how many to leave out. Only stored events are given,
        so a reader that comes back, to any process, misses none and gets none twice.
        """
        async for batch in self.event_batches(after):
            for event in batch:
                yield event

    async def event_batches(self, after: int | str | None = None) -> AsyncIterator[list[Event]]:
        """`events`, with those that were stored together in one list, to send on in one write."""
        if not str(after or 0).isdecimal():
            raise ValueError(f"after must be the id of an event, not {after!r}.")
        store, seen = sql_store(self._stored_run.store, "Reading events"), int(after or 0)
        record = await self._stored_run.read()
        run = record.stored.summary
        while run.state.events > seen or run.status == "running":
            if run.state.events <= seen:
                run = await self._until(partial(_has_news, seen))
                continue
            if not (lists := await store.events(self.id, seen)):
                raise no_such_run(self.id)
            for last, text in lists:
                rows = record.read(text, to_show=True)
                numbered = enumerate(rows, last - len(rows) + 1)
                yield [event_from_row(row, number) for number, row in numbered if number > seen]
                seen = last

    async def _until(self, wanted: Callable[[RunSummary], bool]) -> RunSummary:
        watching = in_background(watch(self._stored_run.store, self.id, wanted))
        tasks: list[asyncio.Task[Any]] = [watching]
        try:
            await asyncio.wait(tasks, timeout=_SHORT_WAIT_SECONDS)
            if not watching.done():
                tasks.append(in_background(self._driver.breakdown()))
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if watching.done():
                return watching.result()
            if wanted(run := await self.summary()):
                return run
            raise tasks[1].result()
        finally:
            for task in tasks:
                task.cancel()


def is_refused(run: RunSummary) -> bool:
    """Whether workers have set the run aside until one has a build that fits it."""
    return run.owner == _REFUSED


def _is_over(run: RunSummary) -> bool:
    return run.status not in ("running", "paused") and not is_refused(run)


def _has_news(seen: int, run: RunSummary) -> bool:
    return run.state.events > seen or run.status != "running"
