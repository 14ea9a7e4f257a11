"""What a run store does. It holds text, and knows next to nothing of what the text means."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agency_runtime.core import Charge, Interrupt

Status = Literal["running", "paused", "finished", "failed", "cancelled"]


@dataclass(frozen=True, slots=True)
class RunState:
    status: Status = "running"
    spent: str = "[]"
    """The run's charges by kind and model, as JSON."""
    pause_id: str | None = None
    waiting: str = "[]"
    """The interrupts of a paused run, as JSON."""


@dataclass(frozen=True, slots=True)
class RunSummary:
    id: str
    node: str
    source: str
    state: RunState
    created_at: float
    updated_at: float

    @property
    def status(self) -> Status:
        return self.state.status

    @property
    def interrupts(self) -> list[Interrupt]:
        return [Interrupt(**fields) for fields in json.loads(self.state.waiting)]

    @property
    def charges(self) -> tuple[Charge, ...]:
        """While the run is running, the latest reply may not have been counted yet."""
        return tuple(Charge(*row) for row in json.loads(self.state.spent))

    @property
    def cost(self) -> float:
        return sum(charge.cost for charge in self.charges)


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


@dataclass(frozen=True, slots=True)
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


class RunStore(ABC):
    """Keeps runs and conversations by id. Each method is one atomic, durable transaction."""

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
