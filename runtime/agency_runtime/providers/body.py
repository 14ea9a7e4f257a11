"""A request in OpenAI's chat format, which both transports start from."""

import logging
import re
from functools import lru_cache
from typing import Any

from .answer_format import ask_for_schema
from .history import fit_history
from .request import ChatRequest
from .routes import Route
from .tool_names import offered, wire_name

logger = logging.getLogger("agency_runtime")

Body = dict[str, Any]

_GPT_VERSION = re.compile(r"(?:ft:)?gpt-(\d+)(?:\.(\d+))?")
_OPENAI_NAMES_THAT_LITELLM_ADAPTS = re.compile(r"(ft:)?o\d|responses/|.*(chat|search|latest)")


def build_body(request: ChatRequest, route: Route, *, stream: bool) -> Body:
    body: Body = {"model": route.name}
    speaks_openai = route.endpoint.litellm_provider is not None
    if request.tools and not (request.withhold_tools and speaks_openai):
        body["tools"] = list(map(offered, request.tools))
        if request.withhold_tools:
            body["tool_choice"] = "none"
        elif (choice := request.tool_choice) in ("auto", "none", "required"):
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
    elif request.brief and route.provider == "openai" and _effort_off(route):
        body["reasoning_effort"] = "none"
    if stream:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    if route.provider == "openai":
        _fit_to_openai(body, route)
    translated = (
        not speaks_openai or route.provider == "litellm_proxy" or uses_responses_api(body, route)
    )
    body["messages"] = fit_history(request.messages, route, translated=translated)
    if request.schema is not None:
        ask_for_schema(body, request, route)
    return body


def needs_translation(request: ChatRequest, body: Body, route: Route) -> bool:
    """Whether litellm would send something other than `body`, or send it elsewhere."""
    if route.endpoint.litellm_provider is None or request.thinking or request.hosted_tools:
        return True
    if route.provider != "openai":
        return False
    return (
        uses_responses_api(body, route)
        or request.reasoning_effort not in (None, "low", "medium", "high", _effort_off(route))
        or (bool(route.entry) and route.entry.get("mode") != "chat")
        or bool(_OPENAI_NAMES_THAT_LITELLM_ADAPTS.match(route.name) and _is_openais(route))
    )


def uses_responses_api(body: Body, route: Route) -> bool:
    """OpenAI's newest models refuse function tools on chat completions while they reason."""
    if route.provider != "openai":
        return False
    if route.entry.get("mode") == "responses" or route.name.startswith("responses/"):
        return True
    version = _gpt_version(route.name)
    if "tools" not in body or version < (5, 4):
        return False
    if effort := body.get("reasoning_effort"):
        return bool(effort != _effort_off(route))
    return (
        version >= (5, 6)
        and route.entry.get("default_reasoning_effort") != "none"
        and f".{route.host}".endswith(".api.openai.com")
    )


def _is_openais(route: Route) -> bool:
    return bool(route.entry) or _gpt_version(route.name) >= (5, 0)


def _effort_off(route: Route) -> str | None:
    """`"none"`, if the model can be told not to reason."""
    return "none" if route.entry.get("supports_none_reasoning_effort") else None


def _fit_to_openai(body: Body, route: Route) -> None:
    if route.entry and not route.entry.get("supports_reasoning"):
        _leave_out(body, ["reasoning_effort"], route)
    if _gpt_version(route.name) < (5, 0) or "chat" in route.name:
        return
    if "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    if "temperature" not in body and "logprobs" not in body:
        return
    if _effort_off(route) and body.setdefault("reasoning_effort", "none") == "none":
        return
    temperature = [] if body.get("temperature") == 1 else ["temperature"]
    _leave_out(body, ["logprobs", "top_logprobs", *temperature], route)


def _leave_out(body: Body, fields: list[str], route: Route) -> None:
    for name in fields:
        if body.pop(name, None) is not None:
            logger.info("%s would refuse %s, so it is not sent.", route.name, name)


@lru_cache(maxsize=1024)
def _gpt_version(name: str) -> tuple[int, int]:
    match = _GPT_VERSION.match(name)
    # Azure writes 3.5 as 35.
    return (int(match[1]), int(match[2] or 0)) if match and match[1] != "35" else (0, 0)
