"""A model that plays replies from a list."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import anyio.lowlevel

from agency_runtime.core import current_run
from agency_runtime.providers import (
    ChatReply,
    ChatRequest,
    MediaReply,
    MediaRequest,
    Model,
    ModelInfo,
    ProviderClient,
    ProviderError,
    TokenUsage,
    ToolCall,
    assistant_message,
)
from agency_runtime.values import is_number, to_json

_COST = 0.000002
_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)


class ScriptedModel(Model):
    """Answers each request with the next of `replies`, and fails when none is left.

    A reply is `{"return": VALUE}`, `{"toolCall": CALL}` or `{"toolCalls": [CALL, ...]}`, where a
    call is `{"name": ..., "args": {...}}`. With `delayMs` it comes after a wait on the run's clock.
    The ledger gets $0.000002 for each, as one token in and one out.

    Replayed requests do not reach a model, so one instance serves a run and all its resumptions.
    """

    def __init__(self, replies: Iterable[Mapping[str, Any]]) -> None:
        """Raises `ValueError` if a reply is malformed."""
        self._script = [_prepare(reply, number) for number, reply in enumerate(replies, 1)]
        self._catalog = ProviderClient()
        self.requests: list[ChatRequest] = []
        """The requests so far."""

    async def complete(self, request: ChatRequest) -> ChatReply:
        self.requests.append(request)
        if len(self.requests) > len(self._script):
            raise ProviderError(
                "badRequest",
                f"The scripted model has no reply left for request {len(self.requests)}: "
                f"its script has {len(self._script)}.",
            )
        reply, delay = self._script[len(self.requests) - 1]
        # Branches interleave as they would with a real model, but only a delay can be cancelled.
        await anyio.lowlevel.cancel_shielded_checkpoint()
        if delay:
            limit = request.timeout * 1000 if request.timeout else delay
            await current_run().setup.clock.sleep(min(delay, limit))
            if delay > limit:
                raise ProviderError("timeout", f"The model did not answer within {limit:g}ms.")
        return reply

    async def media(self, request: MediaRequest) -> MediaReply:
        """Every image is one pixel, which takes no reply from the script."""
        if request.kind != "image":
            return await super().media(request)
        return MediaReply(_PIXEL, "deterministic", TokenUsage(1, 1), _COST)

    def info(self, model: str, provider: str | None = None) -> ModelInfo:
        """Accepts the attachments that the named model accepts."""
        listed = self._catalog.info(model, provider)
        # Nothing is reserved or estimated for a reply that no provider bills.
        return replace(listed, priced=True, decision=False, prices={"input_cost_per_token": 0})


def _prepare(reply: Mapping[str, Any], number: int) -> tuple[ChatReply, float]:
    try:
        text, calls = _content(reply, f"mock-tool-{number}")
        delay = reply.get("delayMs", 0)
        if not is_number(delay):
            raise TypeError
    except (KeyError, TypeError, AttributeError):
        raise ValueError(
            f'Scripted reply {number} must have "return", "toolCall" or "toolCalls". '
            'A call needs a "name", and "delayMs" must be a number.'
        ) from None
    prepared = ChatReply(
        message=assistant_message(text, calls),
        tool_calls=calls,
        finish_reason="tool_calls" if calls else "stop",
        model="deterministic",
        usage=TokenUsage(1, 1),
        cost=_COST,
    )
    return prepared, delay


def _content(reply: Mapping[str, Any], call_id: str) -> tuple[str, list[ToolCall]]:
    if "toolCall" in reply:
        return "", [_call(reply["toolCall"], call_id)]
    if "toolCalls" in reply:
        return "", [_call(call, f"{call_id}-{n}") for n, call in enumerate(reply["toolCalls"])]
    value = reply["return"]
    return value if isinstance(value, str) else to_json(value), []


def _call(call: Mapping[str, Any], default_id: str) -> ToolCall:
    return ToolCall(call.get("id") or default_id, call["name"], to_json(call.get("args") or {}))
