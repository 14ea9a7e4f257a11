"""A run's connection to a server. It opens on first use, so a resumed run opens it again."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, TextIO, TypeVar

import anyio

from agency_runtime.core import RunVariable, current_run, environment_overlay, error_text
from agency_runtime.providers import without_keys
from agency_runtime.values import AgencyError

from .servers import McpServer

if TYPE_CHECKING:
    from .sdk import McpSession

T = TypeVar("T")

_LAST_WORDS_BYTES = 1000

_connections = RunVariable[dict[McpServer, "Connection"]](dict, lasting=True)


def connection_to(server: McpServer) -> "Connection":
    connections = _connections.value
    if server not in connections:
        environment = {**os.environ, **environment_overlay()}
        connections[server] = Connection(server, environment)
    return connections[server]


class Connection:
    """It is held by one of the run's tasks, so it closes when the run ends or pauses."""

    def __init__(self, server: McpServer, environment: Mapping[str, str]) -> None:
        self._server = server
        self._tasks = current_run().tasks
        self._environment = environment
        self._opening = anyio.Lock()
        self._session: McpSession | None = None
        self._holder = anyio.CancelScope()

    async def use(self, action: "Callable[[McpSession], Awaitable[T]]") -> T:
        """For an effect's `perform`. After an error, the next use opens a new session."""
        session = None
        try:
            async with self._opening:
                session = self._session = self._session or await self._open()
            return await action(session)
        except Exception as error:
            if session is not None and session is self._session:
                self._session = None
                self._holder.cancel()
            problem = f'The MCP server "{self._server.name}" failed: {_cause_of(error)}'
            raise AgencyError(self._without_secrets(problem)) from None

    async def _open(self) -> "McpSession":
        server = self._server.expanded(self._environment)
        await asyncio.to_thread(import_module, ".sdk", __package__)
        opened: asyncio.Future[McpSession] = asyncio.Future()
        self._holder = self._tasks.start(_hold, server, opened)
        try:
            return await opened
        except asyncio.CancelledError:
            self._holder.cancel()
            raise

    def _without_secrets(self, text: str) -> str:
        server = self._server
        secrets = {name: self._environment.get(name, "") for name in server.variables}
        secrets |= {"query": server.url.partition("?")[2], **dict(server.private)}
        return without_keys(text, secrets)


async def _hold(server: McpServer, opened: "asyncio.Future[McpSession]") -> None:
    from .sdk import open_session

    with tempfile.TemporaryFile("a+", errors="replace") as errors:
        try:
            async with open_session(server, errors) as session:
                opened.set_result(session)
                await anyio.sleep_forever()
        except Exception as error:
            # Later, an error here would end the run. The next call finds the session closed.
            if not opened.done():
                opened.set_exception(AgencyError(_cause_of(error) + _last_words(errors)))


def _cause_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error_text(error)


def _last_words(errors: TextIO) -> str:
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
    text = errors.read().strip()
    return f". Its output ended with:\n{text}" if text else ""
