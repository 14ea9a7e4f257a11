"""Runs that a Python helper starts, which spend from its caller's budget and stop with it.

Such a run may be on another thread. Its charges hold their room under the caller's limits until
the caller's branch, which has the turn then, journals them with the helper's next message.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from typing import Any

import anyio

from agency_runtime.core.execution import Outcome, execute
from agency_runtime.core.journal import JournalEntry
from agency_runtime.core.ledger import Charge
from agency_runtime.core.reservations import Reservation
from agency_runtime.core.run import Run
from agency_runtime.core.setup import RunSetup

from .jobs import Job, Message, current_job

_lock = threading.RLock()


async def execute_for_caller(
    program: Callable[[], Awaitable[Any]], setup: RunSetup, entries: Iterable[JournalEntry]
) -> Outcome:
    """`execute`, as a part of the run whose helper is doing this, if there is one."""
    job = current_job.get()
    if job is None:
        return await execute(program, setup, entries)
    with anyio.CancelScope() as scope:
        with _lock:
            nested = job.nested = job.nested or NestedRuns(job)
            stop = partial(asyncio.get_running_loop().call_soon_threadsafe, scope.cancel)
            payer = _Payer(nested, setup, stop)
            if job.was_stopped:
                raise asyncio.CancelledError
            if not job.is_over:
                setup.payer = payer
                nested.runs.add(payer)
        nested.announce()
        try:
            return await execute(program, setup, entries)
        finally:
            nested.runs.discard(payer)
            nested.announce()
    raise asyncio.CancelledError


class _Owed(Reservation):
    def __init__(self, job: Job, charge: Charge) -> None:
        super().__init__(job.branch, job.guards)
        self._charge = charge
        self.hold(charge.cost)
        self.mark_sent()

    def estimate(self) -> Charge:
        return self._charge


class NestedRuns:
    """Those of one call of a helper."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.runs: set[_Payer] = set()
        self.requests: set[Reservation] = set()
        self._owed: list[_Owed] = []
        self._taken: list[_Owed] = []

    def announce(self) -> None:
        """A time guard stops a helper only while it has a run under way."""
        if self.job.branch.timers:
            self.job.post(Message("nested", bool(self.runs)))

    def owe(self, charge: Charge) -> None:
        with _lock:
            if not self.job.is_over:
                self._owed.append(_Owed(self.job, charge))
                self.job.post(Message("nested", bool(self.runs)))

    def take(self, *, stopped: bool = False) -> list[list[Any]]:
        """What is owed, for the journal, with estimates for the requests of `stopped` runs."""
        with _lock:
            taken, self._owed = self._owed, []
            self._taken += taken
            charges: list[Charge | None] = [each.estimate() for each in taken]
            if stopped:
                charges += [request.abandon() for request in list(self.requests)]
        return [list(astuple(charge)) for charge in charges if charge]

    def release_taken(self) -> None:
        while self._taken:
            self._taken.pop().release()

    def end(self) -> None:
        """A run that a helper has left behind by returning goes on by itself."""
        with _lock:
            unheard = self.take(stopped=self.job.was_stopped)
            if (payer := self.job.branch.run.setup.payer) is not None:
                for charge in unheard:
                    payer.owe(Charge(*charge))
            self.release_taken()
            for run in list(self.runs):
                run.leave()


class _Payer:
    def __init__(self, nested: NestedRuns, setup: RunSetup, stop: Callable[[], object]) -> None:
        self.branch, self.guards = nested.job.branch, nested.job.guards
        self.runs, self.requests, self.owe = nested.runs, nested.requests, nested.owe
        self._job = nested.job
        self._setup = setup
        self._stop = stop
        self._charges = 0

    def charge(self, run: Run) -> None:
        # A resume, and a restore, go through the earlier charges again.
        if len(run.ledger.charges) > self._charges:
            self._charges = len(run.ledger.charges)
            if not run.replaying:
                self.owe(run.ledger.charges[-1])

    async def settle(self) -> None:
        settled = Future[Any]()
        self._job.post(Message("trip", reply=settled))
        await asyncio.wrap_future(settled)

    def leave(self) -> None:
        if self._job.was_stopped:
            with suppress(RuntimeError):  # its loop has closed
                self._stop()
        else:
            self._setup.payer = None
