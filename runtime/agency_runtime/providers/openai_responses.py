"""OpenAI's Responses protocol: writing a request, and reading a reply."""

from collections.abc import Iterator, Sequence
from typing import Any

from . import failures
from .body import Body
from .history import RESPONSE_ITEMS
from .reading import Json, billed, checked_text, read_completion, text_of
from .reply import ChatReply, StreamPiece
from .request import ChatRequest, Message
from .routes import Route
from .tool_names import wire_id

PATH = "/responses"

_SMALLEST_OUTPUT = 16
_KEPT_IN_RAW_DATA = ("id", "model", "status", "created_at", "service_tier", "metadata")
_THINKING_DELTAS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def write(chat: Body, request: ChatRequest, route: Route) -> Body:
    """The request, from its form in chat completions."""
    body: Body = {"model": chat["model"], "input": _input(chat["messages"])}
    given = request.metadata or ()
    if "store" not in given:
        body["store"] = False
    include = ["reasoning.encrypted_content"] if route.entry.get("supports_reasoning") else []
    if "logprobs" in chat:
        include.append("message.output_text.logprobs")
    if include and "include" not in given:
        body["include"] = include
    # Left unsaid, `strict` means true, and the model must then fill in every optional parameter.
    tools = [{"type": "function", **t["function"], "strict": False} for t in chat.get("tools", ())]
    if request.hosted_tools:
        tools.append({"type": "web_search"})
    if tools:
        body["tools"] = tools
    if choice := chat.get("tool_choice"):
        is_named = isinstance(choice, dict)
        body["tool_choice"] = {"type": "function", **choice["function"]} if is_named else choice
    if (limit := request.output_limit) is not None:
        body["max_output_tokens"] = max(limit, _SMALLEST_OUTPUT)
    if "reasoning_effort" in chat:
        body["reasoning"] = {"effort": chat["reasoning_effort"]}
    if "response_format" in chat:
        body["text"] = {"format": {"type": "json_schema", **chat["response_format"]["json_schema"]}}
    for field in ("temperature", "top_logprobs", "stream"):
        if field in chat:
            body[field] = chat[field]
    return body


def _input(messages: Sequence[Message]) -> list[Json]:
    items = []
    for message in messages:
        role, content = message["role"], message.get("content")
        if role == "tool":
            call_id = wire_id(message["tool_call_id"])
            items.append({"type": "function_call_output", "call_id": call_id, "output": content})
        elif len(message) == 2 and type(content) is str:
            # llama.cpp does not know an earlier reply without its type.
            items.append({"type": "message", **message} if role == "assistant" else message)
        elif role == "assistant":
            items += _reply_items(message)
        else:
            parts = content if isinstance(content, str) else list(map(_part, content or ()))
            items.append({"role": role, "content": parts})
    return items


def _part(part: Json) -> Json:
    match part["type"]:
        case "text":
            return {"type": "input_text", "text": part["text"]}
        case "image_url":
            image = part["image_url"]
            detail = image.get("detail", "auto")
            return {"type": "input_image", "image_url": image["url"], "detail": detail}
        case "file" if "://" in part["file"].get("file_id", ""):
            return {"type": "input_file", "file_url": part["file"]["file_id"]}
        case "file":
            return {
                "type": "input_file",
                **{k: v for k, v in part["file"].items() if k != "format"},
            }
    return part


def _reply_items(message: Message) -> list[Json]:
    """An earlier reply in its original order. The message has the last word on text and calls."""
    text = text_of(message.get("content"))
    calls = {
        call["id"]: {"type": "function_call", "call_id": wire_id(call["id"]), **call["function"]}
        for call in message.get("tool_calls", ())
    }
    if RESPONSE_ITEMS not in message:
        # litellm keeps reasoning apart, in `reasoning_items`.
        reasoning = [
            {"type": "reasoning", "summary": [], **item}
            for item in message.get("reasoning_items", ())
            if item.get("encrypted_content")
        ]
        said = (
            [{"type": "message", "role": "assistant", "content": text}] if text or not calls else []
        )
        return [*reasoning, *said, *calls.values()]
    items = []
    for item in message[RESPONSE_ITEMS]:
        if item["type"] == "function_call":
            if item["call_id"] in calls:
                items.append(item | calls[item["call_id"]])
        elif item["type"] == "message" and "content" not in item:
            items.append(item | {"content": [_output_text(text)]})
        else:
            items.append(item)
    # Reasoning is refused without the item that it led to, such as a handoff's call.
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    return items


def _output_text(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}


