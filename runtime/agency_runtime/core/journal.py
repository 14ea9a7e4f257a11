"""The record of everything that a run learned from outside, in the order it learned it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from .ledger import Charge

Status = Literal["done", "error", "cancelled", "timeout", "lost"]

# Entries of these kinds belong to the run as a whole.
NO_BRANCH = -1
PAUSE = "pause"
ANSWERS = "answers"

# Written before an effect that is unsafe to repeat, so that a crash during it can be told.
BEGIN = "begin"


@dataclass(slots=True)
class JournalEntry:
    """The outcome of one effect."""

    branch: int
    kind: str
    digest: str
    outcome: Any = None
    status: Status = "done"
    kept_turn: bool = False
    """No other branch ran between the request and this outcome."""
    at: int = 0
    """The run's working time, in milliseconds."""
    version: int = 2
    """Of the format that first wrote it. Some functions made other effects in version 1."""


class Keeper(Protocol):
    """Stores a journal as it grows."""

    async def save(self, entries: Sequence[JournalEntry], spent: Sequence[Charge]) -> None:
        """Return once all of `entries` are safe and the run may go on. Raising stops it at once."""

    def rewind(self, position: int) -> None:
        """Hear that the entries from `position` on are about to be replaced."""


class Journal:
    """Entries are replayed from the first; once they run out, new ones are appended."""

    __slots__ = ("entries", "position")

    def __init__(self, entries: Iterable[JournalEntry] = ()) -> None:
        self.entries = list(entries)
        self.position = 0

    def peek(self) -> JournalEntry | None:
        """The next entry to replay, or None when the run is live."""
        return self.entries[self.position] if self.position < len(self.entries) else None

    def append(self, entry: JournalEntry) -> None:
        self.entries.append(entry)
        self.position += 1
