"""Answering requests from a recording."""

import asyncio
import difflib
import json
import os
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from agency_runtime.core import current_run
from agency_runtime.providers import (
    ChatReply,
    ChatRequest,
    MediaReply,
    MediaRequest,
    Model,
    ProviderError,
    StreamPiece,
    TokenUsage,
)
from agency_runtime.providers.model import ReplyStream

from .functions import pieces_of
from .offline import Mistakes, StandIn, in_place_of_providers
from .recordings import Json, read_recording, stored_request

_LONGEST_WAIT_FOR_TURN_SECONDS = 1
_EXTRA_WAIT_FOR_CANCEL_MS = 10_000


@contextmanager
def replaying(path: str | os.PathLike[str]) -> Iterator[Mistakes]:
    """Answer every run's requests from the recording at `path`, each recorded reply once.

    A request that it lacks fails, and leaving the block then raises an `AssertionError` that shows
    how it differs from the nearest one. Raises `OSError` or `ValueError` for a bad file.
    """
    replies = _RecordedReplies(Path(path))
    try:
        with in_place_of_providers(lambda client: _Replayer(client, replies)):
            yield replies.mistakes
    finally:
        replies.mistakes.check()


class _RecordedReplies:
    def __init__(self, path: Path) -> None:
        self.mistakes = Mistakes()
        self._path = path
        self._exchanges = read_recording(path)
        self._unused: dict[str, deque[int]] = defaultdict(deque)
        self._ended = {-1}
        for position, exchange in enumerate(self._exchanges):
            self._unused[_layout(exchange["request"])].append(position)

    def find(self, request: ChatRequest | MediaRequest) -> int:
        asked = _layout(stored_request(request))
        if not self._unused.get(asked):
            self._refuse(asked)
        return self._unused[asked].popleft()

    def pieces(self, position: int) -> list[StreamPiece]:
        stored = self._exchanges[position].get("pieces", ())
        return [StreamPiece(kind, text) for piece in stored for kind, text in piece.items()]

    async def outcome(self, position: int) -> Json:
        """The exchange, once it is its turn to end. Raises its error, if it had one."""
        exchange = self._exchanges[position]
        if (waited := exchange.get("cancelledAfterMs")) is not None:
            await current_run().setup.clock.sleep(waited + _EXTRA_WAIT_FOR_CANCEL_MS)
            self.mistakes.refuse(f"A request that was cancelled in {self._path} was not this time.")
        await self._wait_for_turn(position)
        self._ended.add(position)
        if "error" in exchange:
            raise ProviderError.from_json(exchange["error"])
        return exchange

    async def _wait_for_turn(self, position: int) -> None:
        """Concurrent requests end in their recorded order, since later prompts may depend on it."""
        previous = position - 1
        while previous >= 0 and "cancelledAfterMs" in self._exchanges[previous]:
            previous -= 1
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_FOR_TURN_SECONDS):
                # The previous request may be on another event loop, so there is no event to await.
                while previous not in self._ended and not self.mistakes:  # noqa: ASYNC110
                    await asyncio.sleep(0.001)

    def _refuse(self, asked: str) -> NoReturn:
        summary = f"The recording {self._path} has no reply for this request."
        unused = [_lines(text) for text, positions in self._unused.items() if positions]
        lines = _lines(asked)
        if asked in self._unused or not unused:
            detail = f"It is one more request than was recorded:\n{asked}"
        else:
            nearest = max(
                unused, key=lambda other: difflib.SequenceMatcher(None, other, lines).quick_ratio()
            )
            difference = difflib.unified_diff(nearest, lines, "recorded", "requested", lineterm="")
            detail = "\n".join(difference)
        self.mistakes.refuse(summary, f"{detail}\nIf the change is meant, record it again.")


class _Replayer(StandIn):
    def __init__(self, client: Model, replies: _RecordedReplies) -> None:
        super().__init__(client)
        self._replies = replies

    async def complete(self, request: ChatRequest) -> ChatReply:
        return ChatReply.from_json(
            (await self._replies.outcome(self._replies.find(request)))["reply"]
        )

    async def stream(self, request: ChatRequest) -> ReplyStream:
        position = self._replies.find(request)
        pieces = self._replies.pieces(position)
        for piece in pieces:
            yield piece
        reply = ChatReply.from_json((await self._replies.outcome(position))["reply"])
        for piece in pieces_of(reply):
            if piece.tool_call or not pieces:
                yield piece
        yield reply

    async def media(self, request: MediaRequest) -> MediaReply:
        reply = MediaReply(**(await self._replies.outcome(self._replies.find(request)))["media"])
        return reply._replace(usage=reply.usage and TokenUsage(*reply.usage))


def _layout(request: Json) -> str:
    return json.dumps(request, indent=2, sort_keys=True, ensure_ascii=False)


def _lines(layout: str) -> list[str]:
    """The lines of a prompt are compared one by one too."""
    return layout.replace("\\n", "\\n\n").split("\n")
