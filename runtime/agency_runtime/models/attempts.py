"""One attempt at a request, as an effect.

Its outcome has `reply`, `error`, `outdated` or `unsent`. Beside them, `estimate` is the dollars
charged for a bill that never came, and `cut` the cap at which a cost limit cut the reply. `began`
is the run's working time when it was asked for, which only the console reads.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, NamedTuple

from agency_runtime.core import effect
from agency_runtime.core.journal import Difference
from agency_runtime.core.ledger import Charge
from agency_runtime.core.recording import charge_abandoned, observe_if_any
from agency_runtime.core.signals import Unwind
from agency_runtime.providers import ChatReply, ChatRequest, ModelInfo, ProviderError

from .estimates import ChatReservation
from .settings import ModelSettings

Outcome = dict[str, Any]


class PreparedRequest(NamedTuple):
    """A request, and what its attempts need."""

    settings: ModelSettings
    model: ModelInfo
    request: ChatRequest
    identity: str
    difference: Difference
    is_outdated: Callable[[], bool]
    """Whether a guard's grant has brought a message that the request lacks."""
    may_resend: bool


class RequestOutdated(Exception):
    """The request was given up, so that it can be made again with a new message."""

    def __str__(self) -> str:
        return "The request starts again with the message of a guard's grant."


class CostLimited(Exception):
    """A cost limit kept the request from being sent, or cut its reply at `cut_at` tokens."""

    def __init__(self, cut_at: int, *, is_final: bool) -> None:
        super().__init__("The reply needs more of the cost limit than was reserved for it.")
        self.cut_at = cut_at
        self.is_final = is_final
        """Whether a hard limit has no more to give it."""


class ModelAttempt:
    """What streamed and whole attempts share. `cut_at` is where the last reply was cut, or 0."""

    def __init__(self, prepared: PreparedRequest, cut_at: int) -> None:
        self.prepared = prepared
        self.reservation = ChatReservation(prepared.request, prepared.model, cut_at)
        self._began = self.reservation.branch.run.elapsed
        self.has_open_stream = False
        """Whether a stream has begun, perhaps in the process that wrote the journal."""

    def effect(
        self, perform: Callable[[], Awaitable[Outcome]], bill: Callable[[Outcome | None], None]
    ) -> Awaitable[Outcome]:
        return effect(
            "model request",
            self.prepared.identity,
            perform,
            subject=self.prepared.identity,
            difference=self.prepared.difference,
            repeatable=True,
            on_timer="repeat",
            frozen=True,
            bill=bill,
        )

    async def wait_for_room(self) -> Outcome | None:
        """The outcome, if the request is not to be sent after all."""
        reservation = self.reservation
        if self.prepared.is_outdated():
            return {"outdated": True}
        if reservation.limits:
            if not await reservation.take():
                return {"unsent": "passed"}
            if reservation.is_hopeless:
                return {"unsent": "exhausted"}
        return None

    async def send(self, ask: Callable[[ChatRequest], Awaitable[ChatReply]]) -> Outcome:
        reservation, cap = self.reservation, self.reservation.cap
        try:
            try:
                reply = await self._send(ask, cap)
            except ProviderError as error:
                if cap is None or not _refuses_cap(error):
                    raise
                # The model's longest reply is shorter than the cap, so it needs none.
                reply = await self._send(ask, cap := None)
        except ProviderError as error:
            return {"error": error.to_json(), "began": self._began, **reservation.unreported(error)}
        outcome: Outcome = {"reply": reply.to_json(), "began": self._began}
        if cap is not None and reply.finish_reason == "length":
            outcome["cut"] = cap
        if reservation.limits and reply.cost is None and (guess := reservation.abandon()):
            outcome["estimate"] = guess.cost
        return outcome

    def _send(
        self, ask: Callable[[ChatRequest], Awaitable[ChatReply]], cap: int | None
    ) -> Awaitable[ChatReply]:
        settings, model, request, *_, may_resend = self.prepared
        if cap is not None:
            request = replace(request, budget_tokens=cap)
        return settings.paced(request, model, ask, self.reservation, resends=may_resend)

    def bill(self, outcome: Outcome | None, *, goes_on: bool = False) -> None:
        """Charge for an outcome, or for None a request that was stopped, unless it `goes_on`."""
        reservation = self.reservation
        if outcome is None:
            if observe_if_any("open stream", lambda: goes_on and reservation.is_sent):
                self.has_open_stream = True
            charge_abandoned(None if goes_on else reservation.abandon())
        elif (spent := self.charge_for(outcome)) is not None:
            reservation.branch.charge(spent)
            if reservation.limits and reservation.is_sent and "reply" in outcome:
                reservation.learn(spent)
        if outcome is not None and is_final(outcome):
            self.has_open_stream = goes_on = False
        if not goes_on:
            reservation.release()

    def charge_for(self, outcome: Outcome) -> Charge | None:
        billed = outcome.get("reply") or outcome.get("error") or {}
        guess, usage = outcome.get("estimate", 0), billed.get("usage")
        if not guess and not usage and "reply" not in outcome:
            return None
        model = billed.get("model") or self.prepared.request.model
        cost = (billed.get("cost") or 0) + guess
        spent = Charge("completion", model, cost, *usage or ())
        return replace(spent, estimated_cost=guess) if guess else spent


def _refuses_cap(error: ProviderError) -> bool:
    fields = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")
    return error.status in (400, 422) and any(field in error.message for field in fields)


async def attempt_whole(attempt: ModelAttempt) -> ChatReply:
    """The reply. Raises `ProviderError`, `RequestOutdated` or `CostLimited`."""

    async def perform() -> Outcome:
        complete = attempt.prepared.settings.client.complete
        return await attempt.wait_for_room() or await attempt.send(complete)

    # A run that streamed may be resumed by a host that does not, so this replays streams too.
    try:
        outcome = await attempt.effect(perform, attempt.bill)
        while not is_final(outcome):
            outcome = await attempt.effect(perform, attempt.bill)
    except BaseException as error:
        if isinstance(error, Unwind):
            charge_abandoned(None)
        attempt.reservation.close()
        raise
    return reply_of(outcome)


def is_final(outcome: Outcome) -> bool:
    return "reply" in outcome or "error" in outcome or "outdated" in outcome or "unsent" in outcome


def reply_of(outcome: Outcome) -> ChatReply:
    if "outdated" in outcome:
        raise RequestOutdated
    if "unsent" in outcome or "cut" in outcome:
        raise CostLimited(outcome.get("cut", 0), is_final=outcome.get("unsent") == "exhausted")
    if "error" in outcome:
        raise ProviderError.from_json(outcome["error"])
    return ChatReply.from_json(outcome["reply"])
