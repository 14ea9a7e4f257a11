"""A streamed attempt. Callbacks are Agency code, so they run between effects that pull pieces."""

import asyncio
import re
from contextlib import aclosing
from typing import Any

import anyio
import jiter

from agency_runtime.core import Lock, RunVariable, current_branch, current_run, error_text, notify
from agency_runtime.core.callbacks import is_observed
from agency_runtime.core.ledger import Charge
from agency_runtime.core.recording import charge_abandoned
from agency_runtime.core.signals import Unwind
from agency_runtime.providers import ChatReply, ChatRequest, ProviderError, StreamPiece
from agency_runtime.values import AgencyError, deep_copy

from .attempts import CostLimited, ModelAttempt, Outcome, RequestOutdated, is_final, reply_of
from .keys import SecretJoiner
from .sizes import CHARS_PER_TOKEN
from .transcripts import describe_call, describe_reply

_MOST_WAITING = 256
_LONGEST_STALL_SECONDS = 2
_WATCH_SECONDS = 0.1
_LONGEST_HOLD_SECONDS = 1
_JSON_START = re.compile(r"[{\[]")

Event = tuple[str, dict[str, Any]]

_order = RunVariable(Lock)


async def attempt_streamed(attempt: ModelAttempt) -> ChatReply:
    """The reply. Raises `ProviderError`, `RequestOutdated` or `CostLimited`.

    Only the outcomes decide what happens next, so replay is the same whoever listens to it.
    """
    reader = _Reader(attempt, is_observed("onStream") or is_observed("onThinking"))
    is_typed = attempt.prepared.request.schema is not None
    partial = _PartialValue() if is_typed and is_observed("onPartial") else None
    order = _StreamOrder(partial)
    try:
        while True:
            outcome = await attempt.effect(reader.pull, reader.bill)
            order.queue(outcome)
            if is_final(outcome):
                await order.deliver(wait=True)
                break
            attempt.has_open_stream = True
            await order.deliver(wait=False)
        try:
            reply = reply_of(outcome)
        except (ProviderError, RequestOutdated, CostLimited) as error:
            if "unsent" not in outcome:
                await notify("onStream", {"type": "error", "error": str(error)})
            raise
        if partial is not None and not reply.tool_calls:
            await partial.tell(reply.text)
        if is_observed("onStream"):
            await notify("onStream", {"type": "done", "result": describe_reply(reply)})
        return reply
    except Unwind:
        charge_abandoned(reader.unbilled())
        raise
    finally:
        reader.stop()
        attempt.reservation.close()
        order.leave()


