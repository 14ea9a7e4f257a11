"""Gemini's generateContent."""

import json
import re

from .anthropic import SIGNATURE
from .replies import Events, Raw, halves
from .strictness import require

THOUGHT_SIGNATURE = "Z2VtaW5pIHRob3VnaHQ="


def check(request):
    for tool in request.body.get("tools", ()):
        for function in tool.get("function_declarations", ()):
            require(re.fullmatch(r"[A-Za-z_][\w.:-]{0,63}", function["name"], re.ASCII), "bad name")
    if "gemini-2" in request.path and "tools" in request.body:
        asks_for_json = "response_mime_type" in request.body.get("generationConfig", {})
        require(not asks_for_json, "function calling with a response mime type is unsupported")
    roles = [content["role"] for content in request.body["contents"]]
    require(roles[0] == roles[-1] == "user", "the user must have the first turn and the last")
    require(SIGNATURE not in json.dumps(request.body), "Corrupted thought signature")
    unanswered = 0
    for content in request.body["contents"]:
        require(content["parts"], "a content has no parts")
        require({"text": ""} not in content["parts"], "a text part is empty")
        kinds = [key.replace("_", "").lower() for part in content["parts"] for key in part]
        require(kinds.count("functionresponse") == unanswered, "each call needs one response")
        unanswered = kinds.count("functioncall")
    require(not unanswered, "a function call is unanswered")


def render(say, request):
    streamed = "stream" in request.path.rpartition(":")[2]
    parts = [{"text": say.reasoning, "thought": True}] if say.reasoning else []
    parts += [{"text": text} for text in (halves(say.text) if streamed else [say.text]) if text]
    parts += [{"functionCall": {"name": c.name, "args": c.arguments}} for c in say.calls]
    parts = parts or [{"text": ""}]
    if say.reasoning:
        parts[1]["thoughtSignature"] = THOUGHT_SIGNATURE
    model = say.model or request.path.rpartition("/")[2].partition(":")[0]
    groups = [[part] for part in parts] if streamed else [parts]
    events = [
        {"candidates": [{"content": {"role": "model", "parts": group}}], "modelVersion": model}
        for group in groups
    ]
    events[-1]["candidates"][0]["finishReason"] = say.finish_reason or "STOP"
    events[-1]["usageMetadata"] = {
        "promptTokenCount": say.prompt_tokens,
        "candidatesTokenCount": say.completion_tokens,
        "cachedContentTokenCount": say.cached_tokens,
        "totalTokenCount": say.prompt_tokens + say.completion_tokens,
    }
    return Events(events, end="close") if streamed else Raw(events[0])
