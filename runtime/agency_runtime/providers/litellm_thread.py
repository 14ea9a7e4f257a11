"""litellm, on an event loop of its own.

It takes seconds to import, blocks while it loads a provider, and leaves logging tasks and open
sessions on the loop that calls it. On a thread of its own, none of that reaches the host's loop.
"""

import asyncio
import atexit
import contextvars
import logging
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from agency_runtime.process import collector_paused

from . import failures

T = TypeVar("T")

_THREAD_NAME = "agency-litellm"
_starting = threading.Lock()
_responses: contextvars.ContextVar[list[Any]] = contextvars.ContextVar("responses")


class ReplyTooLargeError(Exception):
    pass


def submit(work: Callable[[Any], Coroutine[Any, Any, T]]) -> asyncio.Future[T]:
    """Starts `work(litellm)` on litellm's loop. Cancelling the future cancels the work."""

    async def run() -> T:
        return await work(_load())

    with _starting:
        loop = _loop(os.getpid())
    # An empty context, so that litellm's long-lived tasks keep nothing of a run alive.
    future: Future[T] = contextvars.Context().run(asyncio.run_coroutine_threadsafe, run(), loop)
    return asyncio.wrap_future(future)


def watch_responses() -> list[Any]:
    """Within submitted work: a list that gains the HTTP response to each of its later posts."""
    _responses.set([])
    return _responses.get()


async def load() -> None:
    """Waits until litellm is imported."""
    if not _load.cache_info().currsize:
        await submit(lambda _: asyncio.sleep(0))


@cache
def _loop(process_id: int) -> asyncio.AbstractEventLoop:
    """Made afresh in a forked process, which has none of its parent's threads."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(thread_name_prefix=_THREAD_NAME))
    threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
    return loop


@cache
def _load() -> Any:
    is_shared_with_host = "litellm" in sys.modules
    # Without these, litellm fetches its tables from GitHub and loads `.env`.
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    if not is_shared_with_host:
        warnings.filterwarnings("ignore", category=_LitellmWarning)
    with collector_paused():
        import litellm
        from litellm.llms.custom_httpx.aiohttp_transport import LiteLLMAiohttpTransport

    if not is_shared_with_host:
        _silence(litellm)
    _guard(LiteLLMAiohttpTransport)
    atexit.register(_shut_down, litellm, asyncio.get_running_loop(), os.getpid())
    return litellm


class _RaisedBeneathLitellm(type):
    def __subclasscheck__(cls, category: type) -> bool:
        # A cancelled request leaves a coroutine unawaited, with no frame of litellm's in sight.
        if threading.current_thread().name.startswith(_THREAD_NAME):
            return True
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
        return any(module.partition(".")[0] == "litellm" for module in modules)


class _LitellmWarning(Warning, metaclass=_RaisedBeneathLitellm):
    """Matches any warning that litellm causes. A filter by text would hide the host's as well."""


def _silence(litellm: Any) -> None:
    litellm.suppress_debug_info = True
    if "LITELLM_LOG" not in os.environ:
        logging.getLogger("LiteLLM").handlers[:] = [logging.NullHandler()]


def _guard(transport_class: Any) -> None:
    """Stops our requests from following redirects and from reading oversized replies.

    litellm has no setting for either, and its redirects carry `x-api-key` to any host.
    """
    send = transport_class.handle_async_request

    async def guarded(transport: Any, request: Any) -> Any:
        response = await send(transport, request)
        if threading.current_thread().name == _THREAD_NAME and request.method == "POST":
            response.headers.pop("location", None)
            if int(response.headers.get("content-length", 0)) > failures.MAX_REPLY_BYTES:
                await response.aclose()
                raise ReplyTooLargeError
            _responses.get([]).append(response)
        return response

    transport_class.handle_async_request = guarded


def _shut_down(litellm: Any, loop: asyncio.AbstractEventLoop, process_id: int) -> None:
    async def close() -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=1)
        await litellm.close_litellm_async_clients()

    if process_id == os.getpid():
        asyncio.run_coroutine_threadsafe(close(), loop).result(timeout=5)
