"""A node as an AG-UI agent. Each request is a turn of the conversation that its thread names."""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

from ag_ui import core as ui
from ag_ui.encoder import EventEncoder
from pydantic import TypeAdapter
from starlette.requests import Request
from starlette.responses import Response

from agency_runtime.core import Verdict, approve, reject
from agency_runtime.host import Options, events
from agency_runtime.values import to_json

from .bodies import event_response, read_body
from .exports import Export, Json
from .service import RequestError, ServedRun, Service, answer_run, problem_of, value_json

_INPUT = TypeAdapter(ui.RunAgentInput)
_MAIN_THREAD = "t0"
# How the text of a typed reply begins, which is data for the program and not for a person.
_TYPED = '{"response":'
_ANSWER = {
    "type": "object",
    "properties": {
        "approved": {"type": "boolean"},
        "value": {"description": "The interrupt's value, if it is approved."},
        "reason": {"type": "string", "description": "Why it is not."},
    },
    "required": ["approved"],
}


async def run_agent(service: Service, request: Request) -> Response:
    export = service.export(request.path_params["name"])
    given = await read_body(request, _INPUT)
    if given.resume:
        run, seen = await _resume(service, export, given.thread_id, given.resume)
    else:
        options = Options(conversation_id=given.thread_id)
        run, seen = await service.start(export, _arguments(export, given), options), 0
    encode = EventEncoder().encode
    batches = _events(service, run, seen, given)
    encoded = ("".join(map(encode, batch)).encode() async for batch in batches if batch)
    # A client cannot come back for the rest, so a server that stops takes the time to say so.
    return event_response(encoded, run.id, service.grace + 1)


def _arguments(export: Export, given: ui.RunAgentInput) -> Json:
    """The user's message goes to the first parameter that `forwardedProps` does not fill."""
    names = [each.name for each in export.node.signature.parameters]
    forwarded = given.forwarded_props if isinstance(given.forwarded_props, dict) else {}
    arguments = {name: forwarded[name] for name in names if name in forwarded}
    unfilled = next((name for name in names if name not in arguments), None)
    said = next((each for each in reversed(given.messages) if each.role == "user"), None)
    if unfilled is None or not isinstance(said, ui.UserMessage):
        return arguments
    if isinstance(said.content, str):
        return arguments | {unfilled: said.content}
    texts = [part.text for part in said.content if isinstance(part, ui.TextPart)]
    if len(texts) < len(said.content):
        raise RequestError(422, "messages: only text is supported in a user's message.")
    return arguments | {unfilled: "\n".join(texts)}


async def _resume(
    service: Service, export: Export, thread: str, entries: list[ui.ResumeEntry]
) -> tuple[ServedRun, int]:
    """Gives the run, and how many events it had at its pause."""
    places = [entry.interrupt_id.rpartition(":") for entry in entries]
    answers = {place[2]: _verdict(entry) for place, entry in zip(places, entries, strict=True)}
    if len(answers) < len(entries) or len({place[0] for place in places}) > 1:
        raise RequestError(422, "resume: the interrupts must be those of one run, each given once.")
    run = await service.find(places[0][0])
    is_same_node = run.export.node.signature is export.node.signature
    if not is_same_node or (await run.handle.summary()).conversation_id != thread:
        raise RequestError(404, f"This thread has no interrupt {entries[0].interrupt_id!r}.")
    return run, (await answer_run(run.handle, answers)).state.events


def _verdict(entry: ui.ResumeEntry) -> Verdict:
    """A payload in any other form might be meant as a no, so it is never taken for a yes."""
    if entry.status == "cancelled":
        return reject()
    match entry.payload:
        case None | True:
            return approve()
        case False:
            return reject()
        case {"approved": True}:
            return approve(entry.payload.get("value"))
        case {"approved": False}:
            return reject(entry.payload.get("reason"))
    raise RequestError(422, 'resume.payload: expected {"approved": true or false}.')


async def _events(
    service: Service, run: ServedRun, seen: int, given: ui.RunAgentInput
) -> AsyncIterator[list[ui.BaseEvent]]:
    ids: dict[str, Any] = {"thread_id": given.thread_id, "run_id": given.run_id}
    yield [ui.RunStartedEvent(**ids)]
    chat = _Chat(run.id, given.messages)
    try:
        batches = run.handle.event_batches(seen)
        while True:
            with service.until_stopped(run):
                batch = await anext(batches, None)
            if batch is None:
                break
            yield [told for event in batch for told in chat.tell(event)]
        outcome = await service.outcome(run)
    except Exception as error:
        outcome = {"error": str(problem_of(error)), "code": "failed"}
    yield [*chat.conclude(outcome.get("value")), _ending(outcome, ids)]


