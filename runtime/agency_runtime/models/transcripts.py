"""Messages, replies and tool calls as programs, callbacks and summaries read them."""

from collections.abc import Iterable
from typing import Any

from agency_runtime.core import error_text
from agency_runtime.providers import ChatReply, TokenUsage, ToolCall
from agency_runtime.providers.request import Message
from agency_runtime.values import AgencyError, deep_copy, parse_json, to_json

from .attachments import UNNAMED_FILE


def value_text(value: object) -> str:
    """A string as it is, and anything else as compact JSON."""
    return value if isinstance(value, str) else to_json(value)


def text_of(message: Message) -> str:
    """A message's content as plain text, with a placeholder for each attachment."""
    content = message.get("content")
    if isinstance(content, list) and message["role"] != "tool":
        return " ".join(map(_part_text, content))
    return "" if content is None else value_text(content)


def _part_text(part: dict[str, Any]) -> str:
    match part["type"]:
        case "text":
            return str(part["text"])
        case "image" | "image_url":
            return "[image attachment]"
        case "audio" | "input_audio":
            return "[audio attachment]"
    name = part.get("file", part).get("filename")
    return f"[file attachment: {name}]" if name and name != UNNAMED_FILE else "[file attachment]"


def without_data(content: object) -> object:
    """A prompt for logs, with a placeholder for each attachment."""
    return [_part_text(part) for part in content] if isinstance(content, list) else content


def copies(messages: Iterable[Message]) -> list[Message]:
    """Messages that a program may keep and change, without what only providers read."""
    shown = ("role", "content", "tool_calls", "tool_call_id")
    return [{key: deep_copy(each[key]) for key in shown if key in each} for each in messages]


def describe_call(call: ToolCall) -> dict[str, Any]:
    """A call with its arguments parsed, or as text if they are not JSON."""
    try:
        arguments = parse_json(call.arguments)
    except AgencyError:
        arguments = call.arguments
    return {"id": call.id, "name": call.name, "arguments": arguments}


def describe_error(error: BaseException) -> dict[str, Any]:
    return {"error": error_text(error), "reason": type(error).__name__}


def describe_reply(reply: ChatReply) -> dict[str, Any]:
    return {
        "output": reply.text,
        "toolCalls": [describe_call(call) for call in reply.tool_calls],
        "thinkingBlocks": deep_copy(list(reply.thinking_blocks)),
        "finishReason": reply.finish_reason,
        "model": reply.model,
        "usage": describe_usage(reply.usage),
        "cost": reply.cost,
    }


def describe_usage(usage: TokenUsage | None) -> dict[str, int] | None:
    if usage is None:
        return None
    return {
        "inputTokens": usage.input_tokens,
        "outputTokens": usage.output_tokens,
        "cachedInputTokens": usage.cached_input_tokens,
        "cacheCreationInputTokens": usage.cache_creation_input_tokens,
        "totalTokens": usage.total_tokens,
    }
