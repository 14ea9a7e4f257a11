"""Starting, finding and answering the runs of a program's exports, whatever the protocol."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import anyio

from agency_runtime.core import GUARD_EFFECT
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.host import (
    BudgetExceeded,
    CheckpointError,
    Node,
    Options,
    Paused,
    RunFailed,
    RunHandle,
    recover_abandoned,
)
from agency_runtime.host.background import release_runs
from agency_runtime.schemas.arguments import InvalidArguments
from agency_runtime.stores import RunStore, RunSummary, SqlStore, StoreError, open_store
from agency_runtime.values import AgencyError, Failure, to_plain
from agency_runtime.values.rewriting import DESCEND, rewrite

from .exports import Export, Json, Program, find_exports

if TYPE_CHECKING:
    from agency_runtime.temporal import RunClient

logger = logging.getLogger("agency_runtime.serve")

_RECOVERY_SECONDS = 2
_NEXT_PAUSE_SECONDS = 2


class RequestError(Exception):
    """Why a request is refused, in words that its client may see."""

    def __init__(self, status: int, message: str, **details: object) -> None:
        super().__init__(message)
        self.status = status
        self.details = details


def problem_of(error: Exception) -> RequestError:
    """What a client is told of an error. The rest goes to the log."""
    if isinstance(error, RequestError):
        return error
    if isinstance(error, StoreError | ConnectionError):
        logger.error("%s", error)
        return RequestError(503, "The server cannot reach its runs. Its log has the cause.")
    logger.error("A request failed.", exc_info=error)
    return RequestError(500, "The server met an error. Its log has the cause.")


@dataclass(frozen=True, slots=True)
class ServedRun:
    id: str
    export: Export
    handle: RunHandle[Any]


class Service:
    """Runs are carried out on this event loop, or by the workers on `task_queue`."""

    def __init__(
        self,
        program: Program,
        options: Options,
        *,
        task_queue: str | None = None,
        grace: float = 0,
    ) -> None:
        exports = find_exports(program)
        store = open_store(options.get("store") or _own_store(exports.values()))
        if not isinstance(store, SqlStore):
            raise ValueError("Serving needs an SQLite or PostgreSQL store, or another SqlStore.")
        if task_queue and options.get("handler"):
            raise ValueError("A handler cannot be sent to a task queue. Give it to the workers.")
        self.store = store
        self.grace = grace
        self.exports = {
            name: Export(name, each.node.with_options(**options | Options(store=store)))
            for name, each in exports.items()
        }
        if not self.exports:
            raise ValueError("There is nothing to serve. Mark a function or a node with `export`.")
        self._by_place = {(e.node.source, e.node.name): e for e in self.exports.values()}
        self._tags = options.get("tags") or {}
        self._task_queue = task_queue
        self._client: RunClient | None = None
        self._recovering: asyncio.Task[None] | None = None
        self._waits: set[anyio.CancelScope] = set()
        self._deadline = math.inf
        """When requests and runs must be over, once the server is stopping."""

    def export(self, name: str, kind: str | None = None) -> Export:
        found = self.exports.get(name)
        if found is None or kind not in (None, found.kind):
            raise RequestError(404, f"There is no {kind or 'function or node'} named {name!r}.")
        return found

    async def described(self) -> list[Export]:
        for each in self.exports.values():
            await each.prepare()
        return list(self.exports.values())

    async def start(
        self, export: Export, arguments: Json, options: Options | None = None
    ) -> ServedRun:
        options = options or {}
        if tags := options.get("tags"):
            options["tags"] = {**tags, **self._tags}
        try:
            node: Node[..., Any] = export.node.with_options(**options) if options else export.node
        except ValueError as error:
            raise RequestError(422, str(error)) from None
        try:
            if workers := await self.workers():
                handle = await workers.start(node, **arguments)
            else:
                handle = await node.start(**arguments)
        except InvalidArguments as error:
            raise RequestError(422, str(error)) from None
        except StoreError:
            if (run_id := options.get("run_id")) and await self.store.summary(run_id):
                raise RequestError(409, f"There is already a run with the id {run_id}.") from None
            raise
        return ServedRun(handle.id, export, handle)

    async def find(self, run_id: str) -> ServedRun:
        """Only the runs of exports can be found, whatever else the store holds."""
        summary = await self.store.summary(run_id) if run_id.isprintable() else None
        export = summary and self._by_place.get((summary.source, summary.node))
        if not export:
            raise RequestError(404, f"There is no run with the id {run_id!r}.")
        workers = await self.workers()
        handle = await (workers.get(export.node, run_id) if workers else export.node.attach(run_id))
        return ServedRun(run_id, export, handle)

    async def outcome(self, run: ServedRun) -> Json:
        """Wait until the run pauses or ends. Gives `interrupts`, `value`, or `error` and `code`."""
        try:
            with self.until_stopped(run):
                result = await run.handle.wait()
        except RunFailed as failed:
            if await run.handle.status() == "cancelled":
                return {"error": "The run was cancelled.", "code": "cancelled"}
            if isinstance(failed, BudgetExceeded):
                return {"error": failed.failure.error, "code": "over_budget"}
            return _failure(run, failed.failure, failed)
        if isinstance(result, Paused):
            return {"interrupts": [interrupt_json(run, each) for each in result.interrupts]}
        if isinstance(result.data, Failure) and (
            result.data.is_uncaught_error or result.data.rejected
        ):
            return _failure(run, result.data, result.data.error)
        try:
            return {"value": value_json(result.data)}
        except AgencyError as error:
            return _failure(run, Failure(str(error)), error)

    @contextmanager
    def until_stopped(self, run: ServedRun) -> Iterator[None]:
        """Ends a wait for `run` with a `RequestError`, once the server's grace period is over."""
        with anyio.CancelScope(deadline=self._deadline) as wait:
            self._waits.add(wait)
            try:
                yield
            finally:
                self._waits.discard(wait)
        if wait.cancelled_caught:
            message = "The server is stopping. The run is stored, and the next server continues it."
            raise RequestError(503, message, runId=run.id)

    async def workers(self) -> "RunClient | None":
        if self._task_queue and self._client is None:
            from agency_runtime.temporal import RunClient, connect

            self._client = RunClient(await connect(), store=self.store, task_queue=self._task_queue)
        return self._client

    def keep_recovering(self) -> None:
        """From now on, take up the runs of any server that has died or stopped."""
        is_due = self._recovering is None or self._recovering.done()
        if is_due and self._deadline == math.inf and not self._task_queue:
            self._recovering = asyncio.create_task(self._recover(), context=Context())

    async def stop(self) -> None:
        """Give runs `grace` seconds to pause or finish, and leave the rest to the next server."""
        self._deadline = min(self._deadline, anyio.current_time() + self.grace)
        if self._recovering is not None:
            self._recovering.cancel()
            await asyncio.wait([self._recovering])
        for wait in self._waits:
            wait.deadline = self._deadline
        await release_runs(self.store, self._deadline - anyio.current_time())

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._deadline = math.inf
        self.keep_recovering()
        try:
            yield
        finally:
            await self.stop()

    async def _recover(self) -> None:
        tried: set[tuple[str, float]] = set()
        while True:
            try:
                # A run that this build cannot continue is tried once, not on every round.
                abandoned = {(run.id, run.updated_at) for run in await self.store.abandoned()}
                if abandoned - tried:
                    await recover_abandoned(*(each.node for each in self.exports.values()))
                tried = abandoned
            except (StoreError, CheckpointError) as error:
                logger.error("Cannot look for abandoned runs: %s", error)
            await asyncio.sleep(_RECOVERY_SECONDS)


