"""The one module that uses the MCP SDK, which is optional and slow to import."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import httpx2
import platformdirs
from mcp import Client, MCPError, StdioServerParameters
from mcp.client import oauth
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import ContentBlock, EmbeddedResource, ResourceLink, TextContent

from agency_runtime.values import to_json

from .servers import McpServer, OAuth

_MOST_PAGES = 100
_REDIRECT_OF_REGISTERED_CLIENTS = "http://127.0.0.1:19876/oauth/callback"


class McpSession:
    """Its answers are JSON-ready."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def list_tools(self) -> list[dict[str, Any]]:
        """The first entry also holds the server's `instructions`, if it has any."""
        tools: list[dict[str, Any]] = []
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += (
                {"name": tool.name, "description": tool.description, "schema": tool.input_schema}
                for tool in page.tools
            )
            if (cursor := page.next_cursor) is None:
                if tools and self._client.instructions:
                    tools[0]["instructions"] = self._client.instructions
                return tools
        raise ValueError(f"its list of tools has over {_MOST_PAGES} pages")

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Gives an `error`, or a `value` and any `images`. It raises if the session is lost."""
        try:
            result = await self._client.call_tool(name, arguments)
        except (ConnectionClosedError, SessionNotFoundError):
            raise
        except MCPError as error:
            return {"error": str(error)}
        text = "\n".join(map(_as_text, result.content))
        data = result.structured_content
        if data is not None and (text or result.is_error) and not _says(result.content, data):
            text = f"{text}\n{to_json(data)}".lstrip()
        if result.is_error:
            return {"error": text or f"{name} failed"}
        outcome = {"value": text if text or (result.content and data is None) else data}
        images = [image for block in result.content if (image := _image_in(block))]
        return outcome | {"images": images} if images else outcome


@asynccontextmanager
async def open_session(server: McpServer, errors: TextIO) -> AsyncIterator[McpSession]:
    """`errors` gets what a program writes to its standard error. Leaving stops the program."""
    async with AsyncExitStack() as stack:
        if server.url:
            auth = _sign_in(server.url, server.oauth) if server.oauth else None
            http = httpx2.AsyncClient(headers=dict(server.private), auth=auth, timeout=None)
            await stack.enter_async_context(http)
            transport = streamable_http_client(
                server.url, http_client=http, keep_open_on_network_error=True
            )
        else:
            program = StdioServerParameters(
                command=server.command[0],
                args=list(server.command[1:]),
                env=dict(server.private),
                cwd=server.cwd or None,
            )
            transport = stdio_client(program, errors)
        # A tool whose result misses its output schema has still done its work.
        client = Client(transport, read_timeout_seconds=server.timeout, validate_tool_results=False)
        yield McpSession(await stack.enter_async_context(client))


def _sign_in(url: str, wanted: OAuth) -> httpx2.Auth:
    """Opens the user's browser if no stored token will do."""
    settings = oauth.ServerSettings()
    if wanted.issuer:
        settings = oauth.ServerSettings(
            client=oauth.RegisteredClient(
                issuer=wanted.issuer,
                client_id=wanted.client_id,
                client_secret=wanted.client_secret or None,
            ),
            issuer=wanted.issuer,
            redirect_uri=_REDIRECT_OF_REGISTERED_CLIENTS,
            allow_fixed_redirect_uri=True,
        )
    state = os.environ.get("AGENCY_STATE_DIR") or platformdirs.user_state_dir("agencyc")
    app = oauth.OAuthApp(
        "agencyc",
        store=oauth.FileOAuthStore(Path(state, "mcp"), encryption_key=None),
        authorization_handler=partial(oauth.authorize_in_browser, timeout=wanted.timeout),
        server_settings={url: settings},
    )
    return app.auth(url, user_id="local")


def _says(content: list[ContentBlock], data: Any) -> bool:
    """Whether the text holds the structured content already, as most servers' does."""
    texts = [block.text for block in content if isinstance(block, TextContent)]
    values = list(map(_parsed, texts))
    # The SDK's servers wrap what is not an object, and give a list as one block for each item.
    inner = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
    return data in values or inner in (*texts, *values, texts, values)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _image_in(block: ContentBlock) -> dict[str, str] | None:
    """The source of an attachment."""
    holder: Any = block.resource if isinstance(block, EmbeddedResource) else block
    data = getattr(holder, "data", None) or getattr(holder, "blob", None)
    if data and (holder.mime_type or "").startswith("image/"):
        return {"kind": "base64", "base64": data, "mimeType": holder.mime_type}
    return None


def _as_text(block: ContentBlock) -> str:
    if isinstance(block, TextContent):
        return block.text
    if isinstance(block, EmbeddedResource):
        return str(getattr(block.resource, "text", f"[resource: {block.resource.uri}]"))
    if isinstance(block, ResourceLink):
        return f"[resource: {block.uri}]"
    return f"[{block.type}: {block.mime_type}]"
