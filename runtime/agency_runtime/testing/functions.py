"""A model whose replies come from a Python function."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from inspect import isawaitable
from typing import Any

from agency_runtime.providers import ChatReply, ChatRequest, StreamPiece
from agency_runtime.providers.model import ReplyStream

from .scripted import ScriptedModel

Reply = str | Mapping[str, Any] | ChatReply
ModelFunction = Callable[[ChatRequest], Reply | Awaitable[Reply]]


class FunctionModel(ScriptedModel):
    """Answers each request with `function(request)`, which may be async.

    It gives text, a reply as `ScriptedModel` takes them, or a whole `ChatReply`. To fail as a
    provider does, it raises `ProviderError`. A streamed reply comes in one piece.
    """

    def __init__(self, function: ModelFunction) -> None:
        super().__init__(())
        self._function = function

    async def complete(self, request: ChatRequest) -> ChatReply:
        self.requests.append(request)
        number = len(self.requests)
        given = self._function(request)
        reply = await given if isawaitable(given) else given
        if isinstance(reply, ChatReply):
            return reply
        return await ScriptedModel([_as_scripted(reply, number)]).complete(request)

    async def stream(self, request: ChatRequest) -> ReplyStream:
        reply = await self.complete(request)
        for piece in pieces_of(reply):
            yield piece
        yield reply


def _as_scripted(reply: str | Mapping[str, Any], number: int) -> Mapping[str, Any]:
    """Calls get their ids here, because they must differ from those of earlier replies."""
    if isinstance(reply, str):
        return {"return": reply}
    if not isinstance(reply, Mapping) or not reply.keys() & {"return", "toolCall", "toolCalls"}:
        raise ValueError(
            "A model's function must give text, or an object with "
            f'"return", "toolCall" or "toolCalls", not {reply!r}.'
        )
    if "return" in reply:
        return reply
    calls = [reply["toolCall"]] if "toolCall" in reply else reply["toolCalls"]
    named = [{"id": f"mock-tool-{number}-{at}", **call} for at, call in enumerate(calls)]
    return {"toolCalls": named, "delayMs": reply.get("delayMs", 0)}


def pieces_of(reply: ChatReply) -> Iterator[StreamPiece]:
    """A whole reply as a stream would give it."""
    if reply.text:
        yield StreamPiece("text", reply.text)
    for call in reply.tool_calls:
        yield StreamPiece("tool_call", tool_call=call)
