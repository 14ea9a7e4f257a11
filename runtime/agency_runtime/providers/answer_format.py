"""How a request asks for an answer that fits a JSON Schema."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from .claude import abilities
from .history import with_instruction
from .request import ChatRequest
from .routes import Route

_INSTRUCTION = "Give your final answer as JSON that fits this JSON Schema, with no other text:\n"
_CLAUDE_MOST_UNIONS = 16
_CLAUDE_KEYWORDS = frozenset(
    {"type", "enum", "const", "title", "description", "required", "additionalProperties"}
)
_CLAUDE_FORMATS = (
    *("date-time", "time", "date", "duration", "email"),
    *("hostname", "uri", "ipv4", "ipv6", "uuid"),
)


def ask_for_schema(body: dict[str, Any], request: ChatRequest, route: Route) -> None:
    """Adds the schema as the response format, or as an instruction where that would not work."""
    schema, has_tools = request.schema, "tools" in body
    assert schema is not None
    is_deepseek = route.provider == "deepseek" or route.host == "api.deepseek.com"
    if is_deepseek or not _can_enforce(schema, route, has_tools=has_tools):
        text = _INSTRUCTION + json.dumps(schema, ensure_ascii=False)
        body["messages"] = with_instruction(body["messages"], text)
        if is_deepseek and not has_tools and route.takes_schema:
            body["response_format"] = {"type": "json_object"}
        return
    if route.protocol == "messages":
        schema = _for_claude(schema)
    named = {"name": "response", "schema": schema, "strict": request.strict}
    body["response_format"] = {"type": "json_schema", "json_schema": named}


def _can_enforce(schema: Mapping[str, Any], route: Route, *, has_tools: bool) -> bool:
    if not route.takes_schema:
        return False
    if route.protocol == "messages" and not abilities(route).get(
        "supports_native_structured_output"
    ):
        return False
    if "claude" in route.name:
        return _claude_enforces(schema)
    # Groq and Gemini 2 refuse a format beside tools. A local server holds every reply to the
    # format, so that no tool can be called.
    is_local = route.endpoint.litellm_provider == "openai" and route.provider != "openai"
    return not (has_tools and (is_local or route.provider == "groq" or "gemini-2" in route.name))


def _claude_enforces(schema: Mapping[str, Any]) -> bool:
    """It refuses recursion, `any`, maps, tuples and many unions."""
    parts = list(_parts(schema))
    return sum("anyOf" in part for part in parts) <= _CLAUDE_MOST_UNIONS and all(
        not part.keys().isdisjoint(("type", "anyOf", "enum"))
        and part.get("additionalProperties", False) is False
        and "prefixItems" not in part
        for part in parts
    )


def _for_claude(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that it refuses, such as `minimum`, move into the description."""
    kept: dict[str, Any] = {"additionalProperties": False} if "properties" in schema else {}
    moved = {}
    for keyword, value in schema.items():
        if keyword == "properties":
            kept[keyword] = {name: _for_claude(each) for name, each in value.items()}
        elif keyword == "anyOf":
            kept[keyword] = list(map(_for_claude, value))
        elif keyword == "items":
            kept[keyword] = _for_claude(value)
        elif keyword in _CLAUDE_KEYWORDS or (keyword == "format" and value in _CLAUDE_FORMATS):
            kept[keyword] = value
        else:
            moved[keyword] = value
    if moved:
        rules = json.dumps(moved, ensure_ascii=False)
        kept["description"] = f"{kept.get('description', '')} {rules}".lstrip()
    return kept


def _parts(schema: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield schema
    inside = (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items"))
    for each in inside:
        if isinstance(each, Mapping):
            yield from _parts(each)
