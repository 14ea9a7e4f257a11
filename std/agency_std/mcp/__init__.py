"""Tools from Model Context Protocol servers, over stdio and HTTP.

Reaching a server raises `mcp::connect`, and each call of one of its tools raises `mcp::call`.
"""

import shlex
from importlib.util import find_spec
from typing import Any, TypedDict
from urllib.parse import urlsplit

from agency_runtime.core import Rejection, effect, failure, interrupt, library, report
from agency_runtime.host import run_config
from agency_runtime.values import AgencyError, Failure, Result, Success, parse_json
from agency_std._files import read
from agency_std._scopes import Pinned

from .connections import connection_to
from .servers import McpServer
from .servers import public_servers as public_servers
from .tools import make_tool

__all__ = [
    "McpLoadResult",
    "is_mcp_available",
    "load_mcp_tools",
    "load_mcp_tools_with_status",
    "mcp",
    "merge_mcp_servers",
    "read_project_mcp_config",
]


class McpLoadResult(TypedDict):
    tools: list[Any]
    status: dict[str, str]


class ConnectPayload(TypedDict):
    server: Pinned
    target: Pinned
    cwd: Pinned
    sets: list[str]
    reads: list[str]


class CallPayload(TypedDict):
    server: Pinned
    tool: Pinned
    args: dict[str, Any]


EFFECTS = {"mcp::connect": ConnectPayload, "mcp::call": CallPayload}


@library(raises=list(EFFECTS))
async def mcp(server: str) -> Result[list[Any]]:
    """Give the tools of a server, each named SERVER__TOOL.

    @param server - Its name under mcpServers in agency.json
    """
    servers = run_config().get("mcpServers", {})
    if server not in servers:
        known = f"It has: {', '.join(servers)}" if servers else "It has none"
        return failure(f'mcpServers in agency.json has no server "{server}". {known}.')
    return await _tools_of(server, servers[server])


@library(raises=list(EFFECTS))
async def load_mcp_tools(merged: dict[str, Any]) -> list[Any]:
    """Give the tools of several servers. One that cannot be reached is logged and left out.

    @param merged - Servers by name, as under mcpServers in agency.json
    """
    return (await _load(merged))["tools"]


@library(raises=list(EFFECTS))
async def load_mcp_tools_with_status(merged: dict[str, Any]) -> McpLoadResult:
    """Like loadMcpTools, with a status for each server: "connected", or why it is not.

    @param merged - Servers by name, as under mcpServers in agency.json
    """
    return await _load(merged)


@library(idempotent=True)
async def is_mcp_available() -> bool:
    """Tell whether the MCP SDK is installed."""
    return await effect("MCP SDK", None, _has_sdk, keep_turn=True, repeatable=True, frozen=True)


@library(raises=["std::read"], idempotent=True)
async def read_project_mcp_config(dir: str) -> dict[str, Any]:
    """Give the mcpServers of an agency.json, or an empty object if it cannot be read.

    @param dir - The directory that holds the file
    """
    text = await read("agency.json", dir)
    config = parse_json(text.value) if isinstance(text, Success) else None
    servers: dict[str, Any] = config.get("mcpServers", {}) if isinstance(config, dict) else {}
    return servers


@library(idempotent=True)
async def merge_mcp_servers(global_: dict[str, Any], project: dict[str, Any]) -> dict[str, Any]:
    """Join two sets of servers. Of two with one name, the project's is kept."""
    return global_ | project


async def _load(servers: dict[str, Any]) -> McpLoadResult:
    loaded = McpLoadResult(tools=[], status={})
    for name, config in servers.items():
        try:
            tools = await _tools_of(name, config)
        except Rejection as rejection:
            tools = Failure(rejection.reason, rejected=True)
        if isinstance(tools, Failure):
            loaded["status"][name] = tools.error
            report(AgencyError(tools.error), f"the MCP server {name}")
        else:
            loaded["status"][name] = "connected"
            loaded["tools"] += tools.value
    return loaded


async def _tools_of(name: str, config: object) -> Result[list[Any]]:
    try:
        server = McpServer.from_config(name, config)
        asked = _describe(server)
    except ValueError as error:
        return Failure(str(error))
    if not _has_sdk():
        return Failure('MCP needs its SDK. Install it with: pip install "agencyc[mcp]"')
    await interrupt("Allow connecting to this MCP server?", {**asked}, effect="mcp::connect")
    connection = connection_to(server)
    try:
        listed = await effect(
            "MCP listing",
            name,
            lambda: connection.use(lambda session: session.list_tools()),
            repeatable=True,
            on_timer="repeat",
            frozen=True,
        )
    except AgencyError as error:
        return Failure(str(error))
    instructions = listed[0].get("instructions", "") if listed else ""
    return Success([make_tool(server, tool, instructions) for tool in listed])


def _describe(server: McpServer) -> ConnectPayload:
    """What is approved. It names the headers and variables, whose values may be secret."""
    address = urlsplit(server.url)
    public = address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl()
    if server.oauth and server.oauth.issuer:
        public += f" (OAuth at {server.oauth.issuer})"
    return ConnectPayload(
        server=server.name,
        target=public or shlex.join(server.command),
        cwd=server.cwd,
        sets=[name for name, _ in server.private],
        reads=server.variables,
    )


def _has_sdk() -> bool:
    return find_spec("mcp") is not None
