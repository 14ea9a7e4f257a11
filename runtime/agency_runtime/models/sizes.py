"""About how many tokens a request holds. Few providers publish a tokenizer, and none is quick."""

import json
from collections.abc import Iterable
from typing import Any

from agency_runtime.providers import ChatRequest, Message

CHARS_PER_TOKEN = 4
_PER_MESSAGE = 4
_PER_IMAGE = 1600
_BASE64_PER_TOKEN = {"file": 100, "input_audio": 1000}
"""For a typical PDF, and for compressed speech."""


def text_tokens(text: str) -> int:
    """Other scripts than Latin take up to a token for each character."""
    extra = 0 if text.isascii() else len(text.encode(errors="replace")) - len(text)
    return (len(text) + extra * 3 // 2) // CHARS_PER_TOKEN


def message_tokens(messages: Iterable[Message]) -> int:
    total = 0
    for message in messages:
        content = message.get("content") or ""
        total += _PER_MESSAGE
        if isinstance(content, str):
            total += text_tokens(content)
        else:
            total += sum(map(_part_tokens, content))
        for call in message.get("tool_calls") or ():
            total += _PER_MESSAGE + text_tokens(call["function"]["arguments"])
    return total


def _part_tokens(part: dict[str, Any]) -> int:
    kind = part["type"]
    if kind == "text":
        return text_tokens(part["text"])
    if kind not in _BASE64_PER_TOKEN or not isinstance(source := part.get(kind), dict):
        return _PER_IMAGE
    data = source.get("file_data") or source.get("data") or ""
    if data.startswith(("data:text/", "data:application/json")):
        return len(data) * 3 // 4 // CHARS_PER_TOKEN
    return max(_PER_IMAGE, len(data) // _BASE64_PER_TOKEN[kind])


def definition_tokens(request: ChatRequest) -> int:
    """Those of its tools and of the type of its answer."""
    if not request.tools and request.schema is None:
        return 0
    definitions = [request.schema, *(tool.to_json() for tool in request.tools)]
    return len(json.dumps(definitions, default=dict)) // CHARS_PER_TOKEN
