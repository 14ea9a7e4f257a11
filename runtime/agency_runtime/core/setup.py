"""What the host decides about a run before it starts."""

import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, Protocol, TypeVar

from .clock import Clock
from .journal import JournalEntry, JournalWriter
from .threads import ThreadStore
from .verdicts import Interrupt, InterruptInfo, Verdict

T = TypeVar("T")

HostHandler = Callable[[InterruptInfo], Awaitable[Verdict | None] | Verdict | None]
Answerer = Callable[[list[Interrupt]], Awaitable[Mapping[str, Verdict]]]


def _write_to_stdout(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()


class Parent(Protocol):
    """The run in another process for which this one is a child. See `agency_runtime.children`."""

    async def hear(self, info: InterruptInfo) -> Any:
        """What its handlers say of an interrupt."""

    async def ask(self, info: InterruptInfo) -> Verdict:
        """What its host says."""

    async def deliver(self, request: Any, options: Any) -> Any:
        """A model's reply."""

    async def attach(self, attachment: dict[str, Any], model: Any) -> Any:
        """An attachment, as a part of a message."""

    def out_of_memory(self) -> NoReturn:
        """End the child, so that its code cannot go on from that."""


@dataclass(slots=True)
class RunSetup:
    clock: Clock = field(default_factory=Clock)
    max_cost: float | None = None
    max_time: float | None = None
    payer: Any = None
    """The `reservations.Payer` of a run that a Python helper has started."""
    parent: Parent | None = None
    max_call_depth: int = 2048
    max_restores: int = 100
    handler: HostHandler | None = None
    """The outermost handler. Its verdicts are journaled."""
    answer: Answerer | None = None
    """Asked, by interrupt id, when every branch waits. If it answers none, the run pauses."""
    claim: Callable[[], Awaitable[None]] | None = None
    """Awaited before the run goes on from a pause. Raising refuses that."""
    may_ask_again: bool = True
    """Whether a waiting interrupt that has changed is asked anew. If not, it refuses the replay."""
    callbacks: Mapping[str, Callable[[Any], object]] = field(default_factory=dict)
    output: Callable[[str], None] = _write_to_stdout
    new_threads: Callable[[], ThreadStore] = ThreadStore
    secrets: dict[str, str] = field(default_factory=dict)
    """Credentials by name, which are kept out of request hashes so that they can be rotated."""
    snapshot: Callable[[Sequence[JournalEntry]], dict[str, Any]] | None = None
    """Makes the checkpoint document that `getCheckpoint` returns."""
    journal_writer: JournalWriter | None = None
    replay_only: bool = False
    """Stop with `JournalEnded` in place of the first new effect."""
    context: object = None
    """What the host lends to Python helpers."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """The settings, in the form of `agency.json`."""
    services: Sequence[object] = ()

    def service(self, kind: type[T]) -> T | None:
        """The first of `services` that is a `kind`."""
        for service in self.services:
            if isinstance(service, kind):
                return service
        return None
