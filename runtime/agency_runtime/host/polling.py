"""Waiting for stored runs to change. One query at a time serves all of an event loop's readers."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any, TypeVar

from agency_runtime.stores import RunStore, RunSummary, SqlStore

from .records import no_such_run

T = TypeVar("T")

# How soon another process's change is looked for: sooner while runs are changing.
_SOONEST_SECONDS = 0.02
_LATEST_SECONDS = 0.25

_Waiters = dict[asyncio.Future[RunSummary], Callable[[RunSummary], bool]]

_watches: dict[tuple[RunStore, asyncio.AbstractEventLoop], "_Watch"] = {}
_tasks: set[asyncio.Task[Any]] = set()


def in_background(work: Coroutine[Any, Any, T], context: Context | None = None) -> asyncio.Task[T]:
    """A task that goes on whether or not anybody holds it, or ever asks how it ended."""

    def forget(task: asyncio.Task[T]) -> None:
        _tasks.discard(task)
        if not task.cancelled():
            task.exception()

    _tasks.add(task := asyncio.create_task(work, context=context))
    task.add_done_callback(forget)
    return task


async def watch(store: RunStore, run_id: str, wanted: Callable[[RunSummary], bool]) -> RunSummary:
    """The run, as soon as it is as `wanted`."""
    key = store, asyncio.get_running_loop()
    if key not in _watches:
        _watches[key] = _Watch(store)
        in_background(_watches[key].serve(key), Context())
    found = key[1].create_future()
    _watches[key].waiters.setdefault(run_id, {})[found] = wanted
    tell_watchers(store, run_id)
    run: RunSummary = await found
    return run


def tell_watchers(store: RunStore, run_id: str) -> None:
    """Have any readers of the run look at it now."""
    found = _watches.get((store, asyncio.get_running_loop())) if _watches else None
    if found is not None and run_id in found.waiters:
        found.changed.add(run_id)
        found.has_news.set()


class _Watch:
    def __init__(self, store: RunStore) -> None:
        self.waiters: dict[str, _Waiters] = {}
        self.changed: set[str] = set()
        self.has_news = asyncio.Event()
        self._store = store

    async def serve(self, key: tuple[RunStore, asyncio.AbstractEventLoop]) -> None:
        pause, due = _SOONEST_SECONDS, time.monotonic() + _SOONEST_SECONDS
        try:
            while self.waiters:
                with suppress(TimeoutError):
                    async with asyncio.timeout(due - time.monotonic()):
                        await self.has_news.wait()
                self.has_news.clear()
                changed, self.changed = self.changed, set()
                if (began := time.monotonic()) < due:
                    await self._look(list(changed))
                    continue
                has_changed = await self._look(list(self.waiters))
                pause = _SOONEST_SECONDS if has_changed else min(pause * 1.5, _LATEST_SECONDS)
                due = time.monotonic() + max(pause, min(2 * (time.monotonic() - began), 1))
        finally:
            del _watches[key]
            for waiters in self.waiters.values():
                for found in waiters:
                    found.cancel()

    async def _look(self, run_ids: list[str]) -> bool:
        """Whether anybody's wait has ended."""
        # Whoever starts to wait meanwhile may know of a later state than this finds.
        asked = {run_id: dict(self.waiters.get(run_id, {})) for run_id in run_ids}
        runs, problem, has_changed = {}, None, False
        try:
            runs = {run.id: run for run in await self._summaries(run_ids) if run}
        except Exception as error:
            problem = error
        for run_id, waiters in asked.items():
            for found, wanted in waiters.items():
                if not found.done() and run_id not in runs:
                    found.set_exception(problem or no_such_run(run_id))
                elif not found.done() and wanted(runs[run_id]):
                    found.set_result(runs[run_id])
                    has_changed = True
                if found.done():
                    del self.waiters[run_id][found]
            if not self.waiters.get(run_id):
                self.waiters.pop(run_id, None)
        return has_changed

    async def _summaries(self, run_ids: list[str]) -> list[RunSummary | None]:
        if isinstance(self._store, SqlStore):
            return list(await self._store.summaries(run_ids))
        return [await self._store.summary(run_id) for run_id in run_ids]
