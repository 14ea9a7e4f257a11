"""A program's exports as the tools of an MCP server."""

import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, redirect_stdout
from typing import Any

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.applications import Starlette
from starlette.routing import Route

from agency_runtime.core import GUARD_EFFECT, Verdict, approve, reject
from agency_runtime.host import Options
from agency_runtime.values import to_json

from .app import gated_app
from .exports import Export, Json
from .gate import Access
from .service import RequestError, ServedRun, Service, answer_run, problem_of

_Context = ServerRequestContext[Any, Any]

_CANNOT_ASK = "This needs approval, and the MCP client cannot ask for it."


async def serve_stdio(service: Service, name: str) -> None:
    server = _server(service, name)
    async with stdio_server() as (reading, writing):
        with redirect_stdout(sys.stderr):
            await server.run(reading, writing, server.create_initialization_options())


def create_mcp_app(service: Service, name: str, access: Access, path: str) -> Starlette:
    sessions = StreamableHTTPSessionManager(
        _server(service, name), max_request_body_size=access.max_body_bytes
    )

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with sessions.run():
            yield

    return gated_app([Route(path, StreamableHTTPASGIApp(sessions))], access, lifespan=lifespan)


def _server(service: Service, name: str) -> Server[Any]:
    async def list_tools(context: _Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(each) for each in await service.described()])

    async def call_tool(
        context: _Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if call.name not in service.exports:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool named {call.name!r}.")
        try:
            return await _call(service, context, call)
        except Exception as error:
            return _result(str(problem_of(error)), is_error=True)

    return Server(name, on_list_tools=list_tools, on_call_tool=call_tool)


def _tool(export: Export) -> types.Tool:
    signature = export.node.signature
    hints = types.ToolAnnotations(
        destructive_hint=signature.destructive or None, idempotent_hint=signature.idempotent or None
    )
    return types.Tool(
        name=export.name,
        description=export.description or None,
        input_schema=export.input_schema,
        annotations=hints if signature.destructive or signature.idempotent else None,
    )


async def _call(
    service: Service, context: _Context, call: types.CallToolRequestParams
) -> types.CallToolResult | types.InputRequiredResult:
    """A newer client is given the questions, and calls again. An older one is asked meanwhile."""
    export = service.export(call.name)
    if call.request_state is None:
        run = await service.start(export, call.arguments or {}, Options(keep_events=False))
    else:
        run = await service.find(call.request_state)
        if run.export.node.signature is not export.node.signature:
            raise RequestError(404, f"That is not a call of {call.name}.")
        await _answer(service, run, call.input_responses or {})
    try:
        while waiting := (outcome := await service.outcome(run)).get("interrupts"):
            forms = {each["id"]: _form(each) for each in waiting}
            if not _can_ask(context):
                await answer_run(run.handle, dict.fromkeys(forms, reject(_CANNOT_ASK)))
            elif context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                requests = {name: types.ElicitRequest(params=form) for name, form in forms.items()}
                return types.InputRequiredResult(input_requests={**requests}, request_state=run.id)
            else:
                replies = {name: await _elicit(context, form) for name, form in forms.items()}
                await _answer(service, run, replies)
    except anyio.get_cancelled_exc_class():
        with anyio.CancelScope(shield=True):
            await run.handle.cancel()
        raise
    if "error" in outcome:
        return _result(outcome["error"], is_error=True)
    match value := outcome["value"]:
        case {"__type": "resultType", "success": False}:
            return _result(value["error"], is_error=True)
    return _result(value)


def _can_ask(context: _Context) -> bool:
    offered = context.session.client_capabilities
    modes = offered.elicitation if offered else None
    return modes is not None and (modes.form is not None or modes.url is None)


def _form(asked: Json) -> types.ElicitRequestFormParams:
    """Accepting it approves. A client shows only the message, so that has the data too."""
    field: Json = {"type": "string", "title": "Answer", "description": "Only if one is asked for."}
    schema: Json = {"type": "object", "properties": {"value": field}}
    if asked["effect"] == GUARD_EFFECT:
        is_cost = asked["data"]["dimension"] == "cost"
        name, title = ("maxCost", "More dollars") if is_cost else ("maxTime", "More milliseconds")
        schema |= {"properties": {name: {"type": "number", "title": title}}, "required": [name]}
    effect = "" if asked["effect"] == "unknown" else asked["effect"]
    details = f"{effect} {to_json(asked['data'], 2) if asked['data'] else ''}".strip()
    message = f"{asked['message']}\n\n{details}".strip()
    return types.ElicitRequestFormParams(message=message, requested_schema=schema)


async def _elicit(context: _Context, form: types.ElicitRequestFormParams) -> object:
    try:
        return await context.session.elicit_form(
            form.message, form.requested_schema, context.request_id
        )
    except MCPError:
        return None


async def _answer(service: Service, run: ServedRun, replies: Mapping[str, object]) -> None:
    effects = {each.id: each.effect for each in await run.handle.interrupts()}
    if replies:
        verdicts = {name: _verdict(reply, effects.get(name)) for name, reply in replies.items()}
        await answer_run(run.handle, verdicts)


def _verdict(reply: object, effect: str | None) -> Verdict:
    if not isinstance(reply, types.ElicitResult):
        return reject(_CANNOT_ASK)
    if reply.action != "accept":
        return reject()
    content = reply.content or {}
    if effect == GUARD_EFFECT:
        return approve(content)
    return approve(None if content.get("value") == "" else content.get("value"))


def _result(value: Any, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=value if isinstance(value, str) else to_json(value))],
        structured_content=value if isinstance(value, dict) else None,
        is_error=is_error,
    )
