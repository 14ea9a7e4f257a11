"""A real MCP server. With a file descriptor as its argument it serves HTTP there, else stdio."""

import os
import socket
import sys
from pathlib import Path
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ImageContent, TextContent
from pydantic import BaseModel, Field

server = MCPServer("shop", log_level="ERROR", instructions=os.getenv("SHOP_INSTRUCTIONS"))


def log(line):
    with Path(os.environ["SHOP_LOG"]).open("a") as file:
        print(line, file=file)


class Line(BaseModel):
    item: str
    count: Annotated[int, Field(ge=1)]


@server.tool()
def order(customer: str, lines: list[Line], note: str = "none") -> str:
    """Place an order."""
    log(f"order {customer}")
    return f"{customer} ordered {sum(line.count for line in lines)}; note: {note}"


@server.tool(name="stock.check")
def check_stock() -> str:
    raise ToolError("The warehouse is shut")


@server.tool()
def token(ctx: Context) -> str:
    headers = ctx.headers or {}
    return headers.get("authorization") or f"{os.environ['TOKEN']} {os.getenv('OPENAI_API_KEY')}"


@server.tool()
async def wait() -> str:
    log("waiting")
    await anyio.sleep(60)
    return "late"


def report() -> Annotated[CallToolResult, Line]:
    picture = ImageContent(type="image", data="UElD", mime_type="image/png")
    content = [TextContent(type="text", text="Found 1 line"), picture]
    return CallToolResult(content=content, structured_content={"item": "fig", "count": 2**60 + 1})


@server.tool()
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    log(f"pid {os.getpid()}")
    if server.instructions:
        server.add_tool(report)
    if sys.argv[1:]:
        import uvicorn
        from mcp_oauth import with_oauth

        config = uvicorn.Config(with_oauth(server.streamable_http_app()), log_level="error")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
