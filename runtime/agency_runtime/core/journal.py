"""The record of everything that a run learned from outside, in the order it learned it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from .ledger import Charge

Status = Literal["done", "error", "cancelled", "timeout", "lost"]

# Entries of these kinds belong to the run as a whole.
NO_BRANCH = -1
PAUSE = "pause"
ANSWERS = "answers"
GOTO = "goto"

# Written before an effect that is unsafe to repeat, so that a crash during it can be told.
BEGIN = "begin"

# Output tells the program nothing, so a replay need not match it.
OUTPUT = frozenset({"print", "stderr"})

# Where pure code gave way, and where it got the turn back. An edit may move these.
YIELD = "yield"
TURN = "turn"

# Data for a later replay to look up by its digest. No effect asks for one.
NOTE = "note"
RETRIED = "retried"
"""The note that follows the entries with which a run goes on after an outage."""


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
    subject: str = ""
    """What the request was about, to tell how another differs. It holds none of the run's data."""

    @property
    def is_goto(self) -> bool:
        return self.kind == GOTO

    @property
    def is_retry(self) -> bool:
        return self.kind == NOTE and self.digest == RETRIED


Difference = Callable[[JournalEntry], str | None]
"""Says how an entry with another digest differs from a request, or None if it stands anyway."""


class JournalWriter(Protocol):
    """Stores a journal as it grows."""

    async def save(self, entries: Sequence[JournalEntry], spent: Sequence[Charge]) -> None:
        """Return once all of `entries` are safe and the run may go on. Raising stops it at once."""

    def rewind(self, position: int) -> None:
        """Hear that the entries from `position` on are about to be replaced."""


class Journal:
    """Entries are replayed from the first; once they run out, new ones are appended."""

    __slots__ = ("_last_old_yield", "_past_output", "entries", "notes", "position")

    def __init__(self, entries: Iterable[JournalEntry] = ()) -> None:
        self.entries = list(entries)
        self.position = 0
        self.notes = {each.digest: each.outcome for each in self.entries if each.kind == NOTE}
        self._past_output = 0
        # A yield's digest is its count of rests. It once began with the branch and a colon.
        old = (at for at, e in enumerate(self.entries) if e.kind == YIELD and ":" in e.digest)
        self._last_old_yield = max(old, default=-1)

    @property
    def has_old_yields(self) -> bool:
        """Whether a yield lies ahead whose ticks counted the calls that have no `await`."""
        return self.position <= self._last_old_yield

    def peek(self) -> JournalEntry | None:
        """The next entry to replay, or None when the run is live."""
        return self.entries[self.position] if self.position < len(self.entries) else None

    def peek_past_output(self) -> JournalEntry | None:
        """The next entry that a replay must match."""
        entries, position = self.entries, max(self.position, self._past_output)
        while position < len(entries) and (
            entries[position].kind in OUTPUT or entries[position].kind == NOTE
        ):
            position += 1
        self._past_output = position
        return entries[position] if position < len(entries) else None

    def is_unanswered(self, branch: int, after: JournalEntry) -> bool:
        """Whether `branch` next waits at a pause, and has acted on no answer to that."""
        entries, has_paused = self.entries, False
        start = next(at for at in range(self.position, len(entries)) if entries[at] is after)
        for entry in entries[start + (after.kind != PAUSE) :]:
            if entry.kind == PAUSE:
                has_paused = branch in dict(entry.outcome)
            elif entry.kind == ANSWERS and branch in (answers := dict(entry.outcome)):
                return answers[branch] is None or entry is entries[-1]
            elif entry.branch == branch and entry.kind not in OUTPUT:
                return False
        return has_paused

    def append(self, entry: JournalEntry) -> None:
        self.entries.append(entry)
        self.position += 1

    def cut(self, position: int) -> None:
        """Drop the entries from `position` on. A writer may still hold the list that had them."""
        self.entries = self.entries[:position]
        self.position = self._past_output = position
        self._last_old_yield = min(self._last_old_yield, position - 1)
        self.notes = {each.digest: each.outcome for each in self.entries if each.kind == NOTE}