def _ending(outcome: Json, ids: Json) -> ui.BaseEvent:
    if "value" in outcome:
        return ui.RunFinishedEvent(**ids, result=outcome["value"])
    if "interrupts" in outcome:
        waiting = [_interrupt(each) for each in outcome["interrupts"]]
        return ui.RunFinishedEvent(
            **ids, outcome=ui.RunFinishedInterruptOutcome(interrupts=waiting)
        )
    if outcome["code"] == "cancelled":
        return ui.RunFinishedEvent(**ids, outcome=ui.RunFinishedCancelledOutcome())
    return ui.RunErrorEvent(message=outcome["error"], code=outcome["code"])


def _interrupt(asked: Json) -> ui.Interrupt:
    return ui.Interrupt(
        id=f"{asked['runId']}:{asked['id']}",
        reason="confirmation",
        message=asked["message"],
        response_schema=_ANSWER,
        metadata={"effect": asked["effect"], "data": asked["data"]},
    )


class _Chat:
    """Tells of the replies and tool calls on a run's main thread."""

    def __init__(self, run_id: str, messages: list[Any]) -> None:
        self._run_id = run_id
        self._messages = list(messages)
        """Those that the client has, less the reply under way."""
        self._reply_id: str | None = None
        self._pieces: list[str] = []
        self._is_typed = False
        self._last_reply: str | None = None

    def tell(self, event: events.Event) -> Iterator[ui.BaseEvent]:
        if event.thread != _MAIN_THREAD:
            return
        message_id = f"{self._run_id}:{event.id}"
        match event:
            case events.Text(text=text):
                if event.is_first:
                    yield from self._end_reply()
                yield from self._say(message_id, text)
            case events.ReplyAbandoned():
                if self._reply_id:
                    yield ui.TextMessageEndEvent(message_id=self._reply_id)
                    yield ui.MessagesSnapshotEvent(messages=self._messages)
                self._reply_id, self._pieces, self._is_typed = None, [], False
            case events.ToolStarted():
                yield from self._end_reply()
                yield from self._call(message_id, event)
            case events.ToolFinished():
                yield from self._end_reply()
                result = "The tool failed." if event.error else _text(value_json(event.result))
                fields: Json = {
                    "tool_call_id": f"{self._run_id}:{event.call_id}",
                    "content": result,
                }
                self._messages.append(ui.ToolMessage(id=message_id, **fields))
                yield ui.ToolCallResultEvent(message_id=message_id, role="tool", **fields)

    def conclude(self, value: object) -> Iterator[ui.BaseEvent]:
        """The node's value is said too, if it is new text or nothing else has been said."""
        yield from self._end_reply()
        is_new_text = isinstance(value, str) and value.strip() != (self._last_reply or "").strip()
        if is_new_text or (value not in (None, "") and self._last_reply is None):
            yield from self._begin_reply(f"{self._run_id}:value", _text(value))
            yield from self._end_reply()

    def _say(self, message_id: str, text: str) -> Iterator[ui.BaseEvent]:
        if self._is_typed or not text:
            return
        self._pieces.append(text)
        if self._reply_id:
            yield ui.TextMessageContentEvent(message_id=self._reply_id, delta=text)
            return
        start = re.sub(r"\s", "", "".join(self._pieces))
        self._is_typed = start.startswith(_TYPED)
        if not self._is_typed and not _TYPED.startswith(start):
            yield from self._begin_reply(message_id, "".join(self._pieces))

    def _begin_reply(self, message_id: str, text: str) -> Iterator[ui.BaseEvent]:
        self._reply_id, self._pieces = message_id, [text]
        yield ui.TextMessageStartEvent(message_id=message_id, role="assistant")
        yield ui.TextMessageContentEvent(message_id=message_id, delta=text)

    def _end_reply(self) -> Iterator[ui.BaseEvent]:
        if self._reply_id:
            self._last_reply = "".join(self._pieces)
            self._messages.append(ui.AssistantMessage(id=self._reply_id, content=self._last_reply))
            yield ui.TextMessageEndEvent(message_id=self._reply_id)
        self._reply_id, self._pieces, self._is_typed = None, [], False

    def _call(self, message_id: str, event: events.ToolStarted) -> Iterator[ui.BaseEvent]:
        call_id, arguments = f"{self._run_id}:{event.call_id}", to_json(event.arguments)
        function = ui.FunctionCall(name=event.name, arguments=arguments)
        calls = [ui.ToolCall(id=call_id, function=function)]
        self._messages.append(ui.AssistantMessage(id=message_id, tool_calls=calls))
        yield ui.ToolCallStartEvent(
            tool_call_id=call_id, tool_call_name=event.name, parent_message_id=message_id
        )
        yield ui.ToolCallArgsEvent(tool_call_id=call_id, delta=arguments)
        yield ui.ToolCallEndEvent(tool_call_id=call_id)


def _text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value, 2)
