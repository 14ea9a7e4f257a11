"""Chat requests that litellm translates and carries."""

import asyncio
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic_core import from_json, to_json

from . import failures
from .attempt import HttpAttempt, StreamReader
from .body import Body
from .chunks import Arrivals
from .claude import abilities, default_budget, thinking_options
from .encoding import encode
from .errors import ProviderError
from .litellm_calls import call, cost_by_litellm, destination
from .litellm_thread import watch_responses
from .reading import MALFORMED, Json, billed
from .request import ChatRequest
from .routes import Route

# What the body holds for servers of OpenAI's protocol, and litellm would drop.
_PASSED_AS_IT_IS = ("chat_template_kwargs", "reasoning", "thinking")
_ALWAYS_REASONS = re.compile(r"gpt-oss|gemini.*-pro")


async def complete(attempt: HttpAttempt) -> Any:
    """The completion, in OpenAI's format."""
    route, arguments = attempt.route, _arguments(attempt.request, attempt.body, attempt.route)
    received: list[Any] = []

    async def work(litellm: Any) -> Json:
        nonlocal received
        received = watch_responses()
        response = await litellm.acompletion(**arguments)
        completion = _as_json(response)
        for choice in completion.get("choices", ()):
            if not choice["message"].get("content") and (refusal := _azures_refusal(received)):
                choice["message"]["refusal"] = refusal
        if completion.get("usage", {}).get("prompt_tokens"):
            completion["usage"].setdefault("cost", cost_by_litellm(response))
        else:
            completion.pop("usage", None)
        return completion

    try:
        return await call(work, route)
    except ProviderError as error:
        billed(error, {"usage": _geminis_usage(received)}, route)
        raise


def _azures_refusal(responses: list[Any]) -> str:
    """litellm takes Azure's newer models to Responses, and gives a refusal as an empty answer."""
    with suppress(RuntimeError, *MALFORMED):
        output = responses[-1].json()["output"]
        return "".join(p.get("refusal") or "" for item in output for p in item.get("content") or ())
    return ""


def _geminis_usage(responses: list[Any]) -> Json | None:
    """In OpenAI's format. litellm raises without it when a billed reply has no output."""
    # httpx raises `RuntimeError` for a response that broke off.
    with suppress(RuntimeError, *MALFORMED):
        usage = responses[-1].json()["usageMetadata"]
        output = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
        return {
            "prompt_tokens": usage["promptTokenCount"],
            "completion_tokens": output,
            "prompt_tokens_details": {"cached_tokens": usage.get("cachedContentTokenCount")},
        }
    return None


async def stream(attempt: HttpAttempt, reader: StreamReader) -> Arrivals:
    """The completion's chunks, in OpenAI's format."""
    route, arguments = attempt.route, _arguments(attempt.request, attempt.body, attempt.route)
    loop = asyncio.get_running_loop()
    batches: asyncio.Queue[list[Json] | None] = asyncio.Queue()
    batch: list[Json] = []

    def hand_over() -> None:
        if batch:
            loop.call_soon_threadsafe(batches.put_nowait, batch.copy())
            batch.clear()

    def deliver(chunk: Json) -> None:
        # Waking another thread is slow, so that is put off until litellm next waits.
        if not batch:
            asyncio.get_running_loop().call_soon(hand_over)
        batch.append(chunk)

    async def read(litellm: Any) -> None:
        try:
            await _read_stream(litellm, arguments, deliver, route)
        finally:
            hand_over()

    reading = call(read, route)
    reading.add_done_callback(lambda _: batches.put_nowait(None))
    try:
        while (chunks := await batches.get()) is not None:
            yield chunks
        reading.result()
    finally:
        if not reading.cancel() and not reading.cancelled():
            reading.exception()


