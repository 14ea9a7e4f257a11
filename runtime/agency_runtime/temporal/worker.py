"""A worker: it recovers whichever stored run Temporal hands it, up to its next pause."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Any, NoReturn

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from agency_runtime.host import CheckpointError, Node, RunFailed
from agency_runtime.host.handles import MOST_ATTEMPTS, RunReader, is_refused
from agency_runtime.stores import RunStore, RunSummary, SqlStore, StoreError, open_store

from .workflow import (
    ADVANCE,
    CANCEL,
    DEFAULT_QUEUE,
    VERSION,
    RunWorkflow,
    WorkflowInput,
)

logger = logging.getLogger("agency_runtime")

# A heartbeat is also how a worker learns that a run has been cancelled.
_SLOWEST_HEARTBEAT_SECONDS = 5
# While a deploy rolls out, the next worker may well have the right build.
_REFUSALS_TO_SET_ASIDE = 3
_LONGEST_TURN_SECONDS = 30


def create_worker(
    client: Client,
    nodes: Iterable[Node[..., Any]],
    *,
    store: str | RunStore,
    task_queue: str = DEFAULT_QUEUE,
    concurrency: int = 100,
    grace: float = 30,
) -> Worker:
    """A Temporal worker that serves `nodes`, each with its own options. Await its `run()`.

    It works on up to `concurrency` runs at once. On `shutdown()` they get `grace` seconds to pause
    or finish, and the rest are recovered elsewhere.
    """
    activities = _Activities(nodes, open_store(store))
    return Worker(
        client,
        task_queue=task_queue,
        workflows=[RunWorkflow],
        activities=[activities.advance, activities.cancel],
        max_concurrent_activities=concurrency,
        graceful_shutdown_timeout=timedelta(seconds=grace),
        max_heartbeat_throttle_interval=timedelta(milliseconds=500),
        # Histories are short, and without a cache a paused run is tied to no worker.
        max_cached_workflows=0,
    )


class _Activities:
    def __init__(self, nodes: Iterable[Node[..., Any]], store: RunStore) -> None:
        self._store = store
        self._nodes = {(node.source, node.name): node.with_options(store=store) for node in nodes}
        self._last_chance = asyncio.Lock()

    @activity.defn(name=ADVANCE)
    async def advance(self, order: WorkflowInput) -> str:
        beating = asyncio.create_task(_beat(order.worker_timeout))
        try:
            return await self._advance(order)
        except (CheckpointError, StoreError) as error:
            logger.warning("Leaving the run %s for another attempt: %s", order.run_id, error)
            raise ApplicationError(
                str(error), type=type(error).__name__, category=ApplicationErrorCategory.BENIGN
            ) from None
        finally:
            beating.cancel()

    @activity.defn(name=CANCEL)
    async def cancel(self, order: WorkflowInput) -> str:
        await self._store.cancel(order.run_id)
        return "cancelled"

    async def _advance(self, order: WorkflowInput) -> str:
        stored_run = RunReader(self._store, order.run_id, {})
        if order.version > VERSION:
            problem = (
                f"The workflow has format version {order.version}, newer than this worker's "
                f"{VERSION}. Upgrade agencyc to serve it."
            )
            raise await self._refusal(stored_run, problem)
        run = await stored_run.summary()
        if run.status == "running" or is_refused(run):
            try:
                async with self._alone_if_suspected(run):
                    await self._work_on(stored_run, run)
            except CheckpointError as error:
                raise await self._refusal(stored_run, str(error)) from None
            run = await stored_run.summary()
        if run.status == "running" or is_refused(run):
            raise StoreError(run.problem or "Somebody else changed it meanwhile.")
        return "paused" if run.status == "parked" else run.status

    async def _work_on(self, stored_run: RunReader, run: RunSummary) -> None:
        node = self._nodes.get((run.source, run.node))
        if node is None:
            raise CheckpointError(f"This worker has no node {run.node} in {run.source}.")
        if is_refused(run):
            await node.check_run(run.id)
            if not await stored_run.put_back(run):
                return
        elif (
            activity.info().attempt > 1
            and isinstance(self._store, SqlStore)
            and not await stored_run.count_attempt(run, run.owner)
        ):
            return
        with suppress(RunFailed):
            await node.recover(run.id)

    async def _refusal(self, stored_run: RunReader, problem: str) -> CheckpointError:
        run = await stored_run.summary()
        if isinstance(self._store, SqlStore) and (run.status == "running" or is_refused(run)):
            if activity.info().attempt >= _REFUSALS_TO_SET_ASIDE:
                await stored_run.set_aside(run, problem)
            else:
                await self._store.amend(run, problem=problem, attempts=0)
        return CheckpointError(problem)

    @asynccontextmanager
    async def _alone_if_suspected(self, run: RunSummary) -> AsyncIterator[None]:
        """Runs on their last attempt take turns, so that one is not parked for another's crash."""
        has_turn = False
        if run.attempts >= MOST_ATTEMPTS - 1:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_TURN_SECONDS):
                    has_turn = await self._last_chance.acquire()
        try:
            yield
        finally:
            if has_turn:
                self._last_chance.release()


async def _beat(worker_timeout: float) -> NoReturn:
    while True:
        await asyncio.sleep(min(worker_timeout / 4, _SLOWEST_HEARTBEAT_SECONDS))
        activity.heartbeat()
