"""One attempt at a request, as an effect whose outcome is `reply`, `error` or `outdated`."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from agency_runtime.core import Charge, Unwind, charge, charge_abandoned, effect
from agency_runtime.providers import ChatReply, ChatRequest, Model, ProviderError

Outcome = dict[str, Any]


class Sending(NamedTuple):
    """A request, and what its attempts need."""

    client: Model
    request: ChatRequest
    identity: str
    is_outdated: Callable[[], bool]
    """Whether a guard's grant has brought a message that the request lacks."""


class Outdated(Exception):
    """The request was given up, so that it can be made again with a new message."""

    def __str__(self) -> str:
        return "The request starts again with the message of a guard's grant."


async def attempt_whole(sending: Sending) -> ChatReply:
    """The reply. Raises `ProviderError` or `Outdated`."""
    client, request, identity, is_outdated = sending

    async def perform() -> Outcome:
        if is_outdated():
            return {"outdated": True}
        try:
            return {"reply": (await client.complete(request)).to_json()}
        except ProviderError as error:
            return {"error": error.to_json()}

    # A run that streamed may be resumed by a host that does not, so this replays streams too.
    try:
        outcome = await model_effect(identity, perform)
        while not is_final(outcome):
            outcome = await model_effect(identity, perform)
    except Unwind:
        charge_abandoned(None)
        raise
    return reply_of(outcome)


def model_effect(identity: str, perform: Callable[[], Awaitable[Outcome]]) -> Awaitable[Outcome]:
    return effect(
        "model request",
        identity,
        perform,
        repeatable=True,
        on_timer="repeat",
        frozen=True,
        bill=_bill,
    )


def is_final(outcome: Outcome) -> bool:
    return "reply" in outcome or "error" in outcome or "outdated" in outcome


def reply_of(outcome: Outcome) -> ChatReply:
    if "outdated" in outcome:
        raise Outdated
    if "error" in outcome:
        raise ProviderError.from_json(outcome["error"])
    return ChatReply.from_json(outcome["reply"])


def charge_for(outcome: Outcome) -> Charge | None:
    billed = outcome.get("reply") or outcome.get("error")
    if billed is None or ("error" in outcome and billed["usage"] is None):
        return None
    return Charge("completion", billed["model"], billed.get("cost") or 0, *billed.get("usage", ()))


def _bill(outcome: Outcome | None) -> None:
    if outcome is not None and (spent := charge_for(outcome)) is not None:
        charge(spent)
