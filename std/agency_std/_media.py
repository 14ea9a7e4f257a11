"""A paid request for an image, embeddings, a transcript or speech."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agency_runtime.core import Charge, charge, check_budget, effect, environment_overlay
from agency_runtime.models import check_affordable, model_settings
from agency_runtime.providers import MediaRequest, ProviderError
from agency_runtime.values import AgencyError

DESTINATION = ("apiKey", "baseUrl")
"""Only the program chooses these, or a model could send what it has read anywhere, unasked."""


async def request_media(
    request: MediaRequest, read_files: Callable[[], dict[str, Any]] | None = None
) -> tuple[Any, str]:
    """Give the reply's value and model, having charged for it. Throws if the request fails.

    `read_files` gives the bytes to send in place of the arguments that name files. It runs off
    the event loop, and what it reads is not journaled.
    """
    client = model_settings().client
    request = replace(request, env=environment_overlay())
    is_priced = client.info(request.model, request.provider).priced
    await check_affordable(request.model, is_priced=is_priced)

    async def perform() -> dict[str, Any]:
        files = await asyncio.to_thread(read_files) if read_files else {}
        try:
            reply = await client.media(replace(request, arguments={**request.arguments, **files}))
        except ProviderError as error:
            raise AgencyError(str(error)) from None
        return {**reply._asdict(), "usage": list(reply.usage or ())}

    def bill(reply: dict[str, Any] | None) -> None:
        if reply is not None:
            charge(Charge(request.kind, reply["model"], reply["cost"] or 0, *reply["usage"]))

    identity = [request.model, request.provider, request.arguments]
    reply = await effect(
        f"{request.kind} request", identity, perform, repeatable=True, on_timer="repeat", bill=bill
    )
    await check_budget(after_charge=True)
    return reply["value"], reply["model"]


def given(**arguments: Any) -> dict[str, Any]:
    """Give the arguments that are not empty or zero."""
    return {name: value for name, value in arguments.items() if value}
