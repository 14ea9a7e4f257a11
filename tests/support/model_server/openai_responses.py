"""OpenAI's Responses."""

from .replies import Events, Raw, halves
from .strictness import check_strict_schema, check_tool_name, require

ENCRYPTED = "gAAAAB-encrypted-reasoning"


def check(request):
    body = request.body
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below 16")
    require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
    for tool in body.get("tools", ()):
        if tool["type"] == "function":
            check_tool_name(tool["name"])
    answer = body.get("text", {}).get("format", {})
    if answer.get("strict"):
        check_strict_schema(answer["schema"])
    items, unanswered = body["input"], set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        kind = item.get("type", "message")
        if kind == "reasoning":
            _check_reasoning(item, following)
        elif kind == "function_call":
            require(len(item["call_id"]) <= 64, "call_id is too long")
            unanswered.add(item["call_id"])
        elif kind == "function_call_output":
            require(item["call_id"] in unanswered, "no tool call found for an output")
            unanswered.remove(item["call_id"])
        elif kind == "message":
            known = {"type", "id", "role", "content", "status", "phase"}
            require(item.keys() <= known, "a message has an unknown parameter")
            require("phase" in item or "note" not in item.get("id", ""), "a phase was lost")
    require(not unanswered, "no tool output found for a function call")


def _check_reasoning(item, following):
    require(item.get("encrypted_content") == ENCRYPTED, "The encrypted content is not valid")
    is_followed = following.get("type") == "function_call" or following.get("role") == "assistant"
    require(is_followed, "Item of type 'reasoning' was provided without its following item")


def render(say, request):
    output = []
    if say.reasoning:
        summary = [{"type": "summary_text", "text": say.reasoning}]
        reasoning = {"type": "reasoning", "id": "rs_1", "summary": summary}
        output.append(reasoning | {"encrypted_content": ENCRYPTED})
    if say.commentary:
        output.append(_message("msg_note", _text(say.commentary)) | {"phase": "commentary"})
    if say.refusal:
        output.append(_message("msg_1", {"type": "refusal", "refusal": say.refusal}))
    elif say.text:
        text = _text(say.text) | ({"logprobs": say.logprobs} if say.logprobs else {})
        output.append(_message("msg_1", text) | {"phase": "final_answer"})
    for call in say.calls:
        item = {"type": "function_call", "id": f"fc_{call.id}", "status": "completed"}
        output.append(
            item | {"call_id": call.id, "name": call.name, "arguments": call.arguments_text}
        )
    response = {"id": "resp_1", "object": "response", "created_at": 1, "status": "completed"}
    if say.finish_reason:
        response |= {"status": "incomplete", "incomplete_details": {"reason": say.finish_reason}}
    cache = {"cached_tokens": say.cached_tokens, "cache_write_tokens": say.cache_write_tokens}
    usage = {
        "input_tokens": say.prompt_tokens,
        "input_tokens_details": cache,
        "output_tokens": say.completion_tokens,
        "total_tokens": say.prompt_tokens + say.completion_tokens,
    }
    response |= {"model": say.model or request.body["model"], "output": output, "usage": usage}
    return stream(response) if request.body.get("stream") else Raw(response)


def _message(id, part):
    header = {"type": "message", "id": id, "status": "completed", "role": "assistant"}
    return header | {"content": [part]}


def _text(text):
    return {"type": "output_text", "text": text, "annotations": []}


def stream(response):
    events = [{"type": "response.created", "response": {**response, "output": []}}]
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        kind, text, empty = _in_pieces(item)
        events.append({"type": "response.output_item.added", **place, "item": item | empty})
        events += [{"type": f"response.{kind}.delta", **place, "delta": p} for p in halves(text)]
        events.append({"type": "response.output_item.done", **place, "item": item})
    last = {"type": f"response.{response['status']}", "response": response}
    return Events([*events, last], end="close")


def _in_pieces(item):
    if item["type"] == "reasoning":
        return "reasoning_summary_text", item["summary"][0]["text"], {"summary": []}
    if item["type"] == "message":
        part = item["content"][0]
        return part["type"], part.get("text") or part.get("refusal"), {"content": []}
    return "function_call_arguments", item.get("arguments"), {"arguments": ""}