async def _read_stream(
    litellm: Any, arguments: Json, deliver: Callable[[Json], None], route: Route
) -> None:
    response = await litellm.acompletion(**arguments)
    if hasattr(response.completion_stream, "__aiter__"):
        response.completion_stream = _RefusalTap(response.completion_stream, deliver)
    size = 0
    try:
        async for translated in response:
            chunk = _as_json(translated)
            size += len(to_json(chunk))
            if size > failures.MAX_REPLY_BYTES:
                raise failures.too_large(route)
            if not route.entry and not chunk.get("usage", {}).get("cost", True):
                del chunk["usage"]["cost"]
            deliver(chunk)
        # litellm closes a stream that merely ran dry with a finish reason of its own making.
        if not (response.received_finish_reason or response.intermittent_finish_reason):
            raise failures.cut_short(route)
    finally:
        await response.aclose()


class _RefusalTap:
    """Passes on a provider's chunks, and delivers their refusals, which litellm drops."""

    def __init__(self, source: Any, deliver: Callable[[Json], None]) -> None:
        self._source = source
        self._chunks = aiter(source)
        self._deliver = deliver

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def __aiter__(self) -> "_RefusalTap":
        return self

    async def __anext__(self) -> Any:
        chunk = await anext(self._chunks)
        for choice in getattr(chunk, "choices", None) or ():
            if refusal := getattr(choice.delta, "refusal", None):
                choice.delta.refusal = None
                self._deliver({"choices": [{"delta": {"refusal": refusal}}]})
        return chunk


def _as_json(response: Any) -> Json:
    data: Json = response.model_dump(mode="json", exclude_none=True, warnings=False)
    return data


def _arguments(request: ChatRequest, body: Body, route: Route) -> Json:
    # litellm edits messages and schemas in place, so it gets a copy.
    arguments: Json = from_json(encode(body))
    arguments |= destination(route) | {"drop_params": True}
    extra = {k: v for k, v in (request.metadata or {}).items() if k not in body}
    extra |= {field: arguments.pop(field) for field in _PASSED_AS_IT_IS if field in body}
    if not route.speaks_openai:
        _add_thinking(arguments, request, route)
    if request.hosted_tools and route.protocol == "responses":
        arguments.setdefault("tools", []).append({"type": "web_search"})
    elif request.hosted_tools:
        arguments["web_search_options"] = {}
    if "tools" in body and route.provider in ("gemini", "vertex_ai") and "gemini" in route.name:
        extra["tools"] = _gemini_tools(arguments["tools"], request)
    return arguments | ({"extra_body": extra} if extra else {})


def _add_thinking(arguments: Json, request: ChatRequest, route: Route) -> None:
    if "claude" in route.name:
        model = abilities(route)
        limit = request.output_limit or model.get("max_output_tokens") or sys.maxsize
        thinking, effort = thinking_options(request, model, limit)
        arguments.pop("reasoning_effort", None)
        if thinking:
            arguments["thinking"] = thinking
        if effort:
            arguments["output_config"] = {"effort": effort}
        if thinking and not request.thinking_is_off:
            # Claude refuses a temperature while it thinks.
            arguments.pop("temperature", None)
    elif request.thinking and not request.thinking_is_off:
        budget = request.thinking.get("budgetTokens") or default_budget(request.output_limit)
        arguments["thinking"] = {"type": "enabled", "budget_tokens": int(budget)}
    elif request.thinking_is_off and (request.thinking or route.entry.get("supports_reasoning")):
        arguments["reasoning_effort"] = "low" if _ALWAYS_REASONS.search(route.name) else "none"


def _gemini_tools(tools: list[Json], request: ChatRequest) -> list[Json]:
    """With their JSON Schemas whole. litellm's form of them has no records and no literals."""
    declarations = [
        {
            "name": function["name"],
            "description": function["description"],
            "parametersJsonSchema": _with_enums(function["parameters"]),
        }
        for function in (tool["function"] for tool in tools)
    ]
    search: list[Json] = [{"googleSearch": {}}] if request.hosted_tools else []
    return [{"function_declarations": declarations}, *search]


def _with_enums(schema: Any) -> Any:
    """A copy in which each `const`, which Gemini ignores, is an `enum` of one."""
    if isinstance(schema, list):
        return list(map(_with_enums, schema))
    if not isinstance(schema, dict):
        return schema
    copied = {keyword: _with_enums(value) for keyword, value in schema.items()}
    # An object under that key is a property of that name.
    if not isinstance(copied.get("const", {}), dict):
        copied["enum"] = [copied.pop("const")]
    return copied
