"""Starting runs on workers, and answering, awaiting and cancelling them."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, ParamSpec, TypeVar

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError, RPCStatusCode

from agency_runtime.core import Verdict
from agency_runtime.host import Finished, Node, Paused, RunHandle
from agency_runtime.host.handles import RunReader
from agency_runtime.stores import RunStore, StoreError, open_store

from .workflow import DEFAULT_QUEUE, WAKE, RunWorkflow, WorkflowInput

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_WORKFLOW_TASK_SECONDS = 10


async def connect(address: str | None = None, *, namespace: str | None = None) -> Client:
    """A Temporal client, set up by the `TEMPORAL_*` variables and profile that its CLI reads.

    Raises `ConnectionError` if they, the address or the namespace are wrong.
    """
    try:
        config = ClientConfig.load_client_connect_config()
    except Exception as error:  # the SDK does not export the class
        raise ConnectionError(f"Cannot read Temporal's settings: {error}") from error
    config["target_host"] = address = address or config.get("target_host") or "localhost:7233"
    config["namespace"] = namespace = namespace or config.get("namespace") or "default"
    try:
        client = await Client.connect(**config)
    except ValueError as error:
        raise ConnectionError(f"Cannot use Temporal at {address}: {error}.") from error
    except RuntimeError as error:
        raise ConnectionError(f"Cannot reach Temporal at {address}.") from error
    try:
        question = DescribeNamespaceRequest(namespace=namespace)
        await client.workflow_service.describe_namespace(question)
    except RPCError as error:
        # Somebody who may not describe a namespace may still be allowed to use it.
        if error.status == RPCStatusCode.NOT_FOUND:
            raise ConnectionError(f"Temporal at {address} has no namespace {namespace}.") from error
    return client


class RunClient:
    """`store` is the one that the workers on `task_queue` use.

    A run goes to another worker when its own has been silent for `worker_timeout` seconds.
    """

    def __init__(
        self,
        temporal: Client,
        *,
        store: str | RunStore,
        task_queue: str = DEFAULT_QUEUE,
        worker_timeout: float = 30,
    ) -> None:
        if not worker_timeout >= 1:
            raise ValueError(f"worker_timeout must be at least 1 second, not {worker_timeout}.")
        self.temporal = temporal
        self.store = open_store(store)
        self.task_queue = task_queue
        self.worker_timeout = worker_timeout

    async def start(
        self, node: Node[P, Finished[T] | Paused], /, *arguments: P.args, **named: P.kwargs
    ) -> RunHandle[T]:
        """Store a run of `node`, and have a worker carry it out.

        The node's `run_id`, `model`, limits and conversation go with it. Its other options, such
        as handlers, do not: they are the worker's.
        """
        stored = node.with_options(store=self.store)
        stored_run = await stored.submit(self.task_queue, *arguments, **named)
        workers = _Workers(self, stored_run, self.task_queue)
        await workers.wake()
        return RunHandle(stored_run, workers)

    async def get(self, node: Node[..., Finished[T] | Paused], run_id: str) -> RunHandle[T]:
        """A run that was started earlier, in any process."""
        return await self.handle(node.with_options(store=self.store).stored_run(run_id))

    async def handle(self, stored_run: RunReader) -> RunHandle[Any]:
        """`get`, for a process that has none of the run's code."""
        queue = (await stored_run.read()).start().queue or self.task_queue
        return RunHandle(stored_run, _Workers(self, stored_run, queue))


class _Workers:
    """Drives a run through Temporal."""

    def __init__(self, client: RunClient, stored_run: RunReader, task_queue: str) -> None:
        self._client = client
        self._stored_run = stored_run
        self._task_queue = task_queue
        self._workflow = client.temporal.get_workflow_handle(f"{task_queue}/{stored_run.id}")
        self._has_woken = False

    async def answer(self, answers: Mapping[str, Verdict], *, partial: bool) -> None:
        await self._stored_run.leave_answers(answers, partial=partial)
        await self.wake()

    async def recover(self) -> None:
        run = await self._stored_run.summary()
        if run.status != "paused" and run.state.pause_id:
            await self._stored_run.put_back(run)
        await self.wake()

    async def breakdown(self) -> Exception:
        # Whoever last wrote to the store may have died before telling Temporal.
        if not self._has_woken:
            await self.wake()
        with suppress(WorkflowFailureError):
            await self._workflow.result()
        self._has_woken = False
        return StoreError(
            f"The workflow {self._workflow.id} was stopped before its run ended. "
            "Waiting again starts another."
        )

    async def cancel(self) -> None:
        try:
            await self._workflow.cancel()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise ConnectionError(
                    f"The run {self._stored_run.id} is cancelled, but Temporal could not be told: "
                    f"{error.message}"
                ) from error

    async def wake(self) -> None:
        """Have a worker look at the run, and start its workflow if it has none. Always safe."""
        client, self._has_woken = self._client, False
        timeout = min(client.worker_timeout, _LONGEST_WORKFLOW_TASK_SECONDS)
        try:
            await client.temporal.start_workflow(
                RunWorkflow.run,
                WorkflowInput(self._stored_run.id, client.worker_timeout),
                id=self._workflow.id,
                task_queue=self._task_queue,
                task_timeout=timedelta(seconds=timeout),
                start_signal=WAKE,
            )
        except RPCError as error:
            raise ConnectionError(
                f"The run {self._stored_run.id} is stored, but Temporal could not be told: "
                f"{error.message} Waiting for it, or `agencyc runs recover`, tries again."
            ) from error
        self._has_woken = True
