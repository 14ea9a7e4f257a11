"""The posts of one attempt. It takes several if a refusal can be mended, or a reply pauses."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, Protocol

from . import failures
from .body import Body, build_body
from .chunks import ChunkAssembler
from .errors import ProviderError
from .history import ANTHROPIC_BLOCKS, without_reasoning
from .pricing import read_usage
from .reading import MALFORMED, Json, read_completion
from .reply import ChatReply, StreamPiece, TokenUsage
from .request import ChatRequest, Message
from .routes import Route
from .tool_names import with_own_names

_MOST_PAUSES = 20
_STALE_REASONING = re.compile(
    r"`(redacted_)?thinking`|thinking block|block_binding|encrypted[ _]content|type 'reasoning'"
    r"|'reasoning' item",
    re.IGNORECASE,
)
_WANTS_RESPONSES = re.compile(r"/responses|responses api", re.IGNORECASE)
_NO_RESPONSE_FORMAT = re.compile(r"response_format|json mode|output_config\.format", re.IGNORECASE)
_MUST_THINK = re.compile(r"reasoning|thinking", re.IGNORECASE)


class StreamReader(Protocol):
    reported: Json
    """The `model` and `usage` so far, as chat completions gives them."""
    is_over: bool

    def add(self, event: Json, /) -> Sequence[StreamPiece]: ...

    def finish(self, history: Sequence[Message], /) -> ChatReply: ...


class _Wire(NamedTuple):
    path: str
    write: Callable[[Body, ChatRequest, Route], Body]
    read: Callable[[Json, Route, Sequence[Message]], ChatReply]
    reader: Callable[[Route], StreamReader]


@cache
def _wire(protocol: str) -> _Wire:
    if protocol == "chat":
        return _Wire("/chat/completions", lambda body, *_: body, read_completion, ChunkAssembler)
    if protocol == "responses":
        from . import openai_responses as responses

        return _Wire(responses.PATH, responses.write, responses.read, responses.ResponsesStream)
    from . import anthropic_messages as messages

    return _Wire(messages.PATH, messages.write, messages.read, messages.MessagesStream)


class HttpAttempt:
    """Says what to post, reads what comes back, and says whether to post again."""

    def __init__(
        self, request: ChatRequest, route: Route, on_responses: set[Any], *, stream: bool
    ) -> None:
        """`on_responses` remembers the models whose servers refuse tools on chat completions."""
        self.request = request
        self.route = route
        self._on_responses = on_responses
        self._stream = stream
        self._paused: ChatReply | None = None
        self._pauses = 0
        if on_responses and request.tools and (route.base_url, route.name) in on_responses:
            route.protocol = "responses"
        self._write()

    def _write(self) -> None:
        body = build_body(self.request, self.route, stream=self._stream)
        self.wire = _wire("chat" if self.route.through_litellm else self.route.protocol)
        self.body = self.wire.write(body, self.request, self.route)

    def pieces(self, reader: StreamReader, events: Iterable[Json]) -> Iterator[StreamPiece]:
        """What a stream's events have to show. The request's `on_usage` is kept up to date."""
        for event in events:
            usage = reader.reported.get("usage")
            try:
                pieces = reader.add(event)
            except MALFORMED:
                raise failures.bad_reply("a malformed stream", event, self.route) from None
            if self.request.on_usage and reader.reported.get("usage") is not usage:
                self._report_usage(reader, self.request.on_usage)
            yield from pieces

    def read(self, read: Callable[[Sequence[Message]], ChatReply]) -> ChatReply:
        """The reply that `read` makes of one post, given the history that it continues."""
        try:
            return read(self.request.messages)
        except MALFORMED as error:
            raise failures.bad_reply("a malformed reply", repr(error), self.route) from None

    def conclude(self, reply: ChatReply) -> ChatReply | None:
        """The whole reply, or `None` if the model has paused and `body` asks it to go on."""
        if self._paused is not None:
            reply = _joined(self._paused, reply)
        if reply.finish_reason != "pause_turn" or self.route.protocol != "messages":
            return with_own_names(reply, self.request.tools)
        self._paused, self._pauses = reply, self._pauses + 1
        if (cap := self.request.budget_tokens) is not None:
            left = cap - self._paused_usage.output_tokens
            self.body["max_tokens"] = min(self.body["max_tokens"], left)
        has_room = self.body["max_tokens"] > self.body.get("thinking", {}).get("budget_tokens", 0)
        if self._pauses > _MOST_PAUSES or reply.tool_calls or not has_room:
            return with_own_names(replace(reply, finish_reason="length"), self.request.tools)
        self.body["messages"] = [
            *self.body["messages"][: -1 if self._pauses > 1 else None],
            {"role": "assistant", "content": _blocks_of(reply)},
        ]
        return None

    def mend(self, error: ProviderError) -> None:
        """Changes `body` to do without what was refused. Raises the error if nothing would help."""
        if self._paused is not None:
            error.model, error.was_taken = self._paused.model, True
            error.usage, error.cost = _spent(self._paused, error)
            raise error
        is_refusal = error.reason == "badRequest" and error.status and not error.was_taken
        if not (is_refusal and self._change(error.message)):
            raise error
        self._write()

    def _change(self, refusal: str) -> bool:
        request, route = self.request, self.route
        is_chat_with_tools = (
            route.provider == "openai" and route.protocol == "chat" and request.tools
        )
        if is_chat_with_tools and _WANTS_RESPONSES.search(refusal):
            self._on_responses.add((route.base_url, route.name))
            route.protocol = "responses"
        elif _STALE_REASONING.search(refusal) and (bare := without_reasoning(request.messages)):
            self.request = replace(request, messages=bare)
        elif request.schema and route.takes_schema and _NO_RESPONSE_FORMAT.search(refusal):
            route.takes_schema = False
        elif request.brief and _MUST_THINK.search(refusal):
            self.request = replace(request, brief=False)
        else:
            return False
        return True

    def _report_usage(self, reader: StreamReader, on_usage: Callable[[TokenUsage], None]) -> None:
        with suppress(*MALFORMED):
            on_usage(_sum_usage(read_usage(reader.reported["usage"]), self._paused_usage))

    @property
    def _paused_usage(self) -> TokenUsage:
        return (self._paused and self._paused.usage) or TokenUsage()


def _blocks_of(reply: ChatReply) -> list[Json]:
    from .anthropic_messages import reply_blocks

    return reply_blocks(reply.message)


def _joined(paused: ChatReply, rest: ChatReply) -> ChatReply:
    usage, cost = _spent(paused, rest)
    blocks = [*_blocks_of(paused), *_blocks_of(rest)]
    annotations = [a for part in (paused, rest) for a in part.raw_data.get("annotations", ())]
    return replace(
        rest,
        message={**rest.message, "content": paused.text + rest.text, ANTHROPIC_BLOCKS: blocks},
        thinking_blocks=[*paused.thinking_blocks, *rest.thinking_blocks],
        usage=usage,
        cost=cost,
        raw_data=rest.raw_data | ({"annotations": annotations} if annotations else {}),
    )


def _spent(*posts: ChatReply | ProviderError) -> tuple[TokenUsage | None, float | None]:
    usages = [post.usage for post in posts if post.usage]
    costs = [post.cost for post in posts if post.cost is not None]
    usage = _sum_usage(*usages) if usages else None
    return usage, sum(costs) if costs else None


def _sum_usage(*usages: TokenUsage) -> TokenUsage:
    return TokenUsage(*map(sum, zip(*usages, strict=True)))
