"""Room under the cost limits for the requests in flight.

None of this is journaled: a request waits for its room inside its effect, so a replay never does.
Runs that helpers start share their caller's limits, perhaps from another thread, hence the lock.
"""

import asyncio
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Sequence, Sized
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol

from agency_runtime.values import AgencyError

from .branch import Branch
from .ledger import Charge
from .meters import Guard
from .run import Run

_ROUNDING = 1e-12

_lock = threading.RLock()
_waiting_effects = Counter[Run]()


class Payer(Protocol):
    """The call of a Python helper, to whose branch the runs that the helper starts are charged."""

    @property
    def branch(self) -> Branch: ...

    @property
    def guards(self) -> Sequence[Guard]:
        """Those around the call."""

    @property
    def runs(self) -> Sized:
        """Those that the helper has under way."""

    @property
    def requests(self) -> "set[Reservation]":
        """Those that its runs have sent, and that have not been charged yet."""

    def charge(self, run: Run) -> None:
        """Hear of the latest charge in the ledger of `run`."""

    @property
    def owe(self) -> Callable[[Charge], None]:
        """Takes a charge that is in no ledger."""

    async def settle(self) -> None:
        """Return once the trips of the branch's cost guards have been granted."""


class Room:
    """The requests under one cost limit."""

    def __init__(self) -> None:
        self.in_flight = 0
        self.reserved = 0.0
        self.queue: OrderedDict[Reservation, Future[Guard | None]] = OrderedDict()
        self.has_abandoned = False
        self.seen: dict[object, Any] = {}
        """What earlier replies have shown, for the estimates of later ones."""


class Limit(NamedTuple):
    """A cost limit, as one branch sees it."""

    guard: Guard
    room: Room
    sharers: int
    """How many branches spend from it side by side."""

    @property
    def left(self) -> float:
        limit = self.guard.max_cost
        return float("inf") if limit is None else limit - self.guard.spent


def cost_limits(branch: Branch, guards: Sequence[Guard]) -> list[Limit]:
    """The limits among the `guards` of `branch`, after those of the runs that pay for its run."""
    payer = branch.run.setup.payer
    limits = []
    if payer is not None:
        sharers = len(payer.runs) * _sharers(branch, None)
        outer = cost_limits(payer.branch, payer.guards)
        limits = [each._replace(sharers=each.sharers * sharers) for each in outer]
    for guard in guards:
        if guard.max_cost is not None:
            with _lock:
                guard.room = guard.room or Room()
            limits.append(Limit(guard, guard.room, _sharers(branch, guard)))
    return limits


def _sharers(branch: Branch, guard: Guard | None) -> int:
    count, parent = 1, branch.parent
    while parent is not None and (guard is None or guard in parent.guards):
        count, parent = count * len(parent.children), parent.parent
    return max(count, 1)


def _payers(branch: Branch) -> Iterator[Payer]:
    """The call that started the run of `branch`, the call that started its run, and so on."""
    while (payer := branch.run.setup.payer) is not None:
        yield payer
        branch = payer.branch


def _callers(branch: Branch) -> list[Branch]:
    return [branch, *(payer.branch for payer in _payers(branch))]


