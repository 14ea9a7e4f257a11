"""Stored runs that this process carries out in the background, so that they outlive a caller."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

from agency_runtime.core import Verdict
from agency_runtime.stores import RunStore, RunSummary, RunTakenOver

from .handles import RunHandle, RunReader
from .launching import Launch
from .polling import in_background
from .records import sql_store
from .results import CheckpointError, Finished, Paused, RunFailed

logger = logging.getLogger("agency_runtime")

_MOMENT_SECONDS = 0.1

_working: dict[tuple[RunStore, str], asyncio.Task[Exception | None]] = {}


class InProcess:
    """Drives a run on this event loop. `launch` gives a new way into its node."""

    def __init__(self, launch: Callable[[], Launch], stored_run: RunReader) -> None:
        self._launch = launch
        self._stored_run = stored_run
        self._task: asyncio.Task[Exception | None] | None = None
        self._result: object = None

    async def answer(self, answers: Mapping[str, Verdict], *, partial: bool) -> None:
        launch = self._launch()
        await self.carry_out(launch, launch.answer(self._stored_run.id, answers, partial=partial))

    async def recover(self) -> None:
        launch = self._launch()
        await self.carry_out(launch, launch.recover(self._stored_run.id))

    async def cancel(self) -> None:
        task = _working.get((self._stored_run.store, self._stored_run.id))
        if task is not None and task.get_loop() is asyncio.get_running_loop():
            task.cancel()
            await asyncio.wait([task])

    async def quick_result(self) -> Finished[Any] | None:
        """The result, if the run finishes here in a moment."""
        task = self._task
        if task is not None and not task.done() and task.get_loop() is asyncio.get_running_loop():
            await asyncio.wait([task], timeout=_MOMENT_SECONDS)
        result, self._result = self._result, None
        return result if isinstance(result, Finished) else None

    async def breakdown(self) -> Exception:
        task = _working.get((self._stored_run.store, self._stored_run.id), self._task)
        if task is not None and task.get_loop() is asyncio.get_running_loop():
            await asyncio.wait([task])
            error = None if task.cancelled() else task.result()
            if error is not None and not isinstance(error, RunTakenOver | CheckpointError):
                self._task = None
                return error
        return await asyncio.Future[Exception]()

    async def carry_out(self, launch: Launch, work: Coroutine[Any, Any, Any]) -> None:
        """Return once the run is this process's, or raise what kept it from that."""
        key, has_written = (self._stored_run.store, self._stored_run.id), launch.stored.has_written

        async def run() -> Exception | None:
            try:
                with suppress(RunFailed):  # the store has it
                    self._result = await work
            except Exception as error:
                if has_written.is_set() and not isinstance(error, RunTakenOver):
                    logger.error("The run %s stopped, and can be recovered: %s", key[1], error)
                return error
            finally:
                if _working.get(key) is task:
                    del _working[key]
            return None

        async def register() -> None:
            await has_written.wait()
            if not task.done():
                _working[key] = task

        task, registering = in_background(run()), in_background(register())
        task.add_done_callback(lambda _: registering.cancel())
        await asyncio.wait([registering])
        if has_written.is_set():
            self._task = task
        elif (error := task.result()) is not None:
            raise error


class _Started(RunHandle[Any]):
    """Reading a result back from the store would double the cost of a short run."""

    _driver: InProcess

    async def wait(self) -> Finished[Any] | Paused:
        return await self._driver.quick_result() or await super().wait()


async def start_run(launch: Callable[[], Launch], given: dict[str, Any]) -> RunHandle[Any]:
    first = launch()
    stored_run = first.stored_run(first.stored.run_id)
    driver = InProcess(launch, stored_run)
    await driver.carry_out(first, first.start(given, with_events=True))
    return _Started(stored_run, driver)


async def release_runs(store: RunStore, grace: float) -> None:
    """Give this loop's background runs `grace` seconds to stop. Leave the rest to be recovered."""
    loop = asyncio.get_running_loop()

    def working() -> list[asyncio.Task[Exception | None]]:
        tasks = (task for (home, _), task in _working.items() if home is store)
        return [task for task in tasks if task.get_loop() is loop]

    deadline = loop.time() + grace
    while tasks := working():
        if (left := deadline - loop.time()) <= 0:
            for task in tasks:
                task.cancel()
        await asyncio.wait(tasks, timeout=left if left > 0 else None)


async def take_up(launch: Callable[[], Launch], run: RunSummary) -> RunHandle[Any] | None:
    """Go on with a run whose process has died, unless it is somebody else's to go on with."""
    first = launch()
    stored_run, persistence = first.stored_run(run.id), first.stored
    driver = InProcess(launch, stored_run)
    try:
        if (await stored_run.read()).start().queue is None and await stored_run.count_attempt(
            run, persistence.owner
        ):
            await driver.carry_out(first, first.recover(run.id))
            return RunHandle(stored_run, driver)
    except CheckpointError as refusal:
        logger.warning("Leaving the run %s: %s", run.id, refusal)
        await sql_store(stored_run.store, "Recovery").release(
            run.id, persistence.owner, str(refusal)
        )
    persistence.retire()
    return None
