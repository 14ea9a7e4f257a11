"""Recording what providers answer."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path

from agency_runtime.core import current_run
from agency_runtime.providers import (
    ChatReply,
    ChatRequest,
    MediaReply,
    MediaRequest,
    Model,
    ProviderError,
)
from agency_runtime.providers.model import ReplyStream

from .offline import StandIn, in_place_of_providers
from .recordings import (
    Json,
    stored_outcome,
    stored_request,
    write_recording,
)


@contextmanager
def recording(path: str | os.PathLike[str]) -> Iterator[None]:
    """Send every run's requests to the providers, and write them to `path` with their replies.

    If the block raises, the file stays as it was.
    """
    exchanges: list[Json] = []
    with in_place_of_providers(lambda client: _Recorder(client, exchanges)):
        yield
    write_recording(Path(path), exchanges)


class _Recorder(StandIn):
    def __init__(self, client: Model, exchanges: list[Json]) -> None:
        super().__init__(client)
        self._exchanges = exchanges

    async def complete(self, request: ChatRequest) -> ChatReply:
        with self._exchange(request) as outcome:
            reply = await self._client.complete(request)
            outcome["reply"] = reply.to_json()
        return reply

    async def stream(self, request: ChatRequest) -> ReplyStream:
        with self._exchange(request) as outcome:
            async with aclosing(self._client.stream(request)) as items:
                async for item in items:
                    if isinstance(item, ChatReply):
                        outcome["reply"] = item.to_json()
                    elif item.tool_call is None:
                        outcome.setdefault("pieces", []).append({item.type: item.text})
                    yield item

    async def media(self, request: MediaRequest) -> MediaReply:
        with self._exchange(request) as outcome:
            reply = await self._client.media(request)
            outcome["media"] = reply._asdict()
        return reply

    @contextmanager
    def _exchange(self, request: ChatRequest | MediaRequest) -> Iterator[Json]:
        """Gives the outcome to fill in, and keeps it however the request ends."""
        clock = current_run().setup.clock
        asked, started = stored_request(request), clock.monotonic()
        outcome: Json = {}
        try:
            yield outcome
        except ProviderError as error:
            outcome["error"] = error.to_json()
            raise
        except (asyncio.CancelledError, GeneratorExit):
            if "reply" not in outcome:
                outcome["cancelledAfterMs"] = round(clock.monotonic() - started)
            raise
        finally:
            if outcome.keys() - {"pieces"}:
                self._exchanges.append({"request": asked, **_hidden(outcome, request)})


def _hidden(outcome: Json, request: ChatRequest | MediaRequest) -> Json:
    """A key can be split between pieces, so a stream that held one is stored without them."""
    stored = stored_outcome(outcome, request)
    whole = {
        "text": "".join(text for piece in outcome.get("pieces", ()) for text in piece.values())
    }
    if stored_outcome(whole, request) != whole:
        del stored["pieces"]
    return stored
