"""Anthropic's Messages protocol: writing a request, and reading a reply."""

import json
from collections.abc import Sequence
from typing import Any

from . import failures
from .body import Body
from .claude import abilities, thinking_options, thinks_by_default
from .errors import ProviderError
from .history import ANTHROPIC_BLOCKS
from .reading import Json, billed, checked_text, read_completion, text_of
from .reply import ChatReply, StreamPiece
from .request import ChatRequest, Message
from .routes import Route
from .tool_names import wire_id

PATH = "/v1/messages"
PAUSED = "pause_turn"

_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_DEFAULT_MAX_TOKENS = 4096
_SYSTEM = ("system", "developer")
_THINKING = ("thinking", "redacted_thinking")
_FINISH_REASONS = {
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    PAUSED: PAUSED,
}
# By the type of a delta: the field that it adds to, and the piece that shows it.
_DELTAS: dict[str, tuple[str, Any]] = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("signature", None),
    "input_json_delta": ("partial_json", None),
}


def write(chat: Body, request: ChatRequest, route: Route) -> Body:
    """The request, from its form in chat completions. It adds to the route's headers."""
    model, given = abilities(route), request.metadata or {}
    largest = model.get("max_output_tokens")
    max_tokens = chat.get("max_tokens") or given.get("max_tokens") or largest or _DEFAULT_MAX_TOKENS
    max_tokens = min(max_tokens, largest or max_tokens)
    thinking, effort = thinking_options(request, model, max_tokens)
    thinking = thinking or given.get("thinking")
    choice = _tool_choice(chat.get("tool_choice"))
    history = chat["messages"]
    is_forced = choice is not None and choice["type"] in ("any", "tool")
    if choice and is_forced and model.get("supports_forced_tool_use") is False:
        wanted = f"the tool {choice['name']}" if "name" in choice else "one of your tools"
        history, choice = [*history, {"role": "user", "content": f"Call {wanted} first."}], None
    # A budget of thinking goes neither with a forced call nor into a turn that began without it.
    if thinking and thinking.get("type") == "enabled" and (is_forced or _began_unthinking(history)):
        thinking = None
    is_off = thinking is not None and thinking.get("type") in ("disabled", "between_tools")
    system, turns, has_thinking = _turns(history, keep_thinking=not is_off)
    if has_thinking and "claude" in route.name and (thinking or thinks_by_default(model)):
        # Each block is bound to the tools and the prompt that it was written under.
        binding = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}
        thinking = binding | (thinking or {"type": "adaptive"})
        betas = route.headers.get("anthropic-beta", "")
        if _BINDING_BETA not in betas:
            route.headers["anthropic-beta"] = f"{betas},{_BINDING_BETA}".lstrip(",")
    body: Body = {"model": chat["model"], "max_tokens": max_tokens, "messages": turns}
    tools = [_tool(tool["function"]) for tool in chat.get("tools", ())]
    if request.hosted_tools:
        tools.append({"type": "web_search_20250305", "name": "web_search"})
    output: Json = {"effort": effort} if effort else {}
    if "response_format" in chat:
        schema = chat["response_format"]["json_schema"]["schema"]
        output["format"] = {"type": "json_schema", "schema": schema}
    for field, value in (
        ("system", system),
        ("tools", tools),
        ("tool_choice", choice),
        ("thinking", thinking),
        ("output_config", output),
        ("stream", chat.get("stream")),
    ):
        if value:
            body[field] = value
    takes_sampling = model.get("supports_sampling_params", True) and (is_off or not thinking)
    if "temperature" in chat and takes_sampling:
        body["temperature"] = chat["temperature"]
    # Writing the cache costs a quarter more, which a lone prompt would never earn back.
    if (
        tools or any(turn["role"] == "assistant" for turn in turns)
    ) and "cache_control" not in given:
        body["cache_control"] = {"type": "ephemeral"}
    return body


def _tool(function: Json) -> Json:
    name, description = function["name"], function["description"]
    return {"name": name, "description": description, "input_schema": function["parameters"]}


def _tool_choice(choice: Any) -> Json | None:
    if isinstance(choice, dict):
        return {"type": "tool", "name": choice["function"]["name"]}
    return {"type": "any" if choice == "required" else choice} if choice else None


