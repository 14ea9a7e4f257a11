"""A server's tools as Agency functions."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any

from agency_runtime.core import OMITTED, Parameter, activate, effect, failure, interrupt
from agency_runtime.models import DescribedSignature, attach_to_reply
from agency_runtime.values import Failure, Result, Success, deep_copy, to_plain

from .connections import connection_to
from .schemas import repaired
from .servers import McpServer

_LONGEST_NAME = 64
_UNLISTED = "otherArguments"
_INTRODUCTION = 'The MCP server "{}" says this about using its tools:\n'


@dataclass(eq=False)
class _ToolSignature(DescribedSignature):
    """Its parameters are the properties of `schema`, whose types are the server's to check."""

    schema: Mapping[str, Any] = field(default_factory=dict)
    instructions: str = ""

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        names = [name for name in self.schema.get("properties", {}) if name not in self.hidden]
        listed = (Parameter(name, name, default=OMITTED[""]) for name in names)
        return (*listed, Parameter(_UNLISTED, _UNLISTED, default=OMITTED["{}"], keyword_only=True))

    def json_schema(self) -> Mapping[str, Any]:
        properties = self.schema.get("properties", {})
        offered = {name: each for name, each in properties.items() if name not in self.hidden}
        required = {"required": self._required} if "required" in self.schema else {}
        return {**self.schema, "properties": offered, **required}

    def check_arguments(self, given: dict[str, Any]) -> Result[dict[str, Any]]:
        properties = self.schema.get("properties", {})
        listed = {name: value for name, value in given.items() if name in properties}
        unlisted = {name: value for name, value in given.items() if name not in properties}
        takes_others = self.schema.get("additionalProperties") is not False
        if missing := [name for name in self._required if name not in given]:
            return Failure(f'The argument "{missing[0]}" is missing', never_started=True)
        if unknown := listed.keys() & self.hidden or (not takes_others and unlisted):
            return Failure(f'There is no argument "{min(unknown)}"', never_started=True)
        return Success({**listed, _UNLISTED: unlisted})

    @property
    def _required(self) -> list[str]:
        return [name for name in self.schema.get("required", ()) if name not in self.hidden]


def make_tool(
    server: McpServer, listed: Mapping[str, Any], instructions: str
) -> Callable[..., Any]:
    """The function for one entry of a server's list. It has the fields `name` and `description`."""
    name, description = listed["name"], listed["description"] or ""

    async def run(*arguments: Any, **named: Any) -> Result[Any]:
        given = signature.bind(arguments, named)
        return await _call(server, name, to_plain(given.pop(_UNLISTED, {}) | given))

    signature = _ToolSignature(
        run,
        _name_for_models(f"{server.name}__{name}"),
        describe=lambda: description,
        raises=("mcp::call",),
        library=True,
        schema=repaired(listed["schema"]),
        instructions=instructions and _INTRODUCTION.format(server.name) + instructions,
    )
    tool = activate(signature)
    vars(tool).update(__name__=signature.name, name=signature.name, description=description)
    return tool


async def _call(server: McpServer, tool: str, arguments: dict[str, Any]) -> Result[Any]:
    asked = {"server": server.name, "tool": tool, "args": arguments}
    await interrupt("Allow calling this MCP tool?", deep_copy(asked), effect="mcp::call")
    connection = connection_to(server)
    outcome = await effect(
        "MCP call",
        asked,
        lambda: connection.use(lambda session: session.call_tool(tool, arguments)),
        on_timer="fail",
    )
    for source in outcome.get("images", ()):
        attach_to_reply({"type": "image", "source": source})
    return failure(outcome["error"]) if "error" in outcome else Success(outcome["value"])


def _name_for_models(name: str) -> str:
    """Providers allow fewer names than MCP does. One that has to change stays unique."""
    allowed = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if allowed == name and len(name) <= _LONGEST_NAME:
        return name
    suffix = "_" + sha256(name.encode(errors="replace")).hexdigest()[:6]
    return allowed[: _LONGEST_NAME - len(suffix)] + suffix