class _Reader:
    """Reads a stream in a task of the run, and hands over what has arrived."""

    def __init__(self, attempt: ModelAttempt, wants_pieces: bool) -> None:
        self._attempt = attempt
        self._is_pulled = False
        self._wants_pieces = wants_pieces
        self._scope: anyio.CancelScope | None = None
        self._watch: asyncio.TimerHandle | None = None
        self._arrival = asyncio.Event()
        self._taken = asyncio.Event()
        self._pieces: list[StreamPiece] = []
        self._joiner = SecretJoiner(current_run().setup.secrets.values() if wants_pieces else ())
        self._ending: Outcome = {}
        self._has_given_ending = False
        self._crash: Exception | None = None

    def bill(self, outcome: Outcome | None) -> None:
        # The stream is read on while a time guard is asked for more.
        self._attempt.bill(outcome, goes_on=self._scope is not None)

    def unbilled(self) -> Charge | None:
        """A stream can end, and be billed, while its callbacks are busy with earlier pieces."""
        if self._scope is None and self._attempt.has_open_stream:
            return self._attempt.reservation.estimate()
        if not self._ending:
            return self._attempt.reservation.abandon()
        self._attempt.reservation.is_sent = False
        return None if self._has_given_ending else self._attempt.charge_for(self._ending)

    async def pull(self) -> Outcome:
        reservation = self._attempt.reservation
        if self._scope is None:
            if (unsent := await self._attempt.wait_for_room()) is not None:
                return unsent
            self._start()
            if self._attempt.has_open_stream:
                return {"restarted": True, **_estimate(reservation.estimate())}
        elif self._attempt.prepared.is_outdated() and not self._ending:
            return {"outdated": True, **_estimate(reservation.abandon())}
        self._is_pulled = True
        try:
            await self._wait_for_pieces()
        finally:
            self._is_pulled = False
        self._arrival.clear()
        if self._crash is not None:
            raise AgencyError(error_text(self._crash))
        pieces, self._pieces = self._pieces, []
        self._taken.set()
        self._has_given_ending = bool(self._ending)
        return {"pieces": list(map(_stored, pieces)), **self._ending} if pieces else self._ending

    async def _wait_for_pieces(self) -> None:
        while True:
            if not self._joiner.is_holding:
                await self._arrival.wait()
            else:
                with anyio.move_on_after(_LONGEST_HOLD_SECONDS):
                    await self._arrival.wait()
            if self._ending or not self._arrival.is_set():
                self._pieces += self._joiner.release()
            if self._pieces or self._ending or self._crash is not None:
                return
            self._arrival.clear()

    def stop(self) -> None:
        if self._scope is not None and not self._ending:
            self._scope.cancel()
        if self._watch is not None:
            self._watch.cancel()

    def _start(self) -> None:
        self._scope = current_run().tasks.start(self._read)
        if self._attempt.reservation.limits:
            self._keep_watch()

    def _keep_watch(self) -> None:
        if self._watch is not None and not self._is_pulled:
            self._attempt.reservation.give_way_if_stuck()
        self._watch = asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._keep_watch)

    async def _read(self) -> None:
        try:
            self._ending = await self._attempt.send(self._read_to_reply)
        except Exception as error:
            self._crash = error
        self._arrival.set()

    async def _read_to_reply(self, request: ChatRequest) -> ChatReply:
        reservation, characters = self._attempt.reservation, 0
        async with aclosing(self._attempt.prepared.settings.client.stream(request)) as stream:
            async for item in stream:
                if isinstance(item, ChatReply):
                    return item
                characters += len(item.text)
                reservation.streamed_tokens = 1 + characters // CHARS_PER_TOKEN
                if self._wants_pieces:
                    self._pieces += self._joiner.add(item)
                    self._arrival.set()
                if len(self._pieces) >= _MOST_WAITING:
                    self._taken.clear()
                    # Its branch may be waiting for the very place that this request holds.
                    with anyio.move_on_after(_LONGEST_STALL_SECONDS):
                        await self._taken.wait()
        raise ProviderError("streamInterrupted", "The stream ended without a reply.")


def _estimate(guess: Charge | None) -> Outcome:
    return {"estimate": guess.cost} if guess else {}


def _stored(piece: StreamPiece) -> list[Any]:
    return [piece.type, describe_call(piece.tool_call) if piece.tool_call else piece.text]


def _event(kind: str, content: Any) -> Event:
    if kind == "thinking":
        return "onThinking", {"text": content}
    if kind == "tool_call":
        return "onStream", {"type": kind, "toolCall": deep_copy(content)}
    return "onStream", {"type": kind, "text": content}


def _value_so_far(text: str) -> Any:
    """What the start of a typed reply says, out of its envelope. None if it says nothing yet."""
    if (start := _JSON_START.search(text)) is None:
        return None
    try:
        data = jiter.from_json(text[start.start() :].encode(), partial_mode="trailing-strings")
    except ValueError:
        return None
    return data["response"] if isinstance(data, dict) and "response" in data else data or None


class _PartialValue:
    """Tells the host as much of a typed reply as can be read."""

    def __init__(self) -> None:
        self._text = ""
        self._read = 0
        self._told: Any = None

    async def hear(self, event: dict[str, Any]) -> None:
        if event["type"] == "error":
            self._text, self._read, self._told = "", 0, None
        elif event["type"] == "text":
            self._text += event["text"]
            # Reading a long reply at every piece would take quadratic time.
            if len(self._text) - self._read > self._read // 32:
                await self.tell(self._text)

    async def tell(self, text: str) -> None:
        self._read = len(text)
        if (value := _value_so_far(text)) is not None and value != self._told:
            self._told = value
            await notify("onPartial", {"value": deep_copy(value)})


class _StreamOrder:
    """Lets one stream of a run be heard at a time. The others go on reading, and queue."""

    def __init__(self, partial: _PartialValue | None) -> None:
        self._partial = partial
        self._lock = _order.value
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
        # A callback of the stream that is being heard may start a stream of its own.
        if owner is not current_branch():
            if owner is not None and not wait:
                return
            self._is_held = await self._lock.acquire("another stream")
        events, self._events = self._events, []
        for name, data in events:
            await notify(name, data)
            if self._partial is not None and name == "onStream":
                await self._partial.hear(data)

    def leave(self) -> None:
        if self._is_held:
            self._lock.release()
