"""A request in OpenAI's chat format, which every protocol and transport starts from."""

import logging
import re
from functools import lru_cache
from typing import Any

from .answer_format import ask_for_schema
from .errors import ProviderError
from .history import fit_history, with_instruction
from .request import ChatRequest
from .routes import Route
from .tool_names import offered, wire_name

logger = logging.getLogger("agency_runtime")

Body = dict[str, Any]

_GPT_VERSION = re.compile(r"(?:ft:)?gpt-(\d+)(?:\.(\d+))?")
_OPENAI_NAMES_THAT_LITELLM_ADAPTS = re.compile(r"(ft:)?o\d|.*(chat|search|latest)")
_COMMON_EFFORTS = (None, "low", "medium", "high")


def build_body(request: ChatRequest, route: Route, *, stream: bool) -> Body:
    """The body. It also settles the route's protocol, and whether litellm has to carry it."""
    body: Body = {"model": route.name}
    if request.hosted_tools:
        _check_hosted_tools(request, route)
    if request.tools and not (request.withhold_tools and route.speaks_openai):
        body["tools"] = list(map(offered, request.tools))
        choice = "none" if request.withhold_tools else request.tool_choice
        if choice in ("auto", "none", "required"):
            body["tool_choice"] = choice
        elif choice:
            body["tool_choice"] = {"type": "function", "function": {"name": wire_name(choice)}}
    if (limit := request.output_limit) is not None:
        body["max_tokens"] = limit
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.logprobs is not None:
        body["logprobs"] = True
        if request.logprobs:
            body["top_logprobs"] = int(request.logprobs)
    if request.reasoning_effort:
        body["reasoning_effort"] = request.reasoning_effort
    if (request.thinking or request.brief) and route.speaks_openai:
        body |= _thinking_fields(request, route)
    if stream:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    if route.provider == "openai":
        _fit_to_openai(body, request, route)
    if route.protocol == "chat" and _needs_translation(body, request, route):
        route.through_litellm = True
    body["messages"] = fit_history(request.messages, route)
    if "tools" in body and (texts := [t.instructions for t in request.tools if t.instructions]):
        body["messages"] = with_instruction(body["messages"], "\n\n".join(dict.fromkeys(texts)))
    if request.schema is not None:
        ask_for_schema(body, request, route)
    return body


def _check_hosted_tools(request: ChatRequest, route: Route) -> None:
    for name in request.hosted_tools:
        if name != "web_search":
            message = f'Unknown hosted tool "{name}". The one there is: "web_search".'
            raise ProviderError("badRequest", message)
    # The table leaves the mark off several Claude models that have it.
    if route.entry and route.provider != "anthropic" and not route.entry.get("supports_web_search"):
        raise ProviderError("badRequest", f'"{route.name}" has no hosted web search.')


def _thinking_fields(request: ChatRequest, route: Route) -> Body:
    """How each server of OpenAI's protocol is told to think, or not to."""
    is_on = not request.thinking_is_off
    budget = (request.thinking or {}).get("budgetTokens") if is_on else None
    switch: Body = {"type": "enabled" if is_on else "disabled"}
    if route.provider == "openrouter":
        if request.reasoning_effort:
            return {}
        return {"reasoning": {"max_tokens": int(budget)} if budget else {"enabled": is_on}}
    if route.provider in ("hosted_vllm", "llama-cpp", "lm_studio"):
        return {"chat_template_kwargs": {"enable_thinking": is_on}}
    if route.provider == "ollama":
        return {} if is_on else {"reasoning_effort": "none"}
    if route.provider == "litellm_proxy" and request.thinking:
        return {"thinking": switch | ({"budget_tokens": int(budget)} if budget else {})}
    if route.name.startswith(("deepseek-", "glm-")):
        return {"thinking": switch}
    if not is_on and route.entry.get("supports_reasoning"):
        return {"reasoning_effort": _nearest_effort("none", route)}
    return {}


def _needs_translation(body: Body, request: ChatRequest, route: Route) -> bool:
    """Whether a request for chat completions needs more fitting than it gets here."""
    if not route.speaks_openai or request.hosted_tools:
        return True
    return route.provider == "openai" and (
        body.get("reasoning_effort") not in (*_COMMON_EFFORTS, _nearest_effort("none", route))
        or route.entry.get("mode", "chat") != "chat"
        or bool(_OPENAI_NAMES_THAT_LITELLM_ADAPTS.match(route.name) and _is_openais(route))
    )


def _fit_to_openai(body: Body, request: ChatRequest, route: Route) -> None:
    if route.entry and not route.entry.get("supports_reasoning"):
        _leave_out(body, ["reasoning_effort"], route)
    if _gpt_version(route.name) >= (5, 0) and "chat" not in route.name:
        if "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if "temperature" in body or "logprobs" in body:
            _fit_sampling(body, route)
    if _needs_responses(body, request, route):
        route.protocol = "responses"
    if route.protocol == "responses" and route.entry and "reasoning_effort" in body:
        body["reasoning_effort"] = _nearest_effort(body["reasoning_effort"], route)


def _fit_sampling(body: Body, route: Route) -> None:
    """A model that reasons takes neither a temperature nor logprobs."""
    can_stop = route.entry.get("supports_none_reasoning_effort")
    if not (can_stop and body.setdefault("reasoning_effort", "none") == "none"):
        temperature = [] if body.get("temperature") == 1 else ["temperature"]
        _leave_out(body, ["logprobs", "top_logprobs", *temperature], route)


def _needs_responses(body: Body, request: ChatRequest, route: Route) -> bool:
    """OpenAI's newest models refuse function tools on chat completions while they reason."""
    if route.entry.get("mode") == "responses":
        return True
    if request.hosted_tools:
        return "search" not in route.name
    version = _gpt_version(route.name)
    if "tools" not in body or version < (5, 4):
        return False
    if effort := body.get("reasoning_effort"):
        return effort != "none" or not route.entry.get("supports_none_reasoning_effort")
    return (
        version >= (5, 6)
        and route.entry.get("default_reasoning_effort") != "none"
        and f".{route.host}".endswith(".api.openai.com")
    )


def _nearest_effort(effort: str, route: Route) -> str:
    """The effort itself if the table says that the model takes it."""
    if effort in _COMMON_EFFORTS or route.entry.get(f"supports_{effort}_reasoning_effort"):
        return effort
    fallback = {"none": "minimal", "minimal": "low", "max": "xhigh", "xhigh": "high"}.get(effort)
    return _nearest_effort(fallback, route) if fallback else effort


def _is_openais(route: Route) -> bool:
    return bool(route.entry) or _gpt_version(route.name) >= (5, 0)


def _leave_out(body: Body, fields: list[str], route: Route) -> None:
    for name in fields:
        if body.pop(name, None) is not None:
            logger.info("%s would refuse %s, so it is not sent.", route.name, name)


@lru_cache(maxsize=1024)
def _gpt_version(name: str) -> tuple[int, int]:
    match = _GPT_VERSION.match(name)
    # Azure writes 3.5 as 35.
    return (int(match[1]), int(match[2] or 0)) if match and match[1] != "35" else (0, 0)