class Reservation:
    """One paid request. Make it with the turn, `take` it in the effect, and then `release` it."""

    is_sent = False
    _amount = 0.0
    _is_held = False
    _is_in_flight = False
    _queued_in: Room | None = None

    def __init__(self, branch: Branch, guards: Sequence[Guard]) -> None:
        self.branch = branch
        is_free = not guards and branch.run.setup.payer is None
        self.limits: Sequence[Limit] = () if is_free else cost_limits(branch, guards)

    def size(self) -> float:
        """The dollars to reserve, were the request sent now."""
        return 0

    def estimate(self) -> Charge | None:
        """What to charge for the request, if it is sent but its bill never comes."""
        return None

    @property
    def may_lose_a_race(self) -> bool:
        for caller in _callers(self.branch):
            branch: Branch | None = caller
            while branch is not None:
                if branch.on_pause is not None:
                    return True
                branch = branch.parent
        return False

    async def take(self) -> bool:
        """Wait until the request fits beside those in flight, or until none is in flight.

        False means that a limit has been passed meanwhile, which the branch must now settle.
        """
        while self.limits:
            answer = Future[Guard | None]()
            with _lock:
                self._apply(answer)
            passed = answer.result() if answer.done() else await self._wait_for(answer)
            if passed is None:
                break
            if passed in self.branch.guards:
                return False
            for payer in _payers(self.branch):
                if passed in payer.guards:
                    await payer.settle()
            self.limits = cost_limits(self.branch, self.branch.guards)
        return True

    def mark_sent(self, is_sent: bool = True) -> None:
        self.is_sent = is_sent
        if self.branch.run.setup.payer is not None:
            for payer in _payers(self.branch):
                payer.requests.add(self)

    def abandon(self) -> Charge | None:
        """The `estimate`, the first time that this is asked of a request that was sent."""
        with _lock:
            if not self.is_sent:
                return None
            self.is_sent = False
            charge = self.estimate()
            for limit in self.limits:
                limit.room.has_abandoned = True
            return charge

    def hold(self, dollars: float) -> None:
        """Reserve `dollars`, whether they fit or not."""
        with _lock:
            self._amount, self._is_held, self._is_in_flight = dollars, True, True
            for limit in self.limits:
                limit.room.in_flight += 1
                limit.room.reserved += dollars

    def release(self) -> None:
        """Give the room back. Whatever the request cost must have been charged by now."""
        self.is_sent, run = False, self.branch.run
        if run.setup.payer is not None:
            for payer in _payers(self.branch):
                payer.requests.discard(self)
        # A replay abandons nothing itself, but must leave the rooms as they were.
        if (
            self.limits
            and run.replaying
            and any(each.estimated_cost for each in run.ledger.charges[-1:])
        ):
            for limit in self.limits:
                limit.room.has_abandoned = True
        if self._is_held:
            self._shrink(0)
            self._is_held = False

    def close(self) -> None:
        """`release`, however the request ended. The caller of a cancelled run still pays."""
        payer = self.branch.run.setup.payer
        if payer is not None and (charge := self.abandon()) is not None:
            payer.owe(charge)
        self.release()

    def give_way_if_stuck(self) -> None:
        """Stop being waited for, if the run does nothing but wait for room.

        That happens when the branch of a stream pauses, or makes a request from a callback.
        """
        run = self.branch.run
        if self._is_in_flight and 0 < run.turns.count_awaited() <= _waiting_effects[run]:
            charge = self.estimate()
            self._shrink(min(self._amount, charge.cost if charge else 0))

    def _shrink(self, dollars: float) -> None:
        with _lock:
            for limit in self.limits:
                limit.room.in_flight -= self._is_in_flight
                limit.room.reserved -= self._amount - dollars
            self._amount, self._is_in_flight = dollars, False
            for limit in self.limits:
                _admit_from(limit.room)

    def _apply(self, answer: "Future[Guard | None]") -> None:
        """Give the answer, which is the guard that has been passed if any has, or join a queue."""
        for limit in self.limits:
            if limit.guard.is_overspent:
                answer.set_result(limit.guard)
                return
        dollars = self.size()
        for limit in self.limits:
            room, free = limit.room, limit.left - limit.room.reserved + _ROUNDING
            if room.in_flight and dollars > free:
                self._queued_in, room.queue[self] = room, answer
                return
            if not room.in_flight and free < 0 < dollars and room.reserved > limit.left > 0:
                problem = "What is left of the cost limit is held by replies that are paused."
                answer.set_exception(AgencyError(problem))
                return
        self.hold(dollars)
        answer.set_result(None)

    async def _wait_for(self, answer: "Future[Guard | None]") -> Guard | None:
        runs = [branch.run for branch in _callers(self.branch)]
        with _lock:
            _waiting_effects.update(runs)
        try:
            # Shielded, since only the holder of the lock may end `answer`.
            return await asyncio.shield(asyncio.wrap_future(answer))
        finally:
            with _lock:
                for run in runs:
                    _waiting_effects[run] -= 1
                    if not _waiting_effects[run]:
                        del _waiting_effects[run]
                if self._queued_in is not None:
                    self._queued_in.queue.pop(self, None)


def _admit_from(room: Room) -> None:
    while room.queue:
        first, answer = room.queue.popitem(last=False)
        if first.branch.cancelled:
            continue
        first._apply(answer)
        if first in room.queue:
            room.queue.move_to_end(first, last=False)
            return
