"""Anthropic's messages."""

import json
import re
import zlib

from .replies import Events, Raw, halves
from .strictness import check_tool_name, require, subschemas

SIGNATURE = "c2lnbmVkIHRoaW5raW5n"

_ALWAYS_THINKING = ("claude-fable-5", "claude-opus-5-", "claude-sonnet-5-")
_REFUSED_KEYWORDS = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"}


def check(request):
    body = request.body
    require("anthropic-version" in request.headers, "anthropic-version is required")
    require("max_tokens" in body, "max_tokens is required")
    _check_thinking(request)
    for tool in body.get("tools", ()):
        check_tool_name(tool["name"])
        combined = tool.get("input_schema", {}).keys() & {"anyOf", "oneOf", "allOf"}
        require(not combined, "input_schema does not support oneOf, allOf, or anyOf at the top")
    if answer := body.get("output_format") or body.get("output_config", {}).get("format"):
        _check_answer_schema(answer["schema"])
    last = body["messages"][-1]
    is_paused = last["role"] == "assistant" and "server_tool_use" in json.dumps(last)
    require(last["role"] == "user" or is_paused, "a reply cannot be prefilled")
    unanswered = set()
    for message in body["messages"]:
        require(message.keys() == {"role", "content"}, "a message has extra fields")
        require(message["content"], "a message is empty")
        blocks = [] if isinstance(message["content"], str) else message["content"]
        answered = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
        require(answered == unanswered, "each tool_use needs a tool_result in the next message")
        unanswered = {block["id"] for block in blocks if block["type"] == "tool_use"}
        require(all(re.fullmatch(r"[\w-]+", id, re.ASCII) for id in unanswered), "a bad id")
        require(not blocks or blocks[-1]["type"] != "thinking", "a message ends in thought")
        for block in blocks:
            _check_block(block, body)
    require(not unanswered, "a tool_use is unanswered")


def _check_thinking(request):
    body = request.body
    thinking = body.get("thinking", {})
    kind, is_forced = (
        thinking.get("type"),
        body.get("tool_choice", {}).get("type") in ("any", "tool"),
    )
    if kind == "enabled":
        require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "a bad budget_tokens")
        require(not is_forced, "a forced call does not go with a budget")
    if kind in ("enabled", "adaptive"):
        require(body.get("temperature", 1) == 1, "temperature must be 1")
    if body["model"].startswith(_ALWAYS_THINKING):
        require(kind not in ("enabled", "disabled"), "that type is not supported for this model")
        require("temperature" not in body and not is_forced, "not supported for this model")
    if "block_binding" in thinking:
        betas = request.headers.get("anthropic-beta", "")
        require("thinking-binding-controls-2026-08-01" in betas, "block_binding: extra input")
        require(kind in ("enabled", "adaptive"), "block_binding: extra input")


def _check_block(block, body):
    require(block["type"] != "text" or block["text"].strip(), "a text block is blank")
    if block["type"] == "document":
        require(block["source"]["media_type"] == "application/pdf", "only PDFs are read")
    if block["type"] == "thinking":
        require(block["signature"].startswith(SIGNATURE), "Invalid `signature` in `thinking` block")
        binding = body.get("thinking", {}).get("block_binding", {})
        require(
            block["signature"] in (SIGNATURE, _signature(body))
            or binding.get("prefix_mismatch_behavior") == "drop_block"
            or not body["model"].startswith(_ALWAYS_THINKING),
            "Invalid `signature` in `thinking` block. It is bound to a different conversation.",
        )


def _signature(body):
    """The current models bind it to the tools and the system prompt."""
    if not body["model"].startswith(_ALWAYS_THINKING):
        return SIGNATURE
    return f"{SIGNATURE}{zlib.crc32(json.dumps([body.get('tools'), body.get('system')]).encode())}"


def _check_answer_schema(root):
    for schema in subschemas(root):
        require("$ref" not in schema, "a schema is recursive")
        require(_REFUSED_KEYWORDS.isdisjoint(schema), "a keyword is not supported")
        require(schema.keys() & {"type", "anyOf", "enum"}, "a schema accepts any value")
        if schema.get("type") == "object":
            require(schema.get("additionalProperties") is False, "an object is not closed")


def render(say, request):
    blocks = []
    if say.reasoning:
        signature = _signature(request.body)
        blocks.append({"type": "thinking", "thinking": say.reasoning, "signature": signature})
    if say.text:
        blocks.append({"type": "text", "text": say.text})
    for call in say.calls:
        blocks.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        )
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": say.model or request.body["model"],
        "content": blocks,
        "stop_reason": say.finish_reason or ("tool_use" if say.calls else "end_turn"),
        "stop_sequence": None,
        "usage": {
            "input_tokens": say.prompt_tokens - say.cached_tokens - say.cache_write_tokens,
            "output_tokens": say.completion_tokens,
            "cache_read_input_tokens": say.cached_tokens,
            "cache_creation_input_tokens": say.cache_write_tokens,
        },
    }
    return _stream(message, say.calls) if request.body.get("stream") else Raw(message)


def message_of(blocks, stop_reason="end_turn", **usage):
    """A reply of exactly these blocks, streamed if the request asks for it."""

    def reply(request):
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": blocks}
        counts = {"input_tokens": 100, "output_tokens": 20, **usage}
        message |= {"model": request.body["model"], "stop_reason": stop_reason, "usage": counts}
        return _stream(message, ()) if request.body.get("stream") else Raw(message)

    return reply


def _stream(message, calls):
    opening = {**message, "content": [], "stop_reason": None}
    opening["usage"] = {**message["usage"], "output_tokens": 1}
    events = [{"type": "message_start", "message": opening}]
    arguments = {call.id: call.arguments_text for call in calls}
    for index, block in enumerate(message["content"]):
        empty, deltas = _block_in_pieces(block, arguments)
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    usage = {"output_tokens": message["usage"]["output_tokens"]}
    events += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    return Events(events, end="close")


def _block_in_pieces(block, arguments):
    if block["type"] == "text":
        deltas = [{"type": "text_delta", "text": piece} for piece in halves(block["text"])]
        return {**block, "text": ""}, deltas
    if block["type"] == "thinking":
        deltas = [{"type": "thinking_delta", "thinking": p} for p in halves(block["thinking"])]
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
        return {"type": "thinking", "thinking": ""}, deltas
    if "input" not in block:
        return block, []
    pieces = halves(arguments.get(block["id"]) or json.dumps(block["input"]))
    return {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in pieces]
