"""The `Model` that calls real providers."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from contextlib import aclosing
from contextvars import Context
from functools import cache, partial
from typing import Any, Protocol

from agency_runtime.process import collector_paused, while_environment_lasts

from . import failures
from .attempt import HttpAttempt, StreamReader
from .capabilities import describe_model
from .chunks import Arrivals
from .errors import ProviderError
from .model import Model, ModelInfo, ReplyStream
from .names import split_name
from .reading import billed
from .reply import ChatReply, MediaReply, StreamPiece
from .request import ChatRequest, MediaRequest
from .routes import Route, find_route
from .settings import ProviderSettings, by_provider
from .slots import on_sent, request_slots


class _Transport(Protocol):
    async def complete(self, attempt: HttpAttempt) -> Any: ...

    def stream(self, attempt: HttpAttempt, reader: StreamReader) -> Arrivals: ...


class ProviderClient(Model):
    """Posts a request itself in three protocols, and uses litellm for the others.

    `env` is read at each request. Connections belong to the event loop, so nothing needs closing.
    """

    def __init__(
        self, settings: ProviderSettings | None = None, env: Mapping[str, str] = os.environ
    ) -> None:
        self._settings = settings or ProviderSettings()
        self._env = env
        self._infos: dict[tuple[str, str | None], ModelInfo] = {}
        self._routes = while_environment_lasts(dict[tuple[str, str | None], Route])
        self._on_responses: set[Any] = set()

    async def complete(self, request: ChatRequest) -> ChatReply:
        route = self._route(request)
        try:
            if route.is_decision:
                return await _decide(request, route)
            attempt = HttpAttempt(request, route, self._on_responses, stream=False)
            transport = await _litellm() if route.through_litellm else _direct()
            async with request_slots(), asyncio.timeout(None) as limit:
                _set_deadline(limit, _deadline_of(request))
                return await _whole(attempt, transport)
        except TimeoutError:
            raise failures.timed_out(request.timeout, route) from None

    async def stream(self, request: ChatRequest) -> ReplyStream:
        route = self._route(request)
        if route.is_decision:
            yield await self.complete(request)
            return
        attempt = HttpAttempt(request, route, self._on_responses, stream=True)
        transport = await _litellm() if route.through_litellm else _direct()
        reply = None
        async with request_slots():
            deadline = _deadline_of(request)
            while reply is None:
                reader = attempt.wire.reader(route)
                try:
                    async with aclosing(transport.stream(attempt, reader)) as arrivals:
                        while (events := await _next(arrivals, deadline, attempt)) is not None:
                            for piece in attempt.pieces(reader, events):
                                yield piece
                    reply = attempt.conclude(attempt.read(reader.finish))
                except ProviderError as error:
                    attempt.mend(billed(error, reader.reported, route))
        for call in reply.tool_calls:
            yield StreamPiece("tool_call", tool_call=call)
        yield reply

    async def media(self, request: MediaRequest) -> MediaReply:
        from .media import send

        provider = split_name(request.model, request.provider)[0] or "openai"
        route = find_route(
            request.model,
            request.provider,
            self._settings,
            self._env,
            api_keys={provider: request.api_key} if request.api_key else None,
            base_url=request.base_url,
            own_env=request.env,
        )
        on_sent.get()(False)
        await _litellm()
        async with request_slots():
            return await send(request, route)

    def info(self, model: str, provider: str | None = None) -> ModelInfo:
        if (model, provider) not in self._infos:
            self._infos[model, provider] = describe_model(model, provider, self._settings)
        return self._infos[model, provider]

    def _route(self, request: ChatRequest) -> Route:
        on_sent.get()(False)
        if request.api_keys or request.env or self._env is not os.environ:
            return self._find_route(request)
        routes, key = self._routes(), (request.model, request.provider)
        if key not in routes:
            routes[key] = self._find_route(request)
        return routes[key].copy()

    def _find_route(self, request: ChatRequest) -> Route:
        try:
            keys = by_provider(request.api_keys, "apiKey") if request.api_keys else None
        except ValueError as error:
            raise ProviderError("badRequest", str(error)) from None
        route = find_route(
            request.model,
            request.provider,
            self._settings,
            self._env,
            api_keys=keys,
            own_env=request.env,
        )
        if self._settings.always_litellm or self._env.get("AGENCY_TRANSPORT") == "litellm":
            route.through_litellm = True
        return route


@cache
def _direct() -> _Transport:
    with collector_paused():
        from . import direct
    return direct


async def _litellm() -> _Transport:
    from . import litellm_thread, through_litellm

    # Done first, so that the seconds it takes do not count against the request's timeout.
    await litellm_thread.load()
    on_sent.get()(True)
    return through_litellm


def _deadline_of(request: ChatRequest) -> float | None:
    return asyncio.get_running_loop().time() + request.timeout if request.timeout else None


def _set_deadline(limit: asyncio.Timeout, deadline: float | None) -> None:
    """asyncio keeps a cancelled timer for a while, and its context would keep the whole run."""
    Context().run(limit.reschedule, deadline)


async def _whole(attempt: HttpAttempt, transport: _Transport) -> ChatReply:
    reply = None
    while reply is None:
        try:
            read = partial(attempt.wire.read, await transport.complete(attempt), attempt.route)
            reply = attempt.conclude(attempt.read(read))
        except ProviderError as error:
            attempt.mend(error)
    return reply


async def _next(
    arrivals: Arrivals, deadline: float | None, attempt: HttpAttempt
) -> Iterable[Any] | None:
    try:
        async with asyncio.timeout(None) as limit:
            _set_deadline(limit, deadline)
            return await anext(arrivals, None)
    except TimeoutError:
        raise failures.timed_out(attempt.request.timeout, attempt.route) from None


async def _decide(request: ChatRequest, route: Route) -> ChatReply:
    from . import decisions

    await _litellm()
    async with request_slots(), asyncio.timeout(request.timeout or None):
        return await decisions.decide(request, route)