def _began_unthinking(messages: Sequence[Message]) -> bool:
    """Whether a loop of tool calls is under way whose first reply has no thinking."""
    first = None
    for message in reversed(messages):
        if message["role"] == "assistant" and "tool_calls" in message:
            first = message
        elif message["role"] == "assistant" or (first and message["role"] == "user"):
            break
    return first is not None and not any(b["type"] in _THINKING for b in reply_blocks(first))


def _turns(
    messages: Sequence[Message], *, keep_thinking: bool
) -> tuple[list[Json], list[Json], bool]:
    """The system prompt, the other messages, and whether any of them holds thinking."""
    system: list[Json] = []
    turns: list[Json] = []
    results: list[Json] = []
    has_thinking = False
    for message in messages:
        role, content = message["role"], message.get("content")
        if len(message) == 2 and type(content) is str and role not in _SYSTEM:
            turns.append(message)
        elif role == "tool":
            if not turns or turns[-1]["content"] is not results:
                results = []
                turns.append({"role": "user", "content": results})
            result = {"type": "tool_result", "tool_use_id": wire_id(message["tool_call_id"])}
            results.append(result | {"content": content} if content else result)
        elif role in _SYSTEM:
            system += _blocks(content)
        else:
            blocks = reply_blocks(message) if role == "assistant" else _blocks(content)
            if not keep_thinking:
                blocks = [block for block in blocks if block["type"] not in _THINKING]
            # Thinking cannot end a message, as it would where a handoff's call was taken out.
            while blocks and blocks[-1]["type"] in _THINKING:
                blocks.pop()
            has_thinking = has_thinking or any(block["type"] in _THINKING for block in blocks)
            if blocks:
                turns.append({"role": role, "content": blocks})
    return system, turns or [{"role": "user", "content": "Begin."}], has_thinking


def _blocks(content: Any) -> list[Json]:
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content or ()
    return [
        _block(part) for part in parts if part["type"] != "text" or (part["text"] or "").strip()
    ]


def _block(part: Json) -> Json:
    if part["type"] == "image_url":
        return {"type": "image", "source": _source(part["image_url"]["url"])}
    if part["type"] == "file":
        file = part["file"]
        return {"type": "document", "source": _source(file.get("file_data") or file["file_id"])}
    return part


def _source(uri: str) -> Json:
    if not uri.startswith("data:"):
        return {"type": "url", "url": uri} if "://" in uri else {"type": "file", "file_id": uri}
    kind, _, data = uri.removeprefix("data:").partition(",")
    return {"type": "base64", "media_type": kind.partition(";")[0], "data": data}


def reply_blocks(message: Message) -> list[Json]:
    """An earlier reply in its original order. The message has the last word on text and calls."""
    calls = {call["id"]: _tool_use(call) for call in message.get("tool_calls", ())}
    if ANTHROPIC_BLOCKS not in message:
        # litellm keeps thinking apart, in `thinking_blocks`.
        thinking = [
            {
                field: block[field]
                for field in ("type", "thinking", "signature", "data")
                if field in block
            }
            for block in message.get("thinking_blocks", ())
            if block.get("signature") or block.get("data")
        ]
        return [*thinking, *_blocks(message.get("content")), *calls.values()]
    blocks = []
    for block in message[ANTHROPIC_BLOCKS]:
        if block["type"] == "tool_use":
            if block["id"] in calls:
                blocks.append(block | calls[block["id"]])
        elif block["type"] == "text":
            blocks += _blocks([block] if "text" in block else message.get("content"))
        else:
            blocks.append(block)
    return blocks


def _tool_use(call: Json) -> Json:
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    return {"type": "tool_use", "id": wire_id(call["id"]), "name": name, "input": arguments}


def read(message: Json, route: Route, history: Sequence[Message]) -> ChatReply:
    header, stop = _header(message), message.get("stop_reason")
    if error := _failure(message, route):
        raise billed(error, header, route)
    blocks = message["content"]
    texts = [block for block in blocks if block["type"] == "text"]
    written = {
        "content": text_of(texts),
        "tool_calls": [
            {"id": block["id"], "function": {"name": block["name"], "arguments": block["input"]}}
            for block in blocks
            if block["type"] == "tool_use"
        ],
        "annotations": [each for block in texts for each in block.get("citations") or ()],
    }
    thinking = [
        {"text": str(block["thinking"]), "signature": str(block.get("signature") or "")}
        for block in blocks
        if block["type"] == "thinking"
    ]
    choice = {"message": written, "finish_reason": _FINISH_REASONS.get(str(stop), "stop")}
    reply = read_completion({**header, "choices": [choice]}, route, history, thinking)
    is_plain = all(
        block["type"] == "tool_use" or (at == 0 and block["type"] == "text")
        for at, block in enumerate(blocks)
    )
    if not is_plain or written["annotations"]:
        reply.message[ANTHROPIC_BLOCKS] = _kept_blocks(blocks, reply, has_one_text=len(texts) == 1)
    return reply


