"""The replies that a test can script. A plain string stands for `Say(text)`."""

import json
from dataclasses import dataclass, field
from typing import Any

AUTOMATIC = "<automatic>"


@dataclass
class Call:
    """A tool call. String `arguments` are sent as they are, and an `id` of None is left out."""

    name: str
    arguments: Any = field(default_factory=dict)
    id: str | None = AUTOMATIC

    @property
    def arguments_text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Say:
    """A billed answer, in the protocol of the request, and streamed if the request asks for it.

    `prompt_tokens` includes both kinds of cached token.
    """

    text: str | None = None
    calls: list[Call] = field(default_factory=list)
    finish_reason: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    commentary: str | None = None
    logprobs: list[dict] | None = None
    answers: dict | None = None
    model: str | None = None
    prompt_tokens: int = 100
    completion_tokens: int = 20
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    delay: float = 0


@dataclass
class Raw:
    """An exact HTTP response. A body that is not text or bytes is sent as JSON."""

    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Events:
    """An exact event stream. Each event is JSON data, or bytes to write as they are.

    `end` is "done" (a `[DONE]` event), "close" (a clean end of the body), "reset" or "stall".
    """

    events: list[Any]
    end: str = "done"


class Reset:
    """Drops the connection without an answer."""


class Stall:
    """Never answers."""


def calls(*tool_calls, **details):
    """An answer that calls tools."""
    return Say(calls=list(tool_calls), **details)


def error(status, message="something went wrong", *, code=None, headers=None):
    """An error response in OpenAI's form."""
    body = {"error": {"message": message, "type": "error", "code": code}}
    return Raw(body, status, headers or {})


def chunk(delta=None, finish_reason=None, **fields):
    """One event of an OpenAI stream."""
    choice = {"index": 0, "delta": delta or {}, "finish_reason": finish_reason}
    header = {"id": "chat-1", "object": "chat.completion.chunk", "created": 1}
    return {**header, "model": "gpt-4o-mini", "choices": [choice], **fields}


def halves(text):
    """The pieces in which text is streamed."""
    middle = len(text or "") // 2
    return [piece for piece in (text[:middle], text[middle:]) if piece] if text else []
