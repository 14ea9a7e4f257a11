"""A run's events as they happen: for the host's callbacks, and for readers of a stream."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, Generic, Self, TypeVar

import anyio

from agency_runtime.core import current_branch
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.host import events
from agency_runtime.values.crossing import for_onlooker
from agency_runtime.values.errors import NotStorable
from agency_runtime.values.rewriting import SCALARS
from agency_runtime.values.storage import decode, encode

from .checkpoints import fields_of
from .events import Event
from .records import as_data
from .results import Transcript, WithConversation
from .running import Callbacks

R_co = TypeVar("R_co", covariant=True)

_BUFFERED_EVENTS = 64


class EventSink:
    """The run's end of a stream."""

    def __init__(self) -> None:
        self.sender, self.receiver = anyio.create_memory_object_stream[Event](_BUFFERED_EVENTS)
        self.on_leaving: Callable[[], None] = lambda: None
        self.transcript: Transcript | None = None

    async def send(self, event: Event) -> None:
        # `send` alone would spend a pass of the event loop on each piece of a reply.
        try:
            self.sender.send_nowait(event)
        except anyio.WouldBlock:
            await self.sender.send(event)


class Stream(WithConversation, Generic[R_co]):
    """Use as `async with node.stream(...) as events`, iterate, and then read `events.result`.

    A run that gets ahead of its reader waits. Leaving the block early cancels the run. If the run
    fails, the iteration raises.
    """

    def __init__(self, run: Callable[[EventSink], Coroutine[Any, Any, R_co]]) -> None:
        self._run = run
        self._task: asyncio.Task[R_co] | None = None

    @property
    def result(self) -> R_co:
        if self._task is None or not self._task.done() or self._task.cancelled():
            raise RuntimeError(
                "The run has no result, because its events were not read to the end."
            )
        return self._task.result()

    @property
    def transcript(self) -> Transcript:  # type: ignore[override]
        """So that the next turn can know what a stopped one did, with no store."""
        if self._task is None or not self._task.done() or self._reader.transcript is None:
            raise RuntimeError("The run has not begun, or has not stopped yet.")
        return self._reader.transcript

    async def __aenter__(self) -> Self:
        self._reader = reader = EventSink()
        self._receiver = reader.receiver
        # Not a task group: a web framework may leave this block from another task than entered it.
        self._task = asyncio.create_task(self._run(reader))
        self._task.add_done_callback(lambda _: reader.sender.close())
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        assert self._task is not None
        # A reader that is cancelled has not chosen to stop: its process may be shutting down.
        if kind is not asyncio.CancelledError:
            self._reader.on_leaving()
        self._task.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(self._task, return_exceptions=True)
        self._receiver.close()

    def __aiter__(self) -> Self:
        if self._task is None:
            raise RuntimeError("Enter the stream first: `async with node.stream(...) as events`.")
        return self

    async def __anext__(self) -> Event:
        try:
            try:
                return self._receiver.receive_nowait()
            except anyio.WouldBlock:
                return await self._receiver.receive()
        except anyio.EndOfStream:
            pass
        assert self._task is not None
        self._task.result()
        raise StopAsyncIteration


class EventMaker:
    """Turns a run's callbacks into events."""

    def __init__(self, readers: Sequence[Callable[[Event], Awaitable[None]]]) -> None:
        self._readers = readers
        self._pieces: dict[int, set[str]] = {}
        """By branch, the kinds of piece that have been given of the reply under way."""

    def callbacks(self) -> Callbacks:
        send = self._send
        return {
            "onStream": self._on_stream,
            "onPartial": lambda data: send(events.Partial, data["value"]),
            "onThinking": self._on_thinking,
            "onLLMCallError": self._on_request_stopped,
            "onToolAnswer": lambda data: send(events.Text, data["text"], True),
            "onInterrupt": lambda interrupt: send(events.Interrupted, interrupt),
            "onToolCallStart": lambda data: send(events.ToolStarted, *_call(data), data["args"]),
            "onToolCallEnd": lambda data: send(
                events.ToolFinished, *_call(data), data["result"], None
            ),
            "onToolCallError": lambda data: send(
                events.ToolFinished, *_call(data), None, data["error"]
            ),
            "onThreadStart": lambda data: send(
                events.ThreadOpened, data["label"], data["parentThreadId"], thread=data["threadId"]
            ),
            "onThreadEnd": lambda data: send(
                events.ThreadClosed, data["label"], thread=data["threadId"]
            ),
        }

    async def _on_stream(self, data: dict[str, Any]) -> None:
        branch = current_branch().id
        if data["type"] == "text":
            kinds = self._pieces.setdefault(branch, set())
            is_first = "text" not in kinds
            kinds.add("text")
            await self._send(events.Text, data["text"], is_first)
        elif data["type"] == "error":
            self._pieces.pop(branch, None)
            await self._send(events.ReplyAbandoned, data["error"])
        elif data["type"] == "done":
            # A model that cannot stream gives its reply whole.
            given = self._pieces.pop(branch, ())
            if "text" not in given and data["result"]["output"]:
                await self._send(events.Text, data["result"]["output"], True)

    async def _on_thinking(self, data: dict[str, Any]) -> None:
        self._pieces.setdefault(current_branch().id, set()).add("thinking")
        await self._send(events.Thinking, data["text"])

    async def _on_request_stopped(self, data: dict[str, Any]) -> None:
        """A guard or a lost race ends a reply without an error from its stream."""
        if self._pieces.pop(current_branch().id, None):
            await self._send(events.ReplyAbandoned, data["error"])

    async def _send(
        self, kind: Callable[..., Event], *fields: Any, thread: str | None = None
    ) -> None:
        branch = current_branch()
        active = branch.thread or (branch.tool.thread if branch.tool else None)
        event = kind(thread or (active.id if active else None), branch.id, *fields)
        for read in self._readers:
            await read(event)


def event_to_row(event: Event) -> list[object]:
    values = [getattr(event, name) for name in event.__match_args__]
    if isinstance(event, events.Interrupted):
        values[-1] = fields_of(event.interrupt)
    return [type(event).__name__, *map(_stored, values)]


def _stored(value: object) -> object:
    try:
        return encode(value, as_data)
    except NotStorable:
        return None


def event_from_row(row: list[Any], number: int) -> Event:
    kind, values = getattr(events, row[0]), row[1:]
    if not SCALARS.issuperset(map(type, values)):
        values = for_onlooker(decode(values, lambda plain: plain))
    if kind is events.Interrupted:
        values[-1] = Interrupt(**values[-1])
    event: Event = kind(*values, id=number)
    return event


def _call(data: dict[str, Any]) -> tuple[str, str]:
    return data["toolCallId"], data["toolName"]
