"""`node.sync`: running on an event loop that lasts as long as the process.

A helper's async client, and our own connections, belong to the loop that first used them. So every
call, from whichever thread, goes to one loop on a thread of its own.
"""

import asyncio
import atexit
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context, copy_context
from functools import cache, partial
from inspect import isawaitable, iscoroutinefunction
from typing import Any, TypeVar

from agency_runtime.calls.placement import WaitingCaller, on_callers_thread, waiting_caller
from agency_runtime.calls.sqlite import release_connections

from .options import Options

T = TypeVar("T")

_SHUTDOWN_SECONDS = 5
_starting = threading.Lock()


def run_sync(coroutine: Coroutine[Any, Any, T], /) -> T:
    """Wait for a coroutine, such as `node.resume(...)`, in code that is not async."""
    if asyncio._get_running_loop() is not None:
        coroutine.close()
        raise RuntimeError("An event loop is running here: use `await`, without `sync`.")
    with _starting:
        loop = _loop(os.getpid())
    caller, context = WaitingCaller(), copy_context()
    context.run(waiting_caller.set, caller)
    ending = Future[T]()
    tasks: list[asyncio.Task[None]] = []

    async def run() -> None:
        try:
            caller.work.put(partial(ending.set_result, await coroutine))
        except BaseException as error:  # a SystemExit would stop the loop for every caller
            caller.work.put(partial(ending.set_exception, error))
        caller.is_waiting = False

    def serve() -> None:
        while not ending.done():
            caller.work.get()()

    release_connections()
    loop.call_soon_threadsafe(lambda: tasks.append(loop.create_task(run(), context=context)))
    try:
        serve()
    except BaseException:  # Ctrl-C, or a worker's time limit: the run ends before this call does
        # One pass later, so that the task has begun and can say that it has ended.
        loop.call_soon_threadsafe(loop.call_soon, lambda: tasks[0].cancel())
        serve()
        raise
    return ending.result()


def with_moved_functions(options: Options) -> Options:
    """The host's plain functions may block or use its thread's state, so they go back to it."""
    if waiting_caller.get() is None:
        return options
    moved = options.copy()
    if handler := options.get("handler"):
        moved["handler"] = _moved(handler)
    if output := options.get("output"):
        moved["output"] = _moved(output)
    if callbacks := options.get("callbacks"):
        moved["callbacks"] = {event: _moved(action) for event, action in callbacks.items()}
    return moved


def _moved(action: Callable[[Any], Any]) -> Callable[[Any], Any]:
    async def call(argument: Any) -> Any:
        value = await on_callers_thread(partial(action, argument))
        return await value if isawaitable(value) else value

    return action if iscoroutinefunction(action) else call


@cache
def _loop(process_id: int) -> asyncio.AbstractEventLoop:
    """Made afresh in a forked process, which has none of its parent's threads."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=Context().run, args=(_serve, loop), name="agency", daemon=True)
    thread.start()
    atexit.register(_shut_down, loop, process_id)
    return loop


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    if "greenlet" in sys.modules:
        _hide_from_other_greenlets(loop)
    while True:
        # A helper's own task may raise these, and asyncio then stops the loop.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def _hide_from_other_greenlets(loop: asyncio.AbstractEventLoop) -> None:
    """Under gevent every thread is a greenlet of one real thread, and would see this loop run."""
    monkey = sys.modules.get("gevent.monkey")
    if monkey is None or not monkey.is_module_patched("threading"):
        return
    greenlet = sys.modules["greenlet"]
    own = greenlet.getcurrent()

    def on_switch(event: str, greenlets: tuple[Any, Any]) -> None:
        origin, target = greenlets
        if own in (origin, target):
            asyncio._set_running_loop(loop if target is own and loop.is_running() else None)
        if earlier is not None:
            earlier(event, greenlets)

    earlier = greenlet.settrace(on_switch)


def _shut_down(loop: asyncio.AbstractEventLoop, process_id: int) -> None:
    """Close what lives as long as the loop, such as connections and MCP servers."""

    async def close() -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await loop.shutdown_asyncgens()

    if process_id == os.getpid():
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(close(), loop).result(_SHUTDOWN_SECONDS)
