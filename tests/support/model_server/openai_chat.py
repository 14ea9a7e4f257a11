"""OpenAI's chat completions."""

import base64

from .other_endpoints import SPEECH
from .replies import Events, Raw, chunk, halves
from .strictness import check_chat_request, require

_REASONING_MODELS = ("gpt-5", "gpt-6")
_USE_RESPONSES = (
    "Function tools with reasoning_effort are not supported for this model in "
    "/v1/chat/completions. Please use /v1/responses instead."
)


def check(request):
    body = request.body
    check_chat_request(body)
    if body["model"].startswith(_REASONING_MODELS):
        require("max_tokens" not in body, "use max_completion_tokens with this model")
    lists = [each["content"] for each in body["messages"] if type(each.get("content")) is list]
    for part in (part for parts in lists for part in parts):
        is_text_only = body["model"].startswith("gpt-3.5")
        require(part["type"] == "text" or not is_text_only, "only text is read")
        if part["type"] == "file":
            is_pdf = part["file"]["file_data"].startswith("data:application/pdf")
            require(is_pdf, "only PDFs are read")
    if "tools" in body and body["model"].startswith("gpt-6") and "X-Gateway" in request.headers:
        require(body.get("reasoning_effort") == "none", _USE_RESPONSES)
    if "tools" in body and request.path.startswith("/groq"):
        require("response_format" not in body, "json mode cannot be combined with tool calling")
    if "deepseek" in body["model"]:
        kind = body.get("response_format", {}).get("type")
        require(kind != "json_schema", "This response_format type is unavailable now")
        calling = [each for each in body["messages"] if each.get("tool_calls")]
        require(all("reasoning_content" in each for each in calling), "reasoning must come back")


def render(say, request):
    model = say.model or request.body["model"]
    finish_reason = say.finish_reason or ("tool_calls" if say.calls else "stop")
    if request.body.get("stream"):
        return _stream(say, request, model, finish_reason)
    message = {"role": "assistant", "content": say.text, "refusal": say.refusal}
    if say.calls:
        message["tool_calls"] = [_call(call, call.arguments_text) for call in say.calls]
    if "audio" in request.body:
        speech = {"id": "audio_1", "expires_at": 1, "data": base64.b64encode(SPEECH).decode()}
        message |= {"content": None, "audio": speech | {"transcript": say.text}}
    if say.reasoning:
        message["reasoning_content"] = say.reasoning
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    if say.logprobs:
        choice["logprobs"] = {"content": say.logprobs}
    header = {"id": "chat-1", "object": "chat.completion", "created": 1, "model": model}
    return Raw({**header, "choices": [choice], "usage": _usage(say)})


def _stream(say, request, model, finish_reason):
    deltas = [{"role": "assistant"}]
    deltas += [{"reasoning_content": piece} for piece in halves(say.reasoning)]
    deltas += [{"content": piece} for piece in halves(say.text)]
    deltas += [{"refusal": piece} for piece in halves(say.refusal)]
    for index, call in enumerate(say.calls):
        rest = [{"function": {"arguments": piece}} for piece in halves(call.arguments_text)]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in [_call(call, ""), *rest]]
    events = [chunk(delta, model=model) for delta in deltas]
    if say.logprobs:
        events[-1]["choices"][0]["logprobs"] = {"content": say.logprobs}
    events.append(chunk(finish_reason=finish_reason, model=model))
    if request.body.get("stream_options", {}).get("include_usage"):
        events.append(chunk(model=model, choices=[], usage=_usage(say)))
    return Events(events)


def _call(call, arguments):
    named = {} if call.id is None else {"id": call.id}
    return {**named, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _usage(say):
    usage = {
        "prompt_tokens": say.prompt_tokens,
        "completion_tokens": say.completion_tokens,
        "total_tokens": say.prompt_tokens + say.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": say.cached_tokens},
    }
    if say.cache_write_tokens:
        usage["prompt_tokens_details"]["cache_write_tokens"] = say.cache_write_tokens
    return usage
