"""Tools' names on the wire. Everything above the transports knows a tool by its own name."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from .reply import ChatReply
from .request import ToolSpec

# What OpenAI, Anthropic and Gemini all accept.
_ACCEPTED = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_ACCEPTED_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


@lru_cache(maxsize=1024)
def wire_name(name: str) -> str:
    """The name itself if providers accept it, and otherwise its ASCII part and a checksum."""
    if _ACCEPTED.fullmatch(name):
        return name
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^A-Za-z0-9]+", "_", plain).lstrip("0123456789_") or "tool"
    return f"{stem[:55]}_{_checksum(name)}"


def wire_id(call_id: str) -> str:
    """A call's id as Anthropic and Responses accept it, whichever provider made it."""
    return call_id if _ACCEPTED_ID.fullmatch(call_id) else f"call_{_checksum(call_id)}"


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def offered(tool: ToolSpec) -> dict[str, Any]:
    """The tool as a request lists it. If its name has to change, its description gives the name."""
    name = wire_name(tool.name)
    if name != tool.name:
        tool = ToolSpec(name, f"{tool.name}: {tool.description}", tool.parameters)
    return tool.to_json()


def with_own_names(reply: ChatReply, tools: Sequence[ToolSpec]) -> ChatReply:
    """The reply, with its calls under the names of the tools that were offered."""
    if not reply.tool_calls:
        return reply
    own = {name: tool.name for tool in tools if (name := wire_name(tool.name)) != tool.name}
    if not own:
        return reply
    calls = [call._replace(name=own.get(call.name, call.name)) for call in reply.tool_calls]
    written = [
        {**entry, "function": {**entry["function"], "name": call.name}}
        for entry, call in zip(reply.message["tool_calls"], calls, strict=True)
    ]
    return replace(reply, tool_calls=calls, message={**reply.message, "tool_calls": written})
