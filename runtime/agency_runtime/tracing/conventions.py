"""Model calls and messages in the terms of OpenTelemetry's conventions for generative AI."""

from collections.abc import Iterable, Mapping
from typing import Any

from agency_runtime.core.threads import Thread
from agency_runtime.providers.names import split_name
from agency_runtime.values import AgencyError, parse_json

Data = Mapping[str, Any]

# The providers that the conventions and litellm name differently.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "moonshot": "moonshot_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}


def request_attributes(call: Data, thread: Thread | None) -> dict[str, Any]:
    provider, model = split_name(call["model"], call.get("provider"))
    labels = [entry.label for entry in thread.newest_first()][::-1] if thread else []
    has_labels = any(labels) and len(labels) == len(call.get("messages", ()))
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(provider or "", provider) or "unknown",
        "gen_ai.request.model": model,
        "gen_ai.request.max_tokens": call.get("maxTokens"),
        "gen_ai.request.temperature": _as_float(call.get("temperature")),
        "gen_ai.request.stream": call.get("stream") or None,
        "gen_ai.output.type": "json" if call.get("structured") else None,
        "agency.label": call.get("label"),
        "agency.message.labels": labels if has_labels else None,
        "agency.thread.id": call.get("threadId"),
        "agency.thread.label": thread and thread.label,
    }


def usage_attributes(ending: Data) -> dict[str, Any]:
    """The conventions count cached tokens among the input tokens, and have no name for cost."""
    counts: dict[str, Any] = {"agency.cost": _as_float(ending["cost"])}
    if usage := ending["usage"]:
        counts |= {
            "gen_ai.usage.input_tokens": usage["totalTokens"] - usage["outputTokens"],
            "gen_ai.usage.output_tokens": usage["outputTokens"],
            "gen_ai.usage.cache_read.input_tokens": usage["cachedInputTokens"] or None,
            "gen_ai.usage.cache_write.input_tokens": usage["cacheCreationInputTokens"] or None,
        }
    return {name: count for name, count in counts.items() if count is not None}


def tool_definitions(tools: Iterable[Data]) -> list[Data]:
    return [
        {
            "type": "function",
            "name": tool["name"],
            "description": tool["description"],
            "parameters": tool["schema"],
        }
        for tool in tools
    ]


def message_in_parts(message: Data) -> dict[str, Any]:
    """An attachment is only named: its data never goes on a span."""
    content = message.get("content") or []
    if message["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": content}]
    elif isinstance(content, str):
        parts = [{"type": "text", "content": content}]
    else:
        parts = [
            {"type": "text", "content": part["text"]} if "text" in part else {"type": part["type"]}
            for part in content
        ]
    parts += map(_tool_call, message.get("tool_calls", ()))
    return {"role": message["role"], "parts": parts}


def _tool_call(call: Data) -> dict[str, Any]:
    function = call["function"]
    try:
        arguments = parse_json(function["arguments"])
    except AgencyError:
        arguments = function["arguments"]
    return {"type": "tool_call", "id": call["id"], "name": function["name"], "arguments": arguments}


def _as_float(number: float | None) -> float | None:
    return None if number is None else float(number)
