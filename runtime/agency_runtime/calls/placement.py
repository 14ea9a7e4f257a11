"""The thread on which a synchronous Python function runs.

That is a worker thread, so that a function that blocks stalls nothing else. Pure parts of the
standard library are not worth the hop, and an application's own sqlite3 connection needs the thread
that called the node.
"""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

from .sqlite import needs_another_thread, taking_turns

T = TypeVar("T")

MAX_WORKER_THREADS = 256

_PURE_MODULES = frozenset(
    """base64 binascii bisect calendar cmath colorsys datetime decimal fractions genericpath heapq
    html json keyword math ntpath operator posixpath random secrets shlex statistics string struct
    textwrap unicodedata urllib.parse uuid _bisect _heapq _operator _random _struct""".split()  # noqa: SIM905
)
_REFUSED: Any = object()

_workers = RunVar[anyio.CapacityLimiter]("agency_workers")


class WaitingCaller:
    """A thread that waits in `run_sync`, and meanwhile does the work that is put in its queue."""

    def __init__(self) -> None:
        self.work = SimpleQueue[Callable[[], None]]()
        self.is_waiting = True


waiting_caller: ContextVar[WaitingCaller | None] = ContextVar("agency_waiting_caller", default=None)


def is_pure(function: Any) -> bool:
    """Whether this is a quick function of the standard library that changes nothing outside."""
    owner = getattr(function, "__self__", None)
    return (getattr(function, "__module__", None) or type(owner).__module__) in _PURE_MODULES


async def run_helper(work: Callable[[], T], function: Any, given: Sequence[Any]) -> T:
    """Do `work`, which calls `function` with the objects in `given`, on the right thread."""

    def attempt() -> T:
        return _REFUSED if needs_another_thread(function, given) else taking_turns(work)

    value = await on_worker(attempt)
    return await on_callers_thread(partial(taking_turns, work)) if value is _REFUSED else value


def wait_for_worker(work: Callable[[], T], given: Sequence[Any]) -> T:
    """`run_helper` for code that cannot await. Django refuses a query on the loop's thread."""

    def attempt() -> T:
        return _REFUSED if needs_another_thread(None, given) else taking_turns(work)

    value = _waited_for().submit(copy_context().run, attempt).result()
    return taking_turns(work) if value is _REFUSED else value


@cache
def _waited_for() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_WORKER_THREADS, "agency reader")


async def on_worker(work: Callable[[], T]) -> T:
    limiter = _workers.get(None)
    if limiter is None:
        _workers.set(limiter := anyio.CapacityLimiter(MAX_WORKER_THREADS))
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=limiter)


async def on_callers_thread(work: Callable[[], T]) -> T:
    """Do `work` on the thread that called the node: the event loop's, except with `sync`."""
    caller = waiting_caller.get()
    if caller is None or not caller.is_waiting:
        return work()
    result = Future[T]()
    caller.work.put(partial(_fulfil, result, partial(copy_context().run, work)))
    return await asyncio.wrap_future(result)


def _fulfil(result: Future[T], work: Callable[[], T]) -> None:
    if result.set_running_or_notify_cancel():
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)
