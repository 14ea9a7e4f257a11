"""The ASGI application that serves a program over HTTP."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import cache
from typing import Any, Unpack

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from agency_runtime.host import Options

from .bodies import json_response, problem_response
from .console import Console, is_page
from .exports import Program
from .gate import MAX_BODY_BYTES, Access, Gate
from .openapi import openapi_document
from .routes import Routes
from .service import RequestError, Service

GRACE_SECONDS = 8


def create_app(
    program: Program,
    *,
    name: str = "Agency",
    api_key: str | None = None,
    allowed_hosts: Sequence[str] = (),
    allowed_origins: Sequence[str] = (),
    max_body_bytes: int = MAX_BODY_BYTES,
    task_queue: str | None = None,
    grace: float = GRACE_SECONDS,
    console: bool = False,
    **options: Unpack[Options],
) -> Starlette:
    """Serve the exports of a built folder, package or module, or else the nodes that are given.

    `options` are those of `with_options`, and apply to every run. The store is `runs.db` unless
    they name another. When the server stops, runs get `grace` seconds to pause or finish.
    With `console`, the page at `/` shows any caller every run of these exports, with its errors.
    """
    access = Access(api_key, allowed_hosts, allowed_origins, max_body_bytes)
    service = Service(program, options, task_queue=task_queue, grace=grace)
    document = cache(lambda: openapi_document(name, service.exports, has_key=api_key is not None))

    async def openapi(request: Request) -> Response:
        await service.described()
        return json_response(document() | {"servers": [{"url": request.scope["root_path"] or "/"}]})

    async def chat(request: Request) -> Response:
        from .ag_ui import run_agent

        return await run_agent(service, request)

    routes = [
        *Routes(service).table(),
        Route("/openapi.json", openapi),
        Route("/ag-ui/{name}", chat, methods=["POST"]),
    ]
    if console:
        routes += Console(name, service.store, service, only_served=True).table()
    app = gated_app(routes, access, needs_no_key=is_page, lifespan=lambda _: service.running())
    app.user_middleware.append(Middleware(_recovering, service))
    app.state.service = service
    return app


def gated_app(
    routes: Sequence[BaseRoute],
    access: Access,
    *,
    needs_no_key: Callable[[str], bool] = lambda _: False,
    lifespan: Callable[[Starlette], AbstractAsyncContextManager[Any]] | None = None,
) -> Starlette:
    """`routes` behind the checks of `access`. They refuse a request by raising `RequestError`."""
    return Starlette(
        routes=routes,
        middleware=[Middleware(Gate, access, needs_no_key)],
        exception_handlers={HTTPException: _no_route},
        lifespan=lifespan,
    )


async def _no_route(request: Request, error: Any) -> Response:
    message = f"{error.detail}: {request.method} {request.scope['path']}"
    response = problem_response(RequestError(error.status_code, message))
    response.headers.update(error.headers or {})
    return response


def _recovering(app: ASGIApp, service: Service) -> ASGIApp:
    """A mounted application is not told when its host starts, so its first request stands in."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        service.keep_recovering()
        await app(scope, receive, send)

    return serve