def _failure(message: Json, route: Route) -> ProviderError | None:
    if error := message.get("error"):
        return failures.from_error_field(error, route)
    if (stop := message.get("stop_reason")) in ("refusal", "schema_enforcement_failed"):
        explanation = (message.get("stop_details") or {}).get("explanation")
        return failures.stopped(stop, route, explanation)
    return None


def _kept_blocks(blocks: list[Json], reply: ChatReply, *, has_one_text: bool) -> list[Json]:
    """The content as it goes back, without the text and the calls that the message holds."""
    calls = iter(reply.tool_calls)
    kept = []
    for block in blocks:
        if block["type"] == "tool_use":
            rest = {
                field: value for field, value in block.items() if field not in ("name", "input")
            }
            kept.append(rest | {"id": next(calls).id})
        elif block["type"] == "text" and has_one_text and not block.get("citations"):
            kept.append({"type": "text"})
        else:
            kept.append(block)
    return kept


def _header(message: Json) -> Json:
    """What the reply says besides its content, with the usage as chat completions gives it."""
    header = {k: v for k, v in message.items() if v and k not in ("content", "type", "role")}
    if usage := header.get("usage"):
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        header["usage"] = {
            **usage,
            **(usage.get("server_tool_use") or {}),
            "prompt_tokens": (usage.get("input_tokens") or 0) + read + written,
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": {"cached_tokens": read},
        }
    return header


class MessagesStream:
    """Gives the pieces of a streamed reply, and puts its blocks back together."""

    def __init__(self, route: Route) -> None:
        self.reported: Json = {}
        self.is_over = False
        self._route = route
        self._message: Json = {}
        self._blocks: dict[int, Json] = {}
        self._additions: dict[tuple[int, str], list[str]] = {}

    def add(self, event: Json) -> Sequence[StreamPiece]:
        kind = event.get("type")
        if kind == "content_block_delta":
            delta = event["delta"]
            if known := _DELTAS.get(delta["type"]):
                field, piece = known
                text = checked_text(delta[field])
                self._additions.setdefault((event["index"], field), []).append(text)
                return (StreamPiece(piece, text),) if piece and text else ()
            if delta["type"] == "citations_delta":
                block = self._blocks[event["index"]]
                block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        elif kind == "content_block_start":
            block = self._blocks[event["index"]] = event["content_block"]
            return _pieces([block])
        elif kind in ("message_start", "message"):
            # A server that cannot stream answers with the message alone.
            self._message = event.get("message", event)
            self._blocks = dict(enumerate(self._message.get("content") or ()))
            self.reported = _header(self._message)
            return _pieces(list(self._blocks.values()))
        elif kind == "message_delta":
            counts = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
            usage = (self._message.get("usage") or {}) | counts
            self._message |= event["delta"] | {"usage": usage}
            self.reported = _header(self._message)
        elif kind == "message_stop":
            self.is_over = True
        elif error := event.get("error"):
            raise failures.from_error_field(error, self._route, "streamInterrupted")
        return ()

    def finish(self, history: Sequence[Message]) -> ChatReply:
        if not self._message.get("stop_reason"):
            raise failures.cut_short(self._route)
        for (index, field), additions in self._additions.items():
            block, text = self._blocks[index], "".join(additions)
            if field != "partial_json":
                block[field] = (block.get(field) or "") + text
            elif text:
                # The text of our own tools' arguments is kept, since it may be cut short.
                block["input"] = text if block["type"] == "tool_use" else _parsed(text)
        return read({**self._message, "content": list(self._blocks.values())}, self._route, history)


def _pieces(blocks: list[Json]) -> list[StreamPiece]:
    shown = (block for block in blocks if block["type"] in ("text", "thinking"))
    return [StreamPiece(b["type"], checked_text(b[b["type"]])) for b in shown if b.get(b["type"])]


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except ValueError:
        return {}