async def answer_run(handle: RunHandle[Any], answers: Mapping[str, Any]) -> RunSummary:
    """Gives the run as it was before. Interrupts that get no answer stay paused.

    Two people may answer different interrupts at once, so the later waits for the next pause.
    """
    while True:
        if (before := await handle.summary()).status == "running":
            with anyio.move_on_after(_NEXT_PAUSE_SECONDS), suppress(RunFailed):
                await handle.wait()
            before = await handle.summary()
        _check_answers(before, answers)
        try:
            await handle.answer(answers, partial=True)
        except CheckpointError as error:
            if [each.id for each in await handle.interrupts()] != [e.id for e in before.interrupts]:
                continue
            logger.error("The run %s cannot go on: %s", handle.id, error)
            message = "This server cannot continue the run, which stays paused."
            raise RequestError(409, f"{message} Its log has the cause.") from None
        return before


def _check_answers(run: RunSummary, answers: Mapping[str, Any]) -> None:
    waiting = {each.id: each for each in run.interrupts}
    for name, verdict in answers.items():
        if name not in waiting:
            raise _not_waiting(run, name)
        is_grant = waiting[name].effect == GUARD_EFFECT and verdict["type"] == "approve"
        if is_grant and not isinstance(verdict.get("value"), dict):
            raise RequestError(
                422,
                f"{name} is a guard, so its value must grant more budget: "
                '{"maxCost": DOLLARS} or {"maxTime": MILLISECONDS}.',
            )


def interrupt_json(run: ServedRun, interrupt: Interrupt) -> Json:
    fields = {name: getattr(interrupt, name) for name in ("id", "effect", "message", "data")}
    return {"type": "interrupt", "runId": run.id, **fields, "origin": interrupt.origin}


def value_json(value: object) -> Any:
    return to_plain(rewrite(value, _as_shown))


def _as_shown(part: object) -> Any:
    """A failure shows neither an error's text, nor the function that made it and its arguments."""
    if not isinstance(part, Failure):
        return DESCEND
    if part.is_uncaught_error:
        return Failure("It failed. The server's log has the cause.")
    return Failure(part.error, rewrite(part.data, _as_shown), part.rejected)


def _own_store(exports: Iterable[Export]) -> RunStore | str:
    """The one that a node was given with `with_options`, or else the default."""
    for each in exports:
        with suppress(ValueError):
            return each.node.stored_run("").store
    return "sqlite:///runs.db"


def _failure(run: ServedRun, failure: Failure, cause: object) -> Json:
    if failure.rejected:
        return {"error": failure.error, "code": "rejected"}
    logger.error("The run %s of %s failed: %s", run.id, run.export.name, cause)
    return {"error": "The run failed. The server's log has the cause.", "code": "failed"}


def _not_waiting(run: RunSummary, name: str) -> RequestError:
    advice = ". If it is still open, it is asked at the next pause" * (run.status == "running")
    return RequestError(
        409,
        f"The run does not wait for an answer to {name!r}, which may have been answered already. "
        f"Its status is {run.status}{advice}.",
    )
