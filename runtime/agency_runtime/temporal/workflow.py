"""The workflow of a run. Only ids and statuses pass through it; the rest is in the run store."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

DEFAULT_QUEUE = "agency"
ADVANCE = "agency-advance"
CANCEL = "agency-cancel"
WAKE = "wake"
VERSION = 1
"""Of a `WorkflowInput`, and of the workflow's steps for it, which Temporal replays."""

# Retrying is always safe, and never ends: the next worker may have the right code, or the store.
_RETRIES = RetryPolicy(timedelta(milliseconds=250), maximum_interval=timedelta(seconds=10))
_LONGEST_STRETCH = timedelta(days=3650)
# Far below Temporal's limit, because a worker reads the whole history for every step.
_LONGEST_HISTORY = 60


@dataclass(frozen=True)
class WorkflowInput:
    run_id: str
    worker_timeout: float
    """The seconds for which a worker may be silent before the run goes to another."""
    version: int = VERSION


@workflow.defn(name="agency-run", sandboxed=False)
class RunWorkflow:
    """Each activity takes the run to its next pause or its end."""

    def __init__(self) -> None:
        self._is_woken = False

    @workflow.signal(name=WAKE)
    def wake(self) -> None:
        """The store may hold something new for the run, such as an answer."""
        self._is_woken = True

    @workflow.run
    async def run(self, order: WorkflowInput) -> str:
        try:
            # A run that has failed may have been recovered while its activity was ending.
            while (status := await self._advance(order)) == "paused" or (
                status == "failed" and self._is_woken
            ):
                await workflow.wait_condition(lambda: self._is_woken)
                if workflow.info().get_current_history_length() > _LONGEST_HISTORY:
                    workflow.continue_as_new(order)
        except (asyncio.CancelledError, ActivityError) as error:
            if is_cancelled_exception(error):
                await _perform(CANCEL, order)
            raise
        if status == "failed":
            raise ApplicationError("The run failed. The run store has the reason.")
        return status

    async def _advance(self, order: WorkflowInput) -> str:
        self._is_woken = False
        return await _perform(ADVANCE, order)


async def _perform(name: str, order: WorkflowInput) -> str:
    status: str = await workflow.execute_activity(
        name,
        order,
        start_to_close_timeout=_LONGEST_STRETCH,
        heartbeat_timeout=timedelta(seconds=order.worker_timeout),
        retry_policy=_RETRIES,
    )
    return status
