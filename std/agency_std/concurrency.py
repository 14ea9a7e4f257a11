"""Coordinating the branches of one run."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from agency_runtime.calls import adapt, fork
from agency_runtime.core import Lock, RunVariable, current_branch, library
from agency_runtime.values import AgencyError, to_integer, to_text

__all__ = ["concurrency_pool", "with_lock"]

_WARN_AFTER_MS = 30_000

logger = logging.getLogger("agency_runtime")

_locks = RunVariable(lambda: defaultdict[str, Lock](Lock))


@library
async def with_lock(
    name: str,
    timeout_ms: float | None = None,
    warn_after_ms: float | None = None,
    block: Callable[[], Awaitable[Any]] | None = None,
) -> Any:
    """Run a block while no other branch of this run holds the lock of the same name.

    Taking a lock that the branch already holds fails, as does any wait that could never end.

    @param timeoutMs - How long to wait for the lock before failing; null for no limit
    @param warnAfterMs - How long to wait before logging a warning; null for 30 seconds
    """
    if block is None:
        raise AgencyError("withLock needs a block to run")
    branch = current_branch()
    lock = _locks.value[name]
    if lock.owner is branch:
        raise AgencyError(f"This branch already holds the lock '{name}'")
    patience = _WARN_AFTER_MS if warn_after_ms is None else warn_after_ms
    warning = asyncio.get_running_loop().call_later(
        patience / 1000, logger.warning, "Still waiting for the lock '%s'", name
    )
    try:
        is_held = await lock.acquire(f"the lock '{name}'", timeout_ms)
    finally:
        warning.cancel()
    if not is_held:
        raise AgencyError(f"Timed out after {to_text(timeout_ms)}ms waiting for the lock '{name}'")
    try:
        return await adapt(block, 0)()
    finally:
        lock.release()


@library
async def concurrency_pool(
    size: float, items: list[Any], block: Callable[[Any], Awaitable[Any]]
) -> list[Any]:
    """Run a block on every item, with a limit on how many run at once. Results keep their order.

    @param size - The most that run at once
    """
    if to_integer(size) < 1:
        raise AgencyError(f"A pool needs a size of at least 1, not {to_text(size)}")
    run = adapt(block, 1)
    results: list[Any] = [None] * len(items)
    waiting = enumerate(list(items))

    async def work(_: object) -> None:
        for position, item in waiting:
            results[position] = await run(item)

    await fork(list(range(min(to_integer(size), len(items)))), work)
    return results
