"""A streamed attempt. Callbacks are Agency code, so they run between effects that pull pieces."""

from contextlib import aclosing
from typing import Any

import anyio

from agency_runtime.core import (
    Lock,
    RunVariable,
    Unwind,
    charge_abandoned,
    current_branch,
    current_run,
    error_text,
    is_observed,
    notify,
)
from agency_runtime.providers import ChatReply, ProviderError, StreamPiece
from agency_runtime.values import AgencyError, deep_copy

from .attempts import Outcome, Outdated, Sending, charge_for, is_final, model_effect, reply_of
from .events import describe_call, describe_reply

_MOST_WAITING = 256

Event = tuple[str, dict[str, Any]]

_floor = RunVariable(Lock)


async def attempt_streamed(sending: Sending) -> ChatReply:
    """The reply. Raises `ProviderError` or `Outdated`.

    Only the outcomes decide what happens next, so replay is the same whoever listens to it.
    """
    reader = _Reader(sending, is_observed("onStream") or is_observed("onThinking"))
    floor = _Floor()
    try:
        while True:
            outcome = await model_effect(sending.identity, reader.pull)
            floor.queue(outcome)
            if is_final(outcome):
                await floor.deliver(wait=True)
                break
            reader.has_given = True
            await floor.deliver(wait=False)
        try:
            reply = reply_of(outcome)
        except (ProviderError, Outdated) as error:
            await notify("onStream", {"type": "error", "error": str(error)})
            raise
        if is_observed("onStream"):
            await notify("onStream", {"type": "done", "result": describe_reply(reply)})
        return reply
    except Unwind:
        charge_abandoned(charge_for(reader.ending_not_given))
        raise
    finally:
        reader.stop()
        floor.leave()


class _Reader:
    """Reads a stream in a task of the run, and hands over what has arrived."""

    def __init__(self, sending: Sending, wants_pieces: bool) -> None:
        self._sending = sending
        self._wants_pieces = wants_pieces
        self._scope: anyio.CancelScope | None = None
        self._arrival = anyio.Event()
        self._taken = anyio.Event()
        self._pieces: list[StreamPiece] = []
        self._ending: Outcome = {}
        self._has_given_ending = False
        self._crash: Exception | None = None
        self.has_given = False
        """Whether pieces were handed over, perhaps by the process that wrote the journal."""

    @property
    def ending_not_given(self) -> Outcome:
        """A stream can end, and be billed, while its callbacks are busy with earlier pieces."""
        return {} if self._has_given_ending else self._ending

    async def pull(self) -> Outcome:
        if self._sending.is_outdated() and not self._ending:
            return {"outdated": True}
        restarted = self._scope is None and self.has_given
        if self._scope is None:
            self._scope = anyio.CancelScope()
            current_run().tasks.start_soon(self._read, self._scope)
        if restarted:
            return {"restarted": True}
        await self._arrival.wait()
        self._arrival = anyio.Event()
        if self._crash is not None:
            raise AgencyError(error_text(self._crash))
        pieces, self._pieces = self._pieces, []
        self._taken.set()
        self._has_given_ending = bool(self._ending)
        return {"pieces": list(map(_stored, pieces)), **self._ending} if pieces else self._ending

    def stop(self) -> None:
        if self._scope is not None and not self._ending:
            self._scope.cancel()

    async def _read(self, scope: anyio.CancelScope) -> None:
        with scope:
            try:
                self._ending = {"reply": (await self._read_to_reply()).to_json()}
            except ProviderError as error:
                self._ending = {"error": error.to_json()}
            except Exception as error:
                self._crash = error
            self._arrival.set()

    async def _read_to_reply(self) -> ChatReply:
        async with aclosing(self._sending.client.stream(self._sending.request)) as stream:
            async for item in stream:
                if isinstance(item, ChatReply):
                    return item
                if self._wants_pieces:
                    self._pieces.append(item)
                    self._arrival.set()
                if len(self._pieces) >= _MOST_WAITING:
                    self._taken = anyio.Event()
                    await self._taken.wait()
        raise ProviderError("streamInterrupted", "The stream ended without a reply.")


def _stored(piece: StreamPiece) -> list[Any]:
    return [piece.type, describe_call(piece.tool_call) if piece.tool_call else piece.text]


def _event(kind: str, content: Any) -> Event:
    if kind == "thinking":
        return "onThinking", {"text": content}
    if kind == "tool_call":
        return "onStream", {"type": kind, "toolCall": deep_copy(content)}
    return "onStream", {"type": kind, "text": content}


class _Floor:
    """Lets one stream of a run be heard at a time. The others go on reading, and queue."""

    def __init__(self) -> None:
        self._lock = _floor.value
        self._is_held = False
        self._events: list[Event] = []

    def queue(self, outcome: Outcome) -> None:
        if "restarted" in outcome:
            error = "The stream was cut off, and starts again."
            self._events.append(("onStream", {"type": "error", "error": error}))
        self._events += [_event(*piece) for piece in outcome.get("pieces", ())]

    async def deliver(self, *, wait: bool) -> None:
        if not self._events:
            return
        owner = self._lock.owner
        # A callback of the stream that has the floor may start a stream of its own.
        if owner is not current_branch():
            if owner is not None and not wait:
                return
            self._is_held = await self._lock.acquire("another stream")
        events, self._events = self._events, []
        for name, data in events:
            await notify(name, data)

    def leave(self) -> None:
        if self._is_held:
            self._lock.release()
