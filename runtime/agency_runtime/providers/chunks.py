"""Puts a streamed completion back together."""

from collections.abc import AsyncGenerator, Iterable, Sequence
from operator import itemgetter
from typing import Any

from . import failures
from .reading import (
    KEPT_ON_CALL,
    MALFORMED,
    Json,
    ThinkingSplitter,
    abnormal_stop,
    arguments_text,
    read_completion,
    reasoning_of,
    text_of,
    tokens_of,
)
from .reply import ChatReply, StreamPiece
from .request import Message
from .routes import Route

Arrivals = AsyncGenerator[Iterable[Any], None]
"""A stream's chunks, grouped by the wait after which they arrived."""

_ONLY_TEXT = frozenset({"role", "content"})
_has_value = itemgetter(1)


class ChunkAssembler:
    def __init__(self, route: Route) -> None:
        self._route = route
        self.is_over = False
        """Never true: `[DONE]`, which is no chunk, ends this protocol's streams."""
        self.reported: Json = {}
        """The latest of each top-level field. Usage is a running total, so the last one holds."""
        self._finish_reason: str | None = None
        self._text: list[str] = []
        self._splitter = ThinkingSplitter()
        self._reasoning: list[str] = []
        self._refusal: list[str] = []
        self._tokens: list[Json] = []
        self._calls: list[Json] = []
        self._call_at: dict[Any, Json] = {}
        self._thinking: list[Json] = []
        self._lists: dict[str, list[Any]] = {}

    def add(self, chunk: Json) -> list[StreamPiece]:
        """The pieces to show for one chunk. Raises `ProviderError` if it reports an error."""
        try:
            self.reported.update(filter(_has_value, chunk.items()))
            choice = (chunk.get("choices") or [{}])[0]
            if error := chunk.get("error") or choice.get("error"):
                raise failures.from_error_field(error, self._route, "streamInterrupted")
            if choice.get("finish_reason"):
                self._finish_reason = abnormal_stop(choice, self._route) or choice["finish_reason"]
            if choice.get("logprobs"):
                self._tokens += tokens_of(choice)
            # A server that cannot stream answers with a whole message.
            return self._add_delta(choice.get("delta") or choice.get("message") or {})
        except MALFORMED:
            raise failures.bad_reply("a malformed stream", chunk, self._route) from None

    def finish(self, history: Sequence[Message]) -> ChatReply:
        if self._finish_reason is None:
            raise failures.cut_short(self._route)
        for call in self._calls:
            call["function"]["arguments"] = "".join(call["function"]["arguments"])
        signatures = self._lists.pop("thought_signatures", None)
        message = {
            "content": "".join(self._text),
            "reasoning_content": "".join(self._reasoning),
            "refusal": "".join(self._refusal),
            "tool_calls": self._calls,
            "thinking_blocks": self._thinking,
            "provider_specific_fields": {"thought_signatures": signatures},
            **self._lists,
        }
        choice = {
            "message": message,
            "finish_reason": self._finish_reason,
            "logprobs": {"content": self._tokens},
        }
        return read_completion({**self.reported, "choices": [choice]}, self._route, history)

    def _add_delta(self, delta: Json) -> list[StreamPiece]:
        pieces = []
        has_more_than_text = not _ONLY_TEXT.issuperset(delta)
        if has_more_than_text and (reasoning := reasoning_of(delta)):
            self._reasoning.append(reasoning)
            pieces.append(StreamPiece("thinking", reasoning))
        if text := text_of(delta.get("content")):
            self._text.append(text)
            if self._splitter.is_answering:
                pieces.append(StreamPiece("text", text))
            else:
                pieces += self._splitter.add(text)
        if self._finish_reason:
            pieces += self._splitter.flush()
        if has_more_than_text:
            self._add_other_parts(delta)
        return pieces

    def _add_other_parts(self, delta: Json) -> None:
        if refusal := text_of(delta.get("refusal")):
            self._refusal.append(refusal)
        for part in delta.get("tool_calls") or ():
            self._add_call_part(part)
        for part in delta.get("thinking_blocks") or ():
            self._add_thinking_part(part)
        for part in delta.get("reasoning_details") or ():
            self._add_reasoning_detail(part)
        extras = delta | (delta.get("provider_specific_fields") or {})
        for field in ("reasoning_items", "annotations", "thought_signatures"):
            if extras.get(field):
                self._lists.setdefault(field, []).extend(extras[field])

    def _add_call_part(self, part: Json) -> None:
        # Some servers give every call the same index, or none: there a new id starts a new call.
        index, call_id = part.get("index"), part.get("id")
        call = self._call_at.get(index)
        if call is None or (call_id and call["id"] and call_id != call["id"]):
            call = self._call_at[index] = {"id": None, "function": {"name": "", "arguments": []}}
            self._calls.append(call)
        function = part.get("function") or {}
        call["id"] = call["id"] or call_id
        call["function"]["name"] = call["function"]["name"] or function.get("name")
        call["function"]["arguments"].append(arguments_text(function.get("arguments")))
        call |= {field: part[field] for field in KEPT_ON_CALL if part.get(field)}

    def _add_reasoning_detail(self, part: Json) -> None:
        """Joins OpenRouter's fragments, since a signature is valid only for its whole text."""
        details = self._lists.setdefault("reasoning_details", [])
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(part["type"])
        last = details[-1] if details else {}
        if field and all(last.get(key) == part.get(key) for key in ("type", "index")):
            joined = (last.get(field) or "") + (part.get(field) or "")
            last |= {key: value for key, value in part.items() if value} | {field: joined}
        else:
            details.append(dict(part))

    def _add_thinking_part(self, part: Json) -> None:
        if part["type"] != "thinking":
            self._thinking.append({"type": part["type"], "data": part.get("data")})
            return
        # A signature closes its block.
        if not self._thinking or self._thinking[-1].keys() & {"signature", "data"}:
            self._thinking.append({"type": "thinking", "thinking": ""})
        self._thinking[-1]["thinking"] += part.get("thinking") or ""
        if part.get("signature"):
            self._thinking[-1]["signature"] = part["signature"]
