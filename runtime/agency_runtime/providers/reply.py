"""What a model answers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self


class TokenUsage(NamedTuple):
    """The tokens of one request. `input_tokens` excludes both kinds of cached token."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_creation_input_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return sum(self)


class ToolCall(NamedTuple):
    """A call that the model asked for. `arguments` is its own text, which may be broken."""

    id: str
    name: str
    arguments: str


# Not frozen, which would make building one four times as slow.
@dataclass(slots=True, kw_only=True)
class ChatReply:
    """A model's answer to one request."""

    message: dict[str, Any]
    """The assistant message, in a form that any provider accepts back in the history."""
    model: str
    """The name that the provider reported, else the one requested."""
    tool_calls: Sequence[ToolCall] = ()
    finish_reason: str = "stop"
    """`stop`, `tool_calls`, `length` or `content_filter`."""
    refusal: str | None = None
    thinking_blocks: Sequence[dict[str, str]] = ()
    """Each has `text` and `signature`."""
    logprobs: Sequence[dict[str, Any]] = ()
    """Each has `token`, `logprob` and `top`."""
    usage: TokenUsage | None = None
    cost: float | None = None
    """US dollars: `None` when unknown, and zero when free."""
    answers: dict[str, dict[str, Any]] | None = None
    """A decision model's answers, by question."""
    raw_data: Any = None

    @property
    def text(self) -> str:
        return self.message.get("content") or ""

    def to_json(self) -> dict[str, Any]:
        """JSON-ready data for `from_json`. It shares `message` rather than copying it."""
        fields = {
            "message": self.message,
            "model": self.model,
            "toolCalls": [list(call) for call in self.tool_calls] or None,
            "finishReason": self.finish_reason,
            "refusal": self.refusal,
            "thinkingBlocks": list(self.thinking_blocks) or None,
            "logprobs": list(self.logprobs) or None,
            "usage": self.usage and list(self.usage),
            "cost": self.cost,
            "answers": self.answers,
            "rawData": self.raw_data,
        }
        return {name: value for name, value in fields.items() if value is not None}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            message=data["message"],
            model=data["model"],
            tool_calls=[ToolCall(*call) for call in data.get("toolCalls", ())],
            finish_reason=data["finishReason"],
            refusal=data.get("refusal"),
            thinking_blocks=data.get("thinkingBlocks", ()),
            logprobs=data.get("logprobs", ()),
            usage=TokenUsage(*data["usage"]) if "usage" in data else None,
            cost=data.get("cost"),
            answers=data.get("answers"),
            raw_data=data.get("rawData"),
        )


class StreamPiece(NamedTuple):
    """Part of a reply, as it arrives. A tool call comes whole, just before the reply."""

    type: Literal["text", "thinking", "tool_call"]
    text: str = ""
    tool_call: ToolCall | None = None


class MediaReply(NamedTuple):
    """`value` is an image or speech in base64, a list of vectors, or a transcript."""

    value: Any
    model: str
    usage: TokenUsage | None = None
    cost: float | None = None


def assistant_message(text: str, tool_calls: Sequence[ToolCall] = ()) -> dict[str, Any]:
    """An assistant message that strict servers accept in a history.

    Arguments that are not a JSON object become `{}`, because some servers parse old calls.
    """
    if not tool_calls:
        return {"role": "assistant", "content": text}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": _object_or_empty(call.arguments)},
        }
        for call in tool_calls
    ]
    return {"role": "assistant", "content": text or None, "tool_calls": calls}


def _object_or_empty(arguments: str) -> str:
    try:
        is_object = isinstance(json.loads(arguments, parse_constant=int), dict)
    except (ValueError, RecursionError):
        return "{}"
    return arguments if is_object else "{}"
