"""What a reader of `node.stream` or `RunHandle.events` is told."""

from dataclasses import dataclass, field
from typing import Any

from agency_runtime.core.verdicts import Interrupt


@dataclass(frozen=True, slots=True)
class _Event:
    thread: str | None
    """The id of the thread that was active, such as "t0"."""
    branch: int
    """0 outside any fork, race, `parallel` arm or tool call; else a number for that branch."""
    id: int | None = field(default=None, kw_only=True, compare=False, repr=False)
    """Its number, from 1, if it was read from a store: for `RunHandle.events(after=...)`."""


@dataclass(frozen=True, slots=True)
class Text(_Event):
    """The next piece of a reply."""

    text: str
    is_first: bool = field(default=False, compare=False, repr=False)
    """Whether it begins a new reply."""


@dataclass(frozen=True, slots=True)
class Partial(_Event):
    """As much of a typed reply as has come, which replaces the last. It is not validated yet."""

    value: Any


@dataclass(frozen=True, slots=True)
class Thinking(_Event):
    text: str


@dataclass(frozen=True, slots=True)
class ReplyAbandoned(_Event):
    """The reply under way failed. Discard its text: a retry, if any, starts from the beginning."""

    error: str


@dataclass(frozen=True, slots=True)
class ToolStarted(_Event):
    call_id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolFinished(_Event):
    call_id: str
    name: str
    result: Any
    error: str | None


@dataclass(frozen=True, slots=True)
class ThreadOpened(_Event):
    label: str | None
    parent: str | None


@dataclass(frozen=True, slots=True)
class ThreadClosed(_Event):
    label: str | None


@dataclass(frozen=True, slots=True)
class Interrupted(_Event):
    """A branch now waits for an answer. The run pauses once the others have stopped too."""

    interrupt: Interrupt


Event = (
    Text
    | Partial
    | Thinking
    | ReplyAbandoned
    | ToolStarted
    | ToolFinished
    | ThreadOpened
    | ThreadClosed
    | Interrupted
)
