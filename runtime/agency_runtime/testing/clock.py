"""A clock for tests."""

import asyncio
import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from agency_runtime.core.clock import Clock

_START_OF_2026 = 1_767_225_600_000


@dataclass(order=True, slots=True)
class _Alarm:
    due: float
    number: int
    action: Callable[[], object] | None = field(compare=False)

    def cancel(self) -> None:
        self.action = None


class FakeClock(Clock):
    """Reads midnight UTC on 2026-01-01 until `advance` or `_advanceTime` moves it.

    With `leaps`, it also jumps to the next deadline once the run is doing nothing but sleeping, so
    that sleeps, retries and time guards take no real time. Without, a sleep takes real time and
    leaves the clock where it was.
    """

    def __init__(self, *, leaps: bool = True) -> None:
        self._leaps = leaps
        self._elapsed: float = 0
        self._alarms: list[_Alarm] = []
        self._numbers = count()
        self._sleepers: set[asyncio.Future[None]] = set()
        self._count_awaited: Callable[[], int] = int

    def now(self) -> float:
        return _START_OF_2026 + self._elapsed

    def monotonic(self) -> float:
        return self._elapsed

    async def sleep(self, ms: float) -> None:
        if not self._leaps:
            await super().sleep(ms)
            return
        woken = asyncio.get_running_loop().create_future()

        def wake() -> None:
            if not woken.done():
                woken.set_result(None)

        alarm = self.call_later(ms, wake)
        self._sleepers.add(woken)
        self._leap_soon()
        try:
            await woken
        finally:
            alarm.cancel()
            self._sleepers.discard(woken)

    def call_later(self, ms: float, action: Callable[[], object]) -> _Alarm:
        alarm = _Alarm(self._elapsed + ms, next(self._numbers), action)
        heapq.heappush(self._alarms, alarm)
        return alarm

    def advance(self, ms: float) -> None:
        """Move the clock on, and ring the alarms that fall due."""
        self._move_to(self._elapsed + ms)

    def on_idle(self, waiting: Callable[[], int]) -> None:
        self._count_awaited = waiting
        if self._leaps:
            self._leap_soon()

    def _move_to(self, moment: float) -> None:
        self._elapsed = moment
        while self._alarms and self._alarms[0].due <= moment:
            if (action := heapq.heappop(self._alarms).action) is not None:
                action()

    def _leap_soon(self) -> None:
        asyncio.get_running_loop().call_soon(self._leap_if_all_sleep)

    def _leap_if_all_sleep(self) -> None:
        awaited = self._count_awaited()
        if not 0 < awaited <= len(self._sleepers):
            return
        if awaited > sum(not sleeper.done() for sleeper in self._sleepers):
            return
        while self._alarms[0].action is None:
            heapq.heappop(self._alarms)
        self._move_to(max(self._elapsed, self._alarms[0].due))
        self._leap_soon()
