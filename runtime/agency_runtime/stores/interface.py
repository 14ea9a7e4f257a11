"""What any run store does. It holds text, and knows next to nothing of what the text means."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from agency_runtime.core.ledger import Charge
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.models.conversation import NO_THREADS
from agency_runtime.providers.keys import provider_keys

from .conversations import messages_of, read_part

Status = Literal["running", "paused", "parked", "finished", "failed", "cancelled"]


@dataclass(frozen=True, slots=True)
class RunState:
    status: Status = "running"
    spent: str = "[]"
    """The run's charges by kind and model, as JSON."""
    pause_id: str | None = None
    """Set if the run has stopped and can go on. Whoever goes on with it claims this."""
    waiting: str = "[]"
    """The interrupts of its latest pause, as JSON, until it has got past that."""
    problem: str | None = None
    """Why the latest attempt to go on with it came to nothing."""
    events: int = 0
    """How many events it has stored."""
    echoes: int = 0
    """How many of those followed its journal's last row, so that a recovery raises them again."""


@dataclass(frozen=True, slots=True)
class Labels:
    """What a run can be found by."""

    conversation_id: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    build: str | None = None


@dataclass(frozen=True, slots=True)
class RunSummary:
    id: str
    node: str
    source: str
    state: RunState
    created_at: float
    updated_at: float
    conversation_id: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    build: str | None = None
    """A hash of the program that last worked on it."""
    owner: str = ""
    attempts: int = 0
    """How many processes in a row have taken it up and died before it got any further."""

    @property
    def status(self) -> Status:
        return self.state.status

    @property
    def problem(self) -> str | None:
        """Why it is not going on, if a build has refused it or an outage holds it up."""
        return self.state.problem

    @property
    def interrupts(self) -> list[Interrupt]:
        waiting = json.loads(self.state.waiting) if self.status == "paused" else ()
        return [Interrupt(**fields) for fields in waiting]

    @property
    def charges(self) -> tuple[Charge, ...]:
        """While the run is running, the latest reply may not have been counted yet."""
        return tuple(Charge(*row) for row in json.loads(self.state.spent))

    @property
    def cost(self) -> float:
        return sum(charge.cost for charge in self.charges)

    @property
    def cursor(self) -> str:
        """Its place in a list of runs, as text for `after=`."""
        return f"{self.updated_at!r}:{self.id}"


@dataclass(frozen=True, slots=True)
class StoredRun:
    summary: RunSummary
    start: str
    journal: Sequence[str]
    report: str | None
    """Its threads, and its result if it has one, as of when it last paused or ended."""


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    text: str
    version: int
    """Counts the saves. To save one, give the version that was read, or 0 if there was none."""


# Not frozen, which would make building one four times as slow.
@dataclass(slots=True)
class Progress:
    """What one transaction changes in a run. The rows replace any from `position` on."""

    position: int
    rows: Sequence[str]
    state: RunState
    start: str | None = None
    report: str | None = None
    conversation: Conversation | None = None
    claim: str | None = None
    """The id of a pause that this uses up."""

    # Only a `SqlStore` need keep the rest.
    labels: Labels | None = None
    parts: Mapping[int, str] = field(default_factory=dict)
    """More parts of the threads that its journal starts from, by position."""
    events: str | None = None
    """A JSON list of the events that bring their count to the state's."""
    is_further: bool = False
    """Whether an effect has been completed, or the run has stopped in good order."""

    @property
    def has_documents(self) -> bool:
        """Whether it holds more than an effect adds."""
        return bool(self.start or self.report or self.conversation or self.labels or self.parts)


class RunStore(ABC):
    """Keeps runs and conversations by id. Each method is one atomic, durable transaction.

    This is all that a store for another database needs. The built-in ones are `SqlStore`s.
    """

    @abstractmethod
    async def create(
        self, run_id: str, owner: str, node: str, source: str, progress: Progress
    ) -> bool:
        """Add a run, unless one has that id, or one has ever been created with the same claim."""

    @abstractmethod
    async def advance(self, run_id: str, owner: str, progress: Progress) -> bool:
        """Store all of `progress`, or nothing if its conversation has been saved since it was read.

        With a claim, the run must be in that pause, and `owner` becomes its owner. Without one,
        `owner` must own it already. Otherwise this raises `RunTakenOver`.
        """

    @abstractmethod
    async def take(self, run_id: str, owner: str) -> bool:
        """Become the owner of a run, if it is running."""

    @abstractmethod
    async def cancel(self, run_id: str) -> bool:
        """End a run for good, if it is running or paused. Its owner can store nothing more."""

    @abstractmethod
    async def summary(self, run_id: str) -> RunSummary | None: ...

    @abstractmethod
    async def load(self, run_id: str) -> StoredRun | None: ...

    @abstractmethod
    async def runs(
        self, status: Status | None = None, limit: int | None = None
    ) -> list[RunSummary]:
        """The most recently changed first."""

    @abstractmethod
    async def prune(self, older_than_seconds: float = 0) -> int:
        """Delete the runs that are over, and say how many. Conversations stay."""

    @abstractmethod
    async def conversation(self, conversation_id: str) -> Conversation | None: ...

    @abstractmethod
    def close(self) -> None:
        """Let go of any connections. The next use makes new ones."""

    async def pending(self) -> list[RunSummary]:
        """The runs that wait for an answer to their `interrupts`."""
        return await self.runs("paused")

    async def messages(self, conversation_id: str) -> list[dict[str, Any]]:
        """A conversation's main thread as plain dicts, or `[]` if there is no such conversation."""
        found = await self.conversation(conversation_id)
        parts = [read_part(found.text, provider_keys(), to_show=True)] if found else []
        return messages_of(NO_THREADS.plus(parts).threads())
