"""A paid request for an image, embeddings, a transcript or speech."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agency_runtime.core import effect, environment_overlay
from agency_runtime.core.branch import charge
from agency_runtime.core.ledger import Charge
from agency_runtime.core.recording import charge_abandoned
from agency_runtime.core.trips import check_budget
from agency_runtime.providers import MediaRequest, ProviderError, refuse_address
from agency_runtime.values import AgencyError

from .attempts import Outcome
from .estimates import MediaReservation
from .keys import keep_secret
from .metering import check_affordable
from .settings import model_settings


async def request_media(
    request: MediaRequest, read_files: Callable[[], dict[str, Any]] | None = None
) -> tuple[Any, str]:
    """Give the reply's value and model, having charged for it. Throws if the request fails.

    `read_files` gives the bytes to send in place of the arguments that name files. It runs off
    the event loop, and what it reads is not journaled.
    """
    refuse_address(request.model, request.provider)
    settings = model_settings()
    keep_secret(request.api_key or "")
    request = replace(request, env=environment_overlay())
    model = settings.client.info(request.model, request.provider)
    reservation = MediaReservation(request, model)

    async def perform() -> Outcome:
        files = await asyncio.to_thread(read_files) if read_files else {}
        reservation.request = whole = replace(request, arguments={**request.arguments, **files})
        if not await reservation.take():
            return {"unsent": "passed"}
        try:
            reply = await settings.paced(
                whole, model, settings.client.media, reservation, resends=True
            )
        except ProviderError as error:
            return {"error": error.to_json(), **reservation.unreported(error)}
        outcome = {**reply._asdict(), "usage": list(reply.usage or ())}
        if reservation.limits and reply.cost is None and (guess := reservation.abandon()):
            outcome["estimate"] = guess.cost
        return outcome

    def bill(outcome: Outcome | None) -> None:
        if outcome is None:
            charge_abandoned(reservation.abandon())
        elif guess := outcome.get("estimate"):
            charge(Charge(request.kind, request.model, guess, estimated_cost=guess))
        elif "value" in outcome:
            spent = Charge(request.kind, outcome["model"], outcome["cost"] or 0, *outcome["usage"])
            charge(spent)
            if reservation.limits and reservation.is_sent:
                reservation.learn(spent)
        reservation.release()

    kind, identity = f"{request.kind} request", [request.model, request.provider, request.arguments]
    outcome: Outcome = {"unsent": "yet"}
    try:
        while "unsent" in outcome:
            await check_affordable(request.model, is_priced=model.priced)
            outcome = await effect(
                kind, identity, perform, repeatable=True, on_timer="repeat", bill=bill
            )
    finally:
        reservation.close()
    if "error" in outcome:
        raise AgencyError(outcome["error"]["message"])
    await check_budget(after_charge=True)
    return outcome["value"], outcome["model"]
