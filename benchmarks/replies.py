"""The server's answers in OpenAI's Responses and Anthropic's Messages, as those send them."""

import json
from functools import cache

from benchmarks.contestants import SUM_PROMPT, WORDS

_ARGUMENTS = {"a": 19, "b": 23}
_BYTES_OF_SUM_PROMPT = SUM_PROMPT.encode()


def _events(events):
    return [f"event: {each['type']}\ndata: {json.dumps(each)}\n\n".encode() for each in events]


def _text(content):
    return content if isinstance(content, str) else content[0]["text"]


def responses(body, raw):
    """A reply's JSON, or the events of its stream."""
    if body.get("stream"):
        return _response_events(body["model"])
    items = body["input"]
    if isinstance(items, list) and items[-1].get("type") == "function_call_output":
        item = _message_item(f"The sum is {_text(items[-1]['output'])}.")
    elif _BYTES_OF_SUM_PROMPT in raw:
        item = {"type": "function_call", "id": "fc_1", "call_id": "c1", "status": "completed"}
        item |= {"name": "add", "arguments": json.dumps(_ARGUMENTS)}
    else:
        item = _message_item(f"Messages read: {len(items) if isinstance(items, list) else 1}.")
    return json.dumps(_response(body["model"], item))


def _message_item(text):
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    header = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return header | {"phase": "final_answer", "content": [part]}


def _response(model, item):
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    # LangGraph takes two replies with one id for the same message.
    header = {"id": f"resp_{item['id']}", "object": "response", "created_at": 1}
    echoed = {"model": model, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return header | echoed | {"status": "completed", "output": [item], "usage": usage}


@cache
def _response_events(model):
    item = _message_item("".join(WORDS))
    whole, part = _response(model, item), item["content"][0]
    at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    events = [
        ("created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}}),
        ("output_item.added", {"output_index": 0, "item": item | {"content": []}}),
        ("content_part.added", at | {"part": part | {"text": ""}}),
        *(("output_text.delta", at | {"delta": word, "logprobs": []}) for word in WORDS),
        ("output_text.done", at | {"text": part["text"], "logprobs": []}),
        ("content_part.done", at | {"part": part}),
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole}),
    ]
    return _events(
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(events)
    )


def messages(body, raw):
    """A reply's JSON, or the events of its stream."""
    if body.get("stream"):
        return _message_events(body["model"])
    last = body["messages"][-1]["content"]
    if isinstance(last, list) and last[0]["type"] == "tool_result":
        block = {"type": "text", "text": f"The sum is {_text(last[0]['content'])}."}
    elif _BYTES_OF_SUM_PROMPT in raw:
        block = {"type": "tool_use", "id": "c1", "name": "add", "input": _ARGUMENTS}
    else:
        block = {"type": "text", "text": f"Messages read: {len(body['messages'])}."}
    stop = "tool_use" if block["type"] == "tool_use" else "end_turn"
    return json.dumps(_message(body["model"], [block], stop))


def _message(model, content, stop):
    header = {"id": f"msg_{stop}", "type": "message", "role": "assistant", "model": model}
    usage = {"input_tokens": 100, "output_tokens": 20}
    return header | {"content": content, "stop_reason": stop, "stop_sequence": None, "usage": usage}


@cache
def _message_events(model):
    deltas = ({"type": "text_delta", "text": word} for word in WORDS)
    ending = {"stop_reason": "end_turn", "stop_sequence": None}
    empty = {"type": "text", "text": ""}
    return _events(
        [
            {"type": "message_start", "message": _message(model, [], None)},
            {"type": "content_block_start", "index": 0, "content_block": empty},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 20}},
            {"type": "message_stop"},
        ]
    )
