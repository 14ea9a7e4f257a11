"""Whose turn it is to run.

Exactly one branch of a run executes Agency code at a time, and it holds the turn until it waits.
Wake-ups that follow from the program (a spawn, a join, a lock) go first, in order. Only when none
is left does the run admit one outcome from outside, and journal it. So the journal alone fixes
the order of everything, and feeding it back in replays the run.
"""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any, NoReturn

from agency_runtime.values import AgencyError

from .clock import Clock
from .journal import NOTE, OUTPUT, TURN, YIELD, Difference, Journal, JournalEntry
from .verdicts import Interrupt, Verdict

Turn = asyncio.Future[Any]


@dataclass(slots=True)
class Request:
    """An effect whose outcome a branch awaits from the journal or from the host."""

    kind: str
    digest: str
    turn: Turn
    task: asyncio.Task[Any] | None
    subject: str = ""
    difference: Difference | None = None

    def fits(self, entry: JournalEntry) -> bool:
        return fits(entry, self.kind, self.digest, self.difference)


def fits(entry: JournalEntry, kind: str, digest: str, difference: Difference | None) -> bool:
    return entry.kind == kind and (
        entry.digest == digest or (difference is not None and difference(entry) is None)
    )


@dataclass(slots=True)
class Question:
    """An unanswered interrupt."""

    interrupt: Interrupt
    request: Request
    order: tuple[int, ...]
    has_changed: bool = False
    """It was put otherwise at an earlier pause, so no answer to that may apply to it."""


class Turns:
    def __init__(self, journal: Journal, clock: Clock) -> None:
        self.journal = journal
        self.clock = clock
        self.elapsed = 0
        """Working time as of the latest entry: the only time that Agency code may depend on."""
        self.held_since: float | None = None
        self.replay_requests: dict[int, Request] = {}
        self.questions: dict[int, Question] = {}
        self._loop = asyncio.get_running_loop()
        self._origin = clock.monotonic()
        self._taken = True
        self._closed = False
        self._in_flight = 0
        # Queues. An empty deque is six times the size, which shows with thousands of runs.
        self._ready: OrderedDict[Turn, Any] = OrderedDict()
        self._arrived: OrderedDict[Turn, JournalEntry] = OrderedDict()
        self._blocked: dict[Turn, str] = {}
        self._stall: Turn = self._loop.create_future()

    @property
    def is_contended(self) -> bool:
        return bool(self._ready or self._arrived)

    def read_clock(self) -> int:
        """Working time right now. Not deterministic, so it may only reach code through an entry."""
        return max(self.elapsed, int(self.clock.monotonic() - self._origin))

    def restart_clock(self) -> None:
        """Leave out the time since the latest entry, which was spent paused or replaying."""
        self._origin = self.clock.monotonic() - self.elapsed

    def new_turn(self) -> Turn:
        return self._loop.create_future()

    def wake(self, turn: Turn, value: Any = None) -> None:
        """Queue a waiting branch behind those already woken."""
        self._blocked.pop(turn, None)
        self._ready[turn] = value

    def answer(self, branch: int, verdict: Verdict | None) -> None:
        """Wake a branch that waits on an interrupt, unless it has been woken already."""
        if (question := self.questions.pop(branch, None)) is not None:
            self.wake(question.request.turn, verdict)

    def block(self, turn: Turn, what: str) -> None:
        """Note that only another branch can wake `turn`, so that a deadlock can be broken."""
        self._blocked[turn] = what

    def record(self, entry: JournalEntry) -> None:
        # A replay may leave out output, so no guard may depend on when it was written.
        if entry.kind not in OUTPUT and entry.kind != NOTE:
            self.elapsed = max(entry.at, self.read_clock())
        entry.at = self.elapsed
        self.journal.append(entry)

    def replay(self, entry: JournalEntry) -> None:
        """Step past `entry`. After the last one, effects still awaited are performed live."""
        journal = self.journal
        while journal.entries[journal.position] is not entry:
            journal.position += 1
        journal.position += 1
        self.elapsed = entry.at
        while (following := journal.peek()) is not None and following.kind == NOTE:
            journal.position += 1
        if following is None:
            self.restart_clock()
            self._in_flight += len(self.replay_requests)
            for request in self.replay_requests.values():
                request.turn.set_result(None)
            self.replay_requests.clear()

    def skip_output(self, branch: int) -> None:
        """Step over the output that is next, unless a branch that is ready may yet write it."""
        while (entry := self.journal.peek()) is not None and entry.kind in OUTPUT:
            if entry.branch != branch and self._ready:
                return
            self.replay(entry)

    def depart(self) -> None:
        """Give up the turn to perform an effect. `arrive` must follow."""
        self._in_flight += 1
        self.release()

    async def arrive(self, entry: JournalEntry) -> None:
        """Wait for the turn, and journal `entry` on taking it."""
        if self._taken:
            turn = self.new_turn()
            self._arrived[turn] = entry
            await turn
        else:
            self._taken = True
            self._in_flight -= 1
            self.record(entry)

    def release(self) -> None:
        """Pass the turn on. The caller must run no Agency code until it gets the turn back."""
        self.held_since = None
        if self._closed:
            return
        if self._ready:
            _grant(*self._ready.popitem(last=False))
        elif self._is_deadlocked():
            turn, what = self._blocked.popitem()
            turn.set_exception(
                AgencyError(f"Deadlock: waiting for {what}, which can never be released.")
            )
        elif self.journal.peek() is not None and (entry := self.next_required()) is not None:
            self._replay_next(entry)
        elif self._arrived:
            turn, entry = self._arrived.popitem(last=False)
            self._in_flight -= 1
            self.record(entry)
            _grant(turn, None)
        elif self._in_flight:
            self._taken = False
            self.clock.on_idle(self.count_awaited)
        else:
            self.stall()

    def stall(self) -> None:
        """Hand the turn to the run itself: it has ended, or no branch can go on."""
        _grant(self._stall, None)

    async def abandon(self, error: Exception) -> NoReturn:
        """End the run with `error` at once, unwinding nothing."""
        self.close()
        if not self._stall.done():
            self._stall.set_exception(error)
        while True:
            await self.new_turn()

    async def stalled(self) -> None:
        await self._stall
        self._stall = self.new_turn()

    def close(self) -> None:
        self._closed = True

    def request(
        self, kind: str, digest: str, subject: str, difference: Difference | None
    ) -> Request:
        task = asyncio.current_task()
        return Request(kind, digest, self.new_turn(), task, subject, difference)

    def next_required(self) -> JournalEntry | None:
        """With no branch running, step over the output and yields that an edit has taken away."""
        while (entry := self.journal.peek()) is not None:
            if entry.kind == TURN:
                request = self.replay_requests.get(entry.branch)
                if request is not None and request.kind == TURN:
                    break
            elif entry.kind not in OUTPUT and entry.kind != YIELD:
                break
            self.replay(entry)
        return entry

    def _replay_next(self, entry: JournalEntry) -> None:
        request = self.replay_requests.get(entry.branch)
        if request is None or not request.fits(entry):
            self.stall()
            return
        del self.replay_requests[entry.branch]
        self.replay(entry)
        _grant(request.turn, entry)

    def _is_deadlocked(self) -> bool:
        return bool(self._blocked) and not (
            self._in_flight or self.replay_requests or self.questions
        )

    def count_awaited(self) -> int:
        """The effects in flight, if no branch can run until one of them ends."""
        return 0 if self._taken else self._in_flight


def _grant(turn: Turn, value: Any) -> None:
    # The host may have cancelled the run, and with it every waiting task.
    if not turn.done():
        turn.set_result(value)
