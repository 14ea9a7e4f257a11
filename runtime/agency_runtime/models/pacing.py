"""How fast the process sends requests: `client.limits`, and slowing down together on a 429.

Runs on every thread and event loop share this, so it uses no primitive that belongs to one loop.
"""

import asyncio
import math
import random
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from concurrent.futures import Future
from functools import cache
from time import monotonic
from typing import NamedTuple, TypeVar

from agency_runtime.core.reservations import Reservation
from agency_runtime.providers import ProviderError
from agency_runtime.providers.slots import on_sent
from agency_runtime.validation import POSITIVE_COUNT, fields, number, object_of

T = TypeVar("T")

LONGEST_RETRY_AFTER = 120
"""In seconds. A provider that asks for more is taken to have refused."""

_FIRST_PAUSE = 0.5
_PATIENCE = 60
"""How many seconds requests wait for the next success. Providers count by the minute."""
_CALM = 2
"""For how many seconds after a pause no more are tried at once."""
_PROBE = 5
"""How often one more is tried at once, if those in flight are slow to end."""
_MOST_RESENDS = 8

_lock = threading.RLock()


def jitter(seconds: float) -> float:
    """Something to add to a wait, so that those who were refused together do not return so."""
    return random.uniform(0, min(seconds / 4, 1))


class RateLimit(NamedTuple):
    """An entry of `client.limits`. Equal ones are one limit, whichever build they come from."""

    name: str
    concurrent: float = math.inf
    per_minute: float = math.inf


_LIMITS = object_of(
    fields(concurrent=POSITIVE_COUNT, requestsPerMinute=number(gt=0)).called(
        'numbers above 0, as in {"concurrent": 20, "requestsPerMinute": 500}'
    )
)


def read_limits(setting: object) -> dict[str, RateLimit]:
    """Raises `ValueError` unless this has the form of `client.limits`."""
    return {
        name: RateLimit(
            name, given.get("concurrent", math.inf), given.get("requestsPerMinute", math.inf)
        )
        for name, given in _LIMITS.check(setting, "client.limits").items()
    }


class _Semaphore:
    """A first-come, first-served semaphore whose size can change."""

    def __init__(self, size: float) -> None:
        self.size = size
        self._inside = 0
        self._queue: OrderedDict[Future[None], None] = OrderedDict()

    async def enter(self) -> None:
        with _lock:
            if not self._queue and self._inside + 1 <= self.size:
                self._inside += 1
                return
            place = Future[None]()
            self._queue[place] = None
        try:
            await asyncio.shield(asyncio.wrap_future(place))
        except BaseException:
            with _lock:
                if place.done():
                    self.leave()
                else:
                    del self._queue[place]
            raise

    def leave(self) -> None:
        with _lock:
            self._inside -= 1
            self.admit()

    def admit(self) -> None:
        with _lock:
            while self._queue and self._inside + 1 <= self.size:
                self._inside += 1
                self._queue.popitem(last=False)[0].set_result(None)


class _RateLimiter(_Semaphore):
    """Spaces requests evenly, since providers enforce a minute's rate over shorter times too."""

    def __init__(self, per_minute: float) -> None:
        super().__init__(1)
        self._interval = 60 / per_minute
        self._next = 0.0

    async def wait(self) -> None:
        if self._interval:
            await self.enter()
            try:
                await asyncio.sleep(self._next - monotonic())
                self._next = monotonic() + self._interval
            finally:
                self.leave()


@cache
def _gates_of(limit: RateLimit) -> tuple[_Semaphore, _RateLimiter]:
    return _Semaphore(limit.concurrent), _RateLimiter(limit.per_minute)


class _ModelTraffic(_Semaphore):
    """The requests for one model that overlap in time. It is forgotten when the last one ends."""

    members = 0
    sending = 0
    has_had_company = False
    refusals = 0
    """How often it has been refused outright, which is then an attempt for all who were waiting."""
    paused_until = 0.0
    _last_success = -math.inf
    _probes = 0

    def _probe_later(self, seconds: float) -> None:
        self._probes += 1
        asyncio.get_running_loop().call_later(seconds + _PROBE, self._try_one_more, self._probes)

    def _try_one_more(self, probe: int) -> None:
        with _lock:
            if probe == self._probes and self._queue:
                self.size += 1
                self.admit()
                self._probe_later(0)

    def note_success(self) -> None:
        if self.has_had_company:
            self._last_success = now = monotonic()
            if now > self.paused_until + _CALM:
                self.size += 1 / self.size

    def slow_down(self, retry_after: float | None) -> bool:
        """Hear of a 429. False if the pace of these requests cannot be what caused it."""
        now = monotonic()
        if not self.has_had_company or (retry_after or 0) > LONGEST_RETRY_AFTER:
            return False
        stalled = now - self._last_success
        pause = retry_after or 0
        if not self.sending:
            if stalled > _PATIENCE + pause:
                self.refusals += 1
                self.size = math.inf
                return False
            if retry_after is None:
                pause = max(_FIRST_PAUSE, stalled)
        self.size = max(1, min(self.size, self.sending))
        self._probe_later(pause)
        if pause:
            self.paused_until = max(self.paused_until, now + pause)
        return True


_traffic_by_quota: dict[Hashable, _ModelTraffic] = {}


async def paced(
    send: Callable[[], Awaitable[T]],
    reservation: Reservation,
    quota: Hashable,
    limits: Sequence[RateLimit],
    *,
    resends: bool,
) -> T:
    """Await `send` once it has a place. With `resends`, a 429 among many waits for another.

    Requests with an equal `quota` count against the same allowance at the provider.
    """
    with _lock:
        if (traffic := _traffic_by_quota.get(quota)) is None:
            traffic = _traffic_by_quota[quota] = _ModelTraffic(math.inf)
        else:
            traffic.has_had_company = True
        traffic.members += 1
        gates = [_gates_of(limit) for limit in limits] if limits else ()
    entered, token = [], on_sent.set(reservation.mark_sent)
    try:
        for semaphore, _ in gates:
            await semaphore.enter()
            entered.append(semaphore)
        return await _send_among(traffic, send, reservation, gates, _MOST_RESENDS if resends else 0)
    finally:
        on_sent.reset(token)
        for semaphore in entered:
            semaphore.leave()
        with _lock:
            traffic.members -= 1
            if not traffic.members:
                del _traffic_by_quota[quota]


async def _send_among(
    traffic: _ModelTraffic,
    send: Callable[[], Awaitable[T]],
    reservation: Reservation,
    gates: Sequence[tuple[_Semaphore, _RateLimiter]],
    resends: int,
) -> T:
    refused, refusals = None, 0
    while True:
        await traffic.enter()
        try:
            if refused is not None and traffic.refusals > refusals:
                raise refused
            while traffic.paused_until and (wait := traffic.paused_until - monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(wait + jitter(wait))
            for _, limiter in gates:
                await limiter.wait()
            with _lock:
                traffic.sending += 1
            reservation.mark_sent()
            try:
                reply = await send()
            except ProviderError as error:
                refused, reservation.is_sent = error, error.was_taken
            else:
                traffic.note_success()
                return reply
            finally:
                with _lock:
                    traffic.sending -= 1
            is_rate_limit = refused.reason == "rateLimit" and not refused.was_taken
            with _lock:
                if not (is_rate_limit and traffic.slow_down(refused.retry_after) and resends):
                    raise refused
                refusals, resends = traffic.refusals, resends - 1
        finally:
            traffic.leave()