def read(response: Json, route: Route, history: Sequence[Message]) -> ChatReply:
    header = _header(response)
    if error := response.get("error"):
        raise billed(failures.from_error_field(error, route), header, route)
    status = response.get("status")
    if status not in (None, "completed", "incomplete"):
        raise billed(failures.bad_reply("an unfinished reply", status, route), header, route)
    if not (output := response["output"]) and status != "incomplete":
        raise billed(failures.bad_reply("no output", response, route), header, route)
    answers = [item for item in output if _is_answer(item)]
    parts = [part for item in answers for part in item["content"]]
    calls = [
        {"id": item.get("call_id"), "function": item}
        for item in output
        if item["type"] == "function_call"
    ]
    written = {
        "content": "\n\n".join(filter(None, (text_of(item["content"]) for item in answers))),
        "refusal": "".join(part.get("refusal") or "" for part in parts),
        "tool_calls": calls,
        "annotations": [each for part in parts for each in part.get("annotations") or ()],
    }
    finish_reason = "tool_calls" if calls else "stop"
    if status == "incomplete":
        why = (response.get("incomplete_details") or {}).get("reason")
        finish_reason = "content_filter" if why == "content_filter" else "length"
    tokens = [token for part in parts for token in part.get("logprobs") or ()]
    choice = {"message": written, "finish_reason": finish_reason, "logprobs": {"content": tokens}}
    reply = read_completion({**header, "choices": [choice]}, route, history, _thinking(output))
    if any(
        item["type"] not in ("message", "function_call") or item.get("phase") for item in output
    ):
        reply.message[RESPONSE_ITEMS] = list(_kept_items(output, reply, answers))
    return reply


def _is_answer(item: Json) -> bool:
    return item["type"] == "message" and item.get("phase") != "commentary"


def _header(response: Json) -> Json:
    """What the response says besides its output, with the usage as chat completions gives it."""
    header = {field: response[field] for field in _KEPT_IN_RAW_DATA if response.get(field)}
    if usage := response.get("usage"):
        header["usage"] = {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": usage.get("input_tokens_details"),
            "completion_tokens_details": usage.get("output_tokens_details"),
        }
        if "cost" in usage:
            header["usage"]["cost"] = usage["cost"]
        if searches := sum(map(_is_search, response.get("output") or ())):
            header["usage"]["web_search_requests"] = searches
    return header


def _is_search(item: Json) -> bool:
    """Opening a page that was found is free."""
    action = (item.get("action") or {}).get("type", "search")
    return (item["type"], action) == ("web_search_call", "search")


def _thinking(output: list[Json]) -> list[dict[str, str]]:
    return [
        {"text": "\n\n".join(part["text"] for part in parts), "signature": ""}
        for item in output
        if item["type"] == "reasoning" and (parts := item.get("summary") or item.get("content"))
    ]


def _kept_items(output: list[Json], reply: ChatReply, answers: list[Json]) -> Iterator[Json]:
    """The output as it goes back, without the text and the calls that the message holds."""
    calls = iter(reply.tool_calls)
    is_whole = True
    for item in output:
        kept = {field: value for field, value in item.items() if value is not None}
        kept["type"] = checked_text(item["type"])
        if item["type"] == "reasoning" and not (
            item.get("encrypted_content") or item.get("content")
        ):
            # Nothing was stored for its id to name, and without it the ids after it are refused.
            is_whole = False
            continue
        if item["type"] == "function_call":
            kept["call_id"] = next(calls).id
            kept.pop("name", None)
            kept.pop("arguments", None)
        elif len(answers) == 1 and item is answers[0]:
            del kept["content"]
        elif item["type"] == "message":
            kept["content"] = [_output_text(text_of(item["content"]))]
        if not is_whole:
            kept.pop("id", None)
        yield kept


class ResponsesStream:
    """Gives the pieces of a streamed reply. Its last event repeats the whole."""

    def __init__(self, route: Route) -> None:
        self.reported: Json = {}
        self.is_over = False
        self._route = route
        self._response: Json = {}
        self._items: list[Json] = []
        self._is_commentary = False
        self._gap = ""
        """What parts the next text from the answer so far."""
        self._has_answered = False

    def add(self, event: Json) -> Sequence[StreamPiece]:
        kind: Any = event.get("type")
        if kind == "response.output_text.delta" and not self._is_commentary:
            text, self._gap, self._has_answered = self._gap + event["delta"], "", True
            return (StreamPiece("text", text),)
        if kind == "response.output_text.delta" or kind in _THINKING_DELTAS:
            return (StreamPiece("thinking", checked_text(event["delta"])),)
        if kind == "response.output_item.added":
            self._is_commentary = event["item"].get("phase") == "commentary"
            self._gap = "\n\n" if self._has_answered else ""
        elif kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind in _LAST_EVENTS or "output" in event:
            # A server that cannot stream answers with the response alone.
            self._response, self.is_over = event.get("response", event), True
            self.reported = _header(self._response)
            if kind is None:
                answers = filter(_is_answer, event["output"])
                return [StreamPiece("text", text_of(item["content"])) for item in answers]
        elif kind == "error" or event.get("error"):
            error = event.get("error") or event
            raise failures.from_error_field(error, self._route, "streamInterrupted")
        return ()

    def finish(self, history: Sequence[Message]) -> ChatReply:
        if not self.is_over:
            raise failures.cut_short(self._route)
        output = self._response.get("output") or self._items
        return read({**self._response, "output": output}, self._route, history)
