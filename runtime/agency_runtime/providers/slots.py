"""The requests under way: how many at once, and whether each has left for its provider."""

import asyncio
import sys
from collections.abc import Callable
from contextvars import ContextVar
from weakref import WeakKeyDictionary

_UNLIMITED = 2**20

_slots = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()

on_sent: ContextVar[Callable[[bool], None]] = ContextVar("agency_on_sent", default=lambda _: None)
"""Told that a request is not on its way yet, and then that it is. Only then can it be billed."""


def request_slots() -> asyncio.Semaphore:
    """Hold one for each request, so that a crowd of runs does not run out of sockets.

    An event loop has half as many as the process may open files.
    """
    if (slots := _slots.get(loop := asyncio.get_running_loop())) is None:
        slots = _slots[loop] = asyncio.Semaphore(_most_open_files() // 2)
    return slots


def _most_open_files() -> int:
    if sys.platform == "win32":
        return _UNLIMITED
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _UNLIMITED if limit == resource.RLIM_INFINITY else limit
