"""The tasks that belong to a run as a whole."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import cache
from typing import TypeVarTuple

import anyio

Arguments = TypeVarTuple("Arguments")


def new_scope() -> anyio.CancelScope:
    """`anyio.CancelScope()`, which would find out each time that the loop is asyncio's."""
    return _scope_class()()


@cache
def _scope_class() -> type[anyio.CancelScope]:
    return type(anyio.CancelScope())


class Tasks:
    """Like a task group whose host waits for something else. anyio's is a tenth of a short run."""

    def __init__(self, on_crash: Callable[[], None]) -> None:
        self._on_crash = on_crash
        self._running: dict[anyio.CancelScope, asyncio.Task[None]] = {}
        self._is_closing = False
        self.crash: BaseException | None = None
        """The first error that a task let escape, which ends the run."""

    def __iter__(self) -> Iterator[asyncio.Task[None]]:
        return (task for task in self._running.values() if not task.done())

    def start(
        self, work: Callable[[*Arguments], Awaitable[object]], *arguments: *Arguments
    ) -> anyio.CancelScope:
        """Gives the scope that cancels this task alone."""
        scope = new_scope()
        if self._is_closing:
            scope.cancel()
        # Not `create_task`, with which the host's task factory could start it at once.
        self._running[scope] = asyncio.Task(self._run(scope, work, arguments))
        return scope

    async def _run(
        self,
        scope: anyio.CancelScope,
        work: Callable[[*Arguments], Awaitable[object]],
        arguments: tuple[*Arguments],
    ) -> None:
        try:
            with scope:
                await work(*arguments)
        except GeneratorExit:  # Its loop was closed under it.
            raise
        except BaseException as error:
            is_cancelled = scope.cancel_called and isinstance(error, asyncio.CancelledError)
            if self.crash is None and not is_cancelled:
                self.crash = error
                self._on_crash()
        finally:
            del self._running[scope]

    async def close(self) -> None:
        """Cancel the tasks and wait for them to end, even if the caller is cancelled meanwhile."""
        self._is_closing = True
        for scope in self._running:
            scope.cancel()
        cancellation = None
        while self._running and (running := list(self)):
            try:
                with anyio.CancelScope(shield=True):
                    await asyncio.wait(running)
            except asyncio.CancelledError as error:
                cancellation = error
        if (problem := self.crash or cancellation) is not None:
            raise problem
