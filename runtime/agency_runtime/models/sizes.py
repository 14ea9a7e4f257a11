"""About how many tokens a request holds. Few providers publish a tokenizer, and none is quick."""

import json
from typing import Any

from agency_runtime.core.threads import ThreadEntry
from agency_runtime.providers import ChatRequest
from agency_runtime.providers.request import Message

CHARS_PER_TOKEN = 4
_PER_MESSAGE = 4
_PER_IMAGE = 1600
_BASE64_PER_TOKEN = {"file": 100, "input_audio": 1000}
"""For a typical PDF, and for compressed speech."""


def text_tokens(text: str) -> int:
    """Other scripts than Latin take up to a token for each character."""
    extra = 0 if text.isascii() else len(text.encode(errors="replace")) - len(text)
    return (len(text) + extra * 3 // 2) // CHARS_PER_TOKEN


def tokens_of(message: Message) -> int:
    content = message.get("content") or ""
    total = text_tokens(content) if isinstance(content, str) else sum(map(_part_tokens, content))
    for call in message.get("tool_calls") or ():
        total += _PER_MESSAGE + text_tokens(call["function"]["arguments"])
    return total + _PER_MESSAGE


def history_tokens(last: ThreadEntry | None) -> int:
    """Those of a thread. Each message is counted once, however often it is sent."""
    uncounted = []
    while last is not None and not last.tokens:
        uncounted.append(last)
        last = last.previous
    total = last.tokens if last else 0
    for entry in reversed(uncounted):
        entry.tokens = total = total + tokens_of(entry.message)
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


def request_tokens(request: ChatRequest, skip_last: int = 0) -> int:
    """Those of its messages, but for the last few, of its tools and of the type of its answer."""
    total = sum(map(tokens_of, request.messages[: len(request.messages) - skip_last]))
    if request.tools or request.schema is not None:
        definitions = [request.schema, *(tool.to_json() for tool in request.tools)]
        total += len(json.dumps(definitions, default=dict)) // CHARS_PER_TOKEN
    return total
